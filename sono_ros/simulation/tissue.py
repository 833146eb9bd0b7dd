"""Tissue in beam space (one beam a column), as log-compressed brightness from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform, smooth_field
from sono_ros.simulation.probe import Probe


@dataclass(frozen=True)
class PointSpread:
    """Gaussian sigmas of the beam, in px."""

    lateral: float
    axial: float

    @classmethod
    def draw(cls, rng: Generator, grain: float) -> "PointSpread":
        axial = grain * rng.uniform(0.35, 0.9)
        return cls(axial * rng.uniform(1.4, 3.2), axial)

    def blur(self, image: Array) -> Array:
        return cv2.GaussianBlur(image, (0, 0), sigmaX=self.lateral, sigmaY=self.axial)


def speckle(rng: Generator, shape: tuple[int, int], spread: PointSpread) -> Array:
    """The compressed envelope of random scatterers, with zero mean and unit variance."""
    echoes = spread.blur(rng.random((*shape, 2), dtype=np.float32) - 0.5)
    envelope = cv2.magnitude(echoes[..., 0], echoes[..., 1])
    compressed = cv2.log(envelope + 0.6 * float(envelope.mean()))
    return _standardise(cv2.GaussianBlur(compressed, (0, 0), 0.6 * spread.axial))


def bright_points(rng: Generator, shape: tuple[int, int], spread: PointSpread, count: int) -> Array:
    """Single strong scatterers, each with a peak of up to about 1."""
    points = np.zeros(shape, np.float32)
    points[rng.integers(0, shape[0], count), rng.integers(0, shape[1], count)] = (
        rng.random(count) ** 2
    )
    wide = PointSpread(1.3 * spread.lateral, 1.3 * spread.axial)
    return wide.blur(points) * (2 * np.pi * wide.lateral * wide.axial)


def real_tissue(rng: Generator, probe: Probe, stills: Sequence[Array]) -> Array:
    """A random part of a random still, at a random gain and contrast."""
    still = stills[int(rng.integers(len(stills)))]
    rows, columns = (round(side * rng.uniform(0.5, 1)) for side in still.shape)
    top, left = (rng.integers(still.shape[i] - size + 1) for i, size in enumerate((rows, columns)))
    part = still[top : top + rows, left : left + columns]
    method = cv2.INTER_AREA if rows > probe.height else cv2.INTER_CUBIC
    part = cv2.resize(part, (probe.width, probe.height), interpolation=method)
    part = part[:, :: rng.choice((-1, 1))].astype(np.float32) ** rng.uniform(0.6, 1.0)
    return _standardise(part) * rng.uniform(0.06, 0.17) + rng.uniform(0.15, 0.5)


def generated_tissue(rng: Generator, probe: Probe) -> Array:
    """Patchy, layered tissue without speckle."""
    grain = probe.grain
    tissue = smooth_field(rng, probe.shape, 60 * grain, 35 * grain) * rng.uniform(0.02, 0.16)
    tissue += smooth_field(rng, probe.shape, 16 * grain, 7 * grain) * rng.uniform(0, 0.09)
    return tissue + rng.uniform(0.08, 0.5)


def add_structures(rng: Generator, probe: Probe, tissue: Array) -> Array:
    """Add lesions, cysts and interfaces, with their shadows and reverberations."""
    grain = probe.grain
    for _ in range(rng.integers(0, 4)):
        outline = np.zeros(probe.shape, np.uint8)
        centre = (int(rng.integers(probe.width)), int(rng.integers(probe.height)))
        radius = log_uniform(rng, 6, 55) * grain
        axes = (round(radius), round(radius * rng.uniform(0.3, 0.9)))
        rim = -1 if rng.random() < 0.7 else round(rng.uniform(2, 7) * grain)
        cv2.ellipse(outline, centre, axes, rng.uniform(-30, 30), 0, 360, (255,), rim)
        soft = cv2.GaussianBlur(outline, (0, 0), rng.uniform(0.8, 3) * grain)
        tissue = tissue + soft.astype(np.float32) * (rng.uniform(-0.3, 0.55) / 255)
    x, y = probe.pixels
    for _ in range(rng.integers(0, 4)):
        bend, strength = (smooth_field(rng, (1, probe.width), c * grain, 1) for c in (110, 45))
        level = rng.uniform(0.05, 1) * probe.height
        below = y - (level + rng.normal(0, 0.25) * (x[:1] - probe.width / 2) + 7 * grain * bend)
        thickness = log_uniform(rng, 0.8, 6) * grain
        echo = np.exp(-np.minimum((below / thickness) ** 2, 20))
        if level > 0.65 * probe.height and rng.random() < 0.6:
            beneath = np.clip(below / (3 * thickness), 0, 1)
            tissue = tissue * (1 - rng.uniform(0.4, 1) * beneath)
            rings = np.cos(below * (1.2 / grain)) * np.exp(-np.abs(below) / (12 * grain))
            echo += 0.6 * beneath * np.maximum(rings, 0)
        tissue = tissue + echo * np.clip(0.7 + 0.4 * strength, 0, 1.3) * rng.uniform(0.15, 0.7)
    return tissue


def depth_gain(rng: Generator, probe: Probe) -> Array:
    """On the screen: the attenuation that the scanner's time-gain curve leaves uncorrected."""
    depth = probe.polar[1] / probe.height
    uneven = smooth_field(rng, probe.shape, 120 * probe.grain, 70 * probe.grain)
    gain = 1.1 - rng.uniform(0, 0.6) * depth**2 + 0.08 * uneven
    return gain * probe.field_of_view


def _standardise(image: Array) -> Array:
    mean, deviation = cv2.meanStdDev(image)
    return (image - float(mean[0, 0])) / (float(deviation[0, 0]) + 1e-6)
