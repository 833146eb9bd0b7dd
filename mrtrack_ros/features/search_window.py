"""What the network is shown: a window around the last tip, and what has moved in it."""

import math

import cv2
import numpy as np

from mrtrack_ros.architecture import MOTION_CHANNELS, Architecture
from mrtrack_ros.features.pictures import change, gain_between, halve, standardise, tissue_shift
from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale
from sono_ros.imaging.area import Area
from sono_ros.imaging.encodings import to_gray

_BACKGROUND_S = 0.6
_MARGIN_CELLS, _FINE_FROM_CELLS = 6, 256
_WIDEST_MM = 55.0


def window_px(area: Area, image: Array, scale: Scale | None) -> float:
    """The window's side. The picture's deep part may be too dark to be part of the `area`."""
    width, height = area.size.tolist()
    side = min(max(height, width / 1.45), width, len(image)) / 2
    return float(min(side, _WIDEST_MM / scale.mm_per_px) if scale else side)


class SearchWindow:
    """A square of `side_px` that rides on the tissue and follows the tip.

    For each frame, call `crop`, `features` and `recentre`. It keeps crops, not the caller's image.
    With `motion`, the channels are: the picture; its change since the last frame; its change
    from a running mean; its likeness to the last tip, and to the first; nearness to the last tip.
    """

    def __init__(self, architecture: Architecture, image: Array, tip: Array, side_px: float):
        self._architecture, self._cells = architecture, architecture.search_px
        self.side_px, self._pitch = side_px, side_px / architecture.search_px
        self.centre = np.array(tip, np.float64)
        self.drift = np.zeros(2)
        """How far the tissue has moved across the picture since the start, in px."""
        self._seen = self._previous = self._cut(image)
        self._surroundings: Array | None = None
        self._background: Array = self._previous.astype(np.float32)
        self._without_needle: Array | None = None
        self._tip_offset = np.zeros(2)
        self._first_tip = self._last_tip = self._tip_patch()
        offsets = np.linspace(-0.5, 0.5, self._cells, dtype=np.float32)
        self._nearness = 3 * np.exp(-8 * np.hypot(offsets, offsets[:, None]))

    @property
    def is_blank(self) -> bool:
        """True if the last crop has no echo: the screen is black, or the probe is in air."""
        return bool(cv2.meanStdDev(self._seen)[1].item() < 1)

    def template(self) -> Array:
        """The (channels, template_px, template_px) input around the tip last followed."""
        side = self._architecture.template_px
        template = np.zeros(
            (1 + MOTION_CHANNELS * self._architecture.motion, side, side), np.float32
        )
        template[0] = self._around_tip(standardise(self._previous)[0], side)
        return template

    def crop(self, image: Array) -> bool:
        """Cut the window out of a new frame. Returns False if its pixels have not changed."""
        self._seen, self._surroundings = self._cut(image), None
        return not np.array_equal(self._seen, self._previous) or self.is_blank

    def features(self, image: Array) -> Array:
        """The network's (channels, search_px, search_px) input for the frame just cropped."""
        if not self._architecture.motion:
            return standardise(self._seen)[0][None]
        if (gain := gain_between(self._previous, self._seen)) != 1:
            self._previous = cv2.convertScaleAbs(self._previous, alpha=gain)
            self._background = np.minimum(gain * self._background, 255)
            if self._without_needle is not None:
                self._without_needle = np.minimum(gain * self._without_needle, 255)
        shift = tissue_shift(self._previous, self._seen, (4, 4))
        if np.abs(shift).max() > 0.05:
            self.centre += shift * self._pitch
            self.drift += shift * self._pitch
            self._surroundings = self._cut(image, _MARGIN_CELLS)
            self._seen = self._moved(self._surroundings, 0, 0)
        picture, contrast = standardise(self._seen)
        coarse = halve(self._seen)
        changes = (
            change(cv2.subtract(self._seen, before, dtype=cv2.CV_32F), contrast)
            for before in (self._previous, self._background)
        )
        likenesses = (self._likeness(coarse, tip) for tip in (self._last_tip, self._first_tip))
        return np.stack([picture, *changes, *likenesses, self._nearness])

    def recentre(self, image: Array, tip: Array, elapsed_s: float) -> None:
        """Centre the window on the pixel `tip`, and keep this frame as the previous one."""
        offset = (tip - self.centre) / self._pitch
        # Whole cells only: a running mean is then never resampled, and stays sharp.
        move = np.rint(offset)
        right, down = move.astype(int).tolist()
        self.centre += move * self._pitch
        self._tip_offset = offset - move
        if not (right or down):
            self._previous = self._seen
        elif self._surroundings is not None and max(abs(right), abs(down)) <= _MARGIN_CELLS:
            self._previous = self._moved(self._surroundings, right, down)
        else:
            self._previous = self._cut(image)
        keep = math.exp(-elapsed_s / _BACKGROUND_S)
        if self._without_needle is not None:
            self._without_needle = self._blend(self._without_needle, right, down, keep)
        if self._architecture.motion:
            self._last_tip = self._tip_patch()
            self._background = self._blend(self._background, right, down, keep)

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
        lit = now - cv2.dilate(before, np.ones((3, 3)), iterations=round(cell))
        x, y = (tip - self.centre) / self._pitch + (self._cells - 1) / 2
        near = cv2.getRectSubPix(lit, (round(11 * cell),) * 2, (x, y))
        return float(near.max() / (1.25 * np.abs(now - before).mean() + 1))

    def _blend(self, mean: Array, right: int, down: int, keep: float) -> Array:
        """Move a running mean with the window, and add the last frame to it."""
        fresh, cells = self._previous.astype(np.float32), self._cells
        if max(abs(right), abs(down)) < cells:
            old, new = (
                tuple(slice(max(way * n, 0), cells + min(way * n, 0)) for n in (down, right))
                for way in (1, -1)
            )
            cv2.addWeighted(mean[old], keep, fresh[new], 1 - keep, 0, fresh[new])
        return fresh

    def _cut(self, image: Array, margin: int = 0) -> Array:
        """A coarse window is sampled twice as finely and averaged. Any image costs the same."""
        fineness = 2 if self._cells < _FINE_FROM_CELLS else 1
        samples, pitch = fineness * (self._cells + 2 * margin), self._pitch / fineness
        left, top = (self.centre - pitch * (samples - 1) / 2).tolist()
        to_image = np.array([[pitch, 0, left], [0, pitch, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = to_gray(cv2.warpAffine(image, to_image, (samples, samples), flags=flags))
        return halve(cut) if fineness == 2 else cut

    def _moved(self, surroundings: Array, right: int, down: int) -> Array:
        left, top = _MARGIN_CELLS + right, _MARGIN_CELLS + down
        return surroundings[top : top + self._cells, left : left + self._cells]

    def _around_tip(self, picture: Array, side: int) -> Array:
        x, y = ((self._cells - 1) / 2 + self._tip_offset).tolist()
        return cv2.getRectSubPix(picture, (side, side), (x, y))

    def _tip_patch(self) -> Array:
        return halve(self._around_tip(self._previous, self._cells // 16 * 4 + 2))

    def _likeness(self, coarse: Array, patch: Array) -> Array:
        score = np.maximum(cv2.matchTemplate(coarse, patch, cv2.TM_CCOEFF_NORMED), 0)
        border = len(patch) // 2
        score = cv2.copyMakeBorder(
            4 * score * score, border, border, border, border, cv2.BORDER_CONSTANT
        )
        return cv2.resize(score, (self._cells, self._cells))
