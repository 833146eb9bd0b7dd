"""Where the ultrasound picture is on a scanner's screen."""

from typing import NamedTuple

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale
from sono_ros.encodings import to_gray

_SAMPLED_ROWS, _MARGIN, _WIDEST_WINDOW_MM = 240, 0.08, 55.0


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

    def window_px(self, image: Array, scale: Scale | None) -> float:
        """The side of the search window. The picture's deep part may be too dark to be found."""
        width, height = self.size.tolist()
        side = min(max(height, width / 1.45), width, len(image)) / 2
        return float(min(side, _WIDEST_WINDOW_MM / scale.mm_per_px) if scale else side)


def whole(image: Array) -> Area:
    return Area(0, 0, image.shape[1], image.shape[0])


def find_area(image: Array) -> Area:
    """The box around all that is speckled, or the whole image if nothing is.

    Nearly every pixel of tissue differs from its neighbours. Between letters, most do not.
    """
    step = max(len(image) // _SAMPLED_ROWS, 1)
    gray = to_gray(np.ascontiguousarray(image[::step, ::step]))
    if min(gray.shape) < 32:
        return whole(image)
    across, down = (cv2.absdiff(gray, np.roll(gray, 1, axis)) for axis in (1, 0))
    rough = ((across > 0) & (down > 0) & (cv2.add(across, down) > 2)).astype(np.float32)
    speckled: Array = (cv2.blur(rough, (9, 9)) > 0.55).astype(np.uint8)
    speckled = cv2.morphologyEx(speckled, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    boxes = cv2.connectedComponentsWithStats(speckled)[2][1:]
    if not len(boxes) or boxes[:, 4].sum() < 0.01 * gray.size:
        return whole(image)
    boxes = boxes[boxes[:, 4] > 0.1 * boxes[:, 4].max()] * step
    low, high = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:4]).max(0)
    margin = _MARGIN * (high - low).min()
    corners = np.clip([low - margin, high + margin], 0, image.shape[1::-1])
    return Area(*corners.astype(int).ravel().tolist())
