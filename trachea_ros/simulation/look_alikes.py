"""Scenes without a sagittal trachea, drawn with the same tools as those with one."""

from collections.abc import Callable

import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform
from trachea_ros.simulation.soft_tissue import draw_nodule, draw_soft_tissue
from trachea_ros.simulation.strip import Strip, line, step


def draw_thyroid(strip: Strip) -> Array:
    """A lobe with nodules and vessels, and often a trachea cut across, a long vessel or a bone."""
    rng, (left, right), depth_mm = strip.rng, strip.span_mm, float(strip.y[-1, 0])
    top = np.maximum(rng.uniform(3, 11) + rng.uniform(0, 2) * strip.wave(25), 2)
    bottom = top + rng.uniform(0, 25) + rng.uniform(0, 4) * strip.wave(22)
    image = draw_soft_tissue(strip, top, bottom)
    capsule = np.maximum(rng.uniform(0, 0.45) * (1 + 0.6 * strip.wave(8)), 0)
    image += capsule * line((strip.y - bottom) / log_uniform(rng, 0.2, 0.9)) * strip.grain
    image *= 1 - rng.uniform(0, 0.7) * step((strip.y - bottom - 1) / 0.6)
    for _ in range(rng.integers(0, 4)):
        x, y = rng.uniform(left, right), rng.uniform(0.15, 0.8) * depth_mm
        radius = min(log_uniform(rng, 0.8, 11), 0.8 * y)
        for _ in range(1 if rng.random() < 0.6 else rng.integers(2, 7)):
            draw_nodule(strip, image, x, y, radius)
            x, y = x + rng.normal(0, 2) * radius, y + rng.normal(0, 1) * radius
            radius = float(np.clip(radius * rng.uniform(0.4, 1.2), 0.5, 6))
    structures: tuple[tuple[float, Callable[[Strip, Array], None]], ...] = (
        (0.4, _draw_transverse_trachea),
        (0.15, _draw_long_vessel),
        (0.2, _draw_bone),
    )
    for share, draw in structures:
        if rng.random() < share:
            draw(strip, image)
    return strip.add_clutter(image)


def draw_chest(strip: Strip) -> Array:
    """Ribs, far larger and further apart than rings, over the pleura and its reverberations."""
    rng, y = strip.rng, strip.y
    pleura = rng.uniform(12, 34) + rng.uniform(0, 2.5) * strip.wave(60)
    wall = draw_soft_tissue(strip, pleura, pleura)
    below = np.maximum(y - pleura, 0)
    coarse = max(strip.mm_per_px / 0.2, 1)
    echo = rng.uniform(0.3, 0.8) * np.maximum(1 + 0.3 * strip.wave(12), 0.2) * strip.grain
    lung = rng.uniform(0.05, 0.45) * strip.grain * np.exp(-below / rng.uniform(20, 120))
    lung *= np.maximum(1 + rng.uniform(0, 0.5) * strip.wave(rng.uniform(4, 20)), 0.1)
    lung += rng.uniform(0, 0.6) * strip.resample(wall, pleura - below) * np.exp(-below / 40)
    image = wall + step((y - pleura) / 0.4) * (lung - wall)
    repeats = line(((y + pleura / 2) % pleura - pleura / 2) / (coarse * rng.uniform(0.25, 0.7)))
    image += echo * repeats * (y > pleura / 2) * np.exp(-below / log_uniform(rng, 8, 90))
    x, pitch = strip.span_mm[0] - rng.uniform(0, 25), rng.uniform(22, 38)
    half_width, half_height = rng.uniform(5, 9), rng.uniform(2, 4.5)
    dense, gleam, lift = rng.uniform(0.2, 1), rng.uniform(0, 0.7), rng.uniform(0.5, 5)
    while (x := x + pitch * rng.uniform(0.85, 1.15)) < strip.span_mm[1] + half_width:
        across = (strip.x - x) / half_width
        girth = half_height * np.sqrt(np.maximum(1 - across**2, 0))
        within = step(8 - 8 * abs(across))
        depth = y - (pleura - lift - half_height)
        image *= 1 - 0.85 * within * step((girth - np.abs(depth)) / 0.3)
        image *= 1 - min(1.3 * dense, 0.95) * within * step(depth / 0.5)
        image += gleam * within * line((depth + girth) / (0.45 * coarse)) * strip.grain
    return strip.add_clutter(image)


def _draw_transverse_trachea(strip: Strip, image: Array) -> None:
    """One ring as a dark arch over an arch of air, with its mirror image and repeats inside."""
    rng = strip.rng
    radius, thickness = rng.uniform(6, 12), rng.uniform(0.8, 3)
    x = (strip.x - rng.uniform(*strip.span_mm)) / rng.uniform(0.85, 1.5)
    y = strip.y - rng.uniform(5, 16) - radius
    outside = np.sqrt(x * x + np.minimum(y, 0) ** 2) - radius
    facing = line(x / (radius * rng.uniform(0.4, 1))) * (y < 0) * strip.grain
    haze = rng.uniform(0.03, 0.3) * strip.grain * np.exp(-np.maximum(y + radius, 0) / 15)
    image += step(-outside / 0.4) * (haze - image)
    for side in (1, -1):
        ring = step((thickness / 2 - np.abs(side * outside - thickness / 2 - 0.4)) / 0.2)
        image *= 1 - rng.uniform(0.4, 0.9) * ring
        image += rng.uniform(0, 0.35) * facing * line((side * outside - thickness - 0.7) / 0.3)
    image += rng.uniform(0.1, 0.8) * facing * line(outside / rng.uniform(0.2, 0.5))
    for _ in range(rng.integers(0, 4)):
        repeat = np.sqrt(x * x + (y - rng.uniform(2, 14)) ** 2) - radius
        image += rng.uniform(0, 0.25) * facing * line(repeat / 0.5)


def _draw_long_vessel(strip: Strip, image: Array) -> None:
    rng = strip.rng
    middle = rng.uniform(6, 24) + rng.normal(0, 0.15) * (strip.x - strip.x.mean()) + strip.wave(20)
    radius = log_uniform(rng, 0.6, 4.5) * np.maximum(1 + 0.15 * strip.wave(12), 0.3)
    outside = np.abs(strip.y - middle) - radius
    image *= 1 - rng.uniform(0.6, 0.97) * step(-outside / 0.2)
    image += rng.uniform(0.1, 0.6) * line((outside - 0.3) / rng.uniform(0.2, 0.5)) * strip.grain


def _draw_bone(strip: Strip, image: Array) -> None:
    """A bright, curved or knobbly surface with nothing behind it."""
    rng = strip.rng
    across = (strip.x - rng.uniform(*strip.span_mm)) / log_uniform(rng, 4, 30)
    surface = rng.uniform(5, 28) + rng.uniform(0, 6) * across**2
    below = strip.y - surface - rng.uniform(0, 1.5) * strip.wave(rng.uniform(5, 15))
    within = step(6 - 6 * np.abs(across))
    image *= 1 - rng.uniform(0.75, 0.97) * within * step(below / rng.uniform(0.4, 2))
    image += rng.uniform(0.3, 0.8) * within * line(below / rng.uniform(0.3, 0.9)) * strip.grain
