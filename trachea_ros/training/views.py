"""Training pictures: simulated necks, tissue without a trachea, and a lab's own frames."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation import tissue
from sono_ros.simulation.noise import smooth_field
from sono_ros.simulation.probe import Probe
from sono_ros.simulation.stills import split_rng
from sono_ros.training.takes import Takes
from trachea_ros.architecture import Architecture, crop_around
from trachea_ros.labels import TC
from trachea_ros.simulation.neck import Neck
from trachea_ros.simulation.scanner import Scanner
from trachea_ros.simulation.sweep import draw_columns, in_air
from trachea_ros.simulation.view import ASIDE_ABOVE, MIDLINE_BELOW, View
from trachea_ros.training.stills import LabelledStills

_MOST_BOXES, _NARROWEST_MM, _NEGATIVES = 20, 1.0, 0.2
_UNKNOWN = -1.0


class Views:
    """Batches that depend only on the seed, the step and the process's rank."""

    def __init__(
        self,
        size: Architecture,
        stills: Sequence[Array],
        seed: int,
        batch: int,
        hybrid: bool = True,
        clips: Sequence[Path] = (),
        real_share: float = 0.0,
    ):
        self._size, self._stills, self._seed, self._batch = size, stills, seed, batch
        self._rows, self._hybrid = round(1.5 * size.height_px), hybrid
        self.labelled, self._real_share = (
            LabelledStills(clips, self._rows),
            real_share * bool(clips),
        )
        self._necks = Takes(
            lambda rng: Neck(rng, self._rows, stills, wild=rng.random() < 0.7 * hybrid), seed
        )

    def __call__(self, step: int, rank: int) -> dict[str, Array]:
        samples = []
        for slot in range(self._batch):
            rng = split_rng("train", self._seed, rank, slot, step, 1)
            if self._real_share and rng.random() < self._real_share:
                # Nobody has said whether these are on the midline.
                picture, shadows = self.labelled.draw(rng)
                samples.append(self._sample(rng, picture, shadows, (bool(shadows), _UNKNOWN)))
            elif rng.random() < _NEGATIVES:
                samples.append(self._negative(rng))
            else:
                samples.append(self._neck(rng, self._necks(step, rank, slot)))
        return {key: np.array([sample[key] for sample in samples], "f4") for key in samples[0]}

    def _neck(self, rng: np.random.Generator, neck: Neck) -> dict[str, Array]:
        aside = rng.uniform(0, 1.3) if rng.random() < 0.25 else 0.0
        view = View(
            neck,
            draw_columns(rng, neck),
            mirrored=rng.random() < 0.5,
            at_mm=rng.uniform(5, 50) if rng.random() < 0.55 else rng.uniform(35, 84),
            tilt=rng.normal(0, 0.04),
            sink_mm=rng.uniform(-1.5, 1),
            aside=min(aside, 1),
            turn=rng.uniform(0, 7),
        )
        scanner = Scanner(rng, view.shape, wild=rng.random() < 0.5 * self._hybrid)
        picture, parts = (
            scanner.display(rng, view.brightness(rng.uniform(0.015, 0.13))),
            view.parts(),
        )
        if rng.random() < 0.2:
            # A shallower setting, or a picture that was not cut out of its screen exactly.
            rows = round(len(picture) * rng.uniform(0.75, 1))
            margins = (rng.random((2, 2)) ** 2 * 0.12 * len(picture)).astype(int)
            picture, parts = (np.pad(image[:rows], margins) for image in (picture, parts))
        midline = _UNKNOWN if MIDLINE_BELOW < aside < ASIDE_ABOVE else aside <= MIDLINE_BELOW
        return self._sample(rng, picture, _shadows(neck, parts), (1, midline))

    def _negative(self, rng: np.random.Generator) -> dict[str, Array]:
        probe = Probe.draw(rng, rng.random() < 0.1, 35, self._rows)
        kind = rng.random()
        if self._stills and kind < 0.3:
            still = self._stills[int(rng.integers(len(self._stills)))][:, :: rng.choice((-1, 1))]
            rows, columns = (round(side * rng.uniform(0.7, 1)) for side in still.shape)
            margins = (rng.random((2, 2)) ** 2 * 0.2 * rows).astype(int)
            return self._sample(rng, np.pad(still[:rows, :columns], margins), [], (0, _UNKNOWN))
        if kind > 0.96:
            beams = in_air(*probe.shape) * rng.random()
        else:
            real = self._stills and kind < 0.75
            beams = (
                tissue.real_tissue(rng, probe, self._stills)
                if real
                else tissue.generated_tissue(rng, probe)
            )
            if rng.random() < 0.6:
                beams = tissue.add_structures(rng, probe, beams)
            if rng.random() < 0.4:
                # Shadows from bubbles in the gel, from a vessel's walls, or from bone.
                stripes = smooth_field(rng, (1, probe.width), rng.uniform(8, 50), 1)
                under = (
                    np.clip(probe.pixels[1] - max(rng.uniform(-0.4, 0.6), 0) * probe.height, 0, 5)
                    / 5
                )
                beams = beams * (1 - rng.uniform(0.4, 1) * np.clip(3 * stripes - 1.5, 0, 1) * under)
            pattern = tissue.speckle(rng, probe.shape, tissue.PointSpread.draw(rng, probe.grain))
            beams = beams + rng.uniform(0, 0.1) * pattern * np.clip(0.2 + 2.2 * beams, 0, 1.3)
        brightness = probe.scan_convert(beams.astype("f4")) * probe.field_of_view
        picture = Scanner(rng, probe.shape, wild=rng.random() < 0.5 * self._hybrid).display(
            rng, brightness
        )
        return self._sample(rng, picture, [], (0, _UNKNOWN))

    def _sample(
        self,
        rng: np.random.Generator,
        picture: Array,
        shadows: list[tuple[int, Array]],
        view: tuple[float, float],
    ) -> dict[str, Array]:
        small, size = self._size.shrink(picture), np.tile(picture.shape[::-1], 2)
        boxes, crop_box, shadow = (
            np.full((_MOST_BOXES, 5), _UNKNOWN),
            np.array([0, 0, 1, 1]),
            small * 0,
        )
        shadows, whole = shadows[:_MOST_BOXES], np.zeros_like(picture)
        chosen = rng.integers(max(len(shadows), 1))
        for number, (kind, mask) in enumerate(shadows):
            whole |= mask
            x, y, width, height = cv2.boundingRect(mask)
            boxes[number] = kind, *np.array([x + width / 2, y + height / 2, width, height]) / size
            if number == chosen:
                slip = rng.normal(0, 0.04, 4) * (width, 0.3 * height, width, 2 * height)
                crop_box, shadow = (
                    (slip + np.array([x, y, x + width, y + height])) / size,
                    mask.astype("f4"),
                )
        return {
            "picture": small[None],
            "mask": cv2.resize(whole, small.shape[::-1])[None],
            "boxes": boxes,
            "view": np.array(view),
            "crop": crop_around(small, crop_box)[None],
            "shadow": crop_around(shadow, crop_box)[None],
        }


def _shadows(neck: Neck, parts: Array) -> list[tuple[int, Array]]:
    """The class and mask of each shadow that can be seen. Fused rings cast one."""
    groups: list[list[int]] = []
    cartilages = neck.airway.cartilages
    for index, part in enumerate(cartilages):
        if part.contrast > 0.5:
            if groups and part.start - cartilages[groups[-1][-1] - 1].end < 0.1:
                groups[-1].append(index + 1)
            else:
                groups.append([index + 1])
    present, shadows = np.bincount(parts.ravel(), minlength=len(cartilages) + 1), []
    for group in groups:
        if present[group].any():
            mask = cv2.inRange(parts, np.array(group[0]), np.array(group[-1])) // 255
            if cv2.boundingRect(mask)[2] * neck.mm_per_px >= _NARROWEST_MM:
                shadows.append((int(cartilages[group[0] - 1].label != TC), mask))
    return shadows
