"""One simulated aspiration: the picture and the true tip at any moment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mrtrack_ros.simulation.echo import Echo
from mrtrack_ros.simulation.motion import Protocol, plan_insertion
from sono_ros.arrays import Array
from sono_ros.simulation.medium import Medium
from sono_ros.simulation.noise import Wander, log_uniform, smooth_field
from sono_ros.simulation.probe import Probe

_VISIBLE_ABOVE = 0.2
_LINEAR_BELOW_MM = 60.0


@dataclass(frozen=True)
class Truth:
    tip: Array
    """(x, y) in px."""
    heading: float
    """The direction along the shaft toward the tip, in radians from x toward y."""
    visible: bool


class Scene:
    """A needle, a probe and a patient, all drawn from `rng`. Frames can be asked for in any order.

    The image is `height` px deep. `depth_mm` and `angle_deg` are drawn unless given.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        protocol: Protocol,
        height: int,
        stills: Sequence[Array] = (),
        depth_mm: float | None = None,
        angle_deg: float | None = None,
    ):
        if depth_mm is None:
            depth_mm = rng.uniform(70, 130) if rng.random() < 0.65 else rng.uniform(30, 60)
        if angle_deg is None:
            by_hand = protocol in ("manual", "free")
            angle_deg = rng.triangular(5, 20, 75) if by_hand else rng.choice((30, 45, 60))
        self.probe = probe = Probe.draw(rng, depth_mm > _LINEAR_BELOW_MM, depth_mm, height)
        grain = probe.grain
        self._medium = Medium(rng, probe, stills, _probe_sway(rng, protocol), protocol == "free")
        slope = math.radians(angle_deg)
        self._heading = slope if rng.random() < 0.5 else math.pi - slope
        self._target, self._travel_px = self._aim(rng)
        self._insertion = plan_insertion(rng, protocol, self._travel_px * probe.mm_per_px)
        self.duration = self._insertion.duration
        unsteady = rng.random() if protocol in ("manual", "free") else 0.1
        self._swing = Wander(rng, 0.05 * unsteady, 0.1, 1.5)

        self._echo = Echo.draw(rng, grain, self._incidence(self._target, self._heading))
        self._in_beam = 1 + rng.uniform(0, 0.3) * smooth_field(
            rng, probe.shape, 40 * grain, 40 * grain
        )
        self._in_beam *= 1 + rng.uniform(0, 0.25) * self._medium.speckle
        self._masking = rng.uniform(0, 1)
        self._exposure_s = rng.uniform(0, 0.035)
        self._speed_fade = rng.uniform(0, 0.6)
        self._flicker = [Wander(rng, rng.uniform(0, 0.6), 0.3, 5) for _ in range(2)]
        self._restless_echo = max(rng.uniform(-1, 1), 0)
        self._obliquity = Wander(rng, 1.5 * unsteady * (rng.random() < 0.5), 0.3, 4)
        self._fades = [
            (rng.uniform(0.7, self.duration), rng.uniform(0.04, 0.15), rng.uniform(0.6, 1))
            for _ in range(rng.poisson(0.2 * self.duration))
        ]
        self._drag = (rng.uniform(0, 5) * rng.random() * grain, rng.uniform(4, 18) * grain)
        self._decoys: list[Array] = []
        self._add_distractors(rng)

    def truth(self, seconds: float) -> Truth:
        heading = self._heading + self._swing(seconds)
        pivot = self._target - self._travel_px * 1.3 * _unit(self._heading)
        reach = self._travel_px * 1.3 - self._short_px(seconds)
        tip = pivot + reach * _unit(heading) + self._medium.shift(seconds)
        return Truth(tip, heading, self._fade(seconds) > _VISIBLE_ABOVE and self.probe.sees(*tip))

    def render(self, seconds: float, needle: bool = True) -> Array:
        """The uint8 picture. Without `needle`, the same tissue with the needle out of plane."""
        truth, grain = self.truth(seconds), self.probe.grain
        tissue = self._medium.tissue(seconds, self._dragged(seconds, truth))
        if needle:
            speed = self.speed(seconds)
            level = self._fade(seconds) * (1 - self._speed_fade * math.tanh(speed / (250 * grain)))
            # The echo changes as the needle moves. At rest it may not change at all.
            phase = self._insertion(seconds) / 30 + self._restless_echo * seconds
            shaft, tip = (level * (1 + flicker(phase)) for flicker in self._flicker)
            cut = min(abs(self._obliquity(seconds)), 1)
            sprite = cv2.addWeighted(self._echo.shaft, 1 - cut, self._echo.oblique_shaft, cut, 0)
            sprite = cv2.addWeighted(sprite, shaft, self._echo.tip, tip, 0)
            blur_px = speed * self._exposure_s
            echo = self._echo.place(sprite, self.probe, truth.tip, truth.heading, blur_px)
            # On a log scale, an echo adds less to bright tissue than to dark.
            tissue += echo * self._in_beam * (1 + self._masking * (0.35 - tissue))
        return self._medium.display(seconds, tissue)

    def speed(self, seconds: float) -> float:
        """The needle's own speed, in px a second."""
        return abs(self._short_px(seconds + 0.01) - self._short_px(seconds - 0.01)) / 0.02

    def decoys(self, seconds: float) -> list[Array]:
        """The ends of old tracks, which a tracker could take for the tip."""
        return [end + self._medium.shift(seconds) for end in self._decoys]

    def _short_px(self, seconds: float) -> float:
        return self._insertion(seconds) / self.probe.mm_per_px

    def _fade(self, seconds: float) -> float:
        return math.prod(
            1 - depth * math.exp(-min(((seconds - at) / width) ** 2, 50))
            for at, width, depth in self._fades
        )

    def _incidence(self, tip: Array, heading: float) -> float:
        beam = self.probe.beam_angle(*tip) * math.copysign(1, math.cos(heading))
        return max(math.asin(abs(math.sin(heading))) + beam, 0.0)

    def _aim(self, rng: np.random.Generator) -> tuple[Array, float]:
        """A target, and how far back from it the tip is still well inside the picture."""
        probe, margin = self.probe, 14 * self.probe.grain
        corners = margin * np.array([(-1, -0.7), (1, -0.7), (-1, 0.7), (1, 0.7)])
        step = 8 * probe.grain
        while True:
            target = rng.uniform((0.2, 0.25), (0.8, 0.75)) * (probe.width, probe.height)
            travel = 0.0
            while travel < 0.65 * probe.height and all(
                probe.sees(*point) for point in target - travel * _unit(self._heading) + corners
            ):
                travel += step
            if travel - step >= max(
                0.25 * probe.height, min(16 / probe.mm_per_px, 0.5 * probe.height)
            ):
                return target, travel - step

    def _dragged(self, seconds: float, truth: Truth) -> Array:
        """Tissue follows the needle's recent movement and then relaxes."""
        most, reach = self._drag
        recent = self._short_px(seconds - 0.3) - self._short_px(seconds)
        offset = self._medium.knots - truth.tip
        ahead = offset @ _unit(truth.heading)
        beside = offset @ _unit(truth.heading + math.pi / 2)
        nearness = np.exp(-(beside**2 + np.maximum(ahead, 0) ** 2) / (2 * reach**2))
        pull = most * math.tanh(recent / (15 * self.probe.grain))
        return nearness[..., None] * (pull * _unit(truth.heading))

    def _add_distractors(self, rng: np.random.Generator) -> None:
        """The needle's own track, older tracks and bright spots: all fixed in the tissue."""
        probe, echo = self.probe, self._echo
        if rng.random() < 0.4:
            track = echo.shaft * rng.uniform(-0.4, 0.45) + echo.tip * rng.uniform(-0.4, 0.3)
            end = self._target - rng.uniform(0, 0.3) * self._travel_px * _unit(self._heading)
            self._medium.embed(echo.place(track, probe, end, self._heading))
            self._decoys.append(end)
        if rng.random() < 0.75:
            other = Echo.draw(rng, probe.grain, rng.uniform(0, 1))
            for _ in range(rng.integers(1, 4)):
                near = self._target - rng.uniform(-0.3, 1) * self._travel_px * _unit(self._heading)
                aside = rng.choice((-1, 1)) * rng.uniform(7, 45) * probe.grain
                end = near + aside * _unit(self._heading + math.pi / 2)
                parallel = rng.random() < 0.5
                heading = (
                    self._heading + rng.normal(0, 0.12) if parallel else rng.uniform(0, math.pi)
                )
                sprite = other.shaft * rng.uniform(0, 0.9) + other.tip * rng.uniform(0, 0.9)
                self._medium.embed(other.place(sprite, probe, end, heading))
                self._decoys.append(end)


def _unit(angle: float) -> Array:
    return np.array([math.cos(angle), math.sin(angle)])


def _probe_sway(rng: np.random.Generator, protocol: Protocol) -> float:
    """How far the probe wanders along the skin, in grains."""
    if protocol in ("ips", "pause"):
        return 0.0
    return rng.uniform(6, 13) if protocol == "ipm" else log_uniform(rng, 1, 13)
