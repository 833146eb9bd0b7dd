"""`probe_pose`, and the results that wait for it."""

import time
from collections import deque
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from sono_ros.calibration.model import Calibration, Scale
from sono_ros.geometry.poses import LONGEST_GAP_S, FramedTransform, PoseHistory

_KEPT_POSES = 2500


def subscribe_to_poses(
    node: Node, topic: str, then: Callable[[], None] = lambda: None
) -> PoseHistory:
    """A history that fills from `topic`. Best effort matches every publisher."""
    history = PoseHistory(topic, _KEPT_POSES)

    def receive(message: PoseStamped) -> None:
        history.add_message(message)
        then()

    qos = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
    node.create_subscription(PoseStamped, topic, receive, qos)
    return history


class WorldResults:
    """Holds each frame's world result until the next `probe_pose`, to interpolate between two."""

    def __init__(self, node: Node):
        self.poses = subscribe_to_poses(node, "probe_pose", self.flush)
        self._waiting: deque[
            tuple[float, Calibration, Scale | None, float, Callable[[FramedTransform], None]]
        ] = deque()
        self.reason = ""
        """Why the last result that was decided did not reach the world."""

    def place(
        self,
        calibration: Calibration,
        scale: Scale | None,
        stamp: float,
        publish: Callable[[FramedTransform], None],
    ) -> None:
        self._waiting.append((time.monotonic() + LONGEST_GAP_S, calibration, scale, stamp, publish))
        self.flush()

    def flush(self) -> None:
        while self._waiting:
            deadline, calibration, scale, stamp, publish = self._waiting[0]
            if self.poses.awaits(calibration.taken_at(stamp)) and time.monotonic() < deadline:
                return
            self._waiting.popleft()
            plane, self.reason = calibration.locate(scale, self.poses, stamp)
            if plane:
                publish(plane)

    def clear(self) -> None:
        self._waiting.clear()
