"""Every cartilage seen since the probe last jumped, also those that have left the picture."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.network.detection import RIM, Detection
from trachea_ros.numbering.sequence import Part

_EVEN_ODDS_SCORE, _LOG_ODDS_PER_SCORE = 0.18, 11.0
"""Near a logistic fit of which spans were real, on simulated validation sweeps."""
_REMEMBERED_LOOKS, _FORGET_BELOW, _MOST_SPANS = 40, 0.05, 40
_MOST_PRIOR_LOOKS, _STEADY_ABOVE = 15, 0.3
_SAME_ABOVE = 0.62
"""The overlap, over the union, from which a detection is a span again."""
_LONGEST_UNMATCHED = 10
"""For so many frames without a known cartilage, the map slides with the tissue alone."""


@dataclass(eq=False)
class Span:
    """A cartilage's extent along the neck, in px of the present image. Spans may overlap."""

    track_id: int
    edges: Array
    score: float = 0.0
    """The mean over the frames that looked at it, with 0 for each that found nothing."""
    looks: int = 0
    edge_looks: Array = field(default_factory=lambda: np.zeros(2))
    """How often each edge was seen away from the picture's sides."""
    class_votes: Array = field(default_factory=lambda: np.zeros(2))

    @property
    def tc_share(self) -> float:
        return float(self.class_votes[0] / self.class_votes.sum())

    def part(self) -> Part:
        # Frames of one neck share their errors, so very many count for little more than one.
        log_odds = (
            _LOG_ODDS_PER_SCORE * (self.score - _EVEN_ODDS_SCORE) * (1.25 - 0.25 / self.looks)
        )
        start_seen, end_seen = (self.edge_looks > 0).tolist()
        start, end = self.edges.tolist()
        return Part(start, end, self.tc_share, math.exp(log_odds), start_seen, end_seen, self.score)

    def outline(self) -> tuple[int, bool, bool]:
        """The span's width, rounded to steps of 10%, and which of its ends have been seen."""
        width = max(self.edges[1] - self.edges[0], 1)
        return round(10 * math.log(width)), self.edge_looks[0] > 0, self.edge_looks[1] > 0

    def add_look(self, score: float) -> None:
        self.looks += 1
        self.score += (score - self.score) / min(self.looks, _REMEMBERED_LOOKS)

    def add_detection(self, detection: Detection, edges: Array, inner: Array) -> None:
        """`inner` is the picture without its rims."""
        for side, (outward, edge) in enumerate(zip((min, max), edges, strict=True)):
            if inner[0] < edge < inner[1]:
                self.edge_looks[side] += 1
                self.edges[side] += (edge - self.edges[side]) / min(self.edge_looks[side], 10)
            elif not self.edge_looks[side]:
                self.edges[side] = outward(self.edges[side], edge)
        # A sliver at the picture's side says little about its class, or that it is false.
        weight = (edges[1] - edges[0]) ** 2
        self.class_votes += weight * np.array([detection.tc_share, 1 - detection.tc_share])
        if not self.looks or edges[1] - edges[0] > 0.7 * (self.edges[1] - self.edges[0]):
            self.add_look(detection.score)

    def overlap(self, edges: Array, view: Array, inner: Array) -> float:
        """Intersection over union with a detection, within what both could have shown."""
        # Beyond an end that either was cut at, nothing is known of the other.
        own = np.where(self.edge_looks > 0, view, self.edges)
        its = np.where((inner[0] < edges) & (edges < inner[1]), view, edges)
        low, high = max(view[0], own[0], its[0]), min(view[1], own[1], its[1])
        shared = min(self.edges[1], edges[1], high) - max(self.edges[0], edges[0], low)
        union = min(max(self.edges[1], edges[1]), high) - max(min(self.edges[0], edges[0]), low)
        return float(shared / union) if shared > 0 else 0.0


class NeckMap:
    def __init__(self, track_ids: Iterator[int]):
        self._track_ids = track_ids
        self._clear()

    def _clear(self) -> None:
        self.spans: list[Span] = []
        self.cricoid_at: float | None = None
        """Where the operator has put the CC."""
        self._unmatched = 0
        self._views: deque[Array] = deque(maxlen=_MOST_PRIOR_LOOKS)
        """The last frames' inner views, which slide with the map."""

    def update(
        self, detections: Sequence[Detection], view: Array, shift: float | None
    ) -> list[Span]:
        """Slide by `shift` px, or start anew with None. Returns each detection's span.

        `view` is the left and right of the area that the detections' boxes are shares of.
        """
        width = view[1] - view[0]
        inner = view + RIM * width * np.array([1, -1])
        extents = [view[0] + width * detection.box[::2] for detection in detections]
        if shift is None or not self._slide(shift, extents, view, inner):
            self._clear()
        matches = self._match(extents, view, inner)
        for span in self.spans:
            if span not in matches and inner[0] < span.edges[0] and span.edges[1] < inner[1]:
                span.add_look(0.0)
        spans = []
        for detection, edges, match in zip(detections, extents, matches, strict=True):
            if match:
                span = match
            else:
                # Something new in a place already looked at must show itself more than once.
                overlooked = sum(low < edges[0] and edges[1] < high for low, high in self._views)
                span = Span(next(self._track_ids), edges.copy(), looks=overlooked)
                self.spans.append(span)
            span.add_detection(detection, edges, inner)
            spans.append(span)
        self._views.append(inner)
        alive = (span for span in self.spans if span.score > _FORGET_BELOW or span in spans)
        self.spans = sorted(alive, key=lambda span: -span.score)[:_MOST_SPANS]
        return spans

    def _slide(self, shift: float, extents: Sequence[Array], view: Array, inner: Array) -> bool:
        """Move the map, finely by the edges that match. False if it no longer fits the picture."""
        self._move(shift)
        misses = [
            edge - span.edges[side]
            for edges, span in zip(extents, self._match(extents, view, inner), strict=True)
            for side, edge in enumerate(edges)
            if span and span.score > _STEADY_ABOVE and span.edge_looks[side]
            if inner[0] < edge < inner[1]
        ]
        self._unmatched = 0 if misses else self._unmatched + 1
        # One or two edges say less than the tissue does.
        self._move(float(np.median([*misses, 0, 0])))
        return self._unmatched <= _LONGEST_UNMATCHED

    def _move(self, shift: float) -> None:
        for span in self.spans:
            span.edges += shift
        for view in self._views:
            view += shift
        if self.cricoid_at is not None:
            self.cricoid_at += shift

    def _match(self, extents: Sequence[Array], view: Array, inner: Array) -> list[Span | None]:
        """Of the spans that a detection fits, the one with the best record takes it."""
        matches: list[Span | None] = []
        for edges in extents:
            fitting = (
                span
                for span in self.spans
                if span.edges[0] < edges[1] and edges[0] < span.edges[1] and span not in matches
                if span.overlap(edges, view, inner) > _SAME_ABOVE
            )
            matches.append(next(fitting, None))
        return matches
