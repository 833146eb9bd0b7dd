"""The `mrtrack` node: the tracker's estimates as ROS messages."""

from functools import partial

import numpy as np
from geometry_msgs.msg import Point, PointStamped, PoseStamped, PoseWithCovarianceStamped, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from mrtrack_ros.estimate import Tip
from mrtrack_ros.overlay import draw
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.errors import SonoError
from sono_ros.frames import Frame
from sono_ros.ros.messages import planar_pose
from sono_ros.ros.node import Answer, PerceptionNode, run_node

# Out of its plane, an image says only that the tip is in the beam, and nothing of roll.
_ELEVATION_SIGMA_M, _ROLL_SIGMA_RAD, _PITCH_SIGMA_RAD = 0.005, np.pi, 0.5
_ARROW_M = 0.02


class MrTrackNode(PerceptionNode[Params]):
    def __init__(self) -> None:
        super().__init__("mrtrack", Params, ("track_id", "confidence"))
        self._tracker: Tracker | None = None
        self._tip = self.create_publisher(PoseStamped, "~/tip", 10)
        self._uncertain_tip = self.create_publisher(
            PoseWithCovarianceStamped, "~/tip_with_covariance", 10
        )
        self._tip_pixel = self.create_publisher(PointStamped, "~/tip_pixel", 10)
        self.create_subscription(Point, "~/select_tip", self._on_select, 1)

    def load(self, params: Params | None) -> None:
        self._tracker = Tracker(params) if params else None

    def forget(self) -> None:
        assert self._tracker
        self._tracker.reset()

    def answer(self, frame: Frame, header: Header) -> Answer:
        assert self._tracker
        estimate, calibration = self._tracker.update(frame), self._tracker.calibration
        shown = None
        if estimate.state == "tracking" and estimate.metric and calibration:
            shown = PoseStamped(
                header=self.metric_header(header, calibration),
                pose=planar_pose(estimate.metric.position, estimate.metric.heading),
            )
            if estimate.is_measurement:
                self._tip.publish(shown)
                self._uncertain_tip.publish(_with_covariance(shown, estimate.metric))
        if estimate.is_measurement and estimate.pixel:
            x, y = estimate.pixel.position.tolist()
            self._tip_pixel.publish(PointStamped(header=header, point=Point(x=x, y=y)))
        return Answer(
            status={
                "state": estimate.state,
                "reason": estimate.reason,
                "track_id": str(estimate.track_id),
                "confidence": f"{estimate.confidence:.3f}",
            },
            good=estimate.state == "tracking",
            measured=estimate.is_measurement,
            picture=partial(draw, frame.image, estimate),
            markers=lambda: [_arrow(shown)] if shown else [],
        )

    def _on_select(self, point: Point) -> None:
        try:
            if not self._tracker:
                raise SonoError("the node is not configured")
            self._tracker.select_tip((point.x, point.y))
        except SonoError as error:
            self.get_logger().warning(f"The selection is ignored: {error}")


def _with_covariance(pose: PoseStamped, tip: Tip) -> PoseWithCovarianceStamped:
    covariance = np.diag([0, 0, _ELEVATION_SIGMA_M, 0, 0, tip.heading_sigma]) ** 2
    covariance[:2, :2] = tip.covariance
    # ROS gives rotations about the frame's fixed axes, and roll is about the shaft.
    cos, sin = np.cos(tip.heading), np.sin(tip.heading)
    axes = np.array([[cos, -sin], [sin, cos]]) * (_ROLL_SIGMA_RAD, _PITCH_SIGMA_RAD)
    covariance[3:5, 3:5] = axes @ axes.T
    message = PoseWithCovarianceStamped(header=pose.header)
    message.pose.pose, message.pose.covariance = pose.pose, covariance.ravel()
    return message


def _arrow(pose: PoseStamped) -> Marker:
    return Marker(
        header=pose.header,
        ns="needle",
        type=Marker.ARROW,
        pose=pose.pose,
        points=[Point(x=-_ARROW_M), Point()],
        scale=Vector3(x=0.001, y=0.002, z=0.003),
        color=ColorRGBA(g=0.9, a=1.0),
    )


def main() -> None:
    run_node(MrTrackNode)


if __name__ == "__main__":
    main()
