"""The geometry of linear and convex probes."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sono_ros.arrays import Array

GRAINS_PER_DEPTH = 200


@dataclass(frozen=True)
class Probe:
    """An image of `width` x `height` px. A probe without a `radius_px` is linear."""

    width: int
    height: int
    mm_per_px: float
    radius_px: float | None = None
    half_angle: float = 0.0

    @classmethod
    def draw(cls, rng: np.random.Generator, convex: bool, depth_mm: float, height: int) -> "Probe":
        mm_per_px = depth_mm / height
        if not convex:
            return cls(round(height * rng.uniform(1.05, 1.5)), height, mm_per_px)
        radius, half_angle = height * rng.uniform(0.4, 0.8), math.radians(rng.uniform(27, 36))
        return cls(round(height * 1.45), height, mm_per_px, radius, half_angle)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def grain(self) -> float:
        """The unit of speckle and echo sizes, in px. A deeper setting has a coarser beam."""
        return self.height / GRAINS_PER_DEPTH

    @cached_property
    def pixels(self) -> tuple[Array, Array]:
        """x and y of every pixel."""
        y, x = np.indices(self.shape, dtype=np.float32)
        return x, y

    def beam_angle(self, x: float, y: float) -> float:
        """The beam's angle from the vertical at a pixel, positive to the right."""
        if self.radius_px is None:
            return 0.0
        return math.atan2(x - self.width / 2, y + self.radius_px * math.cos(self.half_angle))

    @cached_property
    def polar(self) -> tuple[Array, Array]:
        """For every pixel, its beam's angle and its distance from the probe's face in px."""
        x, y = self.pixels
        if self.radius_px is None:
            return np.zeros_like(x), y
        right, down = x - self.width / 2, y + self.radius_px * math.cos(self.half_angle)
        return np.arctan2(right, down), cv2.magnitude(right, down) - self.radius_px

    @cached_property
    def field_of_view(self) -> Array:
        """1 where the probe sees and 0 elsewhere, with a soft edge."""
        angle, depth = self.polar
        if self.radius_px is None:
            return np.ones_like(depth)
        side = (self.half_angle - np.abs(angle)) * (depth + self.radius_px)
        return np.clip(np.minimum(side, np.minimum(depth, 0.95 * self.height - depth)), 0, 1)

    def sees(self, x: float, y: float) -> bool:
        inside = 0 <= x <= self.width - 1 and 0 <= y <= self.height - 1
        return inside and bool(self.field_of_view[round(y), round(x)] > 0.5)

    def scan_convert(self, beams: Array) -> Array:
        """Turn an image with one beam a column into the picture on the screen."""
        if self.radius_px is None:
            return beams
        angle, depth = self.polar
        column = angle * (self.radius_px + 0.4 * self.height) + self.width / 2
        return cv2.remap(beams, column, depth, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
