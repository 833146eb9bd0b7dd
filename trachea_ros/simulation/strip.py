"""A sheet of tissue to draw on: its coordinates in mm, and textures cut from real stills."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation import tissue
from sono_ros.simulation.noise import log_uniform, smooth_field
from sono_ros.simulation.probe import Probe

_GENERATED_SHARE = 0.06


def step(distance: Array) -> Array:
    """Rises smoothly from 0 to 1 as `distance` goes from about -1 to 1."""
    return 0.5 + 0.5 * np.tanh(distance)


def line(distance: Array) -> Array:
    """1 at a `distance` of 0, and about 0 beyond 2."""
    return np.exp(-np.minimum(distance * distance, 20))


class Strip:
    """Images on it are float32 brightness from 0 to 1. `x` is a row and `y` a column, in mm."""

    def __init__(
        self,
        rng: Generator,
        span_mm: tuple[float, float],
        rows: int,
        mm_per_px: float,
        stills: Sequence[Array],
    ):
        self.rng, self.mm_per_px, self.span_mm = rng, mm_per_px, span_mm
        self.shape = rows, round((span_mm[1] - span_mm[0]) / mm_per_px)
        self.x = (span_mm[0] + np.arange(self.shape[1]) * mm_per_px).astype("f4")[None]
        self.y = (np.arange(rows) * mm_per_px).astype("f4")[:, None]
        self._stills = stills if rng.random() > _GENERATED_SHARE else ()
        axial_px = log_uniform(rng, 0.045, 0.13) / mm_per_px
        self.beam = tissue.PointSpread(axial_px * rng.uniform(1.4, 3.2), axial_px)
        self.grain = self._draw_grain()
        """Speckle around 1, by which all that is drawn is multiplied."""
        self.roughness = self.field(rng.uniform(0.8, 2.2), rng.uniform(0.5, 1.2))
        """Noise of unit variance that makes drawn outlines ragged."""

    def field(self, along_mm: float, deep_mm: float) -> Array:
        """Smooth noise of unit variance, with features of this size."""
        cells = along_mm / self.mm_per_px, deep_mm / self.mm_per_px
        return smooth_field(self.rng, self.shape, *cells)

    def wave(self, along_mm: float) -> Array:
        """As `field`, but one row."""
        return smooth_field(self.rng, (1, self.shape[1]), along_mm / self.mm_per_px, 9)

    def smooth(self, row: Array, along_mm: float) -> Array:
        return cv2.GaussianBlur(row.astype("f4"), (0, 0), along_mm / self.mm_per_px, sigmaY=0.1)

    def window(self, x: float, half_width: float, top: float, bottom: float) -> tuple[slice, slice]:
        """The rows and columns of a rectangle, which is empty if it is off the strip."""
        rows = np.searchsorted(self.y[:, 0], (top, bottom))
        return slice(*rows), slice(*np.searchsorted(self.x[0], (x - half_width, x + half_width)))

    def resample(self, image: Array, depths: Array) -> Array:
        """In each column, the image's values at these depths."""
        columns = np.tile(np.arange(self.shape[1], dtype="f4"), (self.shape[0], 1))
        rows = np.asarray(depths / self.mm_per_px, "f4")
        return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def texture(self, from_skin: bool = False) -> Array:
        """Real tissue around 1, mirrored as often as it takes to fill the strip."""
        rng = self.rng
        if not self._stills:
            layers = tissue.generated_tissue(rng, Probe(*self.shape[::-1], self.mm_per_px))
            speckle = tissue.speckle(rng, self.shape, self.beam)
            return (np.maximum(layers, 0.05) / max(layers.mean(), 0.1)) * (1 + 0.2 * speckle)
        part = self._part_of_a_still(from_skin)
        zoom = log_uniform(rng, 18, 42) / self.mm_per_px / max(part.shape)
        method = cv2.INTER_AREA if zoom < 0.6 else cv2.INTER_LINEAR
        part = cv2.resize(
            part, None, fx=zoom, fy=zoom * rng.uniform(0.8, 1.1), interpolation=method
        )
        part = cv2.pow(part.astype("f4") + 4, rng.uniform(0.75, 1.25))
        part /= part[: len(part) * 2 // 3].mean()
        move = np.array([(1, 0, rng.integers(2 * part.shape[1])), (0, 1, 0)], float)
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(part, move, self.shape[::-1], None, flags, cv2.BORDER_REFLECT)

    def mottle(self, size_mm: float) -> Array:
        """Real tissue's detail up to this size, with zero mean and a spread of about 1."""
        real, reach = self.texture(), round(size_mm / self.mm_per_px) | 1
        detail = real - cv2.blur(real, (reach + 2, reach))
        size = cv2.blur(np.abs(detail), (3 * reach, 3 * reach))
        return np.clip(detail / (1.25 * size + 0.1 * size.mean() + 1e-6), -2.5, 2.5)

    def add_clutter(self, image: Array) -> Array:
        """Echoes from beside the plane break up every outline, and fill in what is dark."""
        mottle = self.mottle(self.rng.uniform(1.5, 4))
        fog = self.rng.uniform(0, 0.3) * cv2.blur(image, (round(3 / self.mm_per_px),) * 2)
        cluttered = 0.9 * image * (1 + self.rng.uniform(0.03, 0.24) * mottle)
        return cluttered + fog * np.maximum(self.grain + 0.35 * mottle, 0)

    def _part_of_a_still(self, from_skin: bool) -> Array:
        """The brightest of a few, since a black corner has no texture to give."""
        parts = []
        for _ in range(2):
            still = self._stills[int(self.rng.integers(len(self._stills)))]
            rows, columns = (round(side * self.rng.uniform(0.6, 1)) for side in still.shape)
            top = 0 if from_skin else self.rng.integers((len(still) - rows) // 2 + 1)
            left = self.rng.integers(still.shape[1] - columns + 1)
            parts.append(still[top : top + rows, left : left + columns])
        return max(parts, key=lambda part: min(np.percentile(part[::8, ::8], 15), 14))

    def _draw_grain(self) -> Array:
        detail, drawn = self.mottle(self.rng.uniform(0.5, 1.2)), self.rng.uniform(0, 0.8)
        detail = (1 - drawn**2) ** 0.5 * detail + drawn * tissue.speckle(
            self.rng, self.shape, self.beam
        )
        return np.maximum(1 + self.rng.uniform(0.08, 0.33) * detail, 0.1)
