"""One needle in a scene: where it is at each moment, and its echo there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mrtrack_ros.simulation.echo import Echo
from mrtrack_ros.simulation.motion import BY_HAND, Protocol, plan_insertion, plan_tilts
from sono_ros.arrays import Array
from sono_ros.geometry.transforms import unit
from sono_ros.simulation.noise import SmoothSignal, log_uniform
from sono_ros.simulation.probe import Probe

_VISIBLE_ABOVE = 0.2


@dataclass(frozen=True)
class Truth:
    tip: Array
    """(x, y) in px."""
    heading: float
    """The direction along the shaft toward the tip, in radians from x toward y."""
    visible: bool
    """The tip is in the picture, with at least a fifth of its echo."""
    in_view: bool
    """It is in the picture and its plane, though it may have faded for a moment."""
    seen_end: Array
    """Where the shaft seems to end. It is short of a tip that has left the plane."""


class Needle:
    """Times are in s from the start of its insertion. With `enters`, it starts out of view."""

    def __init__(
        self,
        rng: Generator,
        probe: Probe,
        protocol: Protocol,
        angle_deg: float | None,
        enters: bool = False,
    ):
        self._probe, grain = probe, probe.grain
        if angle_deg is None:
            by_hand = protocol in BY_HAND
            angle_deg = rng.triangular(5, 20, 75) if by_hand else rng.choice((30, 45, 60))
        slope = math.radians(angle_deg)
        self.heading = slope if rng.random() < 0.5 else math.pi - slope
        self.target, self.travel_px = self._aim(rng)
        exit_px = self.travel_px
        while probe.sees(*self.target - (exit_px - 25 * grain) * unit(self.heading)):
            exit_px += 5 * grain
        self._insertion = plan_insertion(
            rng, protocol, self.travel_px * probe.mm_per_px, exit_px * probe.mm_per_px, enters
        )
        self.duration = self._insertion.duration
        unsteady = rng.random() if protocol in BY_HAND else 0.1
        self._swing = SmoothSignal(rng, 0.05 * unsteady, 0.1, 1.5)

        beam = probe.beam_angle(*self.target) * math.copysign(1, math.cos(self.heading))
        self.echo = Echo.draw(rng, grain, max(slope + beam, 0.0))
        self._exposure_s = rng.uniform(0, 0.035)
        self._speed_fade = rng.uniform(0, 0.6)
        self._flicker = [SmoothSignal(rng, rng.uniform(0, 0.6), 0.3, 5) for _ in range(2)]
        self._restless_echo = max(rng.uniform(-1, 1), 0)
        self._obliquity = SmoothSignal(rng, 1.5 * unsteady * (rng.random() < 0.5), 0.3, 4)
        self._fades = [
            (rng.uniform(0.7, self.duration), rng.uniform(0.04, 0.15), rng.uniform(0.6, 1))
            for _ in range(rng.poisson(0.2 * self.duration))
        ]
        self._tilts = plan_tilts(rng, protocol, self.duration)
        # A tilted needle leaves the beam at one place in the tissue, however far it is pushed.
        self._crossing = rng.uniform(25, 60) * grain
        self._steepest = log_uniform(rng, 2.5, 6) / self._crossing

    def truth(self, seconds: float, shift: Array) -> Truth:
        """`shift` is how far the tissue has moved across the picture."""
        heading = self.heading + self._swing(seconds)
        pivot = self.target - self.travel_px * 1.3 * unit(self.heading)
        tip = pivot + (self.travel_px * 1.3 - self.short_px(seconds)) * unit(heading) + shift
        tilt, beyond = self._leaving(seconds)
        level = float(_beam(tilt * beyond)) * self._probe.sees(*tip)
        hidden_px = max(beyond - 1.2 / tilt, 0) if tilt else 0
        visible, in_view = level * self._fade(seconds) > _VISIBLE_ABOVE, level > _VISIBLE_ABOVE
        return Truth(tip, heading, visible, in_view, tip - hidden_px * unit(heading))

    def render(self, seconds: float, truth: Truth) -> Array:
        """Its brightness over the whole picture."""
        echo, speed = self.echo, self.speed(seconds)
        level = self._fade(seconds) * (1 - self._speed_fade * math.tanh(speed / (250 * echo.grain)))
        # The echo changes as the needle moves. At rest it may not change at all.
        phase = self._insertion(seconds) / 30 + self._restless_echo * seconds
        shaft, tip = (level * (1 + flicker(phase)) for flicker in self._flicker)
        cut = min(abs(self._obliquity(seconds)), 1)
        sprite = cv2.addWeighted(echo.shaft, 1 - cut, echo.oblique_shaft, cut, 0)
        sprite = cv2.addWeighted(sprite, shaft, echo.tip, tip, 0)
        tilt, beyond = self._leaving(seconds)
        if tilt:
            sprite *= _beam(tilt * np.maximum(beyond + echo.ahead_px, 0)).astype(np.float32)
        return echo.place(sprite, self._probe, truth.tip, truth.heading, speed * self._exposure_s)

    def speed(self, seconds: float) -> float:
        """In px a second."""
        return abs(self.short_px(seconds + 0.01) - self.short_px(seconds - 0.01)) / 0.02

    def short_px(self, seconds: float) -> float:
        """How far the tip is from its target."""
        return self._insertion(seconds) / self._probe.mm_per_px

    def _leaving(self, seconds: float) -> tuple[float, float]:
        """The tilt out of the plane in beam widths a px, and the px of shaft that it has lifted."""
        tilt = self._steepest * float(np.interp(seconds, *self._tilts))
        return tilt, max(self._crossing + self.travel_px / 4 - self.short_px(seconds), 0)

    def _fade(self, seconds: float) -> float:
        return math.prod(
            1 - depth * math.exp(-min(((seconds - at) / width) ** 2, 50))
            for at, width, depth in self._fades
        )

    def _aim(self, rng: Generator) -> tuple[Array, float]:
        """A target, and how far back from it the tip is still well inside the picture."""
        probe, margin = self._probe, 14 * self._probe.grain
        corners = margin * np.array([(-1, -0.7), (1, -0.7), (-1, 0.7), (1, 0.7)])
        step = 8 * probe.grain
        while True:
            target = rng.uniform((0.2, 0.25), (0.8, 0.75)) * (probe.width, probe.height)
            travel = 0.0
            while travel < 0.65 * probe.height and all(
                probe.sees(*point) for point in target - travel * unit(self.heading) + corners
            ):
                travel += step
            if travel - step >= max(
                0.25 * probe.height, min(16 / probe.mm_per_px, 0.5 * probe.height)
            ):
                return target, travel - step


def _beam(elevation: Array | float) -> Array:
    """The share of an echo that is left, some beam widths out of the plane."""
    return np.exp(-0.5 * np.minimum(np.square(elevation), 40))
