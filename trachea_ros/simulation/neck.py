"""A whole neck's B-mode panorama under a linear probe, from which sweeps cut their frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation import tissue
from sono_ros.simulation.noise import log_uniform, smooth_field
from sono_ros.simulation.probe import Probe
from trachea_ros.labels import CC
from trachea_ros.simulation.anatomy import Airway

CRANIAL_MM, CAUDAL_MM = -28.0, 112.0


def _step(distance: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(distance)


def _line(distance: Array) -> Array:
    return np.exp(-np.minimum(distance**2, 20))


class Neck:
    """Brightness from 0 to 1, `rows` px deep. Column 0 is at CRANIAL_MM.

    A `wild` neck may have the faintest shadows, and other structures over its trachea.
    """

    def __init__(self, rng: np.random.Generator, rows: int, stills: Sequence[Array], wild: bool):
        self.airway = airway = Airway.draw(rng)
        depth_mm = max(rng.uniform(22, 42), float(airway.air(np.array(85.0))) + 7)
        self.mm_per_px = depth_mm / rows
        self.strip = Probe(round((CAUDAL_MM - CRANIAL_MM) / self.mm_per_px), rows, self.mm_per_px)
        self._x = (CRANIAL_MM + np.arange(self.strip.width) * self.mm_per_px).astype("f4")[None]
        self._y = (np.arange(rows) * self.mm_per_px).astype("f4")[:, None]
        air = cv2.blur(airway.air(self._x).astype("f4"), (round(4 / self.mm_per_px), 1))
        # The larynx's air is further back above the TC, and out of sight.
        self._below = self._y - air - 0.6 * np.maximum(-self._x, 0)
        self._reach_mm = log_uniform(rng, 6, 32)

        soft = self._soft_tissue(rng, stills, wild)
        self.labels = np.zeros(self.strip.shape, np.uint8)
        """Each cartilage's number in `airway.cartilages`, from 1, over its shadow."""
        body, rim, shadow = self._cartilages(rng, wild)
        deep, air_line = self._airway_echoes(rng, soft, shadow)
        inside = _step(self._below / 0.3) * _step((self._x + 6) / 3)
        darkness = rng.uniform(0.45 if wild else 0.65, 1.0)
        lit = (soft * (1 - inside) + deep * inside) * (1 - shadow) + air_line
        self.midline = lit * (1 - darkness * body) + rim
        # Beside the midline the wall slants, so the air's echo misses the probe.
        self.aside = soft * (1 - 0.6 * shadow) * (1 - 0.55 * darkness * body) * (1 - 0.35 * inside)

        self.spread = tissue.PointSpread.draw(rng, rng.uniform(0.1, 0.24) / self.mm_per_px)
        self.speckle = [tissue.speckle(rng, self.strip.shape, self.spread) for _ in range(2)]

    def _field(self, rng: np.random.Generator, along_mm: float, deep_mm: float) -> Array:
        return smooth_field(
            rng, self.strip.shape, along_mm / self.mm_per_px, deep_mm / self.mm_per_px
        )

    def _soft_tissue(self, rng: np.random.Generator, stills: Sequence[Array], wild: bool) -> Array:
        """Skin, strap muscles, the membranes, the thyroid isthmus and vessels."""
        x, y, level = self._x, self._y, rng.uniform(0.25, 0.55)
        front = self.airway.front(x).astype("f4")
        if stills and rng.random() < 0.7:
            tile = Probe(self.strip.width // 3 + 1, self.strip.height, self.mm_per_px)
            first, second = (tissue.real_tissue(rng, tile, stills) for _ in range(2))
            soft = np.hstack([first, first[:, ::-1], first])[:, : self.strip.width]
            second = np.hstack([second[:, ::-1], second, second[:, ::-1]])[:, : self.strip.width]
            soft = soft + _step(self._field(rng, 40, 60)) * 0.5 * (second - soft)
            soft = (soft - soft[: len(soft) // 2].mean() + level).astype("f4")
        else:
            soft = level + rng.uniform(0.02, 0.1) * self._field(rng, 12, 1.2)
            soft += rng.uniform(0, 0.08) * self._field(rng, 10, 6)
        for _ in range(rng.integers(0, 5)):
            share = rng.uniform(0.05, 0.85)
            layer = _line((y - share * front) / log_uniform(rng, 0.2, 1.5))
            soft += layer * rng.uniform(-0.2, 0.35) * (1 + 0.4 * self._field(rng, 12, 99))
        if wild and rng.random() < 0.2:
            soft = tissue.add_structures(rng, self.strip, soft).astype("f4")
        wall = _step((y - front) / 0.4) * _step((0.5 - self._below) / 0.4)
        soft += wall * rng.uniform(0, 0.8) * (level + rng.uniform(-0.05, 0.2) - soft)
        second_ring = next(c for c in self.airway.cartilages if c.label == CC + 2)
        lens = np.maximum(
            1 - ((x - second_ring.middle - rng.normal(2, 3)) / rng.uniform(6, 12)) ** 2, 0
        )
        height = min(rng.uniform(1.5, 6), 0.6 * second_ring.front) * np.sqrt(lens)
        isthmus = _step((y - front + height) / 0.3) * _step((front - 0.3 - y) / 0.3) * (lens > 0)
        soft += isthmus * rng.uniform(0.3, 1) * (level + rng.uniform(-0.05, 0.2) - soft)
        for _ in range(rng.integers(0, 5)):
            at, radius = rng.uniform(5, 100), log_uniform(rng, 0.4, 1.8)
            depth = rng.uniform(0.35, 1) * (float(self.airway.front(np.array(at))) - 1.3 * radius)
            distance = np.hypot((x - at) / rng.uniform(1, 2), y - depth).astype("f4")
            soft *= 1 - rng.uniform(0.6, 1) * _step((radius - distance) / 0.2)
        return np.maximum(soft, 0.03)

    def _cartilages(self, rng: np.random.Generator, wild: bool) -> tuple[Array, Array, Array]:
        """Their bodies, their bright fronts, and how much of the beam each takes."""
        body, rim, shadow = np.zeros((3, *self.strip.shape), np.float32)
        strength, aged = rng.uniform(0.2 if wild else 0.55, 1), rng.random() < 0.35
        gleam, rim_mm = max(rng.uniform(-0.1, 0.35), 0), rng.uniform(0.2, 0.5)
        blur, onset = log_uniform(rng, 0.1, 0.65), rng.uniform(0.1, 1)
        for number, part in enumerate(self.airway.cartilages, 1):
            columns = slice(*np.searchsorted(self._x[0], (part.start - 1.5, part.end + 1.5)))
            x, half = self._x[:, columns] - part.middle, (part.end - part.start) / 2
            power = self.airway.squareness
            girth = np.maximum(1 - np.abs(x / half) ** power, 0) ** (1 / power) * part.thickness / 2
            y = self._y - (part.front + part.thickness / 2 + part.slope * x)
            within = _step((half - np.abs(x)) / blur)
            calcified = aged and rng.random() < 0.6
            dense = max(strength, rng.uniform(0.8, 1)) if calcified else strength
            shine = rng.uniform(0.3, 0.7) if calcified else gleam
            body[:, columns] += min(part.contrast, 1) * _step((girth - np.abs(y)) / 0.2) * within
            rim[:, columns] += (
                part.contrast
                * shine
                * _line((y + girth) / rim_mm)
                * within
                * (0.3 + 1.4 * girth / part.thickness)
            )
            behind = _step((y + girth - onset * part.thickness) / 0.5)
            shadow[:, columns] += (
                min(dense * part.contrast * rng.uniform(0.85, 1.1), 1) * within * behind
            )
            covered = (
                (np.abs(x) <= half) & (y >= -girth) & (self._below[:, columns] < self._reach_mm)
            )
            self.labels[:, columns][covered] = number
        return np.minimum(body, 1), rim, np.minimum(shadow, 1)

    def _airway_echoes(
        self, rng: np.random.Generator, soft: Array, shadow: Array
    ) -> tuple[Array, Array]:
        """What fills the airway, and the air-mucosa line that is its cause."""
        below = self._below
        period = log_uniform(rng, 1.2, 9)
        repeats = _line((np.abs(below % period - period / 2) - period / 2) / rng.uniform(0.25, 0.8))
        deep = rng.uniform(0.15, 0.5) + rng.uniform(0, 0.6) * (soft - soft.mean())
        deep += rng.uniform(0, 0.08) * self._field(rng, rng.uniform(3, 14), rng.uniform(0.4, 1.5))
        deep += rng.uniform(0, 0.4) * repeats * np.exp(-np.abs(below) / rng.uniform(4, 20))
        fading = _step((self._reach_mm - below) / (self._reach_mm * rng.uniform(0.08, 0.3)))
        floor = rng.uniform(0, 0.07)
        deep = floor + np.maximum(deep - floor, 0) * fading * (1 - rng.uniform(0, 0.4) * below / 32)
        line = (
            _line(below / rng.uniform(0.2, 0.6)) * rng.uniform(0.3, 0.8) * _step((self._x + 4) / 3)
        )
        line *= np.maximum(1 + 0.15 * self._field(rng, 6, 99), 0.5) * (
            1 - min(rng.uniform(0, 1.4), 1) * shadow
        )
        return deep.astype("f4"), line
