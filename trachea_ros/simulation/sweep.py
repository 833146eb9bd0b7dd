"""A probe that starts over the TC, slides down the neck and comes back."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import SmoothSignal, smooth_field
from sono_ros.simulation.tissue import speckle
from trachea_ros.simulation.anatomy import Airway
from trachea_ros.simulation.neck import Neck
from trachea_ros.simulation.scanner import Scanner
from trachea_ros.simulation.view import View

_PATCH_MM = 2.0
Domain = Literal["controlled", "wild", "disturbed"]
"""Clean; as found on the web; wild, with a lifted probe, a jump and a stray from the midline."""


class Sweep:
    def __init__(self, rng: Generator, domain: Domain, rows: int, stills: Sequence[Array] = ()):
        wild = domain != "controlled"
        airway = Airway.draw(rng)
        depth_mm = max(rng.uniform(22, 42), float(airway.air(95.0)) + 7)
        self.neck = neck = Neck(rng, airway, rows, depth_mm, stills, faintest=0.5 if wild else 0.65)
        width_mm = 38 if rng.random() < 0.5 else rng.uniform(30, 54)
        self._columns, self._mirrored = round(width_mm / neck.mm_per_px), rng.random() < 0.5
        self._scanner = Scanner(rng, (rows, self._columns), wild)
        self._speckle = speckle(rng, (rows, self._columns), neck.strip.beam)
        self._flicker = rng.uniform(0.03, 0.12 if wild else 0.08)
        self._seed = int(rng.integers(2**32))
        half_mm = self._columns * neck.mm_per_px / 2
        top = neck.airway.cartilages[0].end + half_mm - rng.uniform(8, 15)
        bottom = rng.uniform(62, 80)
        leg_s = (bottom - top) / rng.uniform(8, 22)
        self._times = np.cumsum([0, 0.5, leg_s, 0.4, leg_s, 0.3])
        self._places = np.array([top, top, bottom, bottom, top, top])
        self.ordinary = domain != "disturbed" and airway.is_ordinary(bottom + half_mm)
        """The probe stays on, and meets no fused, touching, forked or invisible cartilage."""
        self.duration = float(self._times[-1])
        unsteady = 2 if wild else 1
        self._tremor = SmoothSignal(rng, 0.3 * unsteady, 0.5, 4)
        self._tilt = SmoothSignal(rng, 0.04 * unsteady, 0.1, 0.8)
        self._sink = SmoothSignal(rng, 0.5 * unsteady, 0.1, 0.8)
        never = 2 * self.duration
        disturbed = domain == "disturbed"
        events = rng.uniform(0.25, 0.9, 3) * self.duration if disturbed else np.full(3, never)
        self._lift_at, self._jump_at, self._stray_at = map(float, events)
        self._lift_mm, self._jump_mm = rng.choice((-1, 1), 2) * rng.uniform(3, 12, 2)

    def view(self, seconds: float) -> View | None:
        """What the probe sees at a time in s. None while it is off the skin."""
        if 0 <= seconds - self._lift_at < 0.4:
            return None
        at_mm = float(np.interp(seconds, self._times, self._places)) + self._tremor(seconds)
        at_mm += self._lift_mm * (seconds > self._lift_at) + self._jump_mm * (
            seconds > self._jump_at
        )
        aside = float(np.clip(2 - abs(seconds - self._stray_at) / 0.3, 0, 1))
        pose = (at_mm, self._tilt(seconds), self._sink(seconds), aside)
        return View(self.neck, self._columns, self._mirrored, *pose)

    def mask(self, seconds: float, with_shadows: bool = True) -> Array:
        view = self.view(seconds)
        return view.mask(with_shadows) if view else np.zeros(self._speckle.shape, np.uint8)

    def render(self, seconds: float) -> Array:
        return self.render_view(self.view(seconds), seconds)

    def render_view(self, view: View | None, seconds: float) -> Array:
        """The uint8 picture of a view. Speckle changes from frame to frame, as the plane drifts."""
        rng = np.random.default_rng([self._seed, round(seconds * 1e4)])
        if not view:
            return self._scanner.display(rng, in_air(*self._speckle.shape))
        flicker = np.roll(self._speckle, rng.integers(self._speckle.shape).tolist(), (0, 1))
        patch_px = _PATCH_MM / self.neck.mm_per_px
        flicker += 0.6 * smooth_field(rng, flicker.shape, patch_px, patch_px / 2)
        return self._scanner.display(rng, view.brightness() * (1 + self._flicker * flicker))


def in_air(rows: int, columns: int) -> Array:
    """The picture of a probe in air, which shows only its lens's reverberations."""
    depth = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    return np.tile(0.6 * np.exp(-depth / 0.08) * np.cos(90 * depth) ** 2, (1, columns))
