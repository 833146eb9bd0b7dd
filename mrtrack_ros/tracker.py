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
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.frames import Frame
from sono_ros.geometry import apply

_WIDEST_WINDOW_MM = 55.0
_IN_PLANE_M = 0.003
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
        self.checksum = self._engine.folder.card.sha256
        # OpenCV's thread pool costs more than it gains on windows this small.
        cv2.setNumThreads(0)
        self._track_id = 0
        self._opening: SearchWindow | None = None
        self._size: tuple[int, int] | None = None
        self._scale: Scale | None = None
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
        scale, unscaled = self.calibration.scale_of(frame)
        self._check_continuity(frame, scale)
        hint = self.hint(frame, scale)
        if self._selected is None and self._is_replay(area):
            self._selected = np.array(self.params.initial_tip)

        if self._selected is not None:
            self._track, self._stamp = self._start(area, corner, self._selected, scale), frame.stamp
        elif (hinted := self._hinted_pixel(hint, scale, area, corner)) is not None:
            self._track, self._stamp = self._start(area, corner, hinted, scale), frame.stamp
            # Nobody has seen a needle there. It must show itself by moving.
            self._track.window.mark_hidden(True)
        elif self._track is None:
            return replace(self._last, scale=scale)
        elif self._track.window.has_seen(area):
            return replace(self._last, reason="the image is a repeat", repeated=True)
        elapsed_s, self._stamp = frame.stamp - self._stamp or _ASSUMED_INTERVAL_S, frame.stamp
        try:
            estimate = self._estimate(self._track, area, corner, elapsed_s, scale)
        except BadFrameError as error:
            self.reset(str(error))
            raise
        self._last = self._gate(replace(estimate, reason=estimate.reason or unscaled), hint)
        return self._last

    def _check_continuity(self, frame: Frame, scale: Scale | None) -> None:
        if self._track and self._selected is None:
            if frame.size != self._size:
                self.reset("the image's size changed")
            elif scale and self._scale and scale is not self._scale:
                self.reset("the scanner's depth changed")
            elif frame.stamp < self._stamp:
                self.reset("time went backward")
        self._size, self._scale = frame.size, scale or self._scale

    def hint(self, frame: Frame, scale: Scale | None) -> Array | None:
        """Where `needle_pose` puts the tip, in the image plane's own x, y and z."""
        if not (frame.needle and scale):
            return None
        if frame.needle.frame_id == scale.frame_id:
            return frame.needle.transform[:3, 3]
        plane = self.calibration.plane_to_world(scale, frame.carrier)
        if plane and plane.frame_id == frame.needle.frame_id:
            return apply(np.linalg.inv(plane.transform), frame.needle.transform[:3, 3])
        return None

    def _hinted_pixel(
        self, hint: Array | None, scale: Scale | None, area: Array, corner: Array
    ) -> Array | None:
        """Where to look, if the needle is being looked for and should be in the picture."""
        if self._last.state not in ("searching", "lost") or hint is None or not scale:
            return None
        pixel = scale.to_pixel(hint)
        return pixel if abs(hint[2]) <= _IN_PLANE_M and _inside(pixel - corner, area) else None

    def _gate(self, estimate: Estimate, hint: Array | None) -> Estimate:
        if hint is None or not estimate.metric or estimate.state != "tracking":
            return estimate
        miss = float(np.linalg.norm(hint - (*estimate.metric.position, 0)))
        if miss <= self.params.needle_gate:
            return estimate
        reason = f"what looks like the tip is {1000 * miss:.0f} mm from needle_pose"
        return replace(estimate, state="lost", reason=reason, pixel=None, metric=None)

    def _is_replay(self, area: Array) -> bool:
        """`initial_tip` is true of one picture only. When that comes again, so does the tip."""
        if self._opening is None or not self._opening.has_seen(area):
            return False
        return self._track is None or not self._track.window.has_seen(area)

    def _start(self, area: Array, corner: Array, chosen: Array, scale: Scale | None) -> Track:
        (height, width), tip = area.shape[:2], chosen - corner
        if not _inside(tip, area):
            where = f"roi {list(self.params.roi)}" if self.params.roi else f"{width}x{height} image"
            self.reset(f"the selected tip {chosen} is outside the {where}")
            raise BadFrameError(self._last.reason)
        self._selected = None
        side_px = min(height, width) / 2
        if scale:
            side_px = min(side_px, _WIDEST_WINDOW_MM / scale.mm_per_px)
        if not self._track_id and np.array_equal(chosen, self.params.initial_tip):
            self._opening = SearchWindow(self._engine.size, area, tip, side_px)
        self._track_id += 1
        return Track(self._engine, self.params, area, tip, side_px)

    def _estimate(
        self, track: Track, area: Array, corner: Array, elapsed_s: float, scale: Scale | None
    ) -> Estimate:
        was_lost = track.state == "lost"
        tip, confidence = track.advance(area, elapsed_s)
        reason = _REASONS.get(track.state, "")
        if track.state == "lost":
            return Estimate("lost", reason, confidence, self._track_id, scale=scale)
        self._track_id += was_lost
        tip = replace(tip, position=tip.position + corner)
        metric = tip.in_metres(scale) if scale else None
        return Estimate(track.state, reason, confidence, self._track_id, tip, metric, scale)


def _inside(pixel: Array, area: Array) -> bool:
    return bool(0 <= pixel[0] <= area.shape[1] - 1 and 0 <= pixel[1] <= area.shape[0] - 1)
