"""A day's faults, through real processes. Those of stamps and screens are in test_gate.py."""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import cycle
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml
from calibrations import chain
from geometry_msgs.msg import Point, PoseStamped
from rclpy.qos import qos_profile_sensor_data
from ros_client import change, now, send, status_of
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from rig_ros.ros.harness import Harness
from sono_ros.calibration.ruler import Ruler
from sono_ros.imaging.frames import Frame, back_and_forth
from sono_ros.ros.messages import image_message, pose_message

pytestmark = pytest.mark.usefixtures("ros", "engine", "trachea_engine")

SABOTAGE = """
import os, pathlib, sono_ros, onnxruntime
honest, order = onnxruntime.InferenceSession.run, pathlib.Path(os.environ["SABOTAGE"])

def run(*arguments):
    if order.read_text() == "throw":
        raise RuntimeError("out of memory")
    return [x * float(order.read_text()) for x in honest(*arguments)]

onnxruntime.InferenceSession.run = run
"""


def describe(name, clip, neck):
    needle = name == "mrtrack"
    scene, length = (clip, 90) if needle else (neck, 6)
    own = (
        {"initial_tip": clip.tips[0].tolist()} if needle else {"segmenter": "unet", "site": "TC-CC"}
    )
    return SimpleNamespace(
        name=name,
        own=own,
        params=own | {"mm_per_px": scene.mm_per_px},
        mm_per_px=scene.mm_per_px,
        topic="tip" if needle else "site",
        good="tracking" if needle else "anchored",
        images=cycle(scene.images[n] for n in back_and_forth(length, 2 * length - 2)),
    )


@pytest.fixture(params=["mrtrack", "trachea"])
def case(request, clip, neck):
    return describe(request.param, clip, neck)


def recovers(node, poses, show):
    node.spin_for(0.1)
    poses.clear()
    for _ in range(90):
        show()
        node.spin_for(0.03)
        if poses:
            return True
    return False


def withheld(node, poses, show):
    """The status that `show` gets, which must come without a result."""
    node.spin_for(0.1)
    poses.clear()
    status = show()
    node.spin_for(0.15)
    assert not poses
    return status


def test_a_wrong_topic_is_named(case):
    with Harness(case.name, case.params) as node:
        poses = node.listen(PoseStamped, case.topic)
        for kind, topic, cause in (
            (String, "imgae", "no publisher on"),
            (CompressedImage, "image/compressed", "set image_transport to compressed"),
        ):
            publisher = node.create_publisher(kind, topic, 1)
            node.wait_until(lambda cause=cause: cause in str(node.statuses[-1:]), 120)
            node.destroy_publisher(publisher)
        node.connect()
        assert recovers(node, poses, lambda: send(node, [next(case.images)]))


def test_a_best_effort_publisher_whose_frames_never_come_is_told_the_cure(case):
    with Harness(case.name, case.params) as node:
        node.create_publisher(Image, "image", qos_profile_sensor_data)
        node.wait_until(lambda: "config/fastdds.xml" in str(node.statuses[-1:]), 120)


def test_a_parameter_file_that_names_the_node_holds_in_a_namespace(case, tmp_path):
    # launch_ros writes an array as a Python tuple, which ROS reads as a list.
    params = case.params | {"roi": (0, 0, *next(case.images).shape[::-1])}
    (tmp_path / "p.yaml").write_text(yaml.dump({case.name: {"ros__parameters": params}}))
    module = [sys.executable, "-m", f"{case.name}_ros.ros.node"]
    program = [*module, "--ros-args", "--params-file", str(tmp_path / "p.yaml")]
    with Harness(case.name, {}, program=program) as node:
        poses = node.listen(PoseStamped, case.topic)
        node.connect()
        assert recovers(node, poses, lambda: send(node, [next(case.images)]))


