"""Smooth random functions of space and time."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def smooth_field(rng: Generator, shape: tuple[int, ...], cell_x: float, cell_y: float) -> Array:
    """A float32 image of about unit variance whose features are a cell wide and high, in px."""
    knots = (int(shape[0] / cell_y) + 2, int(shape[1] / cell_x) + 2)
    coarse = rng.standard_normal(knots, dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


class SmoothSignal:
    """A smooth signal within +-`amplitude`, with its energy between two frequencies."""

    def __init__(self, rng: Generator, amplitude: float, low_hz: float, high_hz: float):
        weights = rng.dirichlet((2, 2, 2)) * amplitude
        self._waves = [
            (float(weight), math.tau * log_uniform(rng, low_hz, high_hz), rng.uniform(0, math.tau))
            for weight in weights
        ]

    def __call__(self, seconds: float) -> float:
        return sum(size * math.sin(rate * seconds + phase) for size, rate, phase in self._waves)
