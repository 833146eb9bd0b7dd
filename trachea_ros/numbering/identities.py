"""From each frame's detections to cartilages that keep their identity and their number."""

from dataclasses import dataclass, replace
from itertools import count, groupby

import numpy as np

from sono_ros.arrays import Array
from sono_ros.imaging.area import Area
from trachea_ros.labels import UNKNOWN
from trachea_ros.network.detection import Detection
from trachea_ros.numbering.neck_map import NeckMap, Span
from trachea_ros.numbering.paper import number_as_the_paper
from trachea_ros.numbering.sequence import Numbering, Part, number
from trachea_ros.params import Params

PUBLISHED_ABOVE = 0.25
"""The mean score from which a cartilage without a number is published."""
_SLIVER = 0.35
"""Of a cartilage that is leaving the picture, less than this may be something beside it."""
_RECOUNT_EVERY = 6
"""Frames. A span that comes, goes, grows or shows an end makes a recount at once."""


@dataclass(frozen=True)
class Cartilage:
    label: int
    posterior: float
    """Of its number, or 0 if it has none."""
    track_id: int
    detection: Detection


class Identities:
    def __init__(self, params: Params):
        self._params, self._track_ids = params, count(1)
        self.reset()

    def reset(self) -> None:
        self._map = NeckMap(self._track_ids)
        self._in_view: list[tuple[Span, Detection]] = []
        self._area = Area(0, 0, 1, 1)
        self._missed_click = ""
        self._count: tuple[list[Span], Numbering] = [], Numbering()
        self._counted_from: object = None
        self._frames_since_count = 0

    @property
    def has_selection(self) -> bool:
        return self._map.cricoid_at is not None

    def add_frame(self, detections: list[Detection], area: Area, shift_px: float | None) -> None:
        """`shift_px` is how far the picture has moved to the right, or None after a break."""
        spans = self._map.update(detections, np.array([area.left, area.right], float), shift_px)
        self._in_view, self._area = list(zip(spans, detections, strict=True)), area
        self._frames_since_count += 1

    def select_cricoid(self, pixel: Array) -> None:
        """Count from the cartilage at this pixel of the last frame, in place of an earlier one."""
        self._counted_from = None
        place = (pixel + 0.5 - self._area.corner) / self._area.size
        misses = {span: _miss(found, place, self._area.size) for span, found in self._in_view}
        chosen = min(misses, key=lambda span: misses[span], default=None)
        if chosen and misses[chosen] < 1:
            self._map.cricoid_at, self._missed_click = float(chosen.edges.mean()), ""
        else:
            self._map.cricoid_at = None
            self._missed_click = f"no cartilage was found at the selected cricoid {pixel.tolist()}"

    def cartilages(self, px_per_mm: float | None) -> tuple[list[Cartilage], str]:
        """Those in view from cranial to caudal, and why none has a number, if so."""
        spans, numbering = self._number(px_per_mm)
        labels = {spans[place]: label for place, label in numbering.labels.items()}
        posteriors = {spans[place]: chance for place, chance in numbering.posteriors.items()}
        # A TC that anchors nothing is no ring, so it is left out.
        shown = [
            (span, found)
            for span, found in self._in_view[:: 1 if numbering.cranial_left else -1]
            if span in labels or (span.score > PUBLISHED_ABOVE and span.tc_share < 0.5)
            if (found.box[2] - found.box[0]) * self._area.size[0] > _SLIVER * np.ptp(span.edges)
        ]
        unknown, cartilages = count(UNKNOWN + 1), []
        for label, group in groupby(shown, lambda pair: labels.get(pair[0]) or next(unknown)):
            (span, *_), halves = zip(*group, strict=True)
            cartilages.append(
                Cartilage(label, posteriors.get(span, 0), span.track_id, _join(halves))
            )
        return cartilages, numbering.reason and (self._missed_click or numbering.reason)

    def _number(self, px_per_mm: float | None) -> tuple[list[Span], Numbering]:
        if self._params.ordering == "paper":
            seen = [(span, found) for span, found in self._in_view if found.score > PUBLISHED_ABOVE]
            parts = [Part(found.box[0], found.box[2], found.tc_share) for _, found in seen]
            return [span for span, _ in seen], number_as_the_paper(parts)
        spans, side = self._map.spans, self._params.cranial_side
        known = {span: span.outline() for span in spans}, px_per_mm
        if known != self._counted_from or self._frames_since_count >= _RECOUNT_EVERY:
            parts = [span.part() for span in spans]
            self._count = spans, number(parts, side, px_per_mm, self._map.cricoid_at)
            self._counted_from, self._frames_since_count = known, 0
        return self._count


def _miss(detection: Detection, place: Array, size_px: Array) -> float:
    """Below 1 on the cartilage or its shadow, or up to half its length above or below it."""
    left, top, right, bottom = detection.box
    bottom = bottom if detection.shadow is None else detection.shadow[2]
    along = abs(2 * place[0] - left - right) / (right - left)
    deep = 2 * max(top - place[1], place[1] - bottom) * size_px[1] / ((right - left) * size_px[0])
    return float(max(along, deep))


def _join(halves: tuple[Detection, ...]) -> Detection:
    """The halves of a forked ring as one cartilage."""
    if len(halves) == 1:
        return halves[0]
    boxes = np.array([half.box for half in halves])
    box = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
    ends = np.array([half.shadow for half in halves if half.shadow is not None])
    shadow = np.array([ends[:, 0].min(), *ends[:, 1:].max(0)]) if len(ends) else None
    front = float(np.mean([half.front for half in halves]))
    return replace(halves[0], box=box, front=front, shadow=shadow)
