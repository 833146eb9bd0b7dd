"""What the finder is shown: the whole ultrasound area, small, and what has lately changed in it."""

from collections import deque

import cv2
import numpy as np

from mrtrack_ros.architecture import OVERVIEW_SIZE
from mrtrack_ros.features.pictures import change, gain_between, halve, standardise, tissue_shift
from sono_ros.arrays import Array
from sono_ros.imaging.encodings import to_gray

_LAGS_S = (0.06, 0.25)


class Overview:
    """Of areas of one `shape`. Call `add` with every frame, and `cues` when they are needed."""

    def __init__(self, shape: tuple[int, ...], zoom: float = 1.0):
        size = np.array(shape[1::-1])
        shrunk = np.rint(size * zoom * np.min(OVERVIEW_SIZE / size)).clip(8).astype(int)
        self._size, self.pitch = shrunk, size / shrunk
        self._now = 0.0
        self._past: deque[tuple[float, Array]] = deque()

    def add(self, area: Array, elapsed_s: float) -> bool:
        """Add a frame's ultrasound area. Returns False if it repeats the last one."""
        sampled = to_gray(cv2.resize(area, (2 * self._size).tolist()))
        picture = halve(sampled)
        self._now += elapsed_s
        if self._past and np.array_equal(picture, self._past[-1][1]):
            return False
        self._past.append((self._now, picture))
        while len(self._past) > 2 and self._now - self._past[1][0] >= _LAGS_S[-1]:
            self._past.popleft()
        return True

    def cues(self) -> Array:
        """(3, rows, columns): the picture, and its change over a short and a longer time."""
        seen = self._past[-1][1]
        picture, contrast = standardise(seen)
        channels = [picture]
        for lag_s in _LAGS_S:
            old_enough = [image for at, image in self._past if self._now - at >= lag_s]
            before = old_enough[-1] if old_enough else self._past[0][1]
            channels.append(change(self._difference(before, seen), contrast))
        return np.stack(channels)

    def to_area(self, point: Array) -> Array:
        return (point + 0.5) * self.pitch - 0.5

    def from_area(self, pixel: Array) -> Array:
        return (pixel + 0.5) / self.pitch - 0.5

    def _difference(self, before: Array, seen: Array) -> Array:
        """What moved with neither the tissue, as fascia does, nor the screen, as text does."""
        before = cv2.convertScaleAbs(before, alpha=gain_between(before, seen))
        shift = np.column_stack([np.eye(2), tissue_shift(before, seen, (6, 4), 2)])
        moved = cv2.warpAffine(
            before, shift, before.shape[::-1], seen.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
        from_tissue, from_screen = (
            cv2.subtract(seen, b, dtype=cv2.CV_32F) for b in (moved, before)
        )
        return np.where(np.abs(from_tissue) < np.abs(from_screen), from_tissue, from_screen)
