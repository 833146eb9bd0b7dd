"""The needle tracker that the node, the offline commands and the evaluation all call."""

from dataclasses import replace

import cv2
import numpy as np

from mrtrack_ros.cues import SearchWindow
from mrtrack_ros.engine import Engine
from mrtrack_ros.estimate import Estimate
from mrtrack_ros.params import Params
from mrtrack_ros.track import Track
from sono_ros.arrays import Array, Pixel
from sono_ros.calibration import Calibration, why_no_metres
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.frames import Frame

_WIDEST_WINDOW_MM = 55.0
_ASSUMED_INTERVAL_S = 1 / 30
_ASK = "select the tip with ~/select_tip, initial_tip or --tip"
_REASONS = {
    "coasting": "the tip cannot be seen clearly",
    "lost": "the tip has not been seen for too long",
}


class Tracker:
    """Call `update` with every frame, in order, and `select_tip` to say where to start."""

    def __init__(self, params: Params | None = None, engine: Engine | None = None):
        self.params = params or Params()
        self.calibration = Calibration.from_params(self.params)
        self._engine = engine or Engine(self.params)
        # OpenCV's thread pool costs more than it gains on windows this small.
        cv2.setNumThreads(0)
        self._track_id = 0
        self._opening: SearchWindow | None = None
        self._size: tuple[int, int] | None = None
        self._stamp = 0.0
        self.reset()
        self._selected: Array | None = (
            np.array(self.params.initial_tip) if self.params.initial_tip else None
        )

    def reset(self, why: str = "no needle yet") -> None:
        """Forget the needle."""
        self._track: Track | None = None
        self._selected = None
        self._last = Estimate("searching", f"{why}: {_ASK}", track_id=self._track_id)

    def select_tip(self, tip: Pixel) -> None:
        """Start afresh at this pixel of the next frame."""
        if not np.isfinite(tip).all():
            raise SonoError(f"The selected tip {tip} is not a pair of numbers.")
        self._selected = np.array(tip, np.float64)

    def update(self, frame: Frame) -> Estimate:
        """Raises BadFrameError for a frame that cannot be used. The next one can follow."""
        area, corner = frame.area(self.params.roi)
        if self._track and self._selected is None:
            if frame.size != self._size:
                self.reset("the image's size changed")
            elif frame.stamp < self._stamp:
                self.reset("time went backward")
        self._size = frame.size
        if self._selected is None and self._last.state != "tracking" and self._is_replay(area):
            self._selected = np.array(self.params.initial_tip)

        if self._selected is not None:
            self._track = self._start(frame, area, corner, self._selected)
            self._stamp = frame.stamp
        elif self._track is None:
            return self._last
        elif self._track.window.has_seen(area):
            return replace(self._last, reason="the image is a repeat", repeated=True)
        elapsed_s, self._stamp = frame.stamp - self._stamp or _ASSUMED_INTERVAL_S, frame.stamp
        try:
            self._last = self._estimate(self._track, frame, area, corner, elapsed_s)
        except BadFrameError as error:
            self.reset(str(error))
            raise
        return self._last

    def _is_replay(self, area: Array) -> bool:
        """`initial_tip` is true of one picture only. When that comes again, so does the tip."""
        moved_on = self._track is None or not self._track.window.has_seen(area)
        return self._opening is not None and moved_on and self._opening.has_seen(area)

    def _start(self, frame: Frame, area: Array, corner: Array, chosen: Array) -> Track:
        height, width = area.shape[:2]
        tip = chosen - corner
        if not (0 <= tip[0] <= width - 1 and 0 <= tip[1] <= height - 1):
            where = f"roi {list(self.params.roi)}" if self.params.roi else f"{width}x{height} image"
            self.reset(f"the selected tip {chosen} is outside the {where}")
            raise BadFrameError(self._last.reason)
        self._selected = None
        side_px = min(height, width) / 2
        if self.calibration and not why_no_metres(self.calibration, frame.size):
            side_px = min(side_px, _WIDEST_WINDOW_MM / self.calibration.mm_per_px)
        if (
            self.params.initial_tip
            and not self._track_id
            and np.array_equal(chosen, self.params.initial_tip)
        ):
            self._opening = SearchWindow(self._engine.size, area, tip, side_px)
        self._track_id += 1
        return Track(self._engine, self.params, area, tip, side_px)

    def _estimate(
        self, track: Track, frame: Frame, area: Array, corner: Array, elapsed_s: float
    ) -> Estimate:
        was_lost = track.state == "lost"
        tip, confidence = track.advance(area, elapsed_s)
        if track.state == "lost":
            return Estimate("lost", _REASONS["lost"], confidence, self._track_id)
        self._track_id += was_lost
        tip = replace(tip, position=tip.position + corner)
        unscaled = why_no_metres(self.calibration, frame.size)
        metric = tip.in_metres(self.calibration) if self.calibration and not unscaled else None
        reason = _REASONS.get(track.state, unscaled)
        return Estimate(track.state, reason, confidence, self._track_id, tip, metric)
