"""The shaft's direction, from how the needle looks and from how it has moved through the tissue."""

import math
from collections import deque

from sono_ros.arrays import Array

_MEMORY_S = 0.15
# In window sides.
_PATH_STEP, _SHORTEST_PATH, _TIP_SIGMA = 0.01, 0.03, 0.004


class HeadingFilter:
    """Often only a blob shows of a needle. But a needle can only travel along its shaft.

    Points and directions are complex numbers here: squaring one doubles its angle, so the mean
    square of a path's points lies along its axis.
    """

    def __init__(self) -> None:
        self._seen, self._weight = 0j, 1e-9
        self._path: deque[complex] = deque(maxlen=24)
        self._travel: tuple[float, float] | None = None

    def add_direction(self, direction: Array, confidence: float, elapsed_s: float) -> None:
        keep = math.exp(-elapsed_s / _MEMORY_S) ** confidence
        self._seen = keep * self._seen + confidence * complex(*direction)
        self._weight = keep * self._weight + confidence + 1e-9

    def add_position(self, point: Array) -> None:
        """A measured tip relative to the tissue, in window sides."""
        path, here = self._path, complex(*point)
        if path and abs(here - path[-1]) < _PATH_STEP:
            return
        path.append(here)
        if len(path) >= 5:
            mean = sum(path) / len(path)
            offsets = [place - mean for place in path]
            axis, spread = sum(z * z for z in offsets), sum(abs(z) ** 2 for z in offsets)
            along, across = (
                math.sqrt(abs(spread + sign * abs(axis)) / (2 * len(path) - 2)) for sign in (1, -1)
            )
            line = math.atan2(axis.imag, axis.real) / 2, (across + _TIP_SIGMA) / (2 * along)
            self._travel = line if along > _SHORTEST_PATH else None

    def estimate(self) -> tuple[float, float]:
        """The angle and its sigma, in radians."""
        angle = math.atan2(self._seen.imag, self._seen.real)
        # The mean of unit vectors shortens as they spread: the circular standard deviation.
        length = min(max(abs(self._seen) / self._weight, 0.01), 0.995)
        sigma = math.sqrt(-2 * math.log(length))
        if not self._travel:
            return angle, sigma
        axis, axis_sigma = self._travel
        turn = math.remainder(axis - angle, math.pi)
        # A needle that is swung, not pushed, moves across its shaft.
        if abs(turn) > min(3 * math.hypot(sigma, axis_sigma), max(sigma, 0.6)):
            return angle, sigma
        share = sigma**2 / (sigma**2 + axis_sigma**2)
        return math.remainder(angle + share * turn, math.tau), axis_sigma * math.sqrt(share)
