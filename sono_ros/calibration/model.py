"""A calibration in use. Lengths here are in metres: x is right, and y is into the tissue."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.file import CALIBRATION, CalibrationFile, Depth
from sono_ros.calibration.plus import read_plus
from sono_ros.calibration.ruler import SAME_BELOW
from sono_ros.geometry.poses import FramedTransform, PoseHistory
from sono_ros.geometry.transforms import apply, rigid
from sono_ros.imaging.frames import Frame
from sono_ros.params import PerceptionParams

TRACKER_FRAME, BASE_FRAME = "tracker", "base"
PROBE_FRAME = "ultrasound_probe"


@dataclass(frozen=True, eq=False)
class Scale:
    """The image plane at one depth setting."""

    px_to_m: Array
    """2x2, upper triangular: the scale of both axes, and any shear."""
    origin_px: Array
    frame_id: str
    plane_to_carrier: Array | None
    residual_m: float

    @property
    def mm_per_px(self) -> float:
        """The side of a square with a pixel's area."""
        return 1000 * float(self.px_to_m[0, 0] * self.px_to_m[1, 1]) ** 0.5

    def to_metres(self, pixel: Array) -> Array:
        return self.px_to_m @ (pixel - self.origin_px)

    def to_pixel(self, position: Array) -> Array:
        return np.linalg.solve(self.px_to_m, position[:2]) + self.origin_px


class Calibration:
    """Maps pixels to metres and on to the probe's carrier. `video_delay` is in s, or None."""

    def __init__(
        self,
        file: CalibrationFile | None = None,
        video_delay: float | None = None,
        pose_frame: str = "",
    ):
        self.file = file = file or CalibrationFile(format=1)
        on_arm = file.carrier == "tcp"
        self.arm_frame = (on_arm and file.pose_frame) or BASE_FRAME
        """The frame that `tracker_to_base` ends in."""
        self.pose_frame = pose_frame or file.pose_frame or (BASE_FRAME if on_arm else TRACKER_FRAME)
        """The only frame in which the carrier's pose is taken."""
        self.video_delay = file.video_delay if video_delay is None else video_delay
        self.scales = {name: _scale(depth, file) for name, depth in file.depths.items()}

    @classmethod
    def from_params(cls, params: PerceptionParams) -> "Calibration":
        if params.mm_per_px:
            values = {"format": 1, "mm_per_px": params.mm_per_px}
            return cls(CalibrationFile.parse(values, "mm_per_px"), params.video_delay)
        return cls(read_calibration(params.calibration), params.video_delay, params.pose_frame)

    @classmethod
    def for_clip(cls, folder: Path, params: PerceptionParams) -> "Calibration":
        """The calibration that `params` name, or else the one in the labelled clip's folder."""
        if params.calibration or params.mm_per_px or not (folder / CALIBRATION).exists():
            return cls.from_params(params)
        return cls(
            CalibrationFile.read(folder / CALIBRATION), params.video_delay, params.pose_frame
        )

    def scale_of(self, frame: Frame) -> tuple[Scale | None, str]:
        """The scale that holds for this screen, or why none does."""
        if not self.scales:
            return None, "no scale, so pixel results only: set calibration or mm_per_px"
        depths = {n: d for n, d in self.file.depths.items() if d.image_size in (None, frame.size)}
        fits = [n for n, d in depths.items() if not d.ruler or d.ruler.mismatch(frame) < SAME_BELOW]
        if len(fits) == 1:
            return self.scales[fits[0]], ""
        if not depths:
            problem = f"no calibration is for images of size {frame.size}"
        elif fits:
            problem = f"the ruler fits {' and '.join(fits)} alike"
        else:
            problem = f"the scanner's ruler fits no calibrated depth ({', '.join(depths)})"
        return None, f"{problem}, so pixel results only"

    def why_no_world(self, scale: Scale | None) -> str:
        """What this calibration lacks for a result in the world frame. Empty if nothing."""
        if scale is None:
            return "there is no scale"
        if scale.plane_to_carrier is None:
            return (
                "the calibration lacks its carrier, or the image's place on it: see sono calibrate"
            )
        return "video_delay is not known" if self.video_delay is None else ""

    def plane_to_world(
        self, scale: Scale | None, carrier: FramedTransform | None
    ) -> FramedTransform | None:
        if self.why_no_world(scale) or carrier is None or self.why_wrong_frame(carrier.frame_id):
            return None
        assert scale and scale.plane_to_carrier is not None
        return FramedTransform(carrier.frame_id, carrier.transform @ scale.plane_to_carrier)

    def locate(
        self, scale: Scale | None, poses: PoseHistory, stamp: float
    ) -> tuple[FramedTransform | None, str]:
        """The image plane in the world when the image stamped `stamp` was taken, or why not."""
        foreign = self.why_wrong_frame(poses.frame_id) if poses.stamps else ""
        if reason := self.why_no_world(scale) or foreign:
            return None, reason
        plane = self.plane_to_world(scale, poses.at(self.taken_at(stamp)))
        return plane, "" if plane else poses.why_none(self.taken_at(stamp))

    def taken_at(self, stamp: float) -> float:
        return stamp - (self.video_delay or 0)

    def why_wrong_frame(self, frame_id: str) -> str:
        """Why a `probe_pose` in this frame is refused. Empty if it is the calibration's frame."""
        if frame_id == self.pose_frame:
            return ""
        return (
            f"the carrier is the {self.file.carrier} in {self.pose_frame}, but probe_pose is in "
            f"{frame_id or 'no frame'}. If it is that carrier's pose, name its frame as pose_frame"
        )


def read_calibration(name: str) -> CalibrationFile | None:
    if not name:
        return None
    path = Path(name).expanduser()
    return read_plus(path) if path.suffix.lower() == ".xml" else CalibrationFile.read(path)


def _scale(depth: Depth, file: CalibrationFile) -> Scale:
    origin = np.array(depth.probe_face_px or depth.origin_px)
    frame_id = PROBE_FRAME if depth.probe_face_px else "ultrasound_image"
    if depth.mm_per_px:
        return Scale(
            np.diag(depth.mm_per_px) / 1000, origin, frame_id, None, depth.residual_mm / 1000
        )
    matrix, residual_mm = np.array(depth.image_to_marker or depth.image_to_tcp), depth.residual_mm
    reaches_carrier = file.carrier == ("marker" if depth.image_to_marker else "tcp")
    if file.carrier and not reaches_carrier and file.marker_to_tcp:
        onward = np.array(file.marker_to_tcp)
        matrix = (onward if file.carrier == "tcp" else np.linalg.inv(onward)) @ matrix
        reaches_carrier = True
        residual_mm = np.hypot(residual_mm, file.residuals.get("hand_eye_mm", 0))
    # Scale and shear stay within the plane. What is left of the matrix is a rotation.
    px_to_mm = np.linalg.cholesky(matrix[:3, :2].T @ matrix[:3, :2]).T
    x, y = (matrix[:3, :2] @ np.linalg.inv(px_to_mm)).T
    plane = rigid(np.column_stack([x, y, np.cross(x, y)]), apply(matrix, origin) / 1000)
    return Scale(
        px_to_mm / 1000, origin, frame_id, plane if reaches_carrier else None, residual_mm / 1000
    )
