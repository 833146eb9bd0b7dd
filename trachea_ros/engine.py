"""A loaded model: boxes from a picture, and the U-Net's shapes from boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.inference import load_graphs
from sono_ros.params import PerceptionParams
from sono_ros.weights import CARD, ModelFolder
from trachea_ros import network
from trachea_ros.architecture import CROP_SIZE, CROPS_A_CALL, Architecture, crop_around

_LEAST_SCORE, _MOST_DETECTIONS = 0.3, 24


@dataclass(frozen=True)
class Detection:
    box: Array
    """Left, top, right and bottom, in shares of the ultrasound area."""
    score: float
    tc_share: float
    """How much of the score says TC, and not CR."""


@dataclass(frozen=True)
class Sighting:
    detections: list[Detection]
    """From left to right."""
    midline: float
    """The probability that the probe is on the midline."""


class Engine:
    """It holds no per-video state, so trackers can share one."""

    def __init__(self, params: PerceptionParams):
        self.folder = folder = ModelFolder.open(params.model, "trachea")
        self.size = size = Architecture.parse(folder.card.architecture, folder.path / CARD)
        names = ("detect", "outline")
        self._detect, self._outline = load_graphs(folder, size, network, names, params)

    def detect(self, picture: Array) -> Sighting:
        """`picture` comes from `Architecture.shrink`."""
        candidates, view = map(self._detect.fetch, self._detect(picture[None, None]))
        if not np.isfinite(candidates).all() or not np.isfinite(view).all():
            raise BadFrameError("the network returned a value that is not a number")
        present, midline = view.tolist()
        return Sighting(_suppress(candidates, picture.shape) if present > 0.5 else [], midline)

    def outline(self, picture: Array, boxes: Sequence[Array]) -> list[Array]:
        """For each box, the probability of shadow over `crop_around` it."""
        crops = np.zeros((-(-len(boxes) // CROPS_A_CALL) * CROPS_A_CALL, 1, *CROP_SIZE[::-1]), "f4")
        for crop, box in zip(crops, boxes, strict=False):
            crop[0] = crop_around(picture, box)
        calls = crops.reshape(-1, CROPS_A_CALL, *crops.shape[1:])
        outputs = [self._outline(call)[0] for call in calls]
        shapes = [shape for output in outputs for shape in self._outline.fetch(output)]
        return shapes[: len(boxes)]


def _suppress(candidates: Array, shape: tuple[int, ...]) -> list[Detection]:
    """One cartilage for each stretch of beams: two cannot lie behind one another."""
    scores = candidates[:, 4:].max(1)
    candidates, scores = (
        part[scores > _LEAST_SCORE].astype(float) for part in (candidates, scores)
    )
    centres, halves = candidates[:, :2], candidates[:, 2:4] / 2
    boxes = np.clip(np.hstack([centres - halves, centres + halves]) / (shape[::-1] * 2), 0, 1)
    widths = boxes[:, 2] - boxes[:, 0]
    scores[(widths < 0.005) | (boxes[:, 3] - boxes[:, 1] < 0.02)] = 0
    found: list[Detection] = []
    while scores.any() and len(found) < _MOST_DETECTIONS:
        best = scores.argmax()
        shared = np.minimum(boxes[:, 2], boxes[best, 2]) - np.maximum(boxes[:, 0], boxes[best, 0])
        # Candidates that agree with the best one steady its edges.
        votes = scores * (shared > 0.75 * np.maximum(widths, widths[best]))
        tc, ring = votes @ candidates[:, 4:]
        found.append(Detection(votes @ boxes / votes.sum(), scores[best], tc / (tc + ring)))
        scores[shared > 0.4 * np.minimum(widths, widths[best])] = 0
    return sorted(found, key=lambda detection: detection.box[0])
