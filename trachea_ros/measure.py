"""From boxes to landmarks, gaps and the site, in pixels and in metres."""

import math
from dataclasses import dataclass

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale
from sono_ros.geometry import apply
from sono_ros.poses import Placed
from trachea_ros.estimate import Landmark, Site
from trachea_ros.identities import Cartilage
from trachea_ros.labels import gap_name

_HALF_A_RING_M = 0.0027


@dataclass(frozen=True)
class Gauge:
    """The ultrasound area's place in the full image, and the scale if it is known."""

    corner: Array
    size: Array
    scale: Scale | None

    def landmark(self, cartilage: Cartilage) -> Landmark:
        pixel, width = self._front(cartilage), cartilage.box[2] - cartilage.box[0]
        return Landmark(
            cartilage.label,
            cartilage.track_id,
            cartilage.score,
            pixel,
            width * self.size[0],
            self.scale.to_metres(pixel) if self.scale else None,
            self._metres_along(width),
        )

    def gap(self, first: Cartilage, second: Cartilage) -> float | None:
        left, right = _gap_edges(first, second)
        return self._metres_along(max(right - left, 0))

    def site(self, cranial: Cartilage, caudal: Cartilage) -> Site:
        start, end = self._front(cranial), self._front(caudal)
        x = sum(_gap_edges(cranial, caudal)) / 2 * self.size[0] + self.corner[0] - 0.5
        pixel = start + (end - start) * (x - start[0]) / (end[0] - start[0])
        if not self.scale:
            return Site(gap_name(cranial.label), pixel)
        along = self.scale.px_to_m @ (end - start)
        position, heading = self.scale.to_metres(pixel), math.atan2(along[1], along[0])
        return Site(gap_name(cranial.label), pixel, position, heading, self.gap(cranial, caudal))

    def slide_between(
        self, before: Placed | None, now: Placed | None
    ) -> tuple[float, float] | None:
        """The least and the most that the probe's own movement lets the picture have shifted."""
        if not (self.scale and before and now and before.frame_id == now.frame_id):
            return None
        middle = self.scale.to_metres(self.corner + self.size / 2)
        moved = apply(np.linalg.inv(now.transform) @ before.transform, middle)[0] - middle[0]
        width = self.size[0] * self.scale.px_to_m[0, 0]
        return (moved - _HALF_A_RING_M) / width, (moved + _HALF_A_RING_M) / width

    def _front(self, cartilage: Cartilage) -> Array:
        left, top, right, _ = cartilage.box
        return np.array([(left + right) / 2, top]) * self.size + self.corner - 0.5

    def _metres_along(self, share: float) -> float | None:
        return float(share * self.size[0] * self.scale.px_to_m[0, 0]) if self.scale else None


def _gap_edges(first: Cartilage, second: Cartilage) -> tuple[float, float]:
    return min(first.box[2], second.box[2]), max(first.box[0], second.box[0])
