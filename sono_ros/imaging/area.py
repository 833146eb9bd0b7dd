"""Where the ultrasound picture is on a scanner's screen."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.imaging.encodings import to_gray

_SAMPLED_ROWS, _MARGIN = 240, 0.08
_LOOK_EVERY_S, _LEAST_GROWTH = 1.0, 0.15


class Area(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def corner(self) -> Array:
        return np.array([self.left, self.top], np.float64)

    @property
    def size(self) -> Array:
        return np.array([self.right - self.left, self.bottom - self.top])

    def of(self, image: Array) -> Array:
        return image[self.top : self.bottom, self.left : self.right]

    def joined(self, other: "Area") -> "Area":
        return Area(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


def whole(image: Array) -> Area:
    return Area(0, 0, image.shape[1], image.shape[0])


def find_area(image: Array, margin: float = _MARGIN) -> Area:
    """As `find_speckle`, or the whole image if nothing is speckled."""
    return find_speckle(image, margin) or whole(image)


def find_speckle(image: Array, margin: float) -> Area | None:
    """The box around all that is speckled, with a `margin` that is a share of its shorter side.

    Nearly every pixel of tissue differs from its neighbours. Between letters, most do not.
    """
    step = max(len(image) // _SAMPLED_ROWS, 1)
    gray = to_gray(np.ascontiguousarray(image[::step, ::step]))
    if min(gray.shape) < 32:
        return None
    across, down = (cv2.absdiff(gray, np.roll(gray, 1, axis)) for axis in (1, 0))
    rough = ((across > 0) & (down > 0) & (cv2.add(across, down) > 2)).astype(np.float32)
    speckled: Array = (cv2.blur(rough, (9, 9)) > 0.55).astype(np.uint8)
    speckled = cv2.morphologyEx(speckled, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    boxes = cv2.connectedComponentsWithStats(speckled)[2][1:]
    if not len(boxes) or boxes[:, 4].sum() < 0.01 * gray.size:
        return None
    boxes = boxes[boxes[:, 4] > 0.1 * boxes[:, 4].max()] * step
    low, high = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:4]).max(0)
    margin_px = margin * (high - low).min()
    corners = np.clip([low - margin_px, high + margin_px], 0, image.shape[1::-1])
    return Area(*corners.astype(int).ravel().tolist())


class AreaTracker:
    """The area of a stream. It grows as more of the picture lights up, and is otherwise steady."""

    def __init__(self, margin: float = _MARGIN):
        self._margin, self._due = margin, -math.inf
        self._area: Area | None = None

    def update(self, image: Array, now_s: float) -> Area:
        if self._area is None or now_s >= self._due:
            self._due = now_s + _LOOK_EVERY_S
            found, known = find_area(image, self._margin), self._area
            # The whole image is also the answer for a blank screen, which must not last.
            if known and known != whole(image):
                found = found.joined(known)
            if not known or np.abs(found.size / known.size - 1).max() > _LEAST_GROWTH:
                self._area = found
        assert self._area
        return self._area
