"""One needle, followed from the frame in which it was pointed out."""

import math

import numpy as np

from mrtrack_ros.cues import SearchWindow
from mrtrack_ros.engine import Engine, Memory, Reading
from mrtrack_ros.estimate import State, Tip
from mrtrack_ros.heading import Heading
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError

_FOLLOW_ABOVE, _HIDDEN_BELOW, _LIT_ABOVE = 0.4, 0.5, 3.0
_FRAMES_TO_RECOVER = 3


class Track:
    """Pixels here are those of the ultrasound area."""

    def __init__(self, engine: Engine, params: Params, area: Array, tip: Array, side_px: float):
        self._params = params
        self.window = SearchWindow(engine.size, area, tip, side_px)
        self._memory = Memory(engine, self.window.template)
        self._heading = Heading()
        self._unseen_s, self._streak = 0.0, 0
        self.state: State = "coasting"

    def advance(self, area: Array, elapsed_s: float) -> tuple[Tip, float]:
        """The likeliest tip in a new frame, and the confidence in it."""
        window = self.window
        reading = self._memory.read(window.observe(area))
        if not np.isfinite(np.hstack(reading)).all():
            raise BadFrameError("the network returned a value that is not a number")
        position = window.centre + reading.tip * window.side_px
        last_pixel = (area.shape[1] - 1, area.shape[0] - 1)
        inside = bool((position >= 0).all() and (position <= last_pixel).all())
        confidence = reading.confidence if inside and not window.is_blank else 0.0
        # A resting needle and an old track look alike. So once the needle has been hidden, only
        # something that lights up can be its return.
        if window.brightening(position) < _LIT_ABOVE:
            confidence = 0.0
        if confidence < _FOLLOW_ABOVE:
            position = np.clip(window.centre, 0, last_pixel)
        window.follow(area, position, elapsed_s)
        self._judge(confidence, elapsed_s)
        if self.state == "tracking":
            window.mark_hidden(False)
        elif confidence < _HIDDEN_BELOW:
            window.mark_hidden(True)
        return self._describe(position, reading, confidence), confidence

    def _judge(self, confidence: float, elapsed_s: float) -> None:
        self._streak = self._streak + 1 if confidence >= self._params.min_confidence else 0
        if self._streak >= (_FRAMES_TO_RECOVER if self.state == "lost" else 1):
            self.state, self._unseen_s = "tracking", 0.0
        else:
            self._unseen_s += elapsed_s
            self.state = "lost" if self._unseen_s > self._params.coast_time else "coasting"

    def _describe(self, position: Array, reading: Reading, confidence: float) -> Tip:
        self._heading.look(reading.direction, confidence)
        if self.state == "tracking":
            self._heading.pass_through((position - self.window.drift) / self.window.side_px)
        heading, heading_sigma = self._heading.estimate()
        cos, sin = math.cos(heading), math.sin(heading)
        axes = np.array([[cos, -sin], [sin, cos]]) * reading.sigma * self.window.side_px
        return Tip(position, axes @ axes.T, heading, heading_sigma)
