"""The tracheal tracker that the node, the offline commands and the evaluation all call."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from sono_ros.arrays import Array, Pixel
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import FramedTransform
from sono_ros.imaging.area import Area, AreaTracker
from sono_ros.imaging.encodings import to_gray
from sono_ros.imaging.frames import Frame
from sono_ros.imaging.gate import FrameGate
from trachea_ros.architecture import Picture
from trachea_ros.estimate import Estimate, Site, State
from trachea_ros.labels import CC, GAPS, TC, UNKNOWN
from trachea_ros.network.detection import DetectorOutput
from trachea_ros.network.engine import Engine
from trachea_ros.numbering.identities import Cartilage, Identities
from trachea_ros.numbering.landmarks import LandmarkGeometry
from trachea_ros.numbering.shift import ShiftEstimator
from trachea_ros.params import Params
from trachea_ros.segmentation.masks import FILLED_BOX, KeyFrames, paint

_LEAST_MIDLINE, _PLAIN_MIDLINE, _MIDLINE_DROP, _MIDLINE_FADING = 1.0, 5.0, 1.5, 0.005
"""Logits. A faint neck on its midline looks like a clear one beside it, so each neck is also held
to its own best, which fades by a little each frame."""
_AREA_MARGIN = 0.01


@dataclass(frozen=True)
class _ProcessedFrame:
    """The last frame that was no repeat, as far as the next one needs it."""

    area: Area
    gray: Array
    picture: Picture
    output: DetectorOutput
    plane: FramedTransform | None


class Tracker:
    """Call `update` with every frame, in order. A `live` tracker never waits for SAM2."""

    def __init__(
        self,
        params: Params | None = None,
        engine: Engine | None = None,
        live: bool = False,
        calibration: Calibration | None = None,
    ):
        """Trackers can share an `engine`. A `calibration` replaces the one that `params` name."""
        self.params = params = params or Params()
        self.calibration = calibration or Calibration.from_params(params)
        self._engine = engine or Engine(params)
        self.checksum = self._engine.folder.card.sha256
        self.key_frames = None
        if params.segmenter == "sam2":
            from trachea_ros.segmentation.sam2 import Sam2

            sam2 = Sam2(params, self._engine.sam2_weights)
            self.key_frames = KeyFrames(sam2.outline, params.key_frame_lag, live)
        cv2.setNumThreads(0)
        self._identities = Identities(params)
        self.reset()
        self._selected: Array | None = (
            np.array(params.initial_cricoid) if params.initial_cricoid else None
        )

    def reset(self) -> None:
        """Forget the neck, the selected cricoid and the stream."""
        self._frames = FrameGate(self.params.roi)
        self._forget_neck()

    def _forget_neck(self) -> None:
        self._identities.reset()
        if self.key_frames:
            self.key_frames.reset()
        self._areas, self._shift = AreaTracker(_AREA_MARGIN), ShiftEstimator()
        self._best_midline = 0.0
        self._seen: _ProcessedFrame | None = None
        self._estimate: Estimate | None = None
        self._selected = None

    def select_cricoid(self, pixel: Pixel) -> None:
        """Count from the cartilage at this pixel of the last frame, or else of the first.

        The last frame is the one that the operator saw. If the next one is of another place, the
        selection is dropped with the rest of the neck.
        """
        if not np.isfinite(pixel).all():
            raise SonoError(f"The selected cricoid {pixel} is not a pair of numbers.")
        self._selected = np.array(pixel, np.float64)

    def update(self, frame: Frame) -> Estimate:
        """Process the next frame. One that cannot be used raises BadFrameError, and is skipped."""
        scale, unscaled = self.calibration.scale_of(frame)
        gate = self._frames.judge(frame, scale)
        if gate.fault:
            nothing = np.zeros(frame.image.shape[:2], np.uint8)
            if not self._seen:
                self._selected = None
            return Estimate("fault", nothing, gate.fault, scale=scale)
        if gate.restart:
            self._forget_neck()
        if self._seen and self._estimate:
            selected = self._apply_selection()
            if gate.repeated:
                if selected:
                    self._estimate = self._describe(frame, self._seen, scale, unscaled)
                return replace(self._estimate, reason="the image is a repeat", repeated=True)
        self._seen = self._add_frame(frame, scale, after_gap=bool(gate.gap_s))
        self._apply_selection()
        estimate = self._describe(frame, self._seen, scale, unscaled)
        self._estimate = replace(estimate, repeated=gate.repeated)
        return self._estimate

    def _apply_selection(self) -> bool:
        selected, self._selected = self._selected, None
        if selected is not None:
            self._identities.select_cricoid(selected)
        return selected is not None

    def _add_frame(self, frame: Frame, scale: Scale | None, after_gap: bool) -> _ProcessedFrame:
        before, shift_px = self._seen, None
        plane = self.calibration.plane_to_world(scale, frame.carrier)
        if before:
            gray, picture = self._cut(frame, before.area)
            front = float(np.median([found.front for found in before.output.detections] or [0.3]))
            shift = self._shift.measure(picture.area, front, after_gap)
            limits = LandmarkGeometry(before.area, scale).slide_between(before.plane, plane)
            # Outside the probe's own movement, the picture has slipped by a ring.
            if shift is not None and (not limits or limits[0] < shift < limits[1]):
                shift_px = shift * float(before.area.size[0])
        area = self._find_area(frame, anew=shift_px is None)
        if not before or area != before.area:
            gray, picture = self._cut(frame, area)
            self._shift.start_from(picture.area)
        output = self._engine.detect(picture)
        best = self._best_midline - _MIDLINE_FADING if shift_px is not None else 0.0
        self._best_midline = max(best, min(output.midline, _PLAIN_MIDLINE))
        self._identities.add_frame(output.detections, area, shift_px)
        return _ProcessedFrame(area, gray, picture, output, plane)

    def _cut(self, frame: Frame, area: Area) -> tuple[Array, Picture]:
        gray = to_gray(area.of(frame.image))
        return gray, self._engine.architecture.shrink(gray)

    def _find_area(self, frame: Frame, anew: bool) -> Area:
        if self.params.roi:
            image, corner = frame.area(self.params.roi)
            left, top = corner.astype(int).tolist()
            return Area(left, top, left + image.shape[1], top + len(image))
        if anew:
            self._areas = AreaTracker(_AREA_MARGIN)
        return self._areas.update(frame.image, frame.stamp)

    def _describe(
        self, frame: Frame, seen: _ProcessedFrame, scale: Scale | None, unscaled: str
    ) -> Estimate:
        geometry = LandmarkGeometry(seen.area, scale)
        cartilages, unnumbered = self._identities.cartilages(geometry.px_per_mm)
        mask = np.zeros(frame.image.shape[:2], np.uint8)
        shapes = self._shapes(seen, frame.stamp, cartilages)
        for cartilage, shape in zip(cartilages, shapes, strict=True):
            found = cartilage.detection
            paint(seen.area.of(mask), cartilage.label, found.box, shape, found.shadow)
        site, no_site = self._site(cartilages, seen.output, geometry)
        reason = (unnumbered or no_site) if cartilages else "no cartilage is in view"
        gaps = (geometry.gap(*pair) for pair in pairwise(cartilages))
        return Estimate(
            self._state(cartilages),
            mask,
            "; ".join(filter(None, (reason, unscaled))),
            [geometry.landmark(cartilage) for cartilage in cartilages],
            [1000 * gap for gap in gaps if gap is not None],
            site,
            scale,
            airway=geometry.airway(seen.output.air_line),
        )

    def _shapes(
        self, seen: _ProcessedFrame, stamp: float, cartilages: list[Cartilage]
    ) -> list[Array]:
        """The U-Net outlines each cartilage that SAM2 has not yet."""
        boxes = {cartilage.track_id: cartilage.detection.box for cartilage in cartilages}
        if self.params.segmenter == "box":
            return [FILLED_BOX] * len(boxes)
        shapes = self.key_frames.shapes(seen.gray, stamp, boxes) if self.key_frames else {}
        new = {track: box for track, box in boxes.items() if track not in shapes}
        outlines = self._engine.outline(seen.picture.area, list(new.values()))
        shapes = shapes | dict(zip(new, outlines, strict=True))
        return [shapes[track] for track in boxes]

    def _state(self, cartilages: list[Cartilage]) -> State:
        labels = [cartilage.label for cartilage in cartilages]
        if not labels:
            return "searching"
        if TC in labels or (CC in labels and self._identities.has_selection):
            return "anchored"
        followed = self.params.ordering == "tracked" and min(labels) < UNKNOWN
        return "carried" if followed else "unanchored"

    def _site(
        self, cartilages: list[Cartilage], output: DetectorOutput, geometry: LandmarkGeometry
    ) -> tuple[Site | None, str]:
        by_label, label = {c.label: c for c in cartilages}, GAPS[self.params.site]
        if self.params.ordering == "paper":
            return None, "the paper's ordering gives no site"
        if label not in by_label or label + 1 not in by_label:
            return None, f"no site: {self.params.site} is not in view, or not numbered"
        # What little shows of a ring at the picture's side is easily taken for a nodule above it.
        if any(by_label[n].detection.is_cut for n in (label, label + 1) if n > CC):
            return None, f"no site: {self.params.site} is at the picture's side"
        site = geometry.site(by_label[label], by_label[label + 1], output.air_line)
        hidden = self._engine.architecture.air_line and site.air_pixel is None
        if hidden or output.midline < max(_LEAST_MIDLINE, self._best_midline - _MIDLINE_DROP):
            return None, "no site: the air line is faint, so the probe may be off the midline"
        return site, ""
