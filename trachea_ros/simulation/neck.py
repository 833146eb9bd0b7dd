"""A neck's B-mode panorama under a linear probe, from which views are cut."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform
from trachea_ros.labels import CC, TC
from trachea_ros.simulation.anatomy import Airway, Cartilage
from trachea_ros.simulation.soft_tissue import draw_nodule, draw_soft_tissue
from trachea_ros.simulation.strip import Strip, line, step

WHOLE_NECK_MM = (-28.0, 112.0)
_SHADOWED_SHARE, _AGED_SHARE, _TUBE_SHARE = 0.22, 0.35, 0.07
_LEAST_ECHO = 0.09
"""A shadow cannot be seen where the airway's echo is fainter than this."""


class Neck:
    """`midline` and `aside` are what a probe sees on the midline and beside it, from 0 to 1.

    `bodies` has each cartilage's place in `airway.cartilages`, from 1, and `labels` has it over
    the shadow too. `air_echo` is how bright the air-mucosa line is in each column. Rings are
    darker than their wall by a share between `faintest` and nearly 1.
    """

    def __init__(
        self,
        rng: Generator,
        airway: Airway,
        rows: int,
        depth_mm: float,
        stills: Sequence[Array],
        faintest: float,
        span_mm: tuple[float, float] = WHOLE_NECK_MM,
    ):
        self.airway, self.mm_per_px, self._rng = airway, depth_mm / rows, rng
        self.strip = strip = Strip(rng, span_mm, rows, self.mm_per_px, stills)
        self._ripple = sum(
            line(((strip.x - c.middle) / (0.6 * (c.end - c.start))) ** 2) for c in self._rings()
        )
        self._facing = self._draw_facing()
        self.air_depth = self._draw_air_depth()
        self._below = strip.y - self.air_depth
        self._faintest = faintest
        self._shadowed = rng.random() < _SHADOWED_SHARE
        self.bodies, self.labels = np.zeros((2, *strip.shape), np.uint8)

        soft = self._draw_soft_tissue()
        tissue = self._draw_wall(soft)
        echo, reach_mm = self._draw_airway_echo()
        shadow = self._draw_cartilages(tissue, reach_mm)
        air_line = self._draw_air_line(shadow[-1:])
        inside = step(self._below / 0.25) * step((strip.x + 6) / 3)
        deep = self._add_reflections(echo, tissue)
        shadow = strip.smooth(shadow, log_uniform(rng, 0.1, 0.6))
        self.midline = strip.add_clutter(
            (tissue + inside * (deep - tissue)) * (1 - shadow) + air_line
        )
        # Beside the midline the wall slants, so the air's echo misses the probe.
        beside = soft + rng.uniform(0, 0.5) * (tissue - soft)
        self.aside = beside * (1 - 0.5 * shadow) * (1 - rng.uniform(0, 0.6) * inside)

    def _draw_air_depth(self) -> Array:
        """Rings can press a ripple into the line."""
        strip, rng = self.strip, self._rng
        depth = self.airway.air(strip.x) + rng.normal(0, 0.2) * self._ripple
        return np.asarray(depth + rng.uniform(0, 0.1) * strip.wave(3), "f4")

    def _draw_facing(self) -> Array:
        """How squarely the beam meets the wall. Where it slants, its echo passes the probe by."""
        strip, rng = self.strip, self._rng
        slope = np.gradient(strip.smooth(self.airway.air(strip.x), 1), strip.mm_per_px, axis=1)
        facing = 0.25 + 0.75 * line(slope / rng.uniform(0.4, 1.2))
        if rng.random() < 0.7:
            gaps = strip.wave(log_uniform(rng, 3, 18)) - rng.uniform(0.1, 1.2)
            facing = facing * (1 - rng.uniform(0.5, 1) * step(3 * gaps))
        return facing

    def _rings(self) -> list[Cartilage]:
        return self.airway.cartilages[2:]

    def _draw_soft_tissue(self) -> Array:
        strip, rng = self.strip, self._rng
        front = strip.smooth(self.airway.front(strip.x), 1)
        middle, half = self.airway.cricoid.end + rng.uniform(6, 20), rng.uniform(8, 22)
        room = float(self.airway.front(np.array(middle))) - 2.5
        height = min(rng.uniform(2, 16), room) * (rng.random() < 0.85)
        lens = np.maximum(1 - ((strip.x - middle) / half) ** 2, 0) ** rng.uniform(0.5, 1.2)
        top = np.maximum(front - 0.5 - height * lens, 2)
        soft = draw_soft_tissue(strip, top, front + 1)
        for _ in range(rng.poisson((strip.span_mm[1] - strip.span_mm[0]) / 22)):
            x, radius = rng.uniform(*strip.span_mm), log_uniform(rng, 0.4, 9)
            floor = float(self.airway.front(np.array(x))) - 0.4
            radius = min(radius, 0.42 * floor)
            y = floor - radius - rng.random() ** 2 * (floor - 2 * radius)
            draw_nodule(strip, soft, x, y, radius)
        if height > 5 and rng.random() < 0.4:
            # A mass bends the beam at its flanks, or lifts the probe off the skin there.
            flanks = line(
                (np.abs(strip.x - middle) - half * rng.uniform(0.8, 1.1)) / rng.uniform(1, 4)
            )
            soft *= 1 - rng.uniform(0.4, 0.95) * flanks * step((strip.y - rng.uniform(0, 6)) / 1.5)
        return soft

    def _draw_wall(self, soft: Array) -> Array:
        """The band of connective tissue that holds the rings, and the membrane before them."""
        strip, rng = self.strip, self._rng
        ring_height = np.mean([c.thickness + c.mucosa for c in self._rings()])
        front = self.airway.front(strip.x)
        top = front + rng.random() * (self.air_depth - ring_height - front)
        top = strip.smooth(top, 0.8) - rng.uniform(0.1, 0.9) + 0.15 * strip.wave(4)
        if rng.random() < 0.35:
            # The wall follows each ring, and dips between them.
            top = top + rng.uniform(0.2, 0.7) * ring_height * (1 - np.minimum(self._ripple, 1)) * (
                strip.x > self.airway.cricoid.end
            )
        ragged = strip.y - top + rng.uniform(0, 0.3) * strip.roughness
        band = step(ragged / log_uniform(rng, 0.15, 0.7))
        echo = rng.uniform(0.22, 0.72) * np.clip(
            1 + 0.25 * strip.wave(rng.uniform(4, 14)), 0.5, 1.4
        )
        layers = 1 + rng.uniform(0, 0.5) * (np.minimum(strip.texture(), 2) - 1)
        band *= rng.uniform(0.45, 1) * (1 - rng.uniform(0, 0.6) * (1 - self._facing))
        tissue = soft + band * (echo * layers * strip.grain - soft)
        fascia = np.maximum(rng.uniform(-0.15, 0.3) * (1 + 0.7 * strip.wave(7)), 0)
        tissue += fascia * line((strip.y - top) / rng.uniform(0.15, 0.4)) * strip.grain
        if rng.random() < 0.4:
            mucosa = line((self._below + 0.45) / 0.3)
            tissue *= 1 - rng.uniform(0.1, 0.6) * mucosa
        return tissue

    def _draw_airway_echo(self) -> tuple[Array, float]:
        """The haze that fills the airway, and the depth in mm to which a shadow shows in it."""
        strip, rng = self.strip, self._rng
        level = rng.uniform(0.2, 0.5) if self._shadowed else 0.04 + 0.35 * rng.random() ** 1.5
        reach_mm, floor = log_uniform(rng, 5, 36), rng.uniform(0.01, 0.07)
        haze = strip.grain * (1 + rng.uniform(0, 0.7) * (np.minimum(strip.texture(), 2.2) - 1))
        haze *= 1 + rng.uniform(0, 0.25) * strip.field(rng.uniform(3, 12), rng.uniform(0.4, 1.5))
        fading = step((reach_mm - self._below) / (reach_mm * rng.uniform(0.1, 0.7)))
        streaks = np.maximum(1 + rng.uniform(0, 0.3) * strip.wave(log_uniform(rng, 1.2, 7)), 0.3)
        return haze * (floor + level * streaks * fading), reach_mm * (level > _LEAST_ECHO)

    def _draw_cartilages(self, tissue: Array, reach_mm: float) -> Array:
        """Draw them into `tissue`, and return the share of the beam that they take."""
        strip, rng = self.strip, self._rng
        shadow = np.zeros(strip.shape, "f4")
        darkness, roundness = rng.uniform(self._faintest, 0.97), rng.uniform(1.5, 2.6)
        front_gleam, back_gleam = np.maximum(rng.uniform(-0.15, (0.55, 0.3)), 0).tolist()
        rim_mm, blur_mm = rng.uniform(0.13, 0.35), log_uniform(rng, 0.06, 0.26)
        faint, dense = 0.3 * rng.random() ** 2, rng.uniform(0.6, 1)
        ragged_mm = rng.uniform(0.02, 0.16)
        aged = rng.random() < _AGED_SHARE
        for numbers, part in self._visible_parts():
            half = (part.end - part.start) / 2
            rows, columns = strip.window(part.middle, half + 1.5, 0, np.inf)
            region, grain = tissue[rows, columns], strip.grain[rows, columns]
            if not region.size:
                continue
            along = (strip.x[:, columns] - part.middle) / half
            power = roundness + (part.label == TC) + 0.8 * (len(numbers) > 1)
            profile = np.maximum(1 - np.abs(along) ** power, 0) ** (1 / power)
            girth = part.thickness / 2 * profile * (1 + rng.normal(0, 0.15) * along)
            y = self._from_middle(part, columns) + rng.uniform(-0.1, 0.35) * (girth - girth.max())
            y += (part.label == CC) * rng.normal(0, 0.35) * along + ragged_mm * strip.roughness[
                rows, columns
            ]
            within = step((1 - np.abs(along)) * half / (1.5 * blur_mm))
            body = step((girth - np.abs(y)) / blur_mm) * within

            large = part.label <= CC
            dark = min(darkness * part.contrast * (rng.uniform(0.9, 1.3) if large else 1), 0.97)
            if rng.random() < (0.5 if large else 0.12):
                core = step((girth - 0.45 - np.abs(y)) / 0.2) * within
                region *= 1 - dark * body * (1 - rng.uniform(0.2, 0.75) * core)
            else:
                region *= 1 - dark * body
            shine = rng.uniform(0.5, 1.4) * within * profile * grain
            region += front_gleam * shine * line((y + girth + rim_mm) / rim_mm)
            region += back_gleam * shine * line((y - girth - rim_mm) / rim_mm)
            calcified = aged and rng.random() < 0.55
            if calcified and large and rng.random() < 0.4:
                specks = np.maximum(1 + 0.5 * strip.roughness[rows, columns], 0.1) * grain
                region += rng.uniform(0.2, 0.6) * body * specks
            if calcified:
                cap = line((along - rng.normal(0, 0.25)) / rng.uniform(0.3, 1.1)) * within
                depth = y + girth * rng.uniform(0.2, 1.1)
                lumps = np.maximum(1 + rng.uniform(0, 0.6) * strip.wave(0.7)[:, columns], 0)
                thick_mm = min(rng.uniform(0.15, 0.4) * part.thickness, 0.9)
                region += rng.uniform(0.3, 0.8) * cap * lumps * grain * line(depth / thick_mm)

            casts = self._shadowed or rng.random() < calcified * (0.6 if large else 0.15)
            casts = bool(casts and reach_mm)
            behind = within * step((y - girth * rng.uniform(0, 1)) / 0.4)
            strength = min(rng.uniform(0.9, 1.1) * (dense if casts else faint), 0.97)
            shadow[rows, columns] = np.maximum(shadow[rows, columns], strength * behind)
            covered = (np.abs(along) < 1) & (y >= -girth)
            owners = self._owners(numbers, columns)
            np.copyto(self.bodies[rows, columns], owners, where=covered & (y <= girth))
            shown = self._below[rows, columns] < reach_mm if casts else y <= girth
            np.copyto(self.labels[rows, columns], owners, where=covered & shown)
        return shadow

    def _visible_parts(self) -> list[tuple[list[int], Cartilage]]:
        """Each shape to draw, and the cartilages in it by their places from 1."""
        parts: list[tuple[list[int], Cartilage]] = []
        for group in self.airway.visible_groups():
            first, last = (self.airway.cartilages[group[n] - 1] for n in (0, -1))
            parts.append((group, replace(first, end=last.end)))
        return parts

    def _from_middle(self, part: Cartilage, columns: slice) -> Array:
        """Depth below the cartilage's midplane, which is straighter than the air beneath it."""
        x = self.strip.x[:, columns]
        ends = self.airway.air(np.array([part.start, part.middle, part.end]))
        chord = ends[1] + (ends[2] - ends[0]) * (x - part.middle) / (part.end - part.start)
        air = (chord + self.airway.air(x)) / 2
        return np.asarray(self.strip.y - (air - part.mucosa - part.thickness / 2), "f4")

    def _owners(self, numbers: list[int], columns: slice) -> Array:
        starts = [self.airway.cartilages[number - 1].start for number in numbers[1:]]
        return np.array(numbers, "u1")[np.searchsorted(starts, self.strip.x[:, columns])]

    def _draw_air_line(self, shadow: Array) -> Array:
        strip, rng, thyroid = self.strip, self._rng, self.airway.cartilages[0]
        echo = rng.uniform(0.25, 0.85) * np.clip(1 + rng.uniform(0, 0.3) * strip.wave(5), 0.3, 1.3)
        echo = echo * self._facing
        echo = echo * step((strip.x - thyroid.end * rng.uniform(-0.2, 1)) / 2)
        if rng.random() < 0.4:
            under_cricoid = line((strip.x - self.airway.cricoid.middle) / rng.uniform(3, 7))
            echo = echo * (1 - rng.uniform(0.4, 1) * under_cricoid)
        self.air_echo = echo = echo * (1 - min(rng.uniform(0.2, 1.3), 1) * shadow)
        width_mm = log_uniform(rng, 0.16, 0.55) * np.clip(1 + 0.2 * strip.wave(3), 0.6, 1.5)
        return echo * line(self._below / width_mm) * strip.grain ** rng.uniform(0.3, 1.3)

    def _add_reflections(self, echo: Array, tissue: Array) -> Array:
        """The wall's mirror image, repeats of the air line, comet tails and a tube."""
        strip, rng, below = self.strip, self._rng, np.maximum(self._below, 0)
        mirrored = strip.resample(tissue, self.air_depth - below * rng.uniform(0.85, 1.1))
        mirrored = strip.beam.blur(mirrored) * strip.grain ** rng.uniform(0.3, 1)
        mirror = rng.uniform(0, 0.95) * np.exp(-below / log_uniform(rng, 3, 25))
        mirror *= np.clip(0.4 + self.air_echo / (self.air_echo.mean() + 0.05) / 1.6, 0, 1.05)
        deep = echo + mirror * (rng.uniform(0.7, 1.1) * mirrored - (1 - self._shadowed / 2) * echo)
        if rng.random() < 0.6:
            period = log_uniform(rng, 1.2, 9) if rng.random() < 0.5 else self.air_depth
            repeats = line(((below + period / 2) % period - period / 2) / rng.uniform(0.25, 0.8))
            patches = np.maximum(1 + 0.7 * strip.wave(4), 0) * self.air_echo * strip.grain
            deep += rng.uniform(0.1, 0.5) * repeats * patches * np.exp(-below / rng.uniform(4, 25))
        if rng.random() < 0.3:
            tails = np.maximum(strip.wave(log_uniform(rng, 0.8, 3)) - 0.5, 0) * self.air_echo
            deep += rng.uniform(0.2, 0.6) * tails * strip.grain * np.exp(-below / rng.uniform(2, 8))
        if rng.random() < _TUBE_SHARE:
            tube = rng.uniform(0.3, 0.7) * step(
                self.airway.cricoid.end + rng.uniform(5, 50) - strip.x
            )
            first = rng.uniform(0.5, 1.6)
            for depth in (first, first + rng.uniform(0.9, 1.8)):
                deep += tube * line((below - depth) / 0.25) * strip.grain
        return np.maximum(deep, 0)
