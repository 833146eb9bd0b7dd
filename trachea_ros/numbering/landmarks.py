"""From boxes to landmarks, gaps, the airway and the site, in pixels and in metres."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import PROBE_FRAME, Scale
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import apply
from sono_ros.imaging.area import Area
from trachea_ros.estimate import AirLine, Landmark, Site
from trachea_ros.labels import gap_name
from trachea_ros.numbering.identities import Cartilage

_HALF_A_RING_M = 0.0027


@dataclass(frozen=True)
class LandmarkGeometry:
    """The ultrasound area's place in the full image, and the scale if it is known."""

    area: Area
    scale: Scale | None

    @property
    def px_per_mm(self) -> float | None:
        """The scale along the image's x, or None if it is not known."""
        return float(0.001 / self.scale.px_to_m[0, 0]) if self.scale else None

    def landmark(self, cartilage: Cartilage) -> Landmark:
        pixel, box = self._front(cartilage), cartilage.detection.box
        return Landmark(
            cartilage.label,
            cartilage.track_id,
            cartilage.detection.score,
            pixel,
            (box[2] - box[0]) * self.area.size[0],
            self.scale.to_metres(pixel) if self.scale else None,
            self._metres_along(box[2] - box[0]),
        )

    def gap(self, first: Cartilage, second: Cartilage) -> float | None:
        left, right = _gap_edges(first, second)
        return self._metres_along(max(right - left, 0))

    def airway(self, air_line: Array) -> AirLine:
        """`air_line` is (n, 2), in shares of the area."""
        pixels, scale = self._to_pixel(air_line), self.scale
        return AirLine(pixels, (pixels - scale.origin_px) @ scale.px_to_m.T if scale else None)

    def site(self, cranial: Cartilage, caudal: Cartilage, air_line: Array) -> Site:
        start, end = self._front(cranial), self._front(caudal)
        x = self._to_pixel(np.array([sum(_gap_edges(cranial, caudal)) / 2, 0]))[0]
        pixel = start + (end - start) * (x - start[0]) / (end[0] - start[0])
        air = _depth_near(self._to_pixel(air_line), x, abs(end[0] - start[0]))
        confidence = min(cranial.posterior, caudal.posterior)
        site = Site(gap_name(cranial.label), pixel, confidence=confidence, air_pixel=air)
        if not self.scale:
            return site
        along = self.scale.px_to_m @ (end - start)
        return replace(
            site,
            position=self.scale.to_metres(pixel),
            heading=math.atan2(along[1], along[0]),
            gap=self.gap(cranial, caudal),
            airway_depth=None if air is None else _below_skin(air, self.area, self.scale),
        )

    def slide_between(
        self, before: FramedTransform | None, now: FramedTransform | None
    ) -> tuple[float, float] | None:
        """The least and the most that the probe's own movement lets the picture have shifted."""
        if not (self.scale and before and now and before.frame_id == now.frame_id):
            return None
        middle = self.scale.to_metres(self.area.corner + self.area.size / 2)
        moved = apply(np.linalg.inv(now.transform) @ before.transform, middle)[0] - middle[0]
        width = self.area.size[0] * self.scale.px_to_m[0, 0]
        return (moved - _HALF_A_RING_M) / width, (moved + _HALF_A_RING_M) / width

    def _front(self, cartilage: Cartilage) -> Array:
        found = cartilage.detection
        return self._to_pixel(np.array([(found.box[0] + found.box[2]) / 2, found.front]))

    def _to_pixel(self, shares: Array) -> Array:
        return shares * self.area.size + self.area.corner - 0.5

    def _metres_along(self, share: float) -> float | None:
        return float(share * self.area.size[0] * self.scale.px_to_m[0, 0]) if self.scale else None


def _gap_edges(first: Cartilage, second: Cartilage) -> tuple[float, float]:
    boxes = first.detection.box, second.detection.box
    return min(box[2] for box in boxes), max(box[0] for box in boxes)


def _depth_near(line: Array, x: float, reach: float) -> Array | None:
    """The line's pixel in column `x`, if it is seen within `reach` px of there."""
    near = line[np.abs(line[:, 0] - x) < reach]
    return np.array([x, np.interp(x, *near.T)]) if len(near) else None


def _below_skin(pixel: Array, area: Area, scale: Scale) -> float:
    """The skin is at the probe's face if the calibration knows it, and else at the area's top."""
    skin_row = scale.origin_px[1] if scale.frame_id == PROBE_FRAME else area.top - 0.5
    return float((pixel[1] - skin_row) * scale.px_to_m[1, 1])
