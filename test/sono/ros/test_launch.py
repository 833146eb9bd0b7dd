"""Runs wherever `ros2 launch` is installed and this package is built and sourced."""

import os
import shutil
import signal
import subprocess

import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sono_ros.ros.messages import image_message

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2") or "sono_ros" not in os.environ.get("AMENT_PREFIX_PATH", ""),
    reason="needs ros2 launch, and install/setup.bash sourced",
)


def first_pose(name, topic, images, *arguments):
    command = ["ros2", "launch", "-n", "sono_ros", f"{name}.launch.py", "namespace:=lab"]
    launch = subprocess.Popen(
        ["env", "--default-signal", *command, "image_topic:=/us/raw", *arguments]
    )
    node, poses = rclpy.create_node("scanner"), []
    try:
        node.create_subscription(PoseStamped, f"/lab/{name}/{topic}", poses.append, 10)
        scanner = node.create_publisher(Image, "/us/raw", 1)
        for number in range(1500):
            header = Header(stamp=node.get_clock().now().to_msg())
            scanner.publish(image_message(images[number % 2], header))
            rclpy.spin_once(node, timeout_sec=0.1)
            if poses or launch.poll() is not None:
                break
    finally:
        node.destroy_node()
        launch.send_signal(signal.SIGINT)
        assert launch.wait(30) == 0
    return 1000 * poses[0].pose.position.x


def test_arguments_reach_the_needle_node(ros, clip):
    arguments = (f"mm_per_px:={clip.mm_per_px}", "initial_tip:={},{}".format(*clip.tips[0]))
    x_mm = first_pose("mrtrack", "tip", clip.images, *arguments)
    assert x_mm == pytest.approx(clip.tips[0][0] * clip.mm_per_px, abs=3)


def test_arguments_reach_the_trachea_node(ros, neck):
    arguments = (f"mm_per_px:={neck.mm_per_px}", "site:=TC-CC", "segmenter:=unet")
    x_mm = first_pose("trachea", "site", neck.images, *arguments)
    assert x_mm == pytest.approx(neck.site(0, "TC-CC")[0] * neck.mm_per_px, abs=1)
