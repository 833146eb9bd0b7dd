"""Steps on small gray pictures that the search window and the overview share."""

from functools import lru_cache

import cv2
import numpy as np

from sono_ros.arrays import Array

_LEAST_CONTRAST = 6.0


def halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def standardise(picture: Array) -> tuple[Array, float]:
    """The picture with zero mean and about unit variance, and the contrast that was taken out."""
    mean, deviation = (value.item() for value in cv2.meanStdDev(picture))
    contrast = deviation + _LEAST_CONTRAST
    return _rescale(picture, mean, contrast), contrast


def change(difference: Array, contrast: float) -> Array:
    """A difference on the scale of its own noise, so a faint needle in still tissue stands out."""
    mean, deviation = (value.item() for value in cv2.meanStdDev(difference))
    return _rescale(difference, mean, deviation + 0.08 * contrast)


def gain_between(before: Array, after: Array) -> float:
    """By how much the scanner's gain has been turned. Small changes are the tissue's own."""
    ratio = (cv2.mean(after)[0] + 2) / (cv2.mean(before)[0] + 2)
    return ratio if abs(ratio - 1) > 0.06 and 0.3 < ratio < 3 else 1.0


@lru_cache(16)
def _spots(shape: tuple[int, ...], grid: tuple[int, int]) -> Array:
    """Points spread over the halved picture, as optical flow takes them."""
    x, y = (
        side / 2 * np.linspace(0.14, 0.86, n) for side, n in zip(shape[::-1], grid, strict=True)
    )
    return np.dstack(np.meshgrid(x, y)).reshape(-1, 1, 2).astype(np.float32)


def tissue_shift(before: Array, after: Array, grid: tuple[int, int], levels: int = 1) -> Array:
    """(x, y) in px: the median movement of a `grid` of columns and rows, which ignores a needle."""
    spots = _spots(before.shape, grid)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        halve(before),
        halve(after),
        spots,
        spots.copy(),
        winSize=(11, 11),
        maxLevel=levels,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
    )
    shifts = np.sort((moved - spots)[found == 1], axis=0)
    return 2 * shifts[len(shifts) // 2].astype(np.float64) if len(shifts) > 3 else np.zeros(2)


def _rescale(picture: Array, mean: float, spread: float) -> Array:
    return cv2.addWeighted(picture, 1 / spread, picture, 0, -mean / spread, dtype=cv2.CV_32F)
