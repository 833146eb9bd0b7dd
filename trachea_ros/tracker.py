"""The tracheal tracker that the node, the offline commands and the evaluation all call."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from sono_ros.area import Area, AreaKeeper
from sono_ros.arrays import Array, Pixel
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.encodings import to_gray
from sono_ros.errors import SonoError
from sono_ros.frames import Frame
from sono_ros.gate import FrameGate
from sono_ros.poses import Placed
from trachea_ros.architecture import Picture
from trachea_ros.detection import Sighting
from trachea_ros.engine import Engine
from trachea_ros.estimate import Estimate, Site, State
from trachea_ros.labels import CC, GAPS, TC, UNKNOWN
from trachea_ros.masks import FILLED_BOX, KeyFrames, paint
from trachea_ros.measure import Gauge
from trachea_ros.numbering.identities import Cartilage, Identities
from trachea_ros.numbering.slide import Slide
from trachea_ros.params import Params

_LEAST_MIDLINE, _PLAIN_MIDLINE, _MIDLINE_DROP, _MIDLINE_FADING = 1.0, 5.0, 1.5, 0.005
"""Logits. A faint neck on its midline looks like a clear one beside it, so each neck is also held
to its own best, which fades by a little each frame."""
_AREA_MARGIN = 0.01


@dataclass(frozen=True)
class _Seen:
    """The last frame that was no repeat, as far as the next one needs it."""

    area: Area
    gray: Array
    picture: Picture
    sighting: Sighting
    plane: Placed | None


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
        self._areas, self._slide = AreaKeeper(_AREA_MARGIN), Slide()
        self._best_midline = 0.0
        self._seen: _Seen | None = None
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
        """Raises BadFrameError for a frame that cannot be used. The next one can follow."""
        scale, unscaled = self.calibration.scale_of(frame)
        ruling = self._frames.judge(frame, scale)
        if ruling.fault:
            nothing = np.zeros(frame.image.shape[:2], np.uint8)
            if not self._seen:
                self._selected = None
            return Estimate("fault", nothing, ruling.fault, scale=scale)
        if ruling.restart:
            self._forget_neck()
        if self._seen and self._estimate:
            selected = self._apply_selection()
            if ruling.repeated:
                if selected:
                    self._estimate = self._describe(frame, self._seen, scale, unscaled)
                return replace(self._estimate, reason="the image is a repeat", repeated=True)
        self._seen = self._add_frame(frame, scale, after_gap=bool(ruling.gap_s))
        self._apply_selection()
        estimate = self._describe(frame, self._seen, scale, unscaled)
        self._estimate = replace(estimate, repeated=ruling.repeated)
        return self._estimate

    def _apply_selection(self) -> bool:
        selected, self._selected = self._selected, None
        if selected is not None:
            self._identities.select_cricoid(selected)
        return selected is not None

    def _add_frame(self, frame: Frame, scale: Scale | None, after_gap: bool) -> _Seen:
        before, shift_px = self._seen, None
        plane = self.calibration.plane_to_world(scale, frame.carrier)
        if before:
            gray, picture = self._cut(frame, before.area)
            front = float(np.median([found.front for found in before.sighting.detections] or [0.3]))
            shift = self._slide.measure(picture.area, front, after_gap)
            limits = Gauge(before.area, scale).slide_between(before.plane, plane)
            # Outside the probe's own movement, the picture has slipped by a ring.
            if shift is not None and (not limits or limits[0] < shift < limits[1]):
                shift_px = shift * float(before.area.size[0])
        area = self._find_area(frame, anew=shift_px is None)
        if not before or area != before.area:
            gray, picture = self._cut(frame, area)
            self._slide.start_from(picture.area)
        sighting = self._engine.detect(picture)
        best = self._best_midline - _MIDLINE_FADING if shift_px is not None else 0.0
        self._best_midline = max(best, min(sighting.midline, _PLAIN_MIDLINE))
        self._identities.add_frame(sighting.detections, area, shift_px)
        return _Seen(area, gray, picture, sighting, plane)

    def _cut(self, frame: Frame, area: Area) -> tuple[Array, Picture]:
        gray = to_gray(area.of(frame.image))
        return gray, self._engine.size.shrink(gray)

    def _find_area(self, frame: Frame, anew: bool) -> Area:
        if self.params.roi:
            image, corner = frame.area(self.params.roi)
            left, top = corner.astype(int).tolist()
            return Area(left, top, left + image.shape[1], top + len(image))
        if anew:
            self._areas = AreaKeeper(_AREA_MARGIN)
        return self._areas.update(frame.image, frame.stamp)

    def _describe(self, frame: Frame, seen: _Seen, scale: Scale | None, unscaled: str) -> Estimate:
        gauge = Gauge(seen.area, scale)
        cartilages, unnumbered = self._identities.cartilages(gauge.px_per_mm)
        mask = np.zeros(frame.image.shape[:2], np.uint8)
        shapes = self._shapes(seen, frame.stamp, cartilages)
        for cartilage, shape in zip(cartilages, shapes, strict=True):
            found = cartilage.detection
            paint(seen.area.of(mask), cartilage.label, found.box, shape, found.shadow)
        site, no_site = self._site(cartilages, seen.sighting, gauge)
        reason = (unnumbered or no_site) if cartilages else "no cartilage is in view"
        gaps = (gauge.gap(*pair) for pair in pairwise(cartilages))
        return Estimate(
            self._state(cartilages),
            mask,
            "; ".join(filter(None, (reason, unscaled))),
            [gauge.landmark(cartilage) for cartilage in cartilages],
            [1000 * gap for gap in gaps if gap is not None],
            site,
            scale,
            airway=gauge.airway(seen.sighting.air_line),
        )

    def _shapes(self, seen: _Seen, stamp: float, cartilages: list[Cartilage]) -> list[Array]:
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
        self, cartilages: list[Cartilage], sighting: Sighting, gauge: Gauge
    ) -> tuple[Site | None, str]:
        by_label, label = {c.label: c for c in cartilages}, GAPS[self.params.site]
        if self.params.ordering == "paper":
            return None, "the paper's ordering gives no site"
        if label not in by_label or label + 1 not in by_label:
            return None, f"no site: {self.params.site} is not in view, or not numbered"
        # What little shows of a ring at the picture's side is easily taken for a nodule above it.
        if any(by_label[n].detection.is_cut for n in (label, label + 1) if n > CC):
            return None, f"no site: {self.params.site} is at the picture's side"
        site = gauge.site(by_label[label], by_label[label + 1], sighting.air_line)
        hidden = self._engine.size.air_line and site.air_pixel is None
        if hidden or sighting.midline < max(_LEAST_MIDLINE, self._best_midline - _MIDLINE_DROP):
            return None, "no site: the air line is faint, so the probe may be off the midline"
        return site, ""
