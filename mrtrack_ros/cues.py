"""What the network is shown: a window around the last tip, and what has moved in it."""

import math

import cv2
import numpy as np

from mrtrack_ros.architecture import Architecture
from sono_ros.arrays import Array
from sono_ros.encodings import to_gray

_BACKGROUND_S = 0.6
_LEAST_CONTRAST = 6.0


class SearchWindow:
    """A square of `side_px` that rides on the tissue and follows the tip.

    For each frame, call `observe` and then `follow`. It keeps crops, never the caller's image.
    With `motion`, the channels are: the picture; its change since the last frame; its change
    from a running mean; its likeness to the last tip, and to the first; nearness to the last tip.
    """

    def __init__(self, size: Architecture, image: Array, tip: Array, side_px: float):
        self._size, self._cells = size, size.search_px
        self.side_px = side_px
        self.centre = np.array(tip, np.float64)
        self.drift = np.zeros(2)
        """How far the tissue has moved across the picture since the start, in px."""
        self._seen = self._previous = self._cut(image)
        self._background: Array = self._previous.astype(np.float32)
        self._without_needle: Array | None = None
        self._first_tip = self._last_tip = self._tip_patch(np.zeros(2))
        spots = np.linspace(0.14, 0.86, 4, dtype=np.float32) * self._cells / 2
        self._landmarks = np.dstack(np.meshgrid(spots, spots)).reshape(-1, 1, 2)
        offsets = np.linspace(-0.5, 0.5, self._cells, dtype=np.float32)
        self._nearness = 3 * np.exp(-8 * np.hypot(offsets, offsets[:, None]))

        margin = (self._cells - size.template_px) // 2
        self.template = np.zeros((size.input_channels, size.template_px, size.template_px), "f4")
        inner = slice(margin, margin + size.template_px)
        self.template[0] = _standardise(self._previous)[0][inner, inner]

    @property
    def is_blank(self) -> bool:
        """The frame just observed has no echo here: the screen is black, or the probe is in air."""
        return float(cv2.meanStdDev(self._seen)[1][0, 0]) < 1

    def has_seen(self, image: Array) -> bool:
        """Whether this is the last frame again, in the window: a screen's clock ticks on."""
        return np.array_equal(self._cut(image), self._previous) and not self.is_blank

    def observe(self, image: Array) -> Array:
        """The (channels, search_px, search_px) input for a new frame."""
        self._seen = self._cut(image)
        if not self._size.motion:
            return _standardise(self._seen)[0][None]
        shift = self._tissue_shift()
        if np.abs(shift).max() > 0.05:
            shift_px = shift * (self.side_px / self._cells)
            self.centre += shift_px
            self.drift += shift_px
            self._seen = self._cut(image)
        picture, contrast = _standardise(self._seen)
        seen, coarse = self._seen.astype(np.float32), _halve(self._seen)
        return np.stack(
            [
                picture,
                _change(seen - self._previous, contrast),
                _change(seen - self._background, contrast),
                self._likeness(coarse, self._last_tip),
                self._likeness(coarse, self._first_tip),
                self._nearness,
            ]
        )

    def follow(self, image: Array, tip: Array, elapsed_s: float) -> None:
        """Move to `tip`, and remember the frame just observed as the past."""
        offset = (tip - self.centre) * (self._cells / self.side_px)
        # Whole cells only: a running mean is then never resampled, and stays sharp.
        move = np.rint(offset)
        self.centre += move * (self.side_px / self._cells)
        self._previous = self._cut(image) if move.any() else self._seen
        keep = math.exp(-elapsed_s / _BACKGROUND_S)
        if self._without_needle is not None:
            self._without_needle = self._blend(self._without_needle, move, keep)
        if self._size.motion:
            self._last_tip = self._tip_patch(offset - move)
            self._background = self._blend(self._background, move, keep)

    def mark_hidden(self, hidden: bool) -> None:
        """While the needle is hidden, a mean is kept of the tissue without it."""
        if not hidden:
            self._without_needle = None
        elif self._without_needle is None:
            self._without_needle = self._previous.astype(np.float32)

    def brightening(self, tip: Array) -> float:
        """How much has lit up around `tip` since the needle hid, in sigmas of the whole window."""
        if self._without_needle is None:
            return math.inf
        cell = self._cells / 96
        now, before = (
            cv2.GaussianBlur(crop.astype(np.float32), (0, 0), 1.3 * cell)
            for crop in (self._seen, self._without_needle)
        )
        now = now - float(np.median((now - before)[::3, ::3]))
        # Something bright that has only slipped a little has not lit up.
        change = now - cv2.dilate(before, np.ones((3, 3)), iterations=round(cell))
        x, y = (tip - self.centre) * (self._cells / self.side_px) + (self._cells - 1) / 2
        near = cv2.getRectSubPix(change, (round(11 * cell),) * 2, (x, y))
        return float(near.max() / (1.25 * np.abs(now - before).mean() + 1))

    def _blend(self, mean: Array, move: Array, keep: float) -> Array:
        fresh = self._previous.astype(np.float32)
        shift = np.column_stack([np.eye(2), -move])
        moved = cv2.warpAffine(
            mean, shift, fresh.shape, fresh.copy(), cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT
        )
        return cv2.addWeighted(moved, keep, fresh, 1 - keep, 0)

    def _cut(self, image: Array) -> Array:
        """Sampled at twice the size and then averaged, so the cost is the same for any image."""
        samples = 2 * self._cells
        pitch = self.side_px / samples
        left, top = self.centre - pitch * (samples - 1) / 2
        to_image = np.array([[pitch, 0, left], [0, pitch, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return _halve(to_gray(cv2.warpAffine(image, to_image, (samples, samples), flags=flags)))

    def _tissue_shift(self) -> Array:
        """How far most of the window has moved, in cells. The median ignores the needle."""
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            _halve(self._previous),
            _halve(self._seen),
            self._landmarks,
            self._landmarks.copy(),
            winSize=(11, 11),
            maxLevel=1,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
        )
        shifts = np.sort((moved - self._landmarks)[found == 1], axis=0)
        return 2 * shifts[len(shifts) // 2].astype(np.float64) if len(shifts) > 3 else np.zeros(2)

    def _tip_patch(self, offset: Array) -> Array:
        side = self._cells // 16 * 2 + 1
        x, y = (self._cells - 1) / 2 + offset
        return _halve(cv2.getRectSubPix(self._previous, (2 * side, 2 * side), (x, y)))

    def _likeness(self, coarse: Array, patch: Array) -> Array:
        score = np.maximum(cv2.matchTemplate(coarse, patch, cv2.TM_CCOEFF_NORMED), 0)
        border = len(patch) // 2
        score = cv2.copyMakeBorder(
            4 * score * score, border, border, border, border, cv2.BORDER_CONSTANT
        )
        return cv2.resize(score, (self._cells, self._cells))


def _halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _standardise(crop: Array) -> tuple[Array, float]:
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(crop))
    contrast = deviation + _LEAST_CONTRAST
    return (crop.astype(np.float32) - mean) / contrast, contrast


def _change(difference: Array, contrast: float) -> Array:
    """A difference on the scale of its own noise, so a faint needle in still tissue stands out."""
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(difference))
    return (difference - mean) / (deviation + 0.08 * contrast)
