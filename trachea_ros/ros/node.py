"""The `trachea` node: the tracker's estimates as ROS messages."""

import math
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sono_ros.arrays import Array
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import apply
from sono_ros.imaging.drawing import AMBER
from sono_ros.imaging.frames import Frame
from sono_ros.ros.messages import image_message, pose_message
from sono_ros.ros.node import FrameResult, PerceptionNode, run_node
from trachea_ros.estimate import AirLine, Estimate, Landmark
from trachea_ros.labels import name_of
from trachea_ros.output.overlay import colour_of, draw
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker

_FIELDS = ("x", "y", "z", "u", "v", "label", "track_id", "confidence", "width")
_INTEGERS = ("label", "track_id")
POINT = np.dtype([(name, "<u4" if name in _INTEGERS else "<f4") for name in _FIELDS])
AIR_POINT = np.dtype([(name, "<f4") for name in _FIELDS[:5]])
_STATUS_KEYS = ("order", "gaps_mm", "mask_age_ms", "site_confidence", "airway_depth_mm")


class TracheaNode(PerceptionNode[Params, Tracker]):
    def __init__(self) -> None:
        super().__init__(Params, _STATUS_KEYS)
        self._mask = self.create_publisher(Image, "~/mask", 2)
        self._outputs = {
            suffix: (
                self.create_publisher(PoseStamped, f"~/site{suffix}", 10),
                self.create_publisher(PointCloud2, f"~/landmarks{suffix}", 10),
                self.create_publisher(PointCloud2, f"~/airway{suffix}", 10),
            )
            for suffix in ("", "_world")
        }

    def load(self, params: Params) -> Tracker:
        return Tracker(params, live=True)

    def process(self, tracker: Tracker, frame: Frame, header: Header, taken: Time) -> FrameResult:
        estimate = tracker.update(frame)
        if estimate.is_measurement:
            scale = estimate.scale
            stamp, frame_id = (taken, scale.frame_id) if scale else (header.stamp, header.frame_id)
            self._publish("", estimate, stamp, FramedTransform(frame_id, np.eye(4)))
            in_world = partial(self._publish, "_world", estimate, taken)
            self.world.place(tracker.calibration, estimate.scale, frame.stamp, in_world)
            if self._mask.get_subscription_count():
                self._mask.publish(image_message(estimate.mask, header))
        status = estimate.summary() | {"reason": estimate.reason}
        if site := estimate.site:
            status["site_confidence"] = f"{site.confidence:.3f}"
            if site.airway_depth is not None:
                status["airway_depth_mm"] = f"{1000 * site.airway_depth:.1f}"
        if (keys := tracker.key_frames) and keys.key_stamp is not None:
            status["mask_age_ms"] = f"{1000 * (frame.stamp - keys.key_stamp):.0f}"
        return FrameResult(
            status,
            good=estimate.state in ("anchored", "carried"),
            measured=estimate.is_measurement,
            picture=partial(draw, frame.image, estimate),
            markers=partial(_markers, estimate, taken),
        )

    def _publish(
        self, suffix: str, estimate: Estimate, stamp: Time, plane: FramedTransform
    ) -> None:
        sites, landmarks, airway = self._outputs[suffix]
        if estimate.site and (pose := estimate.site.pose()) is not None:
            sites.publish(pose_message(plane.transform @ pose, stamp, plane.frame_id))
        header = Header(stamp=stamp, frame_id=plane.frame_id)
        landmarks.publish(_cloud(header, _landmark_points(estimate.landmarks, plane.transform)))
        airway.publish(_cloud(header, _air_points(estimate.airway, plane.transform)))


def _landmark_points(landmarks: list[Landmark], plane: Array) -> Array:
    """Without a scale, x, y, z and width are NaN."""
    points = np.zeros(len(landmarks), POINT)
    for row, point in enumerate(landmarks):
        place = (math.nan,) * 3 if point.position is None else apply(plane, point.position)
        width = math.nan if point.width is None else point.width
        points[row] = (*place, *point.pixel, point.label, point.track_id, point.confidence, width)
    return points


def _air_points(line: AirLine, plane: Array) -> Array:
    """Without a scale, x, y and z are NaN."""
    places = np.full((len(line.pixels), 3), math.nan)
    if line.positions is not None:
        places = line.positions @ plane[:3, :2].T + plane[:3, 3]
    return np.hstack([places, line.pixels]).astype("<f4").view(AIR_POINT)[:, 0]


def _cloud(header: Header, points: Array) -> PointCloud2:
    fields = [
        PointField(
            name=name,
            offset=4 * place,
            datatype=PointField.UINT32 if name in _INTEGERS else PointField.FLOAT32,
            count=1,
        )
        for place, name in enumerate(points.dtype.names or ())
    ]
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=fields,
        point_step=points.itemsize,
        row_step=points.nbytes,
        data=points.tobytes(),
        is_dense=bool(np.isfinite(points["x"]).all()),
    )


def _markers(estimate: Estimate, taken: Time) -> list[Marker]:
    header = Header(stamp=taken, frame_id=estimate.scale.frame_id if estimate.scale else "")
    points = [(p.position, name_of(p.label), colour_of(p.label)) for p in estimate.landmarks]
    points += [(estimate.site.position, estimate.site.name, AMBER)] if estimate.site else []
    return [
        Marker(
            header=header,
            ns="trachea",
            type=kind,
            text=name,
            pose=Pose(position=Point(x=float(position[0]), y=float(position[1] - lift))),
            scale=Vector3(x=0.002, y=0.002, z=0.002),
            color=ColorRGBA(b=blue / 255, g=green / 255, r=red / 255, a=1.0),
        )
        for position, name, (blue, green, red) in points
        for kind, lift in ((Marker.SPHERE, 0), (Marker.TEXT_VIEW_FACING, 0.003))
        if position is not None
    ]


def main() -> None:
    run_node("trachea", TracheaNode)


if __name__ == "__main__":
    main()
