"""A labelled clip, offered to training as a simulated scene is."""

import math
from pathlib import Path

import cv2
import numpy as np

from mrtrack_ros.features.search_window import window_px
from mrtrack_ros.labelling.tips_file import MODEL_LABELLED, TIPS, is_model_labelled, read_tips
from mrtrack_ros.simulation.needle import Truth
from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.imaging.area import find_area
from sono_ros.imaging.encodings import to_gray
from sono_ros.recordings.datasets import fingerprint
from sono_ros.recordings.inputs import open_recording

_WINDOW_PER_CELL, _NEIGHBOURS = 1.1, 24


class LabelledSequence:
    """Keeps the labelled frames and the one before each, at the size at which they are used."""

    def __init__(self, folder: Path, search_px: int):
        tips = read_tips(folder / TIPS)
        kind = MODEL_LABELLED if is_model_labelled(folder / TIPS) else "labels"
        recording, first_label = open_recording(folder), min(tips)
        kept = (
            (number, shot.frame())
            for number, shot in recording.numbered()
            if number in tips or number + 1 in tips
        )
        self._pictures: list[Array] = []
        numbers: list[int] = []
        stamps = []
        self.window_px = _WINDOW_PER_CELL * search_px
        for number, frame in kept:
            if not numbers:
                area = find_area(frame.image)
                zoom = self.window_px / window_px(area, frame.image, None)
            if number == first_label:
                self.card = {"name": folder.resolve().name, kind: len(tips)}
                self.card["fingerprint"] = fingerprint(frame.image)
            numbers.append(number)
            stamps.append(frame.stamp)
            gray = to_gray(frame.image)
            self._pictures.append(
                cv2.resize(gray, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            )
        if missing := tips.keys() - set(numbers):
            raise SonoError(
                f"{folder / TIPS} labels frame {min(missing)}, which is not in the clip."
            )
        self._times = np.array(stamps) - stamps[0]
        if (np.diff(self._times) <= 0).any():
            raise SonoError(f"The stamps of {folder} do not rise from frame to frame.")
        self.duration, self._labelled = float(self._times[-1]), np.isin(numbers, list(tips))
        known = (np.array([tips[number] for number in sorted(tips)]) + 0.5) * zoom - 0.5
        self._tips = np.column_stack([np.interp(numbers, sorted(tips), axis) for axis in known.T])

    def truth(self, seconds: float) -> Truth:
        index = self._nearest(seconds)
        tip = self._tips[index]
        return Truth(tip, self._heading(index), bool(self._labelled[index]), True, tip)

    def render(self, seconds: float, needle: bool = True) -> Array:
        return self._pictures[self._nearest(seconds)]

    def approach(self, now: float, gap: float) -> list[float]:
        """The time of a labelled frame about `gap` s later, after any unlabelled neighbour's."""
        here, last = self._nearest(now), len(self._times) - 1
        if not gap and self._labelled[here]:
            return [now]
        turned = abs(now + gap) if now + gap < self.duration else now - abs(gap)
        (others,) = np.nonzero(self._labelled & (np.arange(last + 1) != here))
        there = int(others[np.abs(self._times[others] - turned).argmin()])
        by_way_of = (
            [there - 1] if there and not self._labelled[there - 1] and there - 1 != here else []
        )
        return self._times[[*by_way_of, there]].tolist()

    def speed(self, seconds: float) -> float:
        """Labels do not say when the needle rests, so it always counts as moving."""
        return 1.0

    def decoys(self, seconds: float) -> list[Array]:
        return []

    def _nearest(self, seconds: float) -> int:
        return int(np.abs(self._times - seconds).argmin())

    def _heading(self, index: int) -> float:
        """Down the line that the tip travels. NaN where its path is no line."""
        path = self._tips[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
        spread, axes = np.linalg.eigh(np.cov(path.T))
        if spread[1] < max(16 * spread[0], (0.04 * self.window_px) ** 2) or abs(axes[1, 1]) < 0.08:
            return math.nan
        return math.atan2(axes[1, 1], axes[0, 1]) % math.pi
