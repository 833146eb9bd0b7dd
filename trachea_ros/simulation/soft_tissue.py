"""What lies over and beside the airway: muscles, the thyroid gland, nodules and vessels."""

import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform
from trachea_ros.simulation.strip import Strip, line, step


def draw_soft_tissue(strip: Strip, gland_top: Array, gland_bottom: Array) -> Array:
    """Real tissue that drapes over a gland, which lies between two rows of depths in mm."""
    rng, y = strip.rng, strip.y
    level, roof = rng.uniform(0.15, 0.42), np.maximum(strip.smooth(gland_top, 3), 1.5)
    drape = rng.uniform(0.3, 1) * (roof.mean() - roof) * np.minimum(y / roof, 1)
    soft = level * strip.resample(strip.texture(from_skin=True), y + drape)
    if rng.random() < 0.6:
        muscle_top = roof * rng.uniform(0.35, 0.75) + 0.3 * strip.wave(15)
        muscle = step((y - muscle_top) / 0.2) * step((roof - y) / 0.2)
        soft *= 1 - rng.uniform(0.2, 0.75) * muscle
        for border in (muscle_top, roof):
            gleam = np.maximum(rng.uniform(0, 0.35) * (1 + 0.6 * strip.wave(9)), 0)
            soft += gleam * line((y - border) / log_uniform(rng, 0.15, 0.6)) * strip.grain
    gland = step((y - gland_top) / 0.3) * step((gland_bottom - y) / 0.3)
    echo = level * rng.uniform(0.6, 1.6) * (1 + rng.uniform(0, 0.2) * strip.field(5, 2.5))
    return soft + rng.uniform(0.4, 1) * gland * (echo * strip.grain - soft)


def draw_nodule(strip: Strip, image: Array, x: float, y: float, half_height: float) -> None:
    """A nodule, cyst or vessel, with or without a halo, a bright wall, specks and a shadow."""
    rng = strip.rng
    half_width = half_height * log_uniform(rng, 0.9, 2.8)
    rows, columns = strip.window(x, 1.4 * half_width + 1, y - 1.6 * half_height - 1, np.inf)
    region = image[rows, columns]
    if not region.size:
        return
    across = (strip.x[:, columns] - x) / half_width
    down = (strip.y[rows] - y - rng.normal(0, 0.15) * half_width * across) / half_height
    lobes = rng.uniform(0, 0.08) * np.sin(rng.uniform(2, 5) * (across + down) + rng.uniform(0, 7))
    outside = (np.sqrt(across**2 + down**2) + lobes - 1) * half_height
    outside += rng.uniform(0, 0.2) * strip.roughness[rows, columns]
    grain = strip.grain[rows, columns]
    echo = grain * (rng.uniform(0.02, 0.13) if rng.random() < 0.5 else rng.uniform(0.1, 0.45))
    if rng.random() < 0.4:
        patches = strip.field(log_uniform(rng, 0.6, 4), log_uniform(rng, 0.4, 2))[rows, columns]
        echo = echo + rng.uniform(0.1, 0.5) * grain * step(3 * (patches - rng.uniform(0, 1.6)))
    region += step(-outside / log_uniform(rng, 0.1, 0.5)) * (echo - region)
    if rng.random() < 0.35:
        region *= 1 - rng.uniform(0.3, 0.8) * line(outside / rng.uniform(0.2, 0.6))
    if rng.random() < 0.45:
        facing = np.minimum(down * down, 1) * line((outside - 0.25) / rng.uniform(0.15, 0.45))
        region += rng.uniform(0.1, 0.5) * facing * grain
    behind = step(outside / 0.4) * (down > 0) * step((1 - np.abs(across)) * 5)
    region *= 1 + (rng.uniform(-0.8, 0) if rng.random() < 0.1 else rng.uniform(0, 0.4)) * behind
