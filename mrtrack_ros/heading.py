"""The shaft's direction, from how the needle looks and from how it has moved through the tissue."""

import math
from collections import deque

import numpy as np

from sono_ros.arrays import Array

_MEMORY = 0.8
# In window sides.
_PATH_STEP, _SHORTEST_PATH, _TIP_SIGMA = 0.01, 0.03, 0.004


class Heading:
    """Often only a blob shows of a needle. But a needle can only travel along its shaft."""

    def __init__(self) -> None:
        self._seen, self._weight = np.zeros(2), 1e-9
        self._path: deque[Array] = deque(maxlen=24)
        self._travel: tuple[float, float] | None = None

    def look(self, direction: Array, confidence: float) -> None:
        self._seen = _MEMORY * self._seen + confidence * direction
        self._weight = _MEMORY * self._weight + confidence + 1e-9

    def pass_through(self, point: Array) -> None:
        """A measured tip relative to the tissue, in window sides."""
        if self._path and math.dist(point, self._path[-1]) < _PATH_STEP:
            return
        self._path.append(point)
        if len(self._path) >= 5:
            variances, axes = np.linalg.eigh(np.cov(np.array(self._path).T))
            across, along = np.sqrt(np.abs(variances))
            line = math.atan2(axes[1, 1], axes[0, 1]), (across + _TIP_SIGMA) / (2 * along)
            self._travel = line if along > _SHORTEST_PATH else None

    def estimate(self) -> tuple[float, float]:
        """The angle and its sigma, in radians."""
        angle = math.atan2(self._seen[1], self._seen[0])
        # The mean of unit vectors shortens as they spread: the circular standard deviation.
        length = min(max(math.hypot(*self._seen) / self._weight, 0.01), 0.995)
        sigma = math.sqrt(-2 * math.log(length))
        if not self._travel:
            return angle, sigma
        axis, axis_sigma = self._travel
        turn = math.remainder(axis - angle, math.pi)
        # A needle that is swung, not pushed, moves across its shaft.
        if abs(turn) > min(3 * math.hypot(sigma, axis_sigma), 0.6):
            return angle, sigma
        share = sigma**2 / (sigma**2 + axis_sigma**2)
        return math.remainder(angle + share * turn, math.tau), axis_sigma * math.sqrt(share)
