"""Where the optical tracker puts the needle's tip."""

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import TRACKER_FRAME, Calibration, Scale
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import apply, rescaled, rigid
from sono_ros.imaging.frames import Frame


def needle_in_plane(calibration: Calibration, frame: Frame, scale: Scale | None) -> Array | None:
    """The frame's `needle_pose` as x, y and z of the image plane, in m. None if it is unusable."""
    if not (frame.needle and scale):
        return None
    if frame.needle.frame_id == scale.frame_id:
        return frame.needle.transform[:3, 3]
    plane = calibration.plane_to_world(scale, frame.carrier)
    if plane and plane.frame_id == frame.needle.frame_id:
        return apply(np.linalg.inv(plane.transform), frame.needle.transform[:3, 3])
    return None


def needle_tip(calibration: Calibration, marker: FramedTransform) -> FramedTransform | None:
    """The tip's pose from its marker's. It is in the arm's frame if the arm carries the probe."""
    file = calibration.file
    if not file.needle_tip_mm:
        return None
    tip = marker.transform @ rigid(np.eye(3), np.array(file.needle_tip_mm) / 1000)
    if marker.frame_id == TRACKER_FRAME and file.carrier == "tcp" and file.tracker_to_base:
        to_base = rescaled(np.array(file.tracker_to_base), 0.001)
        return FramedTransform(calibration.arm_frame, to_base @ tip)
    return FramedTransform(marker.frame_id, tip)