def test_a_click_in_rqts_viewer_reaches_the_tracker(clip):
    with Harness("mrtrack", {"auto_start": False, "mm_per_px": clip.mm_per_px}) as node:
        viewer = node.create_publisher(Point, "mrtrack/overlay_mouse_left", 1)
        journal = node.listen(String, "journal")
        node.connect()
        node.wait_until(viewer.get_subscription_count)
        viewer.publish(Point(x=clip.tips[0][0], y=clip.tips[0][1]))
        node.wait_until(lambda: any("select_tip" in entry.data for _, entry in journal))
        assert send(node, clip.images[:2])[-1]["state"] == "tracking"


def test_damaged_raw_images_are_named_and_padded_ones_are_used(case):
    with Harness(case.name, case.params) as node:
        poses = node.listen(PoseStamped, case.topic)
        node.connect()

        def show(**changes):
            image = next(case.images)
            message = image_message(np.pad(image, ((0, 0), (0, 5))), now(node))
            for field, value in ({"width": image.shape[1]} | changes).items():
                setattr(message, field, value)
            node.scanner.publish(message)
            return status_of(node, message.header)

        for changes, cause in (
            ({"data": b"short"}, "5 bytes"),
            ({"encoding": "rgb8"}, "pixel format"),
            ({"height": 0}, "x0"),
            ({"height": 10_000}, "8192"),
        ):
            assert recovers(node, poses, show)
            status = withheld(node, poses, lambda changes=changes: show(**changes))
            assert status["state"] == "fault"
            assert cause in status["reason"]


def test_a_broken_jpeg_is_named(case):
    with Harness(case.name, case.params | {"image_transport": "compressed"}) as node:
        poses = node.listen(PoseStamped, case.topic)
        scanner = node.create_publisher(CompressedImage, "image/compressed", 1)
        node.wait_until(lambda: node.statuses and scanner.get_subscription_count(), 120)
        node.spin_for(0.5)

        def show(damage=bytes):
            data = damage(cv2.imencode(".jpg", next(case.images))[1].tobytes())
            scanner.publish(message := CompressedImage(header=now(node), data=data))
            return status_of(node, message.header)

        for damage in (lambda data: data[:3000], lambda data: data[:3000] + data[9000:]):
            assert recovers(node, poses, show)
            assert "not a whole" in withheld(node, poses, lambda d=damage: show(d))["reason"]
        assert recovers(node, poses, show)


def test_metres_stop_while_the_ruler_or_the_size_is_not_the_calibrated_one(case, tmp_path):
    def screen(image, ticks=20, margin=30):
        ruler = np.zeros((len(image), margin), np.uint8)
        ruler[5::ticks, 10:20] = 255
        return np.hstack([image, ruler])

    first = next(case.images)
    height, width = first.shape
    ruler = Ruler.cut(Frame(screen(first), 0), (width, 0, 30, height)).model_dump(mode="json")
    depth = {"mm_per_px": case.mm_per_px, "image_size": [width + 30, height], "ruler": ruler}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"format": 1} | depth))
    params = case.own | {"calibration": str(tmp_path / "c.yaml"), "roi": [0, 0, width, height]}
    with Harness(case.name, params) as node:
        poses = node.listen(PoseStamped, case.topic)
        node.connect()

        def show(**other):
            return send(node, [screen(next(case.images), **other)])[0]

        for other, cause in (({"ticks": 33}, "ruler fits no"), ({"margin": 50}, "size")):
            assert recovers(node, poses, show)
            assert cause in withheld(node, poses, lambda other=other: show(**other))["reason"]
        assert recovers(node, poses, show)


def test_a_bad_probe_pose_stops_only_the_world_results(case, tmp_path):
    chain(case.mm_per_px, video_delay=0).write(tmp_path / "c.yaml")
    with Harness(case.name, case.own | {"calibration": str(tmp_path / "c.yaml")}) as node:
        poses = node.listen(PoseStamped, f"{case.topic}_world")
        marker = node.create_publisher(PoseStamped, "probe_pose", 5)
        node.connect()

        def show(frame_id="tracker", x=0.0, stale=False):
            header = now(node)
            pose = pose_message(np.eye(4), header.stamp, frame_id)
            pose.pose.position.x = x
            if not stale:
                marker.publish(pose)
            node.spin_for(0.12)
            node.scanner.publish(image_message(next(case.images), header))
            return status_of(node, header)

        for fault, cause in (
            ({"stale": True}, "ms from the image's time"),
            ({"x": math.nan}, "not a finite pose"),
            ({"frame_id": "base"}, "probe_pose is in base"),
            ({"frame_id": "base_link"}, "probe_pose is in base_link"),
            ({"frame_id": ""}, "probe_pose is in no frame"),
        ):
            assert recovers(node, poses, show)
            status = withheld(node, poses, lambda fault=fault: show(**fault))
            assert status["state"] == case.good
            assert cause in status["world"]
        assert recovers(node, poses, show)


