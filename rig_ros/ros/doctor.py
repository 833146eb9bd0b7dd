"""Listen to a running rig for the doctor. It publishes nothing."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data

from rig_ros.bringup import doctor
from rig_ros.bringup.live import input_topics
from rig_ros.bringup.plan import Plan
from rig_ros.bringup.rig_file import Rig
from sono_ros.calibration.model import Calibration
from sono_ros.geometry.poses import stamp_seconds
from sono_ros.ros.image_input import ImageInput
from sono_ros.ros.status import status_values

_DISCOVERY_S = 5.0


def examine(rig: Rig, namespace: str, seconds: float) -> Iterator[doctor.Finding]:
    calibration = Calibration.from_params(rig.node_params(next(iter(rig.nodes))))
    plan = Plan(namespace)
    topics = input_topics(plan, rig, calibration)
    node = Node("sono_doctor", cli_args=["--ros-args", "-r", f"image:={topics['image']}"])
    heard = {name: doctor.TopicSample(topic, seconds) for name, topic in topics.items()}
    statuses: dict[str, dict[str, str]] = {}

    def receive(name: str, message: Any) -> None:
        heard[name].ages_s.append(time.time() - stamp_seconds(message.header.stamp))
        heard[name].last = message
        if name == "image":
            heard[name].stamps.append(stamp_seconds(message.header.stamp))

    def receive_status(name: str, message: DiagnosticArray) -> None:
        statuses[name] = status_values(message)

    images = ImageInput(node, rig.scanner.transport, partial(receive, "image"))
    heard["image"].topic = images.topic
    if "probe_pose" in topics:
        node.create_subscription(
            PoseStamped,
            topics["probe_pose"],
            partial(receive, "probe_pose"),
            qos_profile_sensor_data,
        )
    for name in (*rig.nodes, "microntracker"):
        node.create_subscription(
            DiagnosticArray, plan.topic(f"{name}/status"), partial(receive_status, name), 1
        )
    node.create_timer(0.1, images.match_publishers)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    deadline = time.monotonic() + _DISCOVERY_S
    while time.monotonic() < deadline and not all(topic.last for topic in heard.values()):
        executor.spin_once(timeout_sec=0.05)
    for topic in heard.values():
        topic.ages_s.clear()
        topic.stamps.clear()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        executor.spin_once(timeout_sec=0.05)
    heard["image"].silence = images.explain_silence()
    for topic in heard.values():
        offers = [
            info.qos_profile.reliability for info in node.get_publishers_info_by_topic(topic.topic)
        ]
        topic.best_effort = ReliabilityPolicy.BEST_EFFORT in offers
        if len(offers) > 1:
            yield doctor.Finding(
                "problem", topic.topic, f"it has {len(offers)} publishers. Stop all but one."
            )
    executor.shutdown()
    node.destroy_node()

    yield from doctor.check_images(heard["image"], rig, calibration)
    if "probe_pose" in heard:
        yield from doctor.check_poses(heard["probe_pose"], calibration)
    if rig.tracker is not None:
        yield from doctor.check_status(
            "microntracker", statuses.get("microntracker"), rig.tracker_params().tools
        )
    for name in rig.nodes:
        yield from doctor.check_status(name, statuses.get(name))
