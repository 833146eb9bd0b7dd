"""Between arrays, numbers and ROS messages."""

import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sono_ros.arrays import Array
from sono_ros.geometry.transforms import to_pose


def to_nanoseconds(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def to_stamp(nanoseconds: int) -> Time:
    seconds, rest = divmod(nanoseconds, 10**9)
    return Time(sec=seconds, nanosec=rest)


def image_message(image: Array, header: Header) -> Image:
    """A gray or BGR array as a mono8 or bgr8 message."""
    # rclpy takes an array.array as it is, and checks anything else one byte at a time.
    data = array.array("B")
    data.frombytes(np.ravel(image).data)
    height, width = image.shape[:2]
    encoding, step = "mono8" if image.ndim == 2 else "bgr8", image.size // height
    return Image(header=header, height=height, width=width, encoding=encoding, step=step, data=data)


def pose_message(transform: Array, stamp: Time, frame_id: str) -> PoseStamped:
    x, y, z, qx, qy, qz, qw = to_pose(transform)
    pose = Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))
    return PoseStamped(header=Header(stamp=stamp, frame_id=frame_id), pose=pose)
