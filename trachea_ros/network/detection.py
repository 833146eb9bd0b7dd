"""The detector's raw outputs, as cartilages and an air line. Places are in shares of the area."""

import math
from dataclasses import dataclass, field

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.architecture import STRIDE, Map

_LEAST_SCORE, _MOST_DETECTIONS = 0.12, 24
RIM = 0.04
"""Within this share of the picture's sides, an edge may be the picture's and not a cartilage's."""
_SHORTEST_AIRWAY = 0.25
"""Of the area's width. A ring cut across, or a vessel's wall, gives a shorter line."""


@dataclass(frozen=True)
class Detection:
    box: Array
    """Left, top, right and bottom."""
    score: float
    tc_share: float
    """How much of the score says TC, and not CR."""
    front: float
    """The depth of the middle of its front surface."""
    shadow: Array | None = None
    """The left, right and depth of its shadow's far end, if it casts one beyond the box."""

    @property
    def is_cut(self) -> bool:
        """True if the box touches the picture's side, so that the cartilage may go on beyond it."""
        return bool(self.box[0] < RIM or self.box[2] > 1 - RIM)


@dataclass(frozen=True)
class DetectorOutput:
    detections: list[Detection]
    """From left to right."""
    air_line: Array = field(default_factory=lambda: np.zeros((0, 2)))
    """(n, 2) points from left to right, where the air-mucosa line is seen."""
    midline: float = -math.inf
    """The logit that the probe is on the midline, where the air line is at its plainest."""


def read_with_air_line(candidates: Array, maps: Array, size: tuple[int, int]) -> DetectorOutput:
    """`size` is the area's in the detector's px. A cartilage must lie on the airway."""
    maps = maps[:, : -(-size[1] // STRIDE), : round(size[0] / STRIDE)]
    if not maps.size:
        return DetectorOutput([])
    airway, seen = _trace_airway(maps)
    if len(airway) < _SHORTEST_AIRWAY * maps.shape[2]:
        return DetectorOutput([])
    on_airway = _suppress(candidates, size, airway)
    detections = [_describe(*found, maps, size) for found in on_airway]
    # Shadows hide parts of the line, so its better part is judged.
    return DetectorOutput(detections, airway[seen > 0] / size, float(np.percentile(seen, 75)))


def read_with_view(candidates: Array, view: Array, size: tuple[int, int]) -> DetectorOutput:
    """`view` holds the logits of `a trachea` and of `on its midline`."""
    found = _suppress(candidates, size) if view[0] > 0 else []
    detections = [
        Detection(box / (size * 2), score, tc, box[1] / size[1]) for box, score, tc in found
    ]
    return DetectorOutput(detections, midline=float(view[1]))


def _trace_airway(maps: Array) -> tuple[Array, Array]:
    """The airway's front in px, in each column of cells with one, and the logit that it shows."""
    logits = maps[Map.AIR_LOGIT].astype(float)
    top = np.maximum(logits.max(0), 0)
    odds = np.exp(logits - top)
    rows = np.arange(len(logits))[:, None]
    near_best = odds * (np.abs(rows - logits.argmax(0)) <= 1) + 1e-30
    columns = np.flatnonzero(near_best.sum(0) > 0.5 * (odds.sum(0) + np.exp(-top)))
    share = (near_best / near_best.sum(0))[:, columns]
    depths = (share * (rows + 0.5 + maps[Map.AIR_OFFSET][:, columns])).sum(0)
    seen = (share * maps[Map.AIR_SEEN][:, columns]).sum(0)
    return STRIDE * np.column_stack([columns + 0.5, depths]), seen


def _lie_on(airway: Array, boxes: Array) -> Array:
    """Which boxes are just above the airway, or above where it would run on for one box more."""
    middles, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    sideways = np.abs(middles[:, :1] - airway[:, 0]).min(1)
    clearance = np.interp(middles[:, 0], *airway.T) - middles[:, 1]
    slack = 0.6 * sideways + STRIDE / 2
    reach = np.maximum(sizes[:, 0], 2 * sizes[:, 1])
    return (sideways < reach + STRIDE) & (clearance > -slack) & (clearance < reach + slack)


def _suppress(
    candidates: Array, size: tuple[int, int], airway: Array | None = None
) -> list[tuple[Array, float, float]]:
    """Box in px, score and TC share of one cartilage for each stretch of beams, left to right.

    Two cartilages cannot lie behind one another.
    """
    scores = candidates[:, 4:].max(1)
    candidates, scores = (
        part[scores > _LEAST_SCORE].astype(float) for part in (candidates, scores)
    )
    centres, halves = candidates[:, :2], candidates[:, 2:4] / 2
    boxes = np.clip(np.hstack([centres - halves, centres + halves]), 0, size * 2)
    widths = boxes[:, 2] - boxes[:, 0]
    scores[(widths < 2) | (boxes[:, 3] - boxes[:, 1] < 1.5)] = 0
    if airway is not None:
        scores *= _lie_on(airway, boxes)
    found: list[tuple[Array, float, float]] = []
    while scores.any() and len(found) < _MOST_DETECTIONS:
        best = scores.argmax()
        shared = np.minimum(boxes[:, 2:], boxes[best, 2:]) - np.maximum(
            boxes[:, :2], boxes[best, :2]
        )
        # Candidates that agree with the best one steady its edges.
        agree = (shared[:, 0] > 0.75 * np.maximum(widths, widths[best])) & (shared[:, 1] > 0)
        votes = scores**2 * agree
        tc, ring = votes @ candidates[:, 4:]
        found.append((votes @ boxes / votes.sum(), scores[best], tc / (tc + ring)))
        scores[shared[:, 0] > 0.4 * np.minimum(widths, widths[best])] = 0
    return sorted(found, key=lambda detection: detection[0][0])


def _describe(
    box: Array, score: float, tc_share: float, maps: Array, size: tuple[int, int]
) -> Detection:
    cell = np.minimum((box[:2] + box[2:]) // (2 * STRIDE), np.subtract(maps.shape[:0:-1], 1))
    traits = maps[:, int(cell[1]), int(cell[0])]
    front = box[1] + np.clip(STRIDE * traits[Map.FRONT], 0, (box[3] - box[1]) / 2)
    shadow = None
    if traits[Map.SHADOW_LOGIT] > 0:
        left, right, log_length = traits[Map.SHADOW_END]
        end = box[[0, 2, 3]] + STRIDE * np.array([left, right, np.exp(min(log_length, 5))])
        shadow = end / (size[0], size[0], size[1])
    return Detection(box / (size * 2), score, tc_share, front / size[1], shadow)
