"""Where in the tissue a needle has been, and so where its tip can be now."""

import math
from collections import deque

import numpy as np

from sono_ros.arrays import Array
from sono_ros.geometry.transforms import unit

# In window sides and seconds.
_RECENT_S, _RESTING_S, _RESTING_WITHIN, _MOVED_BEYOND = 0.6, 0.07, 0.015, 0.08
_LEEWAY, _BESIDE = 0.06, 0.12
_BLINK_S, _RUN_ON_S, _GONE_AFTER_S = 0.08, 0.2, 0.5


class TipHistory:
    """Places are in window sides, without the tissue's own movement."""

    def __init__(self, start: Array):
        self._start, self._now = start, 0.0
        self._seen: deque[tuple[float, Array]] = deque()
        self._still_since, self._still_at = 0.0, start
        self._heading: float | None = None
        self._shaft_seen_at = 0.0
        self.last, self.has_moved = start, False

    @property
    def resting_s(self) -> float:
        return self._now - self._still_since

    @property
    def is_resting(self) -> bool:
        return self.resting_s > _RESTING_S

    def wait(self, elapsed_s: float) -> None:
        self._now += elapsed_s

    def see_tip(self, place: Array, heading: float) -> None:
        self._seen.append((self._now, place))
        while self._now - self._seen[0][0] > _RECENT_S:
            self._seen.popleft()
        if math.dist(place, self._still_at) > _RESTING_WITHIN:
            self._still_since, self._still_at = self._now, place
        self.has_moved = self.has_moved or math.dist(place, self._start) > _MOVED_BEYOND
        self.last, self._heading, self._shaft_seen_at = place, heading, self._now

    def is_in_line(self, place: Array) -> bool:
        return abs(self._offset(place)[1]) < _BESIDE

    def is_shaft_end(self, place: Array) -> bool:
        """Whether something that looks like a tip is further back than the tip can have gone.

        It is then the end of what shows of a needle whose tip has left the plane.
        """
        behind = -self._offset(place)[0]
        if behind < _LEEWAY or not self.is_in_line(place) or not self.has_moved:
            return False
        if self._now - self._shaft_seen_at > _GONE_AFTER_S:
            return False
        unseen_s = self._now - self._seen[-1][0]
        if unseen_s < _BLINK_S:
            return False
        return behind >= _LEEWAY + self._top_speed() * min(unseen_s, _RUN_ON_S)

    def see_shaft_end(self) -> None:
        """`is_shaft_end` holds for as long as the end keeps showing."""
        self._shaft_seen_at = self._now

    def _offset(self, place: Array) -> tuple[float, float]:
        """Ahead of the last tip, and beside it."""
        if self._heading is None:
            return 0.0, 0.0
        (cos, sin), (x, y) = unit(self._heading).tolist(), (place - self.last).tolist()
        return x * cos + y * sin, y * cos - x * sin

    def _top_speed(self) -> float:
        times, places = zip(*self._seen, strict=True)
        return float((np.hypot(*np.diff(places, axis=0).T) / np.diff(times)).max(initial=0))
