"""Each calibration, from its data to the entries that it adds to the file."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rig_ros.calibrate import solvers
from rig_ros.calibrate.delay import reflector_depths, video_delay
from rig_ros.calibrate.fitting import require
from rig_ros.calibrate.picking import pick
from rig_ros.calibrate.sources import known, poses_at
from sono_ros.arrays import Array
from sono_ros.calibration.file import CalibrationFile
from sono_ros.calibration.ruler import SAME_BELOW, Ruler
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import PoseHistory
from sono_ros.imaging.frames import Frame


class CalibrationDraft:
    """The calibration file, open for one step. Nothing is written unless the step succeeds."""

    def __init__(self, path: Path):
        self._path = path
        self.file = CalibrationFile.read(path) if path.exists() else CalibrationFile(format=1)
        self._values: dict[str, Any] = self.file.plain() | {"residuals": dict(self.file.residuals)}

    def scale(self, name: str, points: Array, length_mm: float, screen: dict[str, Any]) -> str:
        length_px = math.dist(*points)
        require(length_px >= 50, f"the points are {length_px:.0f} px apart, and 50 are needed.")
        old = self.file.depths.get(name)
        if old and not old.mm_per_px:
            raise SonoError(f"The depth {name} has a probe calibration, which includes its scale.")
        mm_per_px = length_mm / length_px
        self._add_depth(name, {"mm_per_px": mm_per_px, "residual_mm": mm_per_px} | screen)
        return f"{mm_per_px:.5f} mm/px, good to {100 / length_px:.2f}% for each pixel of a miss."

    def pivot(self, poses: PoseHistory) -> str:
        samples = poses_at(poses, np.array(poses.stamps))
        fit = solvers.pivot(samples[known(samples)])
        self._save(needle_tip_mm=fit.value.tolist(), residual={"pivot_mm": fit.residual_mm})
        return f"The tip is at {fit.value.round(4).tolist()} mm. {_quality(fit)}"

    def probe(
        self, name: str, carrier: str, pairs: Array, screen: dict[str, Any], pose_frame: str = ""
    ) -> str:
        fit = solvers.image_to_probe(pairs[:, :2], pairs[:, 2:])
        scale = self.probe_matrix(name, carrier, fit.value, fit.residual_mm, screen, pose_frame)
        return f"{scale} {_quality(fit)}"

    def probe_matrix(
        self,
        name: str,
        carrier: str,
        matrix: Array,
        residual_mm: float,
        screen: dict[str, Any],
        pose_frame: str = "",
    ) -> str:
        if not self.file.marker_to_tcp:
            known_frame = self.file.pose_frame if carrier == self.file.carrier else None
            self._values |= {"carrier": carrier, "pose_frame": pose_frame or known_frame}
        self._add_depth(
            name, {f"image_to_{carrier}": matrix.tolist(), "residual_mm": residual_mm} | screen
        )
        return "{:.5f} by {:.5f} mm/px.".format(*np.linalg.norm(matrix[:3, :2], axis=0))

    def delay(self, frames: Iterator[Frame], roi: tuple[int, ...], poses: PoseHistory) -> str:
        stamps = np.array(poses.stamps)
        samples = poses_at(poses, stamps)
        seen = known(samples)
        delay, residual = video_delay(
            *reflector_depths(frames, roi), stamps[seen], samples[seen, :3, 3]
        )
        self._save(video_delay=round(delay, 4), residual={"delay_mm": residual})
        return f"The video is {1000 * delay:.0f} ms late. Residual {residual:.2f} mm."

    def hand_eye(self, arm: PoseHistory, marker: PoseHistory, recorded: bool) -> str:
        stamps = np.array(marker.stamps)[:: max(len(marker.stamps) // 600, 1)]
        if recorded and len(stamps):
            # The arm's and the tracker's stamps differ a little, which matters least at rest.
            moved = np.abs(poses_at(arm, stamps + 0.05) - poses_at(arm, stamps - 0.05))[:, :3]
            pace = (moved * (100, 100, 100, 1)).sum((1, 2))
            stamps = stamps[pace <= np.quantile(np.nan_to_num(pace, nan=1e9), 0.6)]
        else:
            require(
                len(arm.stamps) == len(marker.stamps),
                "the two files have different numbers of poses.",
            )
        arms, markers = poses_at(arm, stamps), poses_at(marker, stamps)
        seen = known(arms, markers)
        fit = solvers.hand_eye(arms[seen], markers[seen])
        on_arm, to_base = fit.value.tolist()
        self._save(
            carrier="tcp",
            pose_frame=arm.frame_id or None,
            marker_to_tcp=on_arm,
            tracker_to_base=to_base,
            residual={"hand_eye_mm": fit.residual_mm},
        )
        distance = np.linalg.norm(fit.value[0, :3, 3])
        return f"The marker is {distance:.1f} mm from the TCP, the new carrier. {_quality(fit)}"

    def _add_depth(self, name: str, entries: dict[str, Any]) -> None:
        depths = self._values.setdefault("depths", {})
        of_screen = ("ruler", "image_size", "probe_face_px")
        kept = {key: value for key, value in depths.get(name, {}).items() if key in of_screen}
        depths[name] = kept | entries
        self._save()

    def _save(self, residual: dict[str, float] | None = None, **entries: Any) -> None:
        self._values["residuals"] |= residual or {}
        CalibrationFile.parse(self._values | entries, self._path).write(self._path)

    def screen(
        self,
        name: str,
        frames: Callable[[], Iterator[Frame]],
        ruler: tuple[int, ...] | None,
        face: Array | None,
    ) -> dict[str, Any]:
        """A depth's image size, probe face and ruler. Without a `ruler`, the operator marks one."""
        first, *later = islice(frames(), 0, 90, 10)
        entries: dict[str, Any] = {"image_size": first.size}
        if face is not None:
            entries["probe_face_px"] = face.tolist()
        if ruler is None:
            prompt = "Click two opposite corners around the ruler's ticks and numbers."
            corners = (
                pick(first.image, 2, prompt, "--ruler X,Y,W,H, or --ruler none").round().astype(int)
            )
            require(len(corners) == 2, "two corners are needed.")
            ruler = (*corners.min(0).tolist(), *np.ptp(corners, axis=0).tolist())
        if not ruler:
            return entries
        picture = Ruler.cut(first, ruler)
        if any(picture.mismatch(frame) >= SAME_BELOW for frame in later):
            raise SonoError(
                f"The region {list(ruler)} changes during the recording. Mark only the ruler."
            )
        for other, depth in self.file.depths.items():
            if other != name and depth.ruler and depth.ruler.mismatch(first) < SAME_BELOW:
                raise SonoError(
                    f"This screen's ruler is that of the depth {other}. Use --name {other}."
                )
        return entries | {"ruler": picture.model_dump()}


def _quality(fit: solvers.Fit) -> str:
    return f"Residual {fit.residual_mm:.2f} mm RMS, from {fit.used} of {fit.samples} samples."
