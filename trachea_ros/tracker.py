"""The tracheal tracker that the node, the offline commands and the evaluation all call."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.encodings import to_gray
from sono_ros.frames import Frame
from sono_ros.poses import Placed
from trachea_ros.engine import Engine
from trachea_ros.estimate import Estimate, Site, State
from trachea_ros.identities import Cartilage, Identities
from trachea_ros.labels import GAPS, TC, UNKNOWN
from trachea_ros.masks import FILLED_BOX, KeyFrames, paint
from trachea_ros.measure import Gauge
from trachea_ros.params import Params

_LONGEST_GAP_S = 1.0
_ON_MIDLINE_ABOVE = 0.7


class Tracker:
    """Call `update` with every frame, in order. A `live` tracker never waits for SAM2."""

    def __init__(
        self, params: Params | None = None, engine: Engine | None = None, live: bool = False
    ):
        self.params = params = params or Params()
        self.calibration = Calibration.from_params(params)
        self._engine = engine or Engine(params)
        self.checksum = self._engine.folder.card.sha256
        self.key_frames = None
        if params.segmenter == "sam2":
            from trachea_ros.sam2 import Sam2

            self.key_frames = KeyFrames(Sam2(params).outline, params.key_frame_lag, live)
        cv2.setNumThreads(0)
        self._identities = Identities(params)
        self.reset()

    def reset(self) -> None:
        """Forget the neck."""
        self._identities.reset()
        if self.key_frames:
            self.key_frames.reset()
        self._plane: Placed | None = None
        self._last: tuple[float, Array, Estimate] | None = None

    def update(self, frame: Frame) -> Estimate:
        """Raises BadFrameError for a frame that cannot be used. The next one can follow."""
        area, corner = frame.area(self.params.roi)
        gray = to_gray(area)
        picture = self._engine.size.shrink(gray)
        scale, unscaled = self.calibration.scale_of(frame)
        if self._last:
            stamp, previous, estimate = self._last
            same_screen = estimate.mask.shape == frame.image.shape[:2]
            if same_screen and np.array_equal(picture, previous):
                self._last = frame.stamp, previous, estimate
                return replace(estimate, reason="the image is a repeat", repeated=True)
            if not same_screen or not 0 <= frame.stamp - stamp <= _LONGEST_GAP_S:
                self.reset()

        sighting, gauge = (
            self._engine.detect(picture),
            Gauge(corner, np.array(gray.shape[::-1]), scale),
        )
        plane = self.calibration.plane_to_world(scale, frame.carrier)
        expected, self._plane = gauge.slide_between(self._plane, plane), plane
        cartilages, numbering = self._identities.update(picture, sighting.detections, expected)
        mask = np.zeros(frame.image.shape[:2], np.uint8)
        shapes = self._shapes(gray, picture, frame.stamp, cartilages)
        shadows = [(c.label, c.box, shape) for c, shape in zip(cartilages, shapes, strict=True)]
        paint(Frame(mask, frame.stamp).area(self.params.roi)[0], shadows)

        site, no_site = self._site(cartilages, sighting.midline, gauge)
        reason = (numbering.reason or no_site) if cartilages else "no cartilage is in view"
        gaps = (gauge.gap(*pair) for pair in pairwise(cartilages))
        estimate = Estimate(
            self._state(cartilages),
            mask,
            "; ".join(filter(None, (reason, unscaled))),
            [gauge.landmark(cartilage) for cartilage in cartilages],
            [1000 * gap for gap in gaps if gap is not None],
            site,
            scale,
        )
        self._last = frame.stamp, picture, estimate
        return estimate

    def _shapes(
        self, gray: Array, picture: Array, stamp: float, cartilages: list[Cartilage]
    ) -> list[Array]:
        boxes = {cartilage.track_id: cartilage.box for cartilage in cartilages}
        if self.key_frames:
            return self.key_frames.shapes(gray, stamp, boxes)
        if self.params.segmenter == "unet":
            return self._engine.outline(picture, list(boxes.values()))
        return [FILLED_BOX] * len(boxes)

    def _state(self, cartilages: list[Cartilage]) -> State:
        labels = [cartilage.label for cartilage in cartilages]
        if not labels:
            return "searching"
        if TC in labels:
            return "anchored"
        followed = self.params.ordering == "tracked" and min(labels) < UNKNOWN
        return "carried" if followed else "unanchored"

    def _site(
        self, cartilages: list[Cartilage], midline: float, gauge: Gauge
    ) -> tuple[Site | None, str]:
        by_label, label = {c.label: c for c in cartilages}, GAPS[self.params.site]
        if self.params.ordering == "paper":
            return None, "the paper's ordering gives no site"
        if label not in by_label or label + 1 not in by_label:
            return None, f"no site: {self.params.site} is not in view, or not numbered"
        if midline < _ON_MIDLINE_ABOVE:
            return None, "no site: the probe is off the midline"
        return gauge.site(by_label[label], by_label[label + 1]), ""
