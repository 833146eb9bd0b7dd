"""Living tissue under a probe: it breathes, slides past, and drifts through the image plane."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation import tissue
from sono_ros.simulation.noise import SmoothSignal, log_uniform, smooth_field
from sono_ros.simulation.probe import Probe

_KNOT_SPACING_GRAINS = 5


class LivingTissue:
    """The background of a scene. It is made from `stills`, or generated when there are none.

    The probe wanders by up to `sway` grains. A `restless` medium deforms and changes faster,
    and its probe may be shaken.
    """

    def __init__(
        self,
        rng: Generator,
        probe: Probe,
        stills: Sequence[Array],
        sway: float,
        restless: bool = False,
    ):
        self._probe, grain = probe, probe.grain
        real = bool(stills) and rng.random() < 0.6
        beams = (
            tissue.real_tissue(rng, probe, stills) if real else tissue.generated_tissue(rng, probe)
        )
        spread = tissue.PointSpread.draw(rng, grain)
        if rng.random() < 0.3:
            beams = spread.blur(beams)
        if not real or rng.random() < 0.6:
            beams = tissue.add_structures(rng, probe, beams)
        self._anatomy = probe.scan_convert(beams.astype(np.float32))

        # Two independent slices of fine detail. Turning from one to the other decorrelates it.
        contrast = rng.uniform(0.015, 0.06) if real else rng.uniform(0.03, 0.1)
        points, patches = int(log_uniform(rng, 10, 900)), rng.uniform(0, 0.035)
        self._slices = []
        for _ in range(2):
            self.speckle = probe.scan_convert(tissue.speckle(rng, probe.shape, spread))
            detail = 0.45 * tissue.bright_points(rng, probe.shape, spread, points)
            detail += patches * smooth_field(rng, probe.shape, 16 * grain, 8 * grain)
            strength = contrast * np.clip(0.35 + 2 * self._anatomy, 0.1, 1.5)
            self._slices.append(self.speckle * strength + probe.scan_convert(detail))
        if restless and rng.random() < 0.4:
            # Whole fibres drift into the plane too, as in working muscle.
            fibres = self._anatomy - cv2.blur(self._anatomy, (round(9 * grain),) * 2)
            self._slices[0] += rng.uniform(0.4, 1) * fibres
            self._slices[1] += rng.uniform(0.4, 1) * fibres[::-1, ::-1]
            self._anatomy -= 0.4 * fibres
        unrest = log_uniform(rng, 0.3, 4) if restless else 1.0
        self._elevation = SmoothSignal(rng, unrest * rng.uniform(0.05, 0.3 + 0.1 * sway), 0.1, 1.2)

        self._sway = [SmoothSignal(rng, sway * grain * share, 0.05, 0.7) for share in (1, 0.35)]
        shaken = 10 if restless and rng.random() < 0.3 else 0
        tremors = ((0.08 * sway + shaken * share) * grain * rng.random() for share in (1.5, 0.4))
        self._tremor = [SmoothSignal(rng, tremor, 1, 6) for tremor in tremors]
        rows, columns = (round(side / (_KNOT_SPACING_GRAINS * grain)) for side in probe.shape)
        self.knots = cv2.resize(np.dstack(probe.pixels), (columns, rows))
        """(rows, columns, 2): the pixels at which deformations are given."""
        self._modes = [
            (
                SmoothSignal(rng, unrest * rng.uniform(0, 1.5) * grain, 0.15, 1.3),
                np.dstack([smooth_field(rng, (rows, columns), 20, 12) for _ in range(2)]),
            )
            for _ in range(2)
        ]
        if restless and rng.random() < 0.35:
            # One layer slides over another.
            slope, (x, y) = rng.normal(0, 0.2), self.knots.transpose(2, 0, 1)
            below = y - rng.uniform(0.1, 0.8) * probe.height - slope * (x - probe.width / 2)
            layer = np.tanh(below / (log_uniform(rng, 3, 30) * grain)) + rng.uniform(-1, 1)
            slide = SmoothSignal(rng, rng.uniform(2, 9) * grain, 0.3, 1.5)
            self._modes.append((slide, np.dstack([layer, slope * layer])))
        self._gain = tissue.depth_gain(rng, probe) * 255
        self._flicker = SmoothSignal(rng, rng.uniform(0, 0.04) * unrest, 0.3, 8)
        noise = rng.standard_normal((2 * probe.height, probe.width), dtype=np.float32)
        self._noise = spread.blur(noise) * (log_uniform(rng, 0.005, 0.07) * grain)
        self._boiling = rng.uniform(0, 6) * (rng.random() < 0.4)

    def embed(self, echo: Array) -> None:
        """Add something that moves with the tissue from now on."""
        self._anatomy += echo

    def shift(self, seconds: float) -> Array:
        """(x, y) by which the probe's own movement has displaced the picture, in px."""
        return np.array(
            [a(seconds) + b(seconds) for a, b in zip(self._sway, self._tremor, strict=True)]
        )

    def tissue(self, seconds: float, displacement: Array) -> Array:
        """Brightness from 0 to 1, pushed by a further `displacement` at the knots."""
        turn = math.pi / 4 + self._elevation(seconds)
        first, second = self._slices
        still = self._anatomy + cv2.addWeighted(first, math.cos(turn), second, math.sin(turn), 0)
        moved = displacement + self.shift(seconds)
        for amount, mode in self._modes:
            moved = moved + amount(seconds) * mode
        x, y = self._probe.pixels
        size = (self._probe.width, self._probe.height)
        right, down = (cv2.resize(moved[..., i].astype(np.float32), size) for i in range(2))
        return cv2.remap(
            still, x - right, y - down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    def display(self, seconds: float, brightness: Array) -> Array:
        """The scanner's uint8 picture: electronic noise, gain and the field of view."""
        row = np.random.default_rng(round(abs(seconds) * 1e4)).integers(self._probe.height)
        noise = self._noise[row : row + self._probe.height]
        # Speckle that boils from frame to frame does so most where it is bright.
        noisy = np.maximum(brightness + noise * (1 + self._boiling * (brightness - 0.15)), 0)
        return cv2.convertScaleAbs(noisy * self._gain, alpha=1 + self._flicker(seconds))
