"""One picture from the scanner."""

import math
from dataclasses import dataclass

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.geometry.poses import FramedTransform


@dataclass(frozen=True)
class Frame:
    image: Array
    """uint8: (H, W) gray or (H, W, 3) BGR."""
    stamp: float
    """When it was taken, in seconds on any clock."""
    carrier: FramedTransform | None = None
    """The probe's carrier at about that time, if known."""
    needle: FramedTransform | None = None
    """The needle's tip at about that time, as its driver or its marker has it."""

    def __post_init__(self) -> None:
        image = self.image
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise BadFrameError(
                f"a frame is uint8, (H, W) or (H, W, 3), not {image.dtype} {image.shape}"
            )
        if not image.size or not math.isfinite(self.stamp):
            raise BadFrameError("a frame needs pixels and a finite stamp")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]

    def area(self, roi: tuple[int, ...]) -> tuple[Array, Array]:
        """A view of the region (x, y, width, height), and its top-left pixel. Empty is all."""
        if not roi:
            return self.image, np.zeros(2)
        x, y, width, height = roi
        if x + width > self.size[0] or y + height > self.size[1]:
            raise BadFrameError(
                f"roi {list(roi)} reaches outside the {self.size[0]}x{self.size[1]} image"
            )
        return self.image[y : y + height, x : x + width], np.array([x, y], np.float64)


def back_and_forth(clip_length: int, count: int) -> list[int]:
    """`count` frame numbers that run through a clip and back, without a jump or a repeat."""
    there_and_back = [*range(clip_length), *range(clip_length - 2, 0, -1)]
    return [there_and_back[n % len(there_and_back)] for n in range(count)]
