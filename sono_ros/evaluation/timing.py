"""The time that frames took."""

import numpy as np

from sono_ros.arrays import Array


def timing_scores(seconds: Array) -> dict[str, float]:
    """`fps` is one over the mean time. `mean_fps`, the mean of each frame's rate, is higher."""
    p50, p90, p99 = (1000 * np.percentile(seconds, (50, 90, 99))).tolist()
    return {
        "p50_ms": p50,
        "p90_ms": p90,
        "p99_ms": p99,
        "fps": 1 / float(seconds.mean()),
        "mean_fps": float((1 / seconds).mean()),
    }
