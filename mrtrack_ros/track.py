"""One needle, followed from the frame in which it was pointed out or found."""

import math

import numpy as np

from mrtrack_ros.cues import SearchWindow
from mrtrack_ros.engine import Engine, Reading, WindowReader
from mrtrack_ros.estimate import State, Tip
from mrtrack_ros.heading import Heading
from mrtrack_ros.params import Params
from mrtrack_ros.released.reader import BoxReader
from sono_ros.arrays import Array

_FOLLOW_ABOVE, _HIDDEN_BELOW, _LIT_ABOVE = 0.3, 0.5, 3.0
_FRAMES_TO_RECOVER = 3
_MOMENTUM_S = 0.1
_TEMPLATE_EVERY_S, _TEMPLATE_ABOVE, _MOVING_SIDES_S = 1.0, 0.95, 0.15
_SIGMA_FACTOR = 1.0


class Track:
    """Pixels here are those of the images it is given."""

    def __init__(self, engine: Engine, params: Params, image: Array, tip: Array, side_px: float):
        self._params = params
        self.window = SearchWindow(engine.size, image, tip, side_px)
        reader = BoxReader if engine.size.released else WindowReader
        self._reader = reader(engine, self.window, image, tip)
        self._heading = Heading()
        self._velocity = np.zeros(2)
        self._template_age_s, self._streak = 0.0, 0
        self.state: State = "coasting"
        self.unseen_s, self.was_seen, self.confidence = 0.0, False, 0.0
        self.tip = Tip(tip, np.eye(2), 0.0, math.pi)
        """Measured while `tracking`, and otherwise the best guess."""
        self.in_tissue = tip / side_px
        """The same without the tissue's own movement, in window sides."""

    def advance(self, image: Array, elapsed_s: float) -> None:
        """Find the tip in the frame that `window` has just looked at."""
        window = self.window
        reading = self._reader.read(window, image)
        position = window.centre + reading.tip * window.side_px
        (x, y), (height, width) = position.tolist(), image.shape[:2]
        inside = 0 <= x <= width - 1 and 0 <= y <= height - 1
        confidence = reading.confidence if inside and not window.is_blank else 0.0
        # A resting needle and an old track look alike. So once the needle has been hidden, only
        # something that lights up can be its return.
        if confidence >= _FOLLOW_ABOVE and window.brightening(position) < _LIT_ABOVE:
            confidence = 0.0
        if confidence < _FOLLOW_ABOVE:
            position = np.clip(self._coast(elapsed_s), 0, (width - 1, height - 1))
        window.follow(image, position, elapsed_s)
        in_tissue = (position - window.drift) / window.side_px
        if confidence >= _FOLLOW_ABOVE:
            steady = self.confidence >= _FOLLOW_ABOVE
            self._velocity = steady * (in_tissue - self.in_tissue) / elapsed_s
        self.in_tissue, self.confidence = in_tissue, confidence
        self._judge(elapsed_s)
        self._refresh_template(elapsed_s)
        self.tip = self._describe(position, reading, elapsed_s)

    def is_in_line_with(self, point: Array) -> bool:
        (x, y), heading = point - self.tip.position, self.tip.heading
        return bool(abs(y * math.cos(heading) - x * math.sin(heading)) < self.window.side_px / 8)

    def _coast(self, elapsed_s: float) -> Array:
        """A hidden needle is taken to run on a little, and then to ride on the tissue."""
        left = math.exp(-elapsed_s / _MOMENTUM_S)
        run, self._velocity = self._velocity * _MOMENTUM_S * (1 - left), self._velocity * left
        return (self.in_tissue + run) * self.window.side_px + self.window.drift

    def _judge(self, elapsed_s: float) -> None:
        self._streak = self._streak + 1 if self.confidence >= self._params.min_confidence else 0
        if self._streak >= (_FRAMES_TO_RECOVER if self.state == "lost" else 1):
            self.state, self.unseen_s, self.was_seen = "tracking", 0.0, True
            self.window.mark_hidden(False)
            return
        self.unseen_s += elapsed_s
        self.state = "lost" if self.unseen_s > self._params.coast_time else "coasting"
        if self.confidence < _HIDDEN_BELOW:
            self.window.mark_hidden(True)

    def _refresh_template(self, elapsed_s: float) -> None:
        """Only from a tip that is moving through the tissue, which tissue cannot do."""
        self._template_age_s += elapsed_s
        if (
            self._template_age_s > _TEMPLATE_EVERY_S
            and self._streak >= _FRAMES_TO_RECOVER
            and self.confidence > _TEMPLATE_ABOVE
            and math.hypot(*self._velocity) > _MOVING_SIDES_S
        ):
            self._reader.refresh(self.window)
            self._template_age_s = 0.0

    def _describe(self, position: Array, reading: Reading, elapsed_s: float) -> Tip:
        self._heading.look(reading.direction, self.confidence, elapsed_s)
        if self.state == "tracking":
            self._heading.pass_through(self.in_tissue)
        heading, heading_sigma = self._heading.estimate()
        cos, sin = math.cos(heading), math.sin(heading)
        sigma_px = reading.sigma * (_SIGMA_FACTOR * self.window.side_px)
        axes = np.array([[cos, -sin], [sin, cos]]) * sigma_px
        return Tip(position, axes @ axes.T, heading, heading_sigma)
