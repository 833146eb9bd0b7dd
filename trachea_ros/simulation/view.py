"""What a probe sees from one place on a neck, and the truth of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from sono_ros.arrays import Array
from trachea_ros.simulation.neck import Neck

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

    @property
    def shape(self) -> tuple[int, int]:
        return self.neck.strip.shape[0], self.columns

    def brightness(self) -> Array:
        tissue = self.cut(self.neck.midline)
        if self.aside:
            tissue = cv2.addWeighted(
                tissue, 1 - self.aside, self.cut(self.neck.aside), self.aside, 0
            )
        return self.neck.strip.beam.blur(tissue) * 0.3 + tissue * 0.7

    def mask(self, with_shadows: bool = True) -> Array:
        """Each cartilage's label over its body and, `with_shadows`, over the shadow it casts."""
        labels = np.array([0, *(part.label for part in self.neck.airway.cartilages)], np.uint8)
        parts = self.neck.labels if with_shadows else self.neck.bodies
        return cv2.LUT(self.cut(parts, cv2.INTER_NEAREST), np.pad(labels, (0, 256 - len(labels))))

    def levels(self) -> Array:
        """One row: the label of the cartilage in each column, also of one that does not show."""
        row = np.zeros((1, self.columns), np.uint8)
        for part in self.neck.airway.cartilages:
            ends = self.to_pixel(np.array([(part.start, 0), (part.end, 0)]))[:, 0]
            row[:, slice(*np.ceil(np.sort(ends)).clip(min=0).astype(int))] = part.label
        return row

    def to_pixel(self, points_mm: Array) -> Array:
        """(..., 2) places on the neck, as pixels of this view."""
        on_strip = (points_mm - (self.neck.strip.span_mm[0], 0)) / self.neck.mm_per_px
        to_view = cv2.invertAffineTransform(self._to_strip())
        return on_strip @ to_view[:, :2].T + to_view[:, 2]

    def cut(self, strip: Array, method: int = cv2.INTER_LINEAR) -> Array:
        flags, size = method | cv2.WARP_INVERSE_MAP, self.shape[::-1]
        border = cv2.BORDER_REFLECT if method == cv2.INTER_LINEAR else cv2.BORDER_CONSTANT
        return cv2.warpAffine(strip, self._to_strip(), size, None, flags, border)

    def _to_strip(self) -> Array:
        """A shear, not a rotation: shadows follow the beam however the probe is rocked."""
        side, middle = -1 if self.mirrored else 1, (self.columns - 1) / 2
        centre, sink = np.array([self.at_mm - self.neck.strip.span_mm[0], self.sink_mm]) / (
            self.neck.mm_per_px
        )
        return np.array(
            [(side, 0, centre - side * middle), (self.tilt, 1, sink - self.tilt * middle)]
        )
