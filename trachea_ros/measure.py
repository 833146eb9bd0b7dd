"""From boxes to landmarks, gaps and the site, in pixels and in metres."""

import math
from dataclasses import dataclass

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration import Calibration
from trachea_ros.estimate import Landmark, Site
from trachea_ros.identities import Cartilage
from trachea_ros.labels import gap_name


@dataclass(frozen=True)
class Ruler:
    """The ultrasound area's place in the full image, and the scale if it is known."""

    corner: Array
    size: Array
    calibration: Calibration | None

    def landmark(self, cartilage: Cartilage) -> Landmark:
        pixel, width = self._front(cartilage), cartilage.box[2] - cartilage.box[0]
        return Landmark(
            cartilage.label,
            cartilage.track_id,
            cartilage.score,
            pixel,
            width * self.size[0],
            self.calibration.to_metres(pixel) if self.calibration else None,
            self._metres_along(width),
        )

    def gap(self, first: Cartilage, second: Cartilage) -> float | None:
        left, right = _gap_edges(first, second)
        return self._metres_along(max(right - left, 0))

    def site(self, cranial: Cartilage, caudal: Cartilage) -> Site:
        start, end = self._front(cranial), self._front(caudal)
        x = sum(_gap_edges(cranial, caudal)) / 2 * self.size[0] + self.corner[0] - 0.5
        pixel = start + (end - start) * (x - start[0]) / (end[0] - start[0])
        if not self.calibration:
            return Site(gap_name(cranial.label), pixel)
        along = self.calibration.px_to_m @ (end - start)
        position, heading = self.calibration.to_metres(pixel), math.atan2(along[1], along[0])
        return Site(gap_name(cranial.label), pixel, position, heading, self.gap(cranial, caudal))

    def _front(self, cartilage: Cartilage) -> Array:
        left, top, right, _ = cartilage.box
        return np.array([(left + right) / 2, top]) * self.size + self.corner - 0.5

    def _metres_along(self, share: float) -> float | None:
        return (
            float(share * self.size[0] * self.calibration.px_to_m[0, 0])
            if self.calibration
            else None
        )


def _gap_edges(first: Cartilage, second: Cartilage) -> tuple[float, float]:
    return min(first.box[2], second.box[2]), max(first.box[0], second.box[0])
