"""Write a scene as a labelled clip."""

from pathlib import Path

import numpy as np

from mrtrack_ros.simulation.scene import Scene
from sono_ros.calibration.file import CALIBRATION, CalibrationFile
from sono_ros.calibration.model import TRACKER_FRAME
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import in_plane, rescaled, rigid
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import FIRST_STAMP_S, write_bag
from sono_ros.simulation.export import export_frames
from sono_ros.system.files import atomic_write
from sono_ros.system.progress import progress
from sono_ros.system.tables import csv_writer

_PLANE_TO_MARKER = in_plane(np.array([40.0, -60.0]), 1.0)
_VIDEO_DELAY_S, _HIDDEN_S = 0.22, (1.0, 1.5)


def export_clip(scene: Scene, out: Path, fps: float, format: str) -> None:
    times = np.arange(0, scene.duration, 1 / fps).tolist()
    with atomic_write(out) as folder:
        frames = (Frame(scene.render(time), time) for time in progress(times, "simulating"))
        export_frames(folder, frames, fps, format, scene.probe.mm_per_px)
        columns = ("frame", "x_px", "y_px", "heading_rad", "visible")
        with csv_writer(folder / "tips.csv", columns) as writer:
            for number, truth in enumerate(map(scene.truth, times)):
                values = (number, *truth.tip.round(2), round(truth.heading, 4), int(truth.visible))
                writer.writerow(dict(zip(columns, values, strict=True)))


def export_rig(scene: Scene, out: Path, fps: float) -> None:
    """A bag as the rig records one: late video, both markers, and a moment when one is hidden."""
    scale = scene.probe.mm_per_px
    to_marker = _PLANE_TO_MARKER @ np.diag([scale] * 3 + [1])
    values = {"format": 1, "carrier": "marker", "video_delay": _VIDEO_DELAY_S}

    def frame(time: float) -> Frame:
        truth, plane = scene.truth(time), in_plane(np.array([10 * np.sin(time), 500]), 0.3)
        tip = plane @ rigid(np.eye(3), (*(truth.tip * scale), 0 if truth.in_view else 5))
        carrier, needle = (
            FramedTransform(TRACKER_FRAME, rescaled(pose, 0.001))
            for pose in (plane @ np.linalg.inv(_PLANE_TO_MARKER), tip)
        )
        hidden = _HIDDEN_S[0] < time < _HIDDEN_S[1]
        return Frame(scene.render(time), FIRST_STAMP_S + time, carrier, None if hidden else needle)

    with atomic_write(out) as folder:
        times = progress(np.arange(0, scene.duration, 1 / fps).tolist(), "simulating")
        write_bag(folder, "/image", map(frame, times), _VIDEO_DELAY_S)
        file = CalibrationFile.parse(values | {"image_to_marker": to_marker.tolist()}, out)
        file.write(folder / CALIBRATION)
