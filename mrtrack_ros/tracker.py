"""The needle tracker that the node, the offline commands and the evaluation all call."""

import math
from dataclasses import replace

import cv2
import numpy as np

from mrtrack_ros.estimate import Estimate
from mrtrack_ros.features.search_window import window_px
from mrtrack_ros.network.engine import Engine
from mrtrack_ros.params import Params
from mrtrack_ros.tracking.needle_pose import needle_in_plane
from mrtrack_ros.tracking.search import Search
from mrtrack_ros.tracking.track import Track
from sono_ros.arrays import Array, Pixel
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.imaging.area import find_area, whole
from sono_ros.imaging.frames import Frame
from sono_ros.imaging.gate import FrameGate

NO_NEEDLE_YET = "no needle yet"
_IN_PLANE_M = 0.003
_ASSUMED_INTERVAL_S = 1 / 30
_SEARCH_AFTER_S = 0.12
_HEADING_KNOWN_RAD = 1.0
_NO_HEADING = "no pose until the shaft's direction is known: move the needle along it"
_ASK = "select the tip with ~/select_tip, initial_tip or --tip"
_WITHOUT_TIP = ("searching", "lost")
_REASONS = {
    "coasting": "the tip cannot be seen clearly",
    "lost": "the tip has not been seen for too long",
}


