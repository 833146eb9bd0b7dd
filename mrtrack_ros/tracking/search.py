"""Find a needle unaided. The finder proposes a tip, which must then behave like one."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from mrtrack_ros.features.overview import Overview
from mrtrack_ros.features.search_window import window_px
from mrtrack_ros.network.engine import Engine
from mrtrack_ros.params import Params
from mrtrack_ros.tracking.track import Track
from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale
from sono_ros.geometry.transforms import unit
from sono_ros.imaging.area import Area, AreaTracker, whole

_PROPOSE_ABOVE, _SURE_ABOVE, _FOLLOWED_ABOVE = 0.3, 0.6, 0.85
_EVIDENCE_S, _JUST_STOPPED_S = 0.5, 0.35
_LEAST_FRAMES, _MOST_CONFLICTS = 5, 2
# In window sides.
_SAME_PLACE, _LEAST_TRAVEL = 0.07, 0.05


@dataclass
class _Candidate:
    track: Track
    doubted_s: float = 0.0
    evidence: deque[tuple[float, Array]] = field(default_factory=deque)
    """When both networks were sure of it, and where in the tissue it then was."""


class Search:
    """Looks for a needle while none is followed. Pixels are those of the images it is given."""

    def __init__(self, engine: Engine, params: Params):
        self._engine, self._params = engine, params
        self._area: Area | None = None
        self._areas = AreaTracker()
        self._now = self._followed_at = 0.0
        self._candidate: _Candidate | None = None
        self._conflicting_detections = 0

    def advance(
        self, image: Array, elapsed_s: float, scale: Scale | None, known: Track | None
    ) -> Track | None:
        """Search one frame. Returns a track to replace `known`, once a needle is confirmed."""
        self._now += elapsed_s
        area = self._keep_area(image)
        if not self._overview.add(area.of(image), elapsed_s):
            return None
        point, chance = self._engine.find(self._overview.cues())
        tip = self._overview.to_area(point) + area.corner
        if known and chance > _PROPOSE_ABOVE:
            place = known.in_tissue(tip)
            if known.state != "tracking" and known.history.is_shaft_end(place):
                known.history.see_shaft_end()
                chance = 0.0
            elif not _may_replace(known, place):
                chance = 0.0
        if known and known.state == "tracking" and known.history.resting_s < _JUST_STOPPED_S:
            # The finder keeps seeing the tip elsewhere on its line, so what stopped may not be it.
            self._conflicting_detections += chance > _SURE_ABOVE
            if self._conflicting_detections >= _MOST_CONFLICTS:
                known.mark_unconfirmed()
        if candidate := self._candidate:
            track = candidate.track
            track.window.crop(image)
            track.advance(image, self._now - self._followed_at)
            self._followed_at = self._now
            agreed = math.dist(tip, track.tip.position) < _SAME_PLACE * track.window.side_px
            if (
                agreed
                and chance > _SURE_ABOVE
                and track.confidence > _FOLLOWED_ABOVE
                and self._proves(candidate)
            ):
                self._candidate, track.history.has_moved = None, True
                return track
            candidate.doubted_s = 0 if agreed else candidate.doubted_s + elapsed_s
            if agreed or (candidate.evidence and candidate.doubted_s < 0.2):
                return None
        self._candidate, self._followed_at = None, self._now
        if chance > _PROPOSE_ABOVE:
            side_px = window_px(area, image, scale)
            self._candidate = _Candidate(Track(self._engine, self._params, image, tip, side_px))
        return None

    def _keep_area(self, image: Array) -> Area:
        area = whole(image) if self._params.roi else self._areas.update(image, self._now)
        if area != self._area:
            self._area, self._overview = area, Overview(area.of(image).shape)
        return area

    def _proves(self, candidate: _Candidate) -> bool:
        """Fascia and bone move with the tissue. A needle travels through it, along its shaft."""
        track, evidence = candidate.track, candidate.evidence
        evidence.append((self._now, track.in_tissue(track.tip.position)))
        while self._now - evidence[0][0] > _EVIDENCE_S:
            evidence.popleft()
        if len(evidence) < _LEAST_FRAMES or track.history.is_resting:
            return False
        axes = np.array([unit(track.tip.heading), unit(track.tip.heading + math.pi / 2)])
        along, across = np.ptp(np.array([place for _, place in evidence]) @ axes.T, axis=0)
        return bool(along > max(_LEAST_TRAVEL, 2 * across))


def _may_replace(known: Track, place: Array) -> bool:
    """A needle that is seen, or only briefly hidden, cannot have left its line."""
    history = known.history
    if known.state == "tracking":
        apart = math.dist(place, history.last) > _SAME_PLACE
        return apart and history.is_in_line(place)
    return known.state == "lost" or history.is_in_line(place)
