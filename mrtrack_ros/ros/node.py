"""The `mrtrack` node: the tracker's estimates as ROS messages."""

from dataclasses import replace
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, PoseStamped, PoseWithCovarianceStamped, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from mrtrack_ros.estimate import Estimate, Tip
from mrtrack_ros.output.overlay import draw
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from mrtrack_ros.tracking.needle_pose import needle_in_plane
from sono_ros.geometry.poses import RECENT_S, FramedTransform
from sono_ros.geometry.transforms import in_plane
from sono_ros.imaging.frames import Frame
from sono_ros.ros.messages import pose_message
from sono_ros.ros.node import FrameResult, PerceptionNode, run_node
from sono_ros.ros.world import subscribe_to_poses

_ARROW_M = 0.02


class MrTrackNode(PerceptionNode[Params, Tracker]):
    def __init__(self) -> None:
        super().__init__(Params, ("track_id", "confidence", "needle_pose"))
        self._outputs = {
            name: (
                self.create_publisher(PoseStamped, f"~/{name}", 10),
                self.create_publisher(PoseWithCovarianceStamped, f"~/{name}_with_covariance", 10),
            )
            for name in ("tip", "tip_world")
        }
        self._tip_pixel = self.create_publisher(PointStamped, "~/tip_pixel", 10)
        self._needle = subscribe_to_poses(self, "needle_pose")

    def load(self, params: Params) -> Tracker:
        return Tracker(params)

    def with_poses(self, frame: Frame, taken_s: float) -> Frame:
        return replace(
            super().with_poses(frame, taken_s), needle=self._needle.at(taken_s, RECENT_S)
        )

    def process(self, tracker: Tracker, frame: Frame, header: Header, taken: Time) -> FrameResult:
        estimate = tracker.update(frame)
        tip, scale = estimate.metric if estimate.is_measurement else None, estimate.scale
        if tip and scale:
            self._publish("tip", tip, taken, 0.0, FramedTransform(scale.frame_id, np.eye(4)))
            in_world = partial(self._publish, "tip_world", tip, taken, scale.residual_m)
            self.world.place(tracker.calibration, scale, frame.stamp, in_world)
        else:
            self.world.place(tracker.calibration, scale, frame.stamp, lambda _: None)
        if estimate.is_measurement and estimate.pixel:
            x, y = estimate.pixel.position.tolist()
            self._tip_pixel.publish(PointStamped(header=header, point=Point(x=x, y=y)))
        hint = needle_in_plane(tracker.calibration, frame, scale)
        hinted = "unusable: not in probe_pose's frame, or stale" if self._needle.stamps else "none"
        return FrameResult(
            status={
                "state": estimate.state,
                "reason": estimate.reason,
                "track_id": str(estimate.track_id),
                "confidence": f"{estimate.confidence:.3f}",
                "needle_pose": hinted if hint is None else "ok",
            },
            good=estimate.state == "tracking",
            measured=estimate.is_measurement,
            picture=partial(draw, frame.image, estimate),
            markers=partial(_arrow, estimate, taken),
        )

    def _publish(
        self, name: str, tip: Tip, taken: Time, residual_m: float, plane: FramedTransform
    ) -> None:
        plain, uncertain = self._outputs[name]
        pose = pose_message(
            plane.transform @ in_plane(tip.position, tip.heading), taken, plane.frame_id
        )
        plain.publish(pose)
        if uncertain.get_subscription_count():
            turn = np.kron(np.eye(2), plane.transform[:3, :3])
            covariance = turn @ tip.pose_covariance() @ turn.T + np.diag(
                [residual_m**2] * 3 + [0] * 3
            )
            message = PoseWithCovarianceStamped(header=pose.header)
            message.pose.pose, message.pose.covariance = pose.pose, covariance.ravel()
            uncertain.publish(message)


def _arrow(estimate: Estimate, taken: Time) -> list[Marker]:
    if not (estimate.state == "tracking" and estimate.metric and estimate.scale):
        return []
    place = in_plane(estimate.metric.position, estimate.metric.heading)
    pose = pose_message(place, taken, estimate.scale.frame_id)
    return [
        Marker(
            header=pose.header,
            ns="needle",
            type=Marker.ARROW,
            pose=pose.pose,
            points=[Point(x=-_ARROW_M), Point()],
            scale=Vector3(x=0.001, y=0.002, z=0.003),
            color=ColorRGBA(g=0.9, a=1.0),
        )
    ]


def main() -> None:
    run_node("mrtrack", MrTrackNode)


if __name__ == "__main__":
    main()
