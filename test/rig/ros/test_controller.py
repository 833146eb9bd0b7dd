"""The manual's controller, behind the real node."""

import math
import signal
import subprocess
import sys

import numpy as np
import pytest
from calibrations import chain
from geometry_msgs.msg import PoseStamped, TwistStamped
from ros_client import now

from rig_ros.ros.harness import Harness
from sono_ros.imaging.frames import back_and_forth
from sono_ros.ros.messages import image_message, pose_message

pytestmark = pytest.mark.usefixtures("ros", "engine")


def test_it_moves_only_while_fresh_results_come(clip, tmp_path, pytestconfig):
    chain(clip.mm_per_px, "tcp", video_delay=0).write(tmp_path / "c.yaml")
    params = {"calibration": str(tmp_path / "c.yaml"), "initial_tip": clip.tips[0].tolist()}
    images, commands = (clip.images[n] for n in back_and_forth(90, 2000)), []
    with Harness("mrtrack", params) as node:
        script = pytestconfig.rootpath / "docs" / "follow_needle.py"
        arguments = ["--ros-args", "-r", f"__ns:={node.get_namespace()}"]
        controller = subprocess.Popen([sys.executable, script, *arguments])
        node.create_subscription(TwistStamped, "needle_velocity", commands.append, 100)
        arm, tips = (
            node.create_publisher(PoseStamped, "probe_pose", 5),
            node.listen(PoseStamped, "tip_world"),
        )

        def top_speed(picture, frame_id="base", late_s=0):
            """Over the last third of a second of this."""
            for number in range(30):
                header = now(node)
                header.stamp.sec -= late_s
                arm.publish(pose_message(np.eye(4), header.stamp, frame_id))
                node.spin_for(0.015)
                node.scanner.publish(image_message(picture(), header))
                node.spin_for(0.015)
                if number == 20:
                    commands.clear(), tips.clear()
            return max(math.hypot(*(getattr(c.twist.linear, a) for a in "xyz")) for c in commands)

        stray = node.create_publisher(PoseStamped, "mrtrack/tip_world", 1)

        def with_a_stray_tip():
            stray.publish(pose_message(np.eye(4), now(node).stamp, "elsewhere"))
            return next(images)

        try:
            node.connect()
            node.wait_until(lambda: commands)
            assert top_speed(lambda: next(images), late_s=2) == 0
            assert tips
            assert top_speed(lambda: next(images)) == pytest.approx(0.005)
            frozen = next(images)
            assert top_speed(lambda: frozen) == 0
            assert top_speed(lambda: next(images), "elsewhere") == 0
            assert not tips
            assert top_speed(with_a_stray_tip, "elsewhere") == 0
            assert tips
            assert top_speed(lambda: next(images)) > 0
            node.stop()
            assert top_speed(lambda: next(images)) == 0
        finally:
            controller.send_signal(signal.SIGINT)
            controller.wait(20)
