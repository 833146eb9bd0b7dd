"""A lab's labelled frames, as training pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.imaging.encodings import to_gray
from sono_ros.recordings.datasets import fingerprint
from sono_ros.recordings.inputs import open_recording
from sono_ros.simulation.noise import smooth_field
from sono_ros.system.progress import progress
from trachea_ros.labelling.mask_files import MASKS, PROPAGATED, mask_regions, masked_frames
from trachea_ros.labels import TC
from trachea_ros.training.example import MOST_BOXES, THYROID, UNKNOWN, Example

_ANNOTATED_SHARE = 0.5
_FLATTEST_SHADOW, _BODY_ASPECT = 0.8, 0.55
"""Heights over widths: of a mask that is taken to hold a shadow, and of its cartilage."""


class LabelledStills:
    """Every clip is drawn equally often, however long it is."""

    def __init__(self, folders: Sequence[Path], rows: int):
        self._clips: list[list[list[tuple[Array, Array]]]] = []
        self.cards: list[dict[str, Any]] = []
        for folder in progress(folders, "loading"):
            recording, kinds = open_recording(folder), []
            card: dict[str, Any] = {"name": folder.resolve().name}
            for kind, key in ((MASKS, "labels"), (PROPAGATED, "model_labelled")):
                stills = []
                if kind == MASKS or any((folder / kind).glob("*.png")):
                    for frame, mask in masked_frames(recording, folder / kind, only_masked=True):
                        card.setdefault("fingerprint", fingerprint(frame.image))
                        stills.append(_shrink(to_gray(frame.image), np.asarray(mask), rows))
                card[key] = len(stills)
                kinds += [stills] if stills else []
            self._clips.append(kinds)
            self.cards.append(card)

    def draw(self, rng: np.random.Generator) -> Example:
        """A frame and its mask: mirrored, scaled, turned, shifted, blurred and regraded."""
        kinds = self._clips[rng.integers(len(self._clips))]
        stills = kinds[0] if rng.random() < _ANNOTATED_SHARE else kinds[-1]
        picture, mask = stills[rng.integers(len(stills))]
        size = np.array(picture.shape[::-1])
        move = cv2.getRotationMatrix2D((size[0] / 2, 0), rng.normal(0, 4), rng.uniform(0.8, 1.25))
        stretch = rng.choice((-1, 1)) * rng.uniform(0.85, 1.18)
        move[0] = stretch * move[0] + (0, 0, (1 - stretch) * size[0] / 2)
        move[:, 2] += rng.normal(0, (0.06, 0.03)) * size
        picture = cv2.warpAffine(picture, move, size.tolist())
        mask = cv2.warpAffine(mask, move, size.tolist(), flags=cv2.INTER_NEAREST)
        if rng.random() < 0.3:
            picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.5))
        uneven = np.exp(rng.uniform(0, 0.25) * smooth_field(rng, picture.shape, *size / 2))
        picture = cv2.convertScaleAbs(picture * uneven)
        curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3)) * rng.uniform(170, 330)
        picture = cv2.LUT(picture, curve.clip(0, 255).astype(np.uint8))
        bodies, masks = np.zeros((2, *mask.shape), np.uint8)
        for number, (label, region) in enumerate(mask_regions(mask)[:MOST_BOXES], THYROID + 1):
            value = THYROID if label == TC else number
            bodies[_body_of(region)], masks[region > 0] = value, value
        # Without this, the air line's head would go on refusing the cartilages that it is shown.
        columns = np.flatnonzero(bodies.any(0))
        backs = len(bodies) - (bodies[::-1, columns] > 0).argmax(0)
        air = np.column_stack([columns, backs, np.full(len(columns), UNKNOWN)])
        return Example(picture, bodies, masks, air, air_is_guessed=True)


def _body_of(region: Array) -> Array:
    """A mask's cartilage: all of a flat one, and the top of one that is tall with its shadow."""
    rows = np.flatnonzero(region.any(1))
    width = np.median(region[rows[0] : rows[0] + (len(rows) + 2) // 3].sum(1))
    tall = np.median(region.sum(0)[region.any(0)]) > _FLATTEST_SHADOW * region.any(0).sum()
    body = region > 0
    if tall or len(rows) > 1.5 * region.any(0).sum():
        body[rows[0] + max(round(_BODY_ASPECT * width), 2) :] = False
    return body


def _shrink(gray: Array, mask: Array, rows: int) -> tuple[Array, Array]:
    size = (round(gray.shape[1] * rows / len(gray)), rows)
    return (
        cv2.resize(gray, size, interpolation=cv2.INTER_AREA),
        cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT),
    )
