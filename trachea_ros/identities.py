"""From each frame's detections to cartilages that keep their identity and their number."""

from dataclasses import dataclass
from itertools import count, groupby

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.engine import Detection
from trachea_ros.labels import UNKNOWN
from trachea_ros.neck_map import NeckMap
from trachea_ros.ordering import Numbering, Part, number, number_as_the_paper
from trachea_ros.params import Params
from trachea_ros.slide import Slide


@dataclass(frozen=True)
class Cartilage:
    label: int
    track_id: int
    score: float
    box: Array
    """Left, top, right and bottom, in shares of the ultrasound area."""


class Identities:
    def __init__(self, params: Params):
        self._params, self._track_ids = params, count(1)
        self.reset()

    def reset(self) -> None:
        self._map, self._slide = NeckMap(self._track_ids), Slide()

    def update(
        self, picture: Array, detections: list[Detection], expected: tuple[float, float] | None
    ) -> tuple[list[Cartilage], Numbering]:
        """The cartilages in view, from cranial to caudal.

        A shift outside the `expected` range means that the picture has slipped by a ring.
        """
        front = float(np.median([found.box[1] for found in detections] or [0.3]))
        shift = self._slide.measure(picture, front)
        if shift is not None and expected and not expected[0] < shift < expected[1]:
            shift = None
        spans = self._map.update(detections, shift)
        if self._params.ordering == "paper":
            known = spans
            parts = [Part(found.box[0], found.box[2], found.tc_share > 0.5) for found in detections]
            numbering = number_as_the_paper(parts)
        else:
            known = self._map.cartilages()
            parts = [Part(span.edges[0], span.edges[1], span.is_tc, span.whole) for span in known]
            numbering = number(parts, self._params.cranial_side)
        # Zero is an unknown level. A TC that anchors nothing is no ring, so it is left out.
        labels = {
            span: numbering.labels.get(place, 0)
            for place, span in enumerate(known)
            if place in numbering.labels or not parts[place].is_tc
        }
        seen = [pair for pair in zip(spans, detections, strict=True) if pair[0] in labels]
        unknown, cartilages = count(UNKNOWN + 1), []
        for label, group in groupby(
            seen if numbering.cranial_left else reversed(seen),
            lambda pair: labels[pair[0]] or next(unknown),
        ):
            halves = list(group)
            boxes = np.array([found.box for _, found in halves])
            box = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
            cartilages.append(Cartilage(label, halves[0][0].track_id, halves[0][1].score, box))
        return cartilages, numbering
