"""What a probe sees from one place on a neck, and the truth of it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sono_ros.arrays import Array
from trachea_ros.simulation.neck import CRANIAL_MM, Neck

MIDLINE_BELOW, ASIDE_ABOVE = 0.3, 0.7
"""Between these values of `aside`, a view may fairly be called either."""


@dataclass(frozen=True)
class View:
    neck: Neck
    columns: int
    mirrored: bool
    at_mm: float
    """Where along the neck the probe's centre is."""
    tilt: float = 0.0
    sink_mm: float = 0.0
    aside: float = 0.0
    """0 on the midline, and 1 where the air's echo is gone."""
    turn: float = 0.0
    """The mix of the neck's two speckle patterns, in radians."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.neck.strip.height, self.columns

    def brightness(self, speckle: float) -> Array:
        neck = self.neck
        tissue = self._cut(neck.midline)
        if self.aside:
            tissue = cv2.addWeighted(tissue, 1 - self.aside, self._cut(neck.aside), self.aside, 0)
        first, second = (self._cut(pattern) for pattern in neck.speckle)
        pattern = cv2.addWeighted(first, math.cos(self.turn), second, math.sin(self.turn), 0)
        tissue = neck.spread.blur(tissue) * 0.6 + tissue * 0.4
        return tissue + speckle * pattern * np.minimum(0.2 + 2.2 * tissue, 1.3)

    def parts(self) -> Array:
        """`Neck.labels`, as seen from here."""
        return self._cut(self.neck.labels, cv2.INTER_NEAREST)

    def mask(self) -> Array:
        labels = np.array([0, *(part.label for part in self.neck.airway.cartilages)], np.uint8)
        return labels[self.parts()]

    def to_pixel(self, point_mm: Array) -> Array:
        on_strip = (point_mm - (CRANIAL_MM, 0)) / self.neck.mm_per_px
        return cv2.invertAffineTransform(self._to_strip()) @ (*on_strip, 1)

    def _to_strip(self) -> Array:
        """A shear, not a rotation: shadows follow the beam however the probe is rocked."""
        side, middle, scale = (
            -1 if self.mirrored else 1,
            (self.columns - 1) / 2,
            self.neck.mm_per_px,
        )
        along = (side, 0, (self.at_mm - CRANIAL_MM) / scale - side * middle)
        return np.array([along, (self.tilt, 1, self.sink_mm / scale - self.tilt * middle)])

    def _cut(self, strip: Array, method: int = cv2.INTER_LINEAR) -> Array:
        flags, size = method | cv2.WARP_INVERSE_MAP, self.shape[::-1]
        return cv2.warpAffine(strip, self._to_strip(), size, None, flags, cv2.BORDER_REFLECT)
