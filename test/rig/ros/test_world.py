"""A moving probe, a tracker on loopback and late video, through real processes."""

import csv
import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml
from calibrations import chain
from geometry_msgs.msg import Point, PointStamped, PoseStamped, PoseWithCovarianceStamped
from plus_server import PlusServer, encode
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_client import call, send, status_of, write_messages
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from mrtrack_ros.simulation.scene import Scene
from rig_ros.ros.harness import Harness
from sono_ros.geometry.poses import stamp_seconds
from sono_ros.geometry.transforms import apply, from_pose, in_plane, rescaled
from sono_ros.ros.messages import image_message, pose_message, to_stamp
from sono_ros.simulation.stills import split_rng
from trachea_ros.ros.node import POINT

pytestmark = pytest.mark.usefixtures("ros", "engine")

PLANE_TO_MARKER = from_pose([40, -60, 110, 0.5, 0.5, -0.5, 0.5])
TISSUE_TO_TRACKER = from_pose([100, 50, 900, 0.1, 0.7, 0.1, 0.7])
DELAY_S = 0.22


def calibration(folder, mm_per_px, carrier="marker", **more):
    chain(mm_per_px, carrier, PLANE_TO_MARKER, **more).write(folder / "calibration.yaml")
    return str(folder / "calibration.yaml")


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_tip_world_is_true_and_stops_while_the_marker_is_hidden(command, tmp_path):
    scene, began = Scene(split_rng("validation", 3), "ipm", 300, depth_mm=90), [math.inf]
    scale, times = scene.probe.mm_per_px, np.arange(0, 5, 1 / 30)
    pictures = [scene.render(time) for time in times]

    def plane_to_tracker(seconds):
        """The probe slides over the tissue as in the pictures, and the patient is moved as well."""
        slide = -scale * scene._tissue.shift(seconds) + (15 * math.sin(1.5 * seconds), 0)
        return TISSUE_TO_TRACKER @ in_plane(slide, 0)

    def tick(now):
        seconds = max(now - began[0], 0)
        marker = plane_to_tracker(seconds) @ np.linalg.inv(PLANE_TO_MARKER)
        return encode("Probe", np.eye(4) if 2 < seconds < 3 else marker, now - 500)

    params = {"calibration": calibration(tmp_path, scale, video_delay=DELAY_S)}
    params["initial_tip"] = scene.truth(0).tip.tolist()
    with (
        PlusServer(tick) as server,
        Harness("mrtrack", params, {"probe_pose": "microntracker/probe"}) as node,
    ):
        arguments = [
            "--ros-args",
            "-r",
            f"__ns:={node.get_namespace()}",
            "-p",
            f"port:={server.port}",
        ]
        tracker = subprocess.Popen([sys.executable, "-m", "rig_ros.ros.microntracker", *arguments])
        try:
            tips, markers = node.listen(PoseWithCovarianceStamped, "tip_world_with_covariance"), []
            node.create_subscription(PoseStamped, "microntracker/probe", markers.append, 1)
            node.connect()
            node.wait_until(lambda: len(markers) > 20)
            began[0] = time.time()

            def show(number, seconds):
                node.spin_for(began[0] + seconds + DELAY_S - time.time())
                stamp = to_stamp(round((began[0] + seconds + DELAY_S) * 1e9))
                node.scanner.publish(image_message(pictures[number], Header(stamp=stamp)))

            for number, seconds in enumerate(times):
                show(number, seconds)
            node.spin_for(0.3)
            results, statuses = list(tips), list(node.statuses)

            rig = {"format": 1, "scanner": {"topic": "image"}, "calibration": "calibration.yaml"}
            (tmp_path / "rig.yaml").write_text(
                yaml.safe_dump(rig | {"tracker": None, "nodes": {"mrtrack": None}})
            )
            with ThreadPoolExecutor() as thread:
                options = [tmp_path / "rig.yaml", "--namespace", node.get_namespace()]
                doctor, number = (
                    thread.submit(command, "sono", "doctor", *options, fails=True),
                    len(times),
                )
                while not doctor.done():
                    show(number % len(times), number / 30)
                    number += 1
        finally:
            tracker.terminate()
            assert tracker.wait(20) == 0

    taken = np.array([stamp_seconds(tip.header.stamp) - began[0] for _, tip in results])
    truths = [apply(plane_to_tracker(t), scene.truth(t).tip * scale) for t in taken]
    errors = np.linalg.norm(
        [1000 * xyz(tip.pose.pose.position) for _, tip in results] - np.array(truths), axis=1
    )
    print(
        f"tip_world: {len(errors)} poses, mean {errors.mean():.2f} mm, most {errors.max():.2f} mm"
    )
    assert len(errors) > 60
    assert errors.max() < 1.5
    assert not np.any((taken > 2.01) & (taken < 2.99))
    assert any(
        "probe_pose" in status["world"] for status in statuses if status["state"] == "tracking"
    )
    assert results[0][1].header.frame_id == "tracker"
    vaguest = np.linalg.eigh(results[0][1].pose.covariance.reshape(6, 6)[:3, :3])[1][:, -1]
    assert abs(vaguest @ TISSUE_TO_TRACKER[:3, 2]) == pytest.approx(1)
    lines = " ".join(doctor.result().split())
    for finding in (
        "ok encoding: mono8",
        "ok Probe marker",
        "problem Needle marker: hidden",
        "has no ruler",
        "apt install",
    ):
        assert finding in lines


