"""One needle, followed from the frame in which it was pointed out or found."""

import math

import numpy as np

from mrtrack_ros.estimate import State, Tip
from mrtrack_ros.features.search_window import SearchWindow
from mrtrack_ros.network.engine import Engine
from mrtrack_ros.network.readers import TipReading, start_reading
from mrtrack_ros.params import Params
from mrtrack_ros.tracking.heading import HeadingFilter
from mrtrack_ros.tracking.tip_history import TipHistory
from sono_ros.arrays import Array

_GUESS_ABOVE, _FOLLOW_ABOVE, _HIDDEN_BELOW = 0.05, 0.3, 0.3
_LIT_ABOVE, _LIT_IN_PLACE, _ABSENT_S = 3.0, 1.5, 0.3
# In window sides.
_IN_PLACE, _NEARBY, _EDGE = 0.03, 0.1, 0.05
_FRAMES_TO_RECOVER = 3
_TEMPLATE_EVERY_S, _TEMPLATE_ABOVE = 1.0, 0.95
# The network learns its sigma near the true tip. This fits it to whole runs on validation seeds.
_SIGMA_FACTOR = 1.9


class Track:
    """One needle's window, state and tip. Pixels are those of the images it is given."""

    def __init__(self, engine: Engine, params: Params, image: Array, tip: Array, side_px: float):
        self._params, self._has_search = params, engine.can_search(params)
        self.window = SearchWindow(engine.architecture, image, tip, side_px)
        self._reader = start_reading(engine, self.window, image, tip)
        self._heading = HeadingFilter()
        self.history = TipHistory(self.in_tissue(tip))
        self._template_age_s, self._streak = 0.0, 0
        self.state: State = "coasting"
        self.unseen_s, self.confidence = 0.0, 0.0
        self.tip = Tip(tip, np.eye(2), 0.0, math.pi)
        """Measured while `tracking`, and otherwise the best guess."""

    def advance(self, image: Array, elapsed_s: float) -> None:
        """Find the tip in the frame that `window` has just cropped."""
        window, (height, width) = self.window, image.shape[:2]
        self.history.wait(elapsed_s)
        reading = self._reader.read(window, image)
        position = window.centre + reading.tip * window.side_px
        (x, y), place = position.tolist(), self.in_tissue(position)
        # At the picture's edge, a needle cannot be told from what it left behind on its way out.
        inside = min(x, y, width - 1 - x, height - 1 - y) > _EDGE * window.side_px
        possible = inside and not window.is_blank
        self.confidence = reading.confidence * possible
        if self.confidence >= _FOLLOW_ABOVE and not self._accept(position, place):
            self.confidence = 0.0
        stay = np.clip(window.centre, 0, (width - 1, height - 1))
        window.recentre(image, position if self.confidence >= _FOLLOW_ABOVE else stay, elapsed_s)
        if not possible or reading.confidence < _GUESS_ABOVE:
            position = stay
        self._judge(elapsed_s)
        self.tip = self._describe(position, reading, elapsed_s)
        if self.state == "tracking":
            self.history.see_tip(place, self.tip.heading)
        self._refresh_template(elapsed_s)

    def mark_unconfirmed(self) -> None:
        """Give no result until the tip shows itself by moving."""
        self.state, self.confidence, self._streak = "coasting", 0.0, 0
        self.window.mark_hidden(True)

    def in_tissue(self, pixel: Array) -> Array:
        """A pixel as (x, y) in window sides, with the tissue's own movement taken out."""
        return (pixel - self.window.drift) / self.window.side_px

    def _accept(self, position: Array, place: Array) -> bool:
        """Take this reading as the tip, or record why it cannot be."""
        if self.history.is_shaft_end(place):
            self.history.see_shaft_end()
            return False
        moved = math.dist(place, self.history.last)
        # After a real absence, a tip somewhere else must prove itself to the search.
        if self._has_search and self.unseen_s > _ABSENT_S and moved > _NEARBY:
            return False
        # A resting needle and an old track look alike. So once the needle has been hidden, only
        # something that lights up can be its return. Less will do just where it was.
        least = _LIT_IN_PLACE if moved < _IN_PLACE else _LIT_ABOVE
        return self.window.brightening(position) >= least

    def _judge(self, elapsed_s: float) -> None:
        self._streak = self._streak + 1 if self.confidence >= self._params.min_confidence else 0
        if self._streak >= (_FRAMES_TO_RECOVER if self.state == "lost" else 1):
            self.state, self.unseen_s = "tracking", 0.0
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
            and self.history.has_moved
            and not self.history.resting_s
        ):
            self._reader.refresh(self.window)
            self._template_age_s = 0.0

    def _describe(self, position: Array, reading: TipReading, elapsed_s: float) -> Tip:
        self._heading.add_direction(reading.direction, self.confidence, elapsed_s)
        if self.state == "tracking":
            self._heading.add_position(self.in_tissue(position))
        heading, heading_sigma = self._heading.estimate()
        cos, sin = math.cos(heading), math.sin(heading)
        sigma_px = reading.sigma * (_SIGMA_FACTOR * self.window.side_px)
        axes = np.array([[cos, -sin], [sin, cos]]) * sigma_px
        return Tip(position, axes @ axes.T, heading, heading_sigma)