class Tracker:
    """Call `update` with every frame, in order. `select_tip` says where to start, if you know."""

    def __init__(
        self,
        params: Params | None = None,
        engine: Engine | None = None,
        calibration: Calibration | None = None,
    ):
        """Trackers can share an `engine`. A `calibration` replaces the one that `params` name."""
        self.params = params or Params()
        self.calibration = calibration or Calibration.from_params(self.params)
        self._engine = engine or Engine(self.params)
        self.checksum = self._engine.folder.card.sha256
        self._unaided = self._engine.can_search(self.params)
        # OpenCV's thread pool costs more than it gains on windows this small.
        cv2.setNumThreads(0)
        self._track_id = 0
        self._opening: Array | None = None
        self._stamp = -math.inf
        self.reset()
        self._selected: Array | None = (
            np.array(self.params.initial_tip) if self.params.initial_tip else None
        )

    def reset(self) -> None:
        """Forget the needle and the stream."""
        self._frames, self._veto = FrameGate(self.params.roi), ""
        self._drop(NO_NEEDLE_YET)

    def _drop(self, why: str) -> None:
        self._track: Track | None = None
        self._search: Search | None = None
        self._selected = None
        advice = f"move the needle along its shaft, or {_ASK}" if self._unaided else _ASK
        self._last = Estimate("searching", f"{why}: {advice}", track_id=self._track_id)

    def select_tip(self, tip: Pixel) -> None:
        """Start afresh at this pixel of the next frame."""
        if not np.isfinite(tip).all():
            raise SonoError(f"The selected tip {tip} is not a pair of numbers.")
        self._selected = np.array(tip, np.float64)

    def update(self, frame: Frame) -> Estimate:
        """Process the next frame. One that cannot be used raises BadFrameError, and is skipped."""
        image, corner = frame.area(self.params.roi)
        scale, unscaled = self.calibration.scale_of(frame)
        hint = needle_in_plane(self.calibration, frame, scale)
        hinted = _hinted_pixel(hint, scale, image, corner)
        gate = self._frames.judge(frame, scale, needle_in_view=hinted is not None)
        if gate.fault:
            # The operator clicked on a picture that will be gone when frames pass again.
            self._selected = None
            return Estimate("fault", gate.fault, track_id=self._track_id, scale=scale)
        if gate.repeated:
            return replace(self._last, reason="the image is a repeat", repeated=True)
        if self._selected is not None:
            self._veto = ""
        elif (self._track or self._search) and (gate.restart or gate.gap_s):
            self._drop(gate.restart or f"no usable frame came for {gate.gap_s:.1f} s")
        if self._selected is None and self._is_replay(image):
            self._selected = np.array(self.params.initial_tip)

        elapsed_s = frame.stamp - self._stamp
        if self._selected is not None:
            self._track, elapsed_s = self._start(image, corner, self._selected, scale), 0
            self._search = None
        elif hinted is not None and self.params.auto_start and self._last.state in _WITHOUT_TIP:
            self._track, elapsed_s = self._start(image, corner, hinted, scale), 0
            # Nobody has seen a needle there. It must show itself by moving.
            self._track.mark_unconfirmed()
        elif self._track and not self._track.window.crop(image):
            return replace(self._last, reason="the image is a repeat", repeated=True)
        self._stamp = frame.stamp
        try:
            self._advance(
                image, elapsed_s if 0 < elapsed_s < math.inf else _ASSUMED_INTERVAL_S, scale
            )
        except BadFrameError as error:
            self._drop(str(error))
            raise
        if not self._track:
            return replace(self._last, scale=scale)
        self._last = self._check_against(self._estimate(self._track, corner, scale, unscaled), hint)
        return self._last

    def _advance(self, image: Array, elapsed_s: float, scale: Scale | None) -> None:
        """Follow the needle, and look for one everywhere while that is in doubt."""
        if track := self._track:
            was_lost = track.state == "lost"
            track.advance(image, elapsed_s)
            self._track_id += was_lost and track.state == "tracking"
        if not self._unaided or (track and not _is_in_doubt(track)):
            self._search = None
            return
        self._search = search = self._search or Search(self._engine, self.params)
        found = search.advance(image, elapsed_s, scale, track)
        if found:
            self._track, self._search = found, None
            self._track_id += 1

    def _check_against(self, estimate: Estimate, hint: Array | None) -> Estimate:
        """A veto stands until `needle_pose` agrees again, or the operator steps in."""
        if estimate.state != "tracking":
            return estimate
        if hint is not None and estimate.pixel and estimate.scale:
            miss = math.dist(hint, (*estimate.scale.to_metres(estimate.pixel.position), 0))
            self._veto = ""
            if miss > self.params.needle_gate:
                self._veto = f"what looks like the tip is {1000 * miss:.0f} mm from needle_pose"
        if not self._veto:
            return estimate
        reason = self._veto if hint is not None else f"{self._veto}, which has since stopped"
        return replace(estimate, state="lost", reason=reason, pixel=None, metric=None)

    def _is_replay(self, image: Array) -> bool:
        """True if this frame repeats the first one, as in a looping bag."""
        if self._opening is None or not np.array_equal(self._near_start(image), self._opening):
            return False
        return self._track is None or self._track.window.crop(image)

    def _near_start(self, image: Array) -> Array:
        x, y = np.subtract(self.params.initial_tip, self.params.roi[:2] or 0).astype(int).tolist()
        return image[max(y - 48, 0) : y + 48 : 2, max(x - 48, 0) : x + 48 : 2]

    def _start(self, image: Array, corner: Array, chosen: Array, scale: Scale | None) -> Track:
        (height, width), tip = image.shape[:2], chosen - corner
        if not _inside(tip, image):
            where = f"roi {list(self.params.roi)}" if self.params.roi else f"{width}x{height} image"
            self._drop(f"the selected tip {chosen} is outside the {where}")
            raise BadFrameError(self._last.reason)
        self._selected = None
        side_px = window_px(whole(image) if self.params.roi else find_area(image), image, scale)
        if not self._track_id and np.array_equal(chosen, self.params.initial_tip):
            opening = self._near_start(image)
            self._opening = opening.copy() if opening.std() > 1 else None
        self._track_id += 1
        return Track(self._engine, self.params, image, tip, side_px)

    def _estimate(
        self, track: Track, corner: Array, scale: Scale | None, unscaled: str
    ) -> Estimate:
        known = track.state, _REASONS.get(track.state, unscaled), track.confidence, self._track_id
        if track.state == "lost":
            return Estimate(*known, scale=scale)
        tip = replace(track.tip, position=track.tip.position + corner)
        if scale and track.state == "tracking" and tip.heading_sigma > _HEADING_KNOWN_RAD:
            return replace(Estimate(*known, tip, scale=scale), reason=_NO_HEADING)
        return Estimate(*known, tip, tip.in_metres(scale) if scale else None, scale)


def _hinted_pixel(
    hint: Array | None, scale: Scale | None, image: Array, corner: Array
) -> Array | None:
    """Where `needle_pose` puts the tip, if that is in the picture."""
    if hint is None or not scale:
        return None
    pixel = scale.to_pixel(hint)
    return pixel if abs(hint[2]) <= _IN_PLANE_M and _inside(pixel - corner, image) else None


def _inside(pixel: Array, image: Array) -> bool:
    return bool(0 <= pixel[0] <= image.shape[1] - 1 and 0 <= pixel[1] <= image.shape[0] - 1)


def _is_in_doubt(track: Track) -> bool:
    """A tip that seems to have stopped may be something bright that the needle has just passed."""
    stopped = track.history.has_moved and track.history.is_resting
    return stopped or track.unseen_s > _SEARCH_AFTER_S
