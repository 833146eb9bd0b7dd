"""A controller in outline: it drives the tip to a target, and holds still when results stop."""

import math
import time

import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

FRAME, TARGET_M = "base", (0.40, 0.10, 0.25)
GAIN_PER_S, TOP_SPEED_M_S = 2.0, 0.005
SILENT_AFTER_S = 0.15
OLDEST_S = 0.45  # Your video_delay, and what latency you accept.


class FollowNeedle(Node):
    def __init__(self) -> None:
        super().__init__("follow_needle")
        self._tip, self._heard_at = PoseStamped(), -math.inf
        self._commands = self.create_publisher(TwistStamped, "needle_velocity", 1)
        # A queue of one: after a stall, only the newest pose counts.
        self.create_subscription(PoseStamped, "mrtrack/tip_world", self._on_tip, 1)
        # Commands come from a timer, because no callback runs when results stop.
        self.create_timer(0.02, self._command, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_tip(self, tip: PoseStamped) -> None:
        self._tip, self._heard_at = tip, time.monotonic()

    def _command(self) -> None:
        now, header, at = self.get_clock().now(), self._tip.header, self._tip.pose.position
        command = TwistStamped()
        command.header.stamp, command.header.frame_id = now.to_msg(), FRAME
        age_s = now.nanoseconds / 1e9 - header.stamp.sec - header.stamp.nanosec / 1e9
        fresh = time.monotonic() - self._heard_at < SILENT_AFTER_S and abs(age_s) < OLDEST_S
        if fresh and header.frame_id == FRAME:
            way = [goal - here for goal, here in zip(TARGET_M, (at.x, at.y, at.z), strict=True)]
            gain = min(GAIN_PER_S, TOP_SPEED_M_S / max(math.hypot(*way), 1e-9))
            linear = command.twist.linear
            linear.x, linear.y, linear.z = (gain * part for part in way)
        self._commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(FollowNeedle())
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