def test_inference_that_throws_or_returns_nan(case, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    (order := tmp_path / "order").write_text("1")
    monkeypatch.setenv("SABOTAGE", str(order))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with Harness(case.name, case.params) as node:
        poses = node.listen(PoseStamped, case.topic)
        node.connect()

        def show():
            return send(node, [next(case.images)])[0]

        assert recovers(node, poses, show)
        for harm, cause in (("throw", "out of memory"), ("nan", "not a number")):
            order.write_text(harm)
            status = withheld(node, poses, show)
            assert status["state"] == "fault"
            assert cause in status["reason"]
            order.write_text("1")
            assert recovers(node, poses, show)


def test_a_consumer_that_has_stalled_holds_nobody_up(case):
    script = """
import sys, rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("slow", namespace=sys.argv[1])
for kind, topic in ((PoseStamped, sys.argv[2]), (Image, "overlay"), (Image, "mask")):
    node.create_subscription(kind, topic, lambda _: None, 1)
rclpy.spin(node)
"""
    with Harness(case.name, case.params) as node:
        poses, space = node.listen(PoseStamped, case.topic), f"{node.get_namespace()}/{case.name}"
        slow = subprocess.Popen([sys.executable, "-c", script, space, case.topic])
        try:
            node.connect()
            node.wait_until(lambda: node.count_subscribers(f"{space}/mask"))
            slow.send_signal(signal.SIGSTOP)
            statuses = send(node, [next(case.images) for _ in range(150)])
            node.spin_for(0.2)
        finally:
            slow.send_signal(signal.SIGCONT)
            slow.terminate()
            slow.wait(20)
    assert len(poses) == sum(status["state"] == case.good for status in statuses) > 120


def test_transitions_repeated_and_out_of_turn(case):
    with Harness(case.name, case.params) as node:
        poses = node.listen(PoseStamped, case.topic)
        node.connect()
        for transition in 3 * ("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"):
            assert change(node, transition)
        change(node, "ACTIVATE", answered=False)
        node.spin_for(0.5)
        assert recovers(node, poses, lambda: node.show(next(case.images)))
        assert node.stop() == 0


def test_fifty_stops_under_traffic_are_clean(clip, neck, tmp_path):
    rng, codes = np.random.default_rng(0), []
    with (tmp_path / "log").open("w") as log:
        for turn in range(10):
            case = describe(("mrtrack", "trachea")[turn % 2], clip, neck)
            with ExitStack() as stack:
                nodes = [
                    stack.enter_context(Harness(case.name, case.params, log=log)) for _ in range(5)
                ]
                for node in nodes:
                    node.listen(Image, "overlay")
                    node.scanner = node.create_publisher(Image, "image", 1)
                waiting, deadline = list(nodes), time.monotonic() + 120
                while any(node.process.poll() is None for node in nodes):
                    assert time.monotonic() < deadline
                    image = next(case.images)
                    for node in nodes:
                        node.show(image)
                        node.spin_for(0.004)
                        busy = any(status["image_stamp"] for status in node.statuses)
                        if node in waiting and busy and rng.random() < 0.2:
                            node.process.send_signal(
                                (signal.SIGINT, signal.SIGTERM)[len(waiting) % 2]
                            )
                            waiting.remove(node)
                assert not waiting
                codes += [node.process.returncode for node in nodes]
    assert codes == [0] * 50
    assert "Traceback" not in (tmp_path / "log").read_text()
