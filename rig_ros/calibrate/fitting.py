"""Linear least squares that a minority of wild samples cannot pull."""

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError

_TRIALS, _OUTLIER_MEDIANS, _NEVER_OUTLIER_MM = 200, 4.0, 0.2


def fit_robustly(design: Array, target: Array, least: int) -> tuple[Array, Array, float]:
    """Solve design (n, 3, k) x = target (n, 3). `least` samples are enough for one solution.

    Returns x, which samples were kept, and their RMS distance.
    """

    def solve(chosen: Array) -> tuple[Array, Array]:
        rows = design[chosen].reshape(-1, design.shape[2])
        solution = np.linalg.lstsq(rows, target[chosen].ravel(), rcond=None)[0]
        return solution, np.linalg.norm(design @ solution - target, axis=1)

    rng = np.random.default_rng(0)
    trials = (solve(rng.choice(len(target), least, replace=False)) for _ in range(_TRIALS))
    solution, misses = min(trials, key=lambda trial: float(np.median(trial[1])))
    for _ in range(10):
        kept = misses <= max(_OUTLIER_MEDIANS * float(np.median(misses)), _NEVER_OUTLIER_MM)
        solution, misses = solve(kept)
    return solution, kept, float(np.sqrt(np.mean(misses[kept] ** 2)))


def fit_clipped(design: Array, target: Array) -> Array:
    """Least squares, repeated without the rows that miss by more than three sigmas."""
    while True:
        solution = np.linalg.lstsq(design, target, rcond=None)[0]
        misses = np.abs(design @ solution - target)
        kept = misses <= 3 * np.sqrt(np.mean(misses**2)) + 1e-9
        if kept.all():
            return solution
        design, target = design[kept], target[kept]


def require(condition: object, message: str) -> None:
    if not condition:
        raise SonoError(f"These data cannot determine the answer: {message}")


def least_turn_deg(rotations: Array) -> float:
    """How far the direction that moves least is swung by (n, 3, 3) rotations, as an RMS angle.

    Along a direction that never swings, an offset cannot be seen.
    """
    swings = (rotations - rotations.mean(0)).reshape(-1, 3)
    return float(np.degrees(np.linalg.svd(swings, compute_uv=False)[-1] / np.sqrt(len(rotations))))
