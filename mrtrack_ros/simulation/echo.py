"""What a needle looks like: its shaft, its tip and their artefacts."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform, smooth_field
from sono_ros.simulation.probe import Probe

# The sprite's extent around the tip, in grains.
_BEHIND, _AHEAD, _ABOVE, _BELOW = 170, 22, 16, 34


@dataclass(frozen=True)
class Echo:
    """Brightness in the needle's own axes: columns run toward the tip, rows away from the probe."""

    shaft: Array
    oblique_shaft: Array
    """The same shaft, where the image plane cuts it differently."""
    tip: Array
    grain: float

    @classmethod
    def draw(cls, rng: Generator, grain: float, incidence: float) -> "Echo":
        """`incidence` is the angle between the shaft and the wavefront, in radians."""
        along = np.arange(-round(_BEHIND * grain), _AHEAD * grain, dtype=np.float32)[None] / grain
        across = (
            np.arange(-round(_ABOVE * grain), _BELOW * grain, dtype=np.float32)[:, None] / grain
        )
        width = log_uniform(rng, 0.6, 4.6)
        # A steep shaft reflects the beam away from the probe. The bevel still scatters it back.
        specular = 0.3 + 0.7 * math.exp(-((incidence / 0.75) ** 2))
        shaft_level = rng.uniform(0.2, 0.8) * specular * (0.2 if rng.random() < 0.2 else 1)
        tip_level = rng.uniform(0.2, 0.65)
        if shaft_level > 0.25 and rng.random() < 0.45:
            tip_level *= rng.uniform(0, 0.4)
        shaft, oblique = (
            _shaft(rng, along, across, width * share, incidence, grain) * shaft_level
            for share in (1, rng.uniform(0.7, 1.4))
        )
        tip = _tip(rng, along, across, width, incidence, grain) * tip_level
        return cls(shaft, oblique, tip, grain)

    @property
    def ahead_px(self) -> Array:
        """How far each column of a sprite is ahead of the tip."""
        return np.arange(self.tip.shape[1]) - round(_BEHIND * self.grain)

    def place(
        self, sprite: Array, probe: Probe, tip: Array, heading: float, blur_px: float = 0.0
    ) -> Array:
        """Put a sprite on the screen with its tip at `tip`, smeared along the shaft."""
        if blur_px > 1:
            sprite = cv2.blur(sprite, (2 * round(blur_px / 2) + 1, 1))
        cos, sin = math.cos(heading), math.sin(heading)
        side = math.copysign(1, cos)
        axes = np.array([[cos, -sin * side], [sin, cos * side]])
        origin = tip - axes @ (round(_BEHIND * self.grain), round(_ABOVE * self.grain))
        return cv2.warpAffine(sprite, np.column_stack([axes, origin]), (probe.width, probe.height))


def _bell(distance: Array) -> Array:
    return np.exp(-0.5 * np.minimum(distance**2, 40))


def _step(distance: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(distance)


def _shaft(
    rng: Generator,
    along: Array,
    across: Array,
    width: float,
    incidence: float,
    grain: float,
) -> Array:
    softness = log_uniform(rng, 0.7, 5)
    # The bevel thins to nothing, so the echo often ends short of the true tip.
    along = along + softness * rng.uniform(-0.4, 0.7)
    taper = 1 - rng.uniform(0, 0.7) * np.exp(np.minimum(along, 0) / 10)
    shaft = _bell(across / (width * taper)) * _step(-along / softness)
    if rng.random() < 0.45:
        # The far wall, and reverberations between the walls, lie further down the same beam.
        spacing, decay = width * rng.uniform(2.2, 4), rng.uniform(0.25, 0.7)
        for bounce in range(1, rng.integers(2, 5)):
            end = bounce * spacing * math.tan(min(incidence, 0.8)) - rng.uniform(0, 8)
            line = _bell((across - bounce * spacing) / width) * _step((end - along) / softness)
            shaft += line * decay**bounce
    if rng.random() < 0.25:
        # Side lobes draw fainter copies above it.
        for lobe in range(1, rng.integers(2, 4)):
            line = _bell(across / width + 3 * lobe) * _step(-along / softness - rng.uniform(1, 5))
            shaft += line * rng.uniform(0.25, 0.6) / lobe
    if rng.random() < 0.5:
        haze = _step(across / width) * _bell(across / rng.uniform(4, 12)) * _step(-along / 5 - 1)
        shaft += haze * rng.uniform(-0.35, 0.45)
    uneven = smooth_field(rng, along.shape, rng.uniform(6, 30) * grain, 1)
    reach = log_uniform(rng, 25, 400)
    shaft *= np.maximum(1 + rng.uniform(0, 0.35) * uneven, 0.1) * _bell(along / reach)
    broken = rng.random() < 0.5
    if broken:
        # Stretches of a real shaft glint, often more brightly than the tip, with gaps between.
        for _ in range(rng.integers(1, 5)):
            glint = (along + rng.uniform(18, 120)) / rng.uniform(3, 14)
            shaft += _bell(np.hypot(glint, across / width)) * rng.uniform(0.3, 1.2)
        gap = _bell((along + rng.uniform(15, 45)) / rng.uniform(3, 12))
        shaft *= 1 - rng.uniform(0, 1) * gap
    mottle = smooth_field(rng, shaft.shape, 4 * grain, 2 * grain)
    return (
        shaft
        * (1 + rng.uniform(0, 0.6 if broken else 0.3) * mottle)
        * _step((along + _BEHIND - 20) / 8)
    )


def _tip(
    rng: Generator,
    along: Array,
    across: Array,
    width: float,
    incidence: float,
    grain: float,
) -> Array:
    """A blob spread along the wavefront or the shaft, with the true tip near its leading edge."""
    length = log_uniform(rng, 2, 9)
    thickness = min(max(width, 1.2) * rng.uniform(0.9, 1.9), length, 6)
    tilt = incidence * rng.uniform(0.2, 1.1)
    behind, aside = length * rng.uniform(0, 1.3), thickness * rng.normal(0, 0.4)
    cos, sin = math.cos(tilt), math.sin(tilt)
    lateral = along * cos - across * sin + behind
    axial = along * sin + across * cos + aside
    blob = _bell(np.hypot(lateral / length, axial / thickness))
    if rng.random() < 0.35:
        side_lobe = (lateral + rng.uniform(0, 12)) / rng.uniform(8, 18)
        blob += rng.uniform(0.15, 0.5) * _bell(np.hypot(side_lobe, axial / thickness))
    if rng.random() < 0.25:
        tail = _bell(lateral / (0.6 * length)) * _step(axial) * _bell(axial / rng.uniform(4, 12))
        blob += rng.uniform(0.2, 0.6) * tail * (1 + 0.5 * np.cos(axial * rng.uniform(1, 2)))
    mottle = smooth_field(rng, blob.shape, 4 * grain, 2.5 * grain)
    return blob * (1 + rng.uniform(0, 0.45) * mottle)
