"""Simulated training pictures: necks seen in many ways, and what is mistaken for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform, smooth_field
from trachea_ros.simulation.anatomy import Airway
from trachea_ros.simulation.look_alikes import draw_chest, draw_thyroid
from trachea_ros.simulation.neck import Neck
from trachea_ros.simulation.scanner import Scanner
from trachea_ros.simulation.strip import Strip
from trachea_ros.simulation.sweep import in_air
from trachea_ros.simulation.view import MIDLINE_BELOW, View
from trachea_ros.training.example import UNKNOWN, Example

_SLIDE_MM = 9
"""How far each way the views of one scene lie from its middle."""
_FAINTEST = 0.38
_AIR_HIDDEN_ASIDE, _NOTHING_SHOWS_ABOVE = 0.55, 0.85
"""Values of `View.aside`."""
_AIR_SHOWS_ABOVE, _AIR_HIDDEN_BELOW = 0.17, 0.09


@dataclass(frozen=True)
class NeckScene:
    """A short piece of a simulated neck, from which a few training pictures are cut."""

    neck: Neck
    columns: int

    @classmethod
    def draw(
        cls, rng: Generator, input_px: tuple[int, int], stills: Sequence[Array]
    ) -> "NeckScene":
        airway = Airway.draw(rng, uneven=rng.uniform(1, 1.9))
        if rng.random() < 0.1:
            # In many real pictures the air line is plain and no ring can be made out.
            rings = [replace(ring, contrast=0.0) for ring in airway.cartilages[2:]]
            airway = replace(airway, cartilages=[*airway.cartilages[:2], *rings])
        width_mm = float(np.clip(33 * np.exp(rng.normal(0, 0.3)), 15, 62))
        at_mm = (
            airway.cricoid.middle + rng.choice((-14, -11, -8, 0, 10, 14, 20, 34)) + rng.normal(0, 4)
        )
        deepest = float(airway.air(at_mm + 0.3 * width_mm))
        depth_mm = max(width_mm * log_uniform(rng, 0.5, 1.25), deepest + rng.uniform(2, 8))
        mm_per_px = max(width_mm / input_px[0], depth_mm / input_px[1]) / rng.uniform(0.9, 1.4)
        reach = width_mm / 2 + _SLIDE_MM
        span = at_mm - reach, at_mm + reach
        neck = Neck(rng, airway, round(depth_mm / mm_per_px), depth_mm, stills, _FAINTEST, span)
        return cls(neck, round(width_mm / mm_per_px))

    def example(self, rng: Generator, wild: bool) -> Example:
        neck, aside = self.neck, rng.random() ** 0.7 if rng.random() < 0.25 else 0.0
        view = View(
            neck,
            self.columns,
            mirrored=rng.random() < 0.5,
            at_mm=float(np.mean(neck.strip.span_mm)) + rng.uniform(-1, 1) * _SLIDE_MM,
            tilt=rng.normal(0, 0.05),
            sink_mm=rng.uniform(-1, 2),
            aside=aside,
        )
        brightness, astray = view.brightness(), np.zeros((1, self.columns), "f4")
        if not aside and rng.random() < 0.3:
            # A real wall leaves the plane here and there, which breaks up its line.
            astray = smooth_field(rng, astray.shape, rng.uniform(2, 9) / neck.mm_per_px, 9)
            astray = np.clip(astray + rng.uniform(-0.3, 0.4), 0, 1) * rng.uniform(0.5, 0.9)
            brightness += astray * (view.cut(neck.aside) - brightness)
        example = Example.without_trachea(brightness)
        if aside < _NOTHING_SHOWS_ABOVE:
            example = self._truth(view, brightness, aside + astray[0])
        if rng.random() < 0.1 and len(brightness) * neck.mm_per_px > 22:
            example = _curve(example, rng.uniform(35, 110) / neck.mm_per_px)
        middles = [np.array([c.middle, c.mucosa + c.thickness / 2]) for c in neck.airway.cartilages]
        centres = view.to_pixel(np.array([(x, neck.airway.air(x) - up) for x, up in middles[:7]]))
        return _display(rng, example, wild, list(centres))

    def _truth(self, view: View, brightness: Array, aside: Array) -> Example:
        """`aside` is for each column. Beside the midline, the air line does not count as seen."""
        neck, shapes = self.neck, np.zeros(256, np.uint8)
        for group in neck.airway.visible_groups():
            shapes[group] = group[0]
        bodies, masks = (
            cv2.LUT(view.cut(parts, cv2.INTER_NEAREST), shapes)
            for parts in (neck.bodies, neck.labels)
        )
        x, echo = neck.strip.x[0, ::2], neck.air_echo[0, ::2]
        points = view.to_pixel(np.column_stack([x, neck.air_depth[0, ::2]]))
        aside = np.interp(points[:, 0], np.arange(self.columns), aside)
        plain = (echo * (1 - aside) > _AIR_SHOWS_ABOVE) & (aside < MIDLINE_BELOW)
        hidden = (echo * (1 - aside) < _AIR_HIDDEN_BELOW) | (aside > _AIR_HIDDEN_ASIDE)
        shows = np.select([plain, hidden], [1, 0], UNKNOWN)
        inside = (x > 0) & (points >= 0).all(1) & (points < view.shape[::-1]).all(1)
        return Example(brightness, bodies, masks, np.column_stack([points, shows])[inside])


def draw_negative(rng: Generator, rows: int, stills: Sequence[Array], wild: bool) -> Example:
    """A real still, a thyroid, a chest, or a probe in air."""
    kind, aspect = rng.random(), log_uniform(rng, 0.85, 1.7)
    if stills and kind < 0.4:
        still = stills[int(rng.integers(len(stills)))][:, :: rng.choice((-1, 1))]
        height, width = (round(side * rng.uniform(0.5, 1)) for side in still.shape)
        left = rng.integers(still.shape[1] - width + 1)
        zoom = rows / max(height, width / 1.4)
        part = cv2.resize(still[:height, left : left + width], None, fx=zoom, fy=zoom)
        return _display(rng, Example.without_trachea(part.astype("f4") / 255), wild)
    if kind > 0.985:
        beams = in_air(rows, round(rows * aspect)) * rng.random()
        return _display(rng, Example.without_trachea(beams), wild)
    chest = kind > 0.78
    convex = rng.random() < (0.75 if chest else 0.1)
    depth_mm = log_uniform(rng, 60, 200) if chest and convex else log_uniform(rng, 20, 55)
    strip = Strip(rng, (0, aspect * depth_mm), rows, depth_mm / rows, stills)
    beams = (draw_chest if chest else draw_thyroid)(strip)
    example = Example.without_trachea(0.3 * strip.beam.blur(beams) + 0.7 * beams)
    if convex and chest:
        example = _curve(example, rng.uniform(0.1, 0.7) * rows, rng.uniform(0.45, 0.7))
    elif convex:
        example = _curve(example, rng.uniform(35, 110) / strip.mm_per_px)
    return _display(rng, example, wild)


def _curve(example: Example, radius_px: float, half_angle: float | None = None) -> Example:
    """As a convex probe shows it. Lengths along the neck are kept a third of the way down."""
    rows, columns = example.picture.shape
    px_per_radian = radius_px + rows / 3
    half_angle = half_angle or min(0.4 * columns / px_per_radian, 0.5)
    apex = np.array([columns / 2, -radius_px * np.cos(half_angle)], "f4")
    y, x = np.indices((rows, columns), "f4") - apex[::-1, None, None]
    angle, depth = np.arctan2(x, y), cv2.magnitude(x, y) - np.float32(radius_px)
    along = np.where(np.abs(angle) < half_angle, angle * px_per_radian + columns / 2, -9).astype(
        "f4"
    )
    picture = cv2.remap(example.picture, along, depth, cv2.INTER_LINEAR)
    bodies, masks = (
        cv2.remap(image, along, depth, cv2.INTER_NEAREST)
        for image in (example.bodies, example.masks)
    )
    angle, reach = (example.air[:, 0] - columns / 2) / px_per_radian, example.air[:, 1] + radius_px
    points = apex + reach[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
    inside = (np.abs(angle) < half_angle) & (np.abs(points[:, 0] - columns / 2) < columns / 2)
    return Example(picture, bodies, masks, np.column_stack([points, example.air[:, 2]])[inside])


def _display(
    rng: Generator, example: Example, wild: bool, of_interest: Sequence[Array] = ()
) -> Example:
    """From brightness to gray levels, and sometimes with some of the screen around them."""
    brightness = example.picture
    rows, columns = brightness.shape
    if rng.random() < 0.4:
        grain = smooth_field(rng, brightness.shape, rng.uniform(1.5, 4), rng.uniform(1, 2))
        brightness = brightness * (1 + rng.uniform(0, 0.22) * grain)
    scanner = Scanner(rng, (rows, columns), wild, of_interest)
    picture, focus = scanner.display(rng, brightness), rng.random()
    if wild and rng.random() < 0.15:
        # So much gain that the wall and the air line are one white band.
        brightest = np.percentile(picture[::4, ::4], rng.uniform(65, 92))
        picture = cv2.convertScaleAbs(picture, alpha=255 / max(float(brightest), 60))
    if focus < 0.2:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.2))
    elif focus < 0.4:
        sharpen = rng.uniform(0.3, 1.3)
        picture = cv2.addWeighted(picture, 1 + sharpen, cv2.blur(picture, (5, 5)), -sharpen, 0)
    bodies, masks = (np.asarray(image, np.uint8) for image in (example.bodies, example.masks))
    example = Example(picture, bodies, masks, example.air)
    if rng.random() < 0.35:
        example = example.stretched(log_uniform(rng, 0.72, 1.3))
    if rng.random() < 0.3:
        margins = (rng.random(4) ** 2 * 0.2 * rows).astype(int).tolist()
        example = example.padded(*margins)
        if wild:
            _draw_surround(rng, example.picture, *margins)
    return example


def _draw_surround(
    rng: Generator, picture: Array, top: int, bottom: int, left: int, right: int
) -> None:
    """A screen's panel or a page's white, with writing on it."""
    rows, columns = picture.shape
    surround = np.full_like(picture, rng.choice((0, 0, 25, 60, 255)))
    ink = (200 if surround[0, 0] < 128 else 0,)
    for x, y in (rng.random((24, 2)) * (columns, rows)).astype(int).tolist():
        text = f"{rng.choice(('Gn', 'MI', 'FR', 'cm', 'L12-5', '-'))} {rng.integers(99)}"
        cv2.putText(surround, text, (x - 20, y), cv2.FONT_HERSHEY_SIMPLEX, rows / 700, ink)
    inner = slice(top, rows - bottom), slice(left, columns - right)
    surround[inner] = picture[inner]
    picture[:] = surround
