"""Our tracker in a node as the rclpy tutorials would have it, to time the real node against."""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.geometry.poses import stamp_seconds
from sono_ros.imaging.encodings import decode_message
from sono_ros.imaging.frames import Frame
from sono_ros.ros.parameters import declare_parameters, read_parameters


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("plain")
    declare_parameters(node, Params)
    tracker = Tracker(read_parameters(node, Params))
    tips = node.create_publisher(PoseStamped, "~/tip", 10)

    def track(image: Image) -> None:
        estimate = tracker.update(Frame(decode_message(image), stamp_seconds(image.header.stamp)))
        if estimate.is_measurement and estimate.metric:
            tip = PoseStamped(header=image.header)
            tip.pose.position.x, tip.pose.position.y = estimate.metric.position.tolist()
            tips.publish(tip)

    node.create_subscription(Image, "image", track, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
