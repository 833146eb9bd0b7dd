"""How likely a length or a gap is along an adult airway, for each size that its rings may have.

Densities are arrays whose first axis runs over those sizes. Lengths are in px of the image.
"""

import math
from dataclasses import dataclass

import numpy as np

from sono_ros.arrays import Array

# A typical length in mm, and the standard deviation of its logarithm.
TC_MM, MEMBRANE_MM, CC_MM, PITCH_MM = (17.0, 0.25), (10.5, 0.24), (7.1, 0.125), (5.5, 0.14)
FIRST_GAP_MM = 2.7, 1.3
"""From the CC to T1: the mean and the standard deviation."""
RING_SPREAD, GAP_SPREAD = 0.14, 0.3
"""How much the rings and the gaps of one neck differ, as shares of their lengths."""
EDGE_ERROR, EDGE_ERROR_GROWTH = 0.038, 3.5
"""The standard deviation of a measured edge as a share of the pitch, at a score of 0.85, and how
its logarithm grows as the score falls. This and `missed` were measured on validation sweeps."""

# How often each thing happens to a cartilage, in the neck or in the detector.
INVISIBLE, FUSED, FORKED, HALF_SEEN, TOUCHING = 0.018, 0.05, 0.025, 0.01, 0.08
MISSED_AGAIN, MISSED_JOINED = 0.15, 0.3
"""What hides one ring may hide the next. Of two that are missed, those without a gap."""
CC_FUSED, CC_TOUCHING = 0.1, 0.12
MISSED_T1_TOUCHING = 0.8
"""Of T1s that are missed, those that touch the CC, whose echo hides them."""
BRIDGED = 0.3
"""Of fused parts, those that span the usual gap. In the others it has closed."""
UNEXPLAINED = 0.001
"""Anything else. The count is lost there."""

_FILLS = np.array([0.52, 0.61, 0.7, 0.79, 0.88])
_PITCH_STEP = 0.1


@dataclass(frozen=True)
class RingSizes:
    """A grid of pitches, and of the shares of the pitch that a ring fills. Each is a column."""

    pitch: Array
    fill: Array
    chance: Array
    px_per_mm: Array
    scale_error: float
    """The standard deviation of the logarithm of `px_per_mm`."""

    @classmethod
    def around(cls, typical_width: float, px_per_mm: float | None) -> "RingSizes":
        """The grid for one neck. Without a scale, any pitch near the widths is possible."""
        middle, reach = (PITCH_MM[0] * px_per_mm, 4) if px_per_mm else (0.9 * typical_width, 11)
        grids = np.meshgrid(_PITCH_STEP * np.arange(-reach, reach + 1), _FILLS)
        steps, fill = (grid.reshape(-1, 1) for grid in grids)
        pitch, chance = middle * np.exp(steps), normal(fill, 0.73, 0.12)
        if px_per_mm:
            chance = chance * normal(steps, 0, PITCH_MM[1])
            return cls(pitch, fill, chance / chance.sum(), np.full_like(pitch, px_per_mm), 0)
        return cls(pitch, fill, chance / chance.sum(), pitch / PITCH_MM[0], 0.08)

    @property
    def ring(self) -> Array:
        return self.pitch * self.fill

    @property
    def gap(self) -> Array:
        return self.pitch - self.ring

    def part(self, size_mm: tuple[float, float]) -> tuple[Array, float]:
        """A part's typical length in px, and the standard deviation of its logarithm."""
        return size_mm[0] * self.px_per_mm, math.hypot(size_mm[1], self.scale_error)

    def joined(self, first: tuple[Array, float], rings: int, gap: Array) -> tuple[Array, Array]:
        """As `part`, for `first` with rings fused to it, each across this `gap`."""
        length = first[0] + rings * (self.ring + gap)
        variance = (first[0] * first[1]) ** 2 + rings * (
            (RING_SPREAD * self.ring) ** 2 + (GAP_SPREAD * gap) ** 2
        )
        return length, np.sqrt(variance) / length

    def gap_density(self, gaps: Array, errors: Array, missed: int, after_cricoid: bool) -> Array:
        """The probability density of each of these `gaps`, if it hides `missed` rings.

        `errors` are the standard deviations of their measurements, as shares of the pitch.
        """
        usual, spread, touching = self.gap, GAP_SPREAD * self.gap, TOUCHING
        if after_cricoid:
            usual, spread = (mm * self.px_per_mm for mm in FIRST_GAP_MM)
            touching = MISSED_T1_TOUCHING if missed else CC_TOUCHING
        each_missed = (RING_SPREAD * self.ring) ** 2 + (GAP_SPREAD * self.gap) ** 2
        variance = (errors * self.pitch) ** 2 + missed * each_missed
        # Rings that are missed together are often touching or fused.
        together = [(1.0, 0)] if missed < 2 else [(1 - MISSED_JOINED, 0), (MISSED_JOINED, 1)]
        density = np.zeros((len(self.pitch), len(gaps)))
        for share, closed in together:
            rest = gaps - missed * self.pitch + closed * self.gap
            density += share * (1 - touching) * normal(rest, usual, np.sqrt(variance + spread**2))
            density += share * touching * normal(rest, 0, np.sqrt(variance))
        return density


def edge_error(scores: Array) -> Array:
    """The standard deviation of the edges of parts with these scores, as shares of the pitch."""
    return EDGE_ERROR * np.exp(EDGE_ERROR_GROWTH * (0.85 - scores))


def missed(typical_score: float) -> float:
    """The chance that a ring is not found, in a neck whose other parts have about this score."""
    return INVISIBLE + 0.25 / (1 + math.exp((typical_score - 0.47) / 0.07))


def normal(value: Array, mean: Array | float, deviation: Array | float) -> Array:
    squared = np.minimum(((value - mean) / deviation) ** 2, 200)
    return np.exp(-0.5 * squared) / (math.sqrt(math.tau) * deviation)


def longer_than(width: Array, typical: Array, spread: Array | float) -> Array:
    """The chance that a log-normal length exceeds `width`, by the logistic approximation."""
    deviations = np.clip(np.log(width / typical) / spread, -9, 9)
    return 1 / (1 + np.exp(1.6 * deviations + 0.07 * deviations**3))
