"""Read the tip in a search window, with our network or with the authors'."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from mrtrack_ros.features.search_window import SearchWindow
from mrtrack_ros.network.engine import Engine, Memory
from sono_ros.arrays import Array

POINTS = 8.0 * (np.indices((22, 22))[::-1].reshape(2, -1) - 11)
"""(2, points): each output's x and y from the search crop's centre, in its px."""
_HANN = np.outer(np.hanning(22), np.hanning(22)).ravel()
_PENALTY, _WINDOW_SHARE, _SIZE_RATE, _SMALLEST_PX = 0.1, 0.5, 0.5, 10
# The authors' network gives no sigma. This is the paper's error of 2.3 mm, in a window of 50.
_SIGMA = 0.035
_FIRST_SHARE = 0.5


class TipReading(NamedTuple):
    """Lengths are in window sides, and the tip is from the window's centre."""

    tip: Array
    direction: Array
    sigma: Array
    confidence: float


class Reader(Protocol):
    """A network that is following one needle."""

    def read(self, window: SearchWindow, image: Array) -> TipReading: ...

    def refresh(self, window: SearchWindow) -> None:
        """The window is centred on a sure tip, which may update the template."""


def start_reading(engine: Engine, window: SearchWindow, image: Array, tip: Array) -> Reader:
    """`tip` is a pixel of `image`, and the window's centre."""
    if engine.architecture.released:
        return BoxReader(engine, window, image, tip)
    return WindowReader(engine, window)


class WindowReader:
    """Our network, which finds the tip in the window's features."""

    def __init__(self, engine: Engine, window: SearchWindow):
        self._first = self._recent = window.template()
        self._memory = Memory(engine, self._first)

    def read(self, window: SearchWindow, image: Array) -> TipReading:
        values = self._memory.step(window.features(image))
        return TipReading(values[:2], values[2:4], values[4:6], float(values[6]))

    def refresh(self, window: SearchWindow) -> None:
        """Blend the present tip into the template. Half stays the first, against drift."""
        self._recent = (self._recent + window.template()) / 2
        self._memory.replace_template(
            _FIRST_SHARE * self._first + (1 - _FIRST_SHARE) * self._recent
        )


class BoxReader:
    """The authors' network. It follows a box, which starts as a quarter of the search window."""

    def __init__(self, engine: Engine, window: SearchWindow, image: Array, tip: Array):
        self._architecture, self._box = engine.architecture, np.full(2, window.side_px / 4)
        self._padding = cv2.mean(image)
        self._memory = Memory(engine, self._crop(image, tip, self._architecture.template_px))

    def read(self, window: SearchWindow, image: Array) -> TipReading:
        zoom = self._architecture.template_px / _with_context(self._box)
        output = self._memory.step(self._crop(image, window.centre, self._architecture.search_px))
        chance, before, after = output[0], output[1:3], output[3:]
        sizes = np.maximum(before + after, 1e-3)
        growth = _with_context(sizes) / self._architecture.template_px
        stretch = (self._box[0] / self._box[1]) / (sizes[0] / sizes[1])
        change = np.maximum(growth, 1 / growth) * np.maximum(stretch, 1 / stretch)
        score = chance * np.exp(-_PENALTY * (change - 1))
        best = np.argmax((1 - _WINDOW_SHARE) * score + _WINDOW_SHARE * _HANN)
        rate = _SIZE_RATE * score[best]
        box = (1 - rate) * self._box + rate * sizes[:, best] / zoom
        self._box = np.clip(box, _SMALLEST_PX, image.shape[1::-1])
        centre = (POINTS + (after - before) / 2)[:, best] / zoom
        # It does not see the shaft. All that is known is that a needle points into the tissue.
        downward = np.array([0, 0.02])
        return TipReading(
            centre / window.side_px, downward, np.full(2, _SIGMA), float(chance[best])
        )

    def refresh(self, window: SearchWindow) -> None:
        """Do nothing: this network was trained with a fixed template."""

    def _crop(self, image: Array, centre: Array, side: int) -> Array:
        pitch = float(_with_context(self._box)) / self._architecture.template_px
        to_image = np.column_stack([pitch * np.eye(2), centre - pitch * (side - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(image, to_image, (side, side), flags=flags, borderValue=self._padding)
        return np.broadcast_to(np.atleast_3d(crop), (side, side, 3)).transpose(2, 0, 1).astype("f4")


def _with_context(box: Array) -> Array:
    return np.sqrt((box + box.sum(0) / 2).prod(0))
