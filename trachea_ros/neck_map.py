"""Every cartilage seen since the probe last jumped, also those that have left the picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.engine import Detection

_RIM = 0.06
"""Within this share of the picture's sides, an edge may be the picture's and not a cartilage's."""
_REAL_ABOVE, _FORGET_BELOW, _MOST_SPANS = 0.4, 0.08, 64


@dataclass(eq=False)
class Span:
    """A cartilage's extent along the neck, in shares of the present picture's width."""

    track_id: int
    edges: Array
    belief: float = 0.0
    looks: int = 0
    edge_looks: Array = field(default_factory=lambda: np.zeros(2))
    """How often each edge was seen away from the picture's sides."""
    class_votes: Array = field(default_factory=lambda: np.zeros(2))

    @property
    def width(self) -> float:
        return float(self.edges[1] - self.edges[0])

    @property
    def whole(self) -> bool:
        return bool(self.edge_looks.all())

    @property
    def is_tc(self) -> bool:
        return bool(self.class_votes[0] > self.class_votes[1])

    def shared(self, edges: Array) -> float:
        return float(min(self.edges[1], edges[1]) - max(self.edges[0], edges[0]))

    def weigh(self, score: float) -> None:
        self.looks += 1
        self.belief += (score - self.belief) / min(self.looks, 15)

    def learn(self, detection: Detection) -> None:
        edges = detection.box[::2]
        for side, (outward, edge) in enumerate(zip((min, max), edges, strict=True)):
            settled = (
                self.edge_looks[side] >= 8 and abs(edge - self.edges[side]) > 0.25 * self.width
            )
            if _RIM < edge < 1 - _RIM and not settled:
                self.edge_looks[side] += 1
                self.edges[side] += (edge - self.edges[side]) / min(self.edge_looks[side], 10)
            elif not self.edge_looks[side]:
                self.edges[side] = outward(self.edges[side], edge)
        # A sliver at the picture's side says little about its class.
        weight = (edges[1] - edges[0]) ** 2
        self.class_votes += weight * np.array([detection.tc_share, 1 - detection.tc_share])
        self.weigh(detection.score)


class NeckMap:
    def __init__(self, track_ids: Iterator[int]):
        self._track_ids = track_ids
        self._spans: list[Span] = []

    def cartilages(self) -> list[Span]:
        """The believable spans from left to right. Of two that overlap, the likelier stands."""
        kept: list[Span] = []
        for span in self._spans:
            if (
                span.belief > _REAL_ABOVE
                and span.edge_looks.any()
                and all(
                    span.shared(other.edges) < 0.4 * min(span.width, other.width) for other in kept
                )
            ):
                kept.append(span)
        return sorted(kept, key=lambda span: span.edges[0])

    def update(self, detections: Sequence[Detection], shift: float | None) -> list[Span]:
        """Slide by `shift`, or start anew with None. Returns each detection's span."""
        if shift is None or not self._slide(detections, shift):
            self._spans = []
        known, matches = bool(self._spans), self._match(detections)
        for span in self._spans:
            if span not in matches and span.shared(np.array([_RIM, 1 - _RIM])) > 0.6 * span.width:
                span.weigh(0.0)
        spans = []
        for detection, match in zip(detections, matches, strict=True):
            # Something new in a place already looked at must show itself more than once.
            span = match or Span(next(self._track_ids), detection.box[::2].copy(), looks=2 * known)
            self._spans += [] if match else [span]
            span.learn(detection)
            spans.append(span)
        alive = (span for span in self._spans if span.belief > _FORGET_BELOW)
        self._spans = sorted(alive, key=lambda span: -span.belief)[:_MOST_SPANS]
        return spans

    def _slide(self, detections: Sequence[Detection], shift: float) -> bool:
        """Move the map, finely by the edges that match. False if it no longer fits the picture."""
        for span in self._spans:
            span.edges += shift
        misses = [
            edge - span.edges[side]
            for detection, span in zip(detections, self._match(detections), strict=True)
            for side, edge in enumerate(detection.box[::2])
            if span and span.edge_looks[side] and _RIM < edge < 1 - _RIM
        ]
        if not misses:
            return False
        correction = float(np.median(misses))
        for span in self._spans:
            span.edges += correction
        return abs(correction) < 0.03

    def _match(self, detections: Sequence[Detection]) -> list[Span | None]:
        matches: list[Span | None] = []
        for detection in detections:
            edges = detection.box[::2]
            width = edges[1] - edges[0]
            fitting = (
                span
                for span in self._spans
                if span.shared(edges) > 0.6 * min(width, span.width)
                and not (span.whole and width > 1.5 * span.width)
                and span not in matches
            )
            matches.append(next(fitting, None))
        return matches
