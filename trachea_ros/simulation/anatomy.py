"""An adult airway along the midline, in mm: x runs caudally from the top of the TC, y is depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.labels import CC, TC

_RINGS = 13


@dataclass(frozen=True)
class Cartilage:
    label: int
    start: float
    end: float
    front: float
    """The depth of the middle of its front surface."""
    thickness: float
    slope: float
    contrast: float = 1.0
    """How plainly it shows, as a share of this neck's usual."""

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Airway:
    cartilages: list[Cartilage]
    """From cranial to caudal. A forked ring is two of them, with one label."""
    squareness: float
    """The exponent of their cross-sections: 2 is an ellipse."""
    mucosa: float
    """From their backs to the air."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Airway":
        def around(mean: float, spread: float, low: float, high: float) -> float:
            return float(np.clip(rng.normal(mean, spread), low, high))

        male, fat = rng.random() < 0.5, rng.exponential(2.2) % 9
        front, length = rng.uniform(3, 6) + fat, around(19 if male else 15, 2, 12, 24)
        parts = [Cartilage(TC, 0, length, front, rng.uniform(1.8, 4.5), rng.uniform(-0.08, 0.18))]
        x, front = length + around(10.5, 2, 7, 17), front + rng.uniform(0, 3)
        length = around(7.7 if male else 6.5, 0.7, 5.4, 9.8)
        parts.append(
            Cartilage(CC, x, x + length, front, rng.uniform(2.4, 4.6), rng.normal(0, 0.08))
        )
        x, front = x + length + around(3, 0.9, 1, 5.5), front + rng.uniform(0.6, 3)
        pitch, gap = around(5.5 if male else 5.1, 0.4, 4.3, 6.6), rng.uniform(1.1, 1.9)
        thickness, slope = rng.uniform(1.2, 2.7), rng.uniform(0.01, 0.2)
        for label in range(CC + 1, CC + 1 + _RINGS):
            spread, oddity = 0.14 if rng.random() < 0.41 else 0.04, rng.random()
            length = (pitch - gap) * around(1, spread, 0.72, 1.3)
            spans = [(0, 0.38), (0.62, 1)] if oddity < 0.03 else [(0.0, 1.0)]
            contrast = 0.1 if 0.03 <= oddity < 0.05 else around(1, spread, 0.6, 1.2)
            shape = (front + rng.normal(0, 0.2), thickness * around(1, spread, 0.7, 1.3), slope)
            parts += [
                Cartilage(label, x + a * length, x + b * length, *shape, contrast) for a, b in spans
            ]
            # A fused ring meets the next.
            step = length + (0 if oddity > 0.96 else gap * around(1, 1.3 * spread, 0.6, 1.4))
            x, front = x + step, front + slope * step
        return cls(parts, rng.uniform(2, 4.5), rng.uniform(0.1, 0.9))

    @cached_property
    def _outline(self) -> Array:
        return np.array([(c.middle, c.front, c.front + c.thickness) for c in self.cartilages]).T

    def front(self, x: Array) -> Array:
        """The line through the front surfaces."""
        return np.interp(x, self._outline[0], self._outline[1])

    def air(self, x: Array) -> Array:
        """The depth of the air-mucosa line."""
        return np.interp(x, self._outline[0], self._outline[2]) + self.mucosa

    def site(self, cranial: int) -> Array:
        """The middle of the gap after a label, on the line between the two front surfaces."""
        before = [c for c in self.cartilages if c.label == cranial][-1]
        after = next(c for c in self.cartilages if c.label == cranial + 1)
        x = (before.end + after.start) / 2
        return np.array(
            [x, np.interp(x, (before.middle, after.middle), (before.front, after.front))]
        )
