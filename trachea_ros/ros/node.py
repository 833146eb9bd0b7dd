"""The `trachea` node: the tracker's estimates as ROS messages."""

import math
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sono_ros.arrays import Array
from sono_ros.calibration import why_no_metres
from sono_ros.drawing import AMBER
from sono_ros.frames import Frame
from sono_ros.ros.messages import image_message, planar_pose
from sono_ros.ros.node import Answer, PerceptionNode, run_node
from trachea_ros.estimate import Estimate, Landmark
from trachea_ros.labels import name_of
from trachea_ros.overlay import colour_of, draw
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker

_FIELDS = ("x", "y", "z", "u", "v", "label", "track_id", "confidence", "width")
_INTEGERS = ("label", "track_id")
POINT = np.dtype([(name, "<u4" if name in _INTEGERS else "<f4") for name in _FIELDS])


class TracheaNode(PerceptionNode[Params]):
    def __init__(self) -> None:
        super().__init__("trachea", Params, ("order", "gaps_mm", "mask_age_ms"))
        self._tracker: Tracker | None = None
        self._mask = self.create_publisher(Image, "~/mask", 2)
        self._landmarks = self.create_publisher(PointCloud2, "~/landmarks", 10)
        self._site = self.create_publisher(PoseStamped, "~/site", 10)

    def load(self, params: Params | None) -> None:
        self._tracker = Tracker(params, live=True) if params else None

    def forget(self) -> None:
        assert self._tracker
        self._tracker.reset()

    def answer(self, frame: Frame, header: Header) -> Answer:
        assert self._tracker
        estimate, calibration = self._tracker.update(frame), self._tracker.calibration
        timed = header
        if calibration and not why_no_metres(calibration, frame.size):
            timed = self.metric_header(header, calibration)
        if not estimate.repeated:
            if (site := estimate.site) and site.position is not None and site.heading is not None:
                self._site.publish(_site_pose(timed, site.position, site.heading))
            self._landmarks.publish(_cloud(timed, estimate.landmarks))
            self._mask.publish(image_message(estimate.mask, header))
        status = estimate.summary() | {"reason": estimate.reason}
        if (keys := self._tracker.key_frames) and keys.key_stamp is not None:
            status["mask_age_ms"] = f"{1000 * (frame.stamp - keys.key_stamp):.0f}"
        return Answer(
            status,
            good=estimate.state in ("anchored", "carried"),
            measured=not estimate.repeated,
            picture=partial(draw, frame.image, estimate),
            markers=partial(_markers, timed, estimate),
        )


def _site_pose(header: Header, position: Array, heading: float) -> PoseStamped:
    """x is caudal and y is into the tissue, so in a mirrored picture z points the other way."""
    pose = planar_pose(position, heading)
    if math.cos(heading) < 0:
        pose.orientation = Quaternion(
            x=math.cos(heading / 2), y=math.sin(heading / 2), z=0.0, w=0.0
        )
    return PoseStamped(header=header, pose=pose)


def _cloud(header: Header, landmarks: list[Landmark]) -> PointCloud2:
    """Without a scale, x, y, z and width are NaN."""
    points = np.zeros(len(landmarks), POINT)
    for row, point in enumerate(landmarks):
        place = (math.nan,) * 3 if point.position is None else (*point.position, 0)
        width = math.nan if point.width is None else point.width
        points[row] = (*place, *point.pixel, point.label, point.track_id, point.confidence, width)
    fields = [
        PointField(
            name=name,
            offset=4 * place,
            datatype=PointField.UINT32 if name in _INTEGERS else PointField.FLOAT32,
            count=1,
        )
        for place, name in enumerate(_FIELDS)
    ]
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=fields,
        point_step=POINT.itemsize,
        row_step=points.nbytes,
        data=points.tobytes(),
        is_dense=bool(np.isfinite(points["x"]).all()),
    )


def _markers(header: Header, estimate: Estimate) -> list[Marker]:
    points = [(p.position, name_of(p.label), colour_of(p.label)) for p in estimate.landmarks]
    points += [(estimate.site.position, estimate.site.name, AMBER)] if estimate.site else []
    return [
        Marker(
            header=header,
            ns="trachea",
            type=kind,
            text=name,
            pose=planar_pose(position - (0, lift), 0),
            scale=Vector3(x=0.002, y=0.002, z=0.002),
            color=ColorRGBA(b=blue / 255, g=green / 255, r=red / 255, a=1.0),
        )
        for position, name, (blue, green, red) in points
        for kind, lift in ((Marker.SPHERE, 0), (Marker.TEXT_VIEW_FACING, 0.003))
        if position is not None
    ]


def main() -> None:
    run_node(TracheaNode)


if __name__ == "__main__":
    main()
