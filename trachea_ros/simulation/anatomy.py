"""An adult airway along the midline, in mm: x runs caudally from the top of the TC, y is depth."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.labels import CC, TC

_RINGS = 16
_ALONG_MM = np.arange(-45.0, 140.0, 0.5)
VISIBLE_ABOVE = 0.3
"""The `contrast` below which a cartilage cannot be told from the wall around it."""


@dataclass(frozen=True)
class Cartilage:
    label: int
    start: float
    end: float
    thickness: float
    mucosa: float
    """From its back to the air."""
    contrast: float = 1.0
    """How plainly it shows, as a share of this neck's usual."""
    fused: bool = False
    """It runs into the next one without a notch. One that only touches it has a notch."""

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Airway:
    cartilages: list[Cartilage]
    """From cranial to caudal. A forked ring is two of them, with one label."""
    air_depths: Array
    """Of the air-mucosa line, at each of `_ALONG_MM`."""

    @classmethod
    def draw(cls, rng: np.random.Generator, uneven: float = 1.0) -> "Airway":
        """`uneven` multiplies how much the rings of one neck differ."""
        parts = _draw_cartilages(rng, uneven)
        return cls(parts, _draw_air_depths(rng, parts))

    @property
    def cricoid(self) -> Cartilage:
        return self.cartilages[1]

    def is_ordinary(self, until_mm: float) -> bool:
        """True if no cartilage up to there is fused, touching, forked or invisible."""
        return all(
            first.label != second.label
            and first.end < second.start
            and second.contrast > VISIBLE_ABOVE
            for first, second in pairwise(self.cartilages)
            if second.start < until_mm
        )

    def visible_groups(self) -> list[list[int]]:
        """The cartilages of each shape that shows, by their places in `cartilages` from 1."""
        groups: list[list[int]] = []
        joins = False
        for number, part in enumerate(self.cartilages, 1):
            visible = part.contrast > VISIBLE_ABOVE
            if visible and joins:
                groups[-1].append(number)
            elif visible:
                groups.append([number])
            joins = visible and part.fused
        return groups

    def air(self, x: Array | float) -> Array:
        """The depth of the air-mucosa line."""
        return np.asarray(np.interp(x, _ALONG_MM, self.air_depths))

    def front(self, x: Array) -> Array:
        """The depth of the line through the cartilages' front surfaces."""
        middles, heights = np.array([(c.middle, c.mucosa + c.thickness) for c in self.cartilages]).T
        return self.air(x) - np.interp(x, middles, heights)

    def site(self, cranial: int) -> Array:
        """The middle of the gap after a label, on the line between the two front surfaces."""
        before = [c for c in self.cartilages if c.label == cranial][-1]
        after = next(c for c in self.cartilages if c.label == cranial + 1)
        x, middles = (before.end + after.start) / 2, np.array([before.middle, after.middle])
        return np.array([x, np.interp(x, middles, self.front(middles))])


def _around(rng: np.random.Generator, mean: float, spread: float, low: float, high: float) -> float:
    return float(np.clip(rng.normal(mean, spread), low, high))


def _draw_cartilages(rng: np.random.Generator, uneven: float) -> list[Cartilage]:
    male = rng.random() < 0.5
    x = _around(rng, 19 if male else 15, 2, 12, 24)
    thyroid = Cartilage(TC, 0, x, rng.uniform(1.8, 4.2), rng.uniform(1.5, 5))
    x += _around(rng, 10.5, 2, 7, 17)
    length = _around(rng, 7.7 if male else 6.5, 0.7 * uneven, 5.4, 11)
    joint = rng.random()
    cricoid = Cartilage(
        CC, x, x + length, rng.uniform(2.4, 5), 0.3 + 2.2 * rng.random() ** 2, fused=joint < 0.1
    )
    x += length + (0 if joint < 0.2 else _around(rng, 2.7, 1.0, 0.6, 5.5))

    pitch = _around(rng, 5.7 if male else 5.2, 0.55, 4.2, 7)
    fill, thickness = _around(rng, 0.73, 0.09, 0.55, 0.9), 0.7 + 2.1 * rng.beta(1.1, 2.0)
    parts, mucosa = [thyroid, cricoid], 0.25 + 1.05 * rng.random() ** 2
    for label in range(CC + 1, CC + 1 + _RINGS):
        spread, oddity = uneven * (0.14 if rng.random() < 0.41 else 0.06), rng.random()
        length = pitch * fill * _around(rng, 1, spread, 1 - 0.28 * uneven, 1 + 0.3 * uneven)
        ring = Cartilage(
            label,
            x,
            x + length,
            thickness * _around(rng, 1, 1.3 * spread, 0.7, 1.4),
            mucosa * _around(rng, 1, 1.5 * spread, 0.5, 1.6),
            0.0 if oddity < 0.02 else _around(rng, 1, 1.5 * spread, 0.6, 1.2),
            fused=oddity > 0.975,
        )
        if 0.02 <= oddity < 0.04:
            parts += [replace(ring, end=x + 0.4 * length), replace(ring, start=x + 0.6 * length)]
        else:
            parts.append(ring)
        gap = pitch * (1 - fill) * _around(rng, 1, 1.6 * spread, 0.4, 1.7)
        x = ring.end + (0 if oddity > 0.94 else gap)
    return parts


def _draw_air_depths(rng: np.random.Generator, parts: list[Cartilage]) -> Array:
    """The line steps down after the CC, and then sinks along a slope that eases off."""
    x, (thyroid, cricoid, *_) = _ALONG_MM, parts
    cover = rng.uniform(2.5, 6) + rng.exponential(2.5) % 9
    level = cover + cricoid.thickness + cricoid.mucosa
    step = rng.uniform(0, 1) ** 2 * 3.5 / (1 + np.exp((cricoid.end - x) / rng.uniform(0.6, 2)))
    slope = rng.uniform(0.4, 0.8) if rng.random() < 0.1 else 0.45 * rng.random() ** 1.5
    descent, onset = rng.uniform(4, 15), cricoid.middle + rng.normal(0, 4)
    run = 2 * np.logaddexp(0, (x - onset) / 2)
    bends = sum(
        rng.uniform(0, 0.02) * period * np.sin(2 * np.pi * x / period + rng.uniform(0, 7))
        for period in (rng.uniform(12, 25), rng.uniform(30, 60))
    )
    trachea = level + step + descent * np.tanh(slope * run / descent) + bends
    # The membrane lies nearer the skin, and the larynx's air further back behind the TC.
    membrane = np.exp(-(((x - (thyroid.end + cricoid.start) / 2) / 6) ** 2))
    under_thyroid = rng.uniform(2, 5) + 0.6 * (cover - 2.5) + thyroid.thickness + thyroid.mucosa
    larynx = under_thyroid + rng.uniform(-0.06, 0.15) * np.clip(x - thyroid.middle, -12, 12)
    share = 1 / (1 + np.exp((x - thyroid.end - 4) / 2))
    return share * larynx + (1 - share) * trachea - rng.uniform(-0.5, 1.5) * membrane