def test_a_recorded_run_repeats_offline_with_its_clicks_and_skipped_frames(command, clip, tmp_path):
    params = {"calibration": calibration(tmp_path, clip.mm_per_px, "tcp"), "video_delay": 0.0}
    with Harness("mrtrack", params | {"auto_start": False}) as node:
        journal, pixels = node.listen(String, "journal"), node.listen(PointStamped, "tip_pixel")
        tips, setup, recorded = node.listen(PoseStamped, "tip_world"), [], []
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, "mrtrack/setup", setup.append, latched)
        clicks, arm = (
            node.create_publisher(Point, "mrtrack/select_tip", 1),
            node.create_publisher(PoseStamped, "probe_pose", 5),
        )
        node.connect()
        for number, image in enumerate(clip.images[:30]):
            if number in (3, 20):
                clicks.publish(Point(x=clip.tips[number][0], y=clip.tips[number][1]))
                node.spin_for(0.3)
            if number == 15:
                call(node, Trigger, "reset")
            frame = image_message(image, Header(stamp=to_stamp(10**11 + number * 33_333_333)))
            pose = pose_message(
                in_plane(np.array([number / 1000, 0]), 0), frame.header.stamp, "base"
            )
            recorded += [(node.scanner.topic_name, frame), (arm.topic_name, pose)]
            if number not in (8, 9):
                node.scanner.publish(frame)
                status_of(node, frame.header)
            # After its image, so that the world result has to wait for it.
            arm.publish(pose)
        node.spin_for(0.3)
    recorded += [
        ("/lab/mrtrack/setup", setup[0]),
        *(("/lab/mrtrack/journal", entry) for _, entry in journal),
    ]
    write_messages(tmp_path / "bag", recorded)
    (tmp_path / "calibration.yaml").unlink()
    command("mrtrack", "track", tmp_path / "bag", "--as-recorded", "--out", tmp_path / "tips.csv")
    with (tmp_path / "tips.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["frame"]) for row in rows] == [n for n in range(30) if n not in (8, 9)]
    tracked = [row for row in rows if row["state"] == "tracking"]
    assert [row["x_px"] for row in tracked] == [f"{pixel.point.x:.2f}" for _, pixel in pixels]
    assert len(tracked) > 15
    assert (tracked[-1]["world_x_m"], tracked[-1]["world_frame_id"]) == (
        f"{tips[-1][1].pose.position.x:.6f}",
        "base",
    )


def test_landmarks_and_the_site_reach_the_world(neck, tmp_path, trachea_engine):
    params = {
        "calibration": calibration(tmp_path, neck.mm_per_px, video_delay=0),
        "segmenter": "box",
        "site": "TC-CC",
    }
    with Harness("trachea", params) as node:
        sites, clouds = (
            node.listen(PoseStamped, "site_world"),
            node.listen(PointCloud2, "landmarks_world"),
        )
        marker = node.create_publisher(PoseStamped, "probe_pose", 5)
        node.connect()
        assert send(node, neck.images[:1])[0]["world"] == "no probe_pose has arrived"
        stamp = node.get_clock().now().to_msg()
        marker.publish(pose_message(rescaled(TISSUE_TO_TRACKER, 0.001), stamp, "tracker"))
        node.spin_for(0.2)
        node.scanner.publish(image_message(neck.images[1], Header(stamp=stamp)))
        node.wait_until(lambda: sites and clouds)
    plane, cricoid = TISSUE_TO_TRACKER @ PLANE_TO_MARKER, np.frombuffer(clouds[0][1].data, POINT)[1]
    assert len(sites) == 1
    assert (
        math.dist(
            1000 * xyz(sites[0][1].pose.position),
            apply(plane, neck.site(1, "TC-CC") * neck.mm_per_px),
        )
        < 1
    )
    expected = apply(plane, np.array([cricoid["u"], cricoid["v"]]) * neck.mm_per_px) / 1000
    assert [cricoid[axis] for axis in "xyz"] == pytest.approx(expected, abs=1e-5)
