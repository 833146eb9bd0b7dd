"""One simulated aspiration: the picture and the true tip at any moment."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mrtrack_ros.simulation.echo import Echo
from mrtrack_ros.simulation.medium import LivingTissue
from mrtrack_ros.simulation.motion import Protocol
from mrtrack_ros.simulation.needle import Needle, Truth
from sono_ros.arrays import Array
from sono_ros.geometry.transforms import unit
from sono_ros.simulation.noise import log_uniform, smooth_field
from sono_ros.simulation.probe import Probe

_LINEAR_BELOW_MM = 60.0


class Scene:
    """A needle, a probe and a patient, all drawn from `rng`. Frames can be asked for in any order.

    The image is `height` px deep. `depth_mm` and `angle_deg` are drawn unless given.
    """

    def __init__(
        self,
        rng: Generator,
        protocol: Protocol,
        height: int,
        stills: Sequence[Array] = (),
        depth_mm: float | None = None,
        angle_deg: float | None = None,
    ):
        if depth_mm is None:
            depth_mm = rng.uniform(70, 130) if rng.random() < 0.65 else rng.uniform(30, 60)
        self.probe = probe = Probe.draw(rng, depth_mm > _LINEAR_BELOW_MM, depth_mm, height)
        grain, self.window_px = probe.grain, height / 2
        self._tissue = LivingTissue(
            rng, probe, stills, _probe_sway(rng, protocol), protocol == "free"
        )
        self._needles = [Needle(rng, probe, protocol, angle_deg)]
        if protocol == "exchange":
            self._needles.append(Needle(rng, probe, "manual", angle_deg, enters=True))
        self.duration = sum(needle.duration for needle in self._needles)
        self._in_beam = 1 + rng.uniform(0, 0.3) * smooth_field(
            rng, probe.shape, 40 * grain, 40 * grain
        )
        self._in_beam *= 1 + rng.uniform(0, 0.25) * self._tissue.speckle
        self._masking = rng.uniform(0, 1)
        self._drag = (rng.uniform(0, 5) * rng.random() * grain, rng.uniform(4, 18) * grain)
        self._decoys: list[Array] = []
        self._add_distractors(rng, self._needles[0])

    def truth(self, seconds: float) -> Truth:
        needle, since = self._needle_at(seconds)
        return needle.truth(since, self._tissue.shift(seconds))

    def render(self, seconds: float, needle: bool = True) -> Array:
        """The uint8 picture. Without `needle`, the same tissue with the needle out of plane."""
        truth, (present, since) = self.truth(seconds), self._needle_at(seconds)
        recent_px = present.short_px(since - 0.3) - present.short_px(since)
        tissue = self._tissue.tissue(seconds, self._dragged(truth, recent_px))
        if needle:
            # On a log scale, an echo adds less to bright tissue than to dark.
            masked = 1 + self._masking * (0.35 - tissue)
            tissue += present.render(since, truth) * self._in_beam * masked
        return self._tissue.display(seconds, tissue)

    def approach(self, now: float, gap: float) -> list[float]:
        """The times in s at which to render frames on the way from `now` to `gap` s later."""
        return [now + gap]

    def speed(self, seconds: float) -> float:
        """The needle's own speed, in px a second."""
        needle, since = self._needle_at(seconds)
        return needle.speed(since)

    def decoys(self, seconds: float) -> list[Array]:
        """The ends of old tracks, which a tracker could take for the tip."""
        return [end + self._tissue.shift(seconds) for end in self._decoys]

    def _needle_at(self, seconds: float) -> tuple[Needle, float]:
        """The needle in use, and its own time."""
        first, last = self._needles[0], self._needles[-1]
        if first is last or seconds < first.duration:
            return first, seconds
        return last, seconds - first.duration

    def _dragged(self, truth: Truth, recent_px: float) -> Array:
        """Tissue follows the needle's recent movement and then relaxes."""
        most, reach = self._drag
        offset = self._tissue.knots - truth.tip
        ahead = offset @ unit(truth.heading)
        beside = offset @ unit(truth.heading + math.pi / 2)
        nearness = np.exp(-(beside**2 + np.maximum(ahead, 0) ** 2) / (2 * reach**2))
        pull = most * math.tanh(recent_px / (15 * self.probe.grain))
        return nearness[..., None] * (pull * unit(truth.heading))

    def _add_distractors(self, rng: Generator, needle: Needle) -> None:
        """The needle's own track, older tracks and bright spots: all fixed in the tissue."""
        probe, echo, path = self.probe, needle.echo, needle.travel_px * unit(needle.heading)
        if rng.random() < 0.4:
            track = echo.shaft * rng.uniform(-0.4, 0.45) + echo.tip * rng.uniform(-0.4, 0.3)
            end = needle.target - rng.uniform(0, 0.3) * path
            self._tissue.embed(echo.place(track, probe, end, needle.heading))
            self._decoys.append(end)
        if rng.random() < 0.75:
            other = Echo.draw(rng, probe.grain, rng.uniform(0, 1))
            for _ in range(rng.integers(1, 4)):
                near = needle.target - rng.uniform(-0.3, 1) * path
                aside = rng.choice((-1, 1)) * rng.uniform(7, 45) * probe.grain
                end = near + aside * unit(needle.heading + math.pi / 2)
                parallel = rng.random() < 0.5
                heading = (
                    needle.heading + rng.normal(0, 0.12) if parallel else rng.uniform(0, math.pi)
                )
                sprite = other.shaft * rng.uniform(0, 0.9) + other.tip * rng.uniform(0, 0.9)
                self._tissue.embed(other.place(sprite, probe, end, heading))
                self._decoys.append(end)


def _probe_sway(rng: Generator, protocol: Protocol) -> float:
    """How far the probe wanders along the skin, in grains."""
    if protocol in ("ips", "pause"):
        return 0.0
    return rng.uniform(6, 13) if protocol == "ipm" else log_uniform(rng, 1, 13)
