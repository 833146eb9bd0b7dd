"""A training picture with its truth, and the arrays that the losses take."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from trachea_ros.architecture import STRIDE, Architecture, crop_around

MOST_BOXES = 20
UNKNOWN, NEARBY = -1.0, -2.0
THYROID = 1
"""The TC's value in `Example.bodies`. Each other cartilage has a higher value of its own."""
_NARROWEST_PX, _SHORTEST_SHADOW_PX = 7, 8


@dataclass(frozen=True)
class Example:
    picture: Array
    """uint8."""
    bodies: Array
    """uint8: each cartilage, without its shadow."""
    masks: Array
    """The same values, over the shadows too."""
    air: Array = field(default_factory=lambda: np.zeros((0, 3)))
    """Points along the air line: x and y in px, and whether it shows there as 1, 0 or `UNKNOWN`."""
    air_is_guessed: bool = False
    """The line is somewhere just below those points, and beyond them nothing is known."""

    @classmethod
    def without_trachea(cls, picture: Array) -> "Example":
        return cls(picture, np.zeros_like(picture), np.zeros_like(picture))

    def stretched(self, factor: float) -> "Example":
        """The same example, stretched along the neck."""
        rows, columns = self.picture.shape
        size = round(factor * columns), rows
        bodies, masks = (
            cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
            for image in (self.bodies, self.masks)
        )
        picture, air = cv2.resize(self.picture, size), self.air * (size[0] / columns, 1, 1)
        return replace(self, picture=picture, bodies=bodies, masks=masks, air=air)

    def padded(self, top: int, bottom: int, left: int, right: int) -> "Example":
        images = (
            cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT)
            for image in (self.picture, self.bodies, self.masks)
        )
        picture, bodies, masks = images
        moved = self.air + np.array([left, top, 0])
        return replace(self, picture=picture, bodies=bodies, masks=masks, air=moved)


def to_arrays(
    rng: Generator,
    example: Example,
    architecture: Architecture,
    rows: int,
    with_mask: bool = False,
) -> dict[str, Array]:
    """A band of the detector's input that is `rows` px high, and its targets."""
    picture = architecture.shrink(example.picture)
    zoom = np.array(picture.size) / example.picture.shape[::-1]
    top = _choose_band(rng, example, zoom[1], rows, max(picture.size[1] - rows, 0))
    band = np.array([architecture.width_px, rows])
    boxes, traits = np.full((MOST_BOXES, 5), UNKNOWN), np.zeros((MOST_BOXES, 5))
    outlines: list[tuple[Array, Array]] = []
    for value in np.flatnonzero(np.bincount(example.bodies.ravel())[1:])[:MOST_BOXES] + 1:
        body = cv2.compare(example.bodies, np.array([value], float), cv2.CMP_EQ)
        x, y, width, height = cv2.boundingRect(body)
        corners = np.array([(x, y), (x + width, y + height)])
        low, high = np.clip(corners * zoom - (0, top), 0, band)
        if high[0] - low[0] < _NARROWEST_PX or high[1] - low[1] < 0.5 * height * zoom[1]:
            continue
        boxes[len(outlines)] = value != THYROID, *((low + high) / 2 / band), *((high - low) / band)
        front = body[y : y + height, x + width // 2].argmax() * zoom[1] / STRIDE
        shadow = _shadow(example.masks == value, corners, zoom, (top + rows) / zoom[1])
        traits[len(outlines)] = front, *shadow
        outlines.append((body, corners))
    crop, outline = _crop(rng, picture.area, outlines)
    extra = {}
    if with_mask:
        whole, (columns, height) = np.zeros_like(picture.padded), picture.size
        whole[:height, :columns] = cv2.resize(cv2.min(example.masks, 1), picture.size)
        extra["mask"] = whole[None, top : top + rows]
    return extra | {
        "picture": picture.padded[None, top : top + rows],
        "boxes": boxes,
        "traits": traits,
        "air": _air_targets(example, zoom, top, band // STRIDE),
        "crop": crop[None],
        "outline": outline[None],
    }


def _choose_band(rng: Generator, example: Example, zoom: float, rows: int, lowest: int) -> int:
    """The top row of a band that holds the cartilages, as far as one can."""
    _, y, _, height = cv2.boundingRect(example.bodies)
    if not height:
        return int(rng.integers(lowest + 1))
    ends = y * zoom - 0.15 * rows, (y + height) * zoom - 0.75 * rows
    return int(np.clip(rng.uniform(min(ends), max(ends)), 0, lowest))


def _shadow(mask: Array, corners: Array, zoom: Array, last_row: float) -> tuple[float, ...]:
    """Whether there is one, and `SHADOW_END`, which is NaN if it ends below `last_row`."""
    shadow = mask[corners[1, 1] : round(last_row)]
    length = int(shadow.any(1).sum())
    if length * zoom[1] < _SHORTEST_SHADOW_PX:
        return 0, 0, 0, 0
    # Measured short of its end, which is rounded or slanted, and carried on to there.
    row = int(0.75 * length)
    columns, half_height = np.flatnonzero(shadow[row]), (corners[1, 1] - corners[0, 1]) / 2
    edges = np.array([columns[0], columns[-1] + 1]) if len(columns) else corners[:, 0]
    drift = (edges - corners[:, 0]) * (length + half_height) / (row + half_height)
    if mask[round(last_row) :].any():
        return 1, math.nan, math.nan, math.nan
    return 1, *(drift * zoom[0] / STRIDE), np.log(length * zoom[1] / STRIDE)


def _air_targets(example: Example, zoom: Array, top: int, cells: Array) -> Array:
    """For each column of cells: whether the line crosses, its depth in cells, if it shows."""
    targets, air = np.zeros((cells[0], 3)), example.air
    if len(air) > 1:
        air = air[np.argsort(air[:, 0])]
        x, y = (((air[:, :2] + 0.5) * zoom - (0, top)) / STRIDE).T
        centres = np.arange(cells[0]) + 0.5
        depth = np.interp(centres, x, y, left=UNKNOWN, right=UNKNOWN)
        crosses = (depth > 0) & (depth < cells[1])
        shows = air[np.minimum(np.searchsorted(x, centres), len(x) - 1), 2]
        targets[crosses] = np.column_stack([crosses, depth, shows])[crosses]
    if example.air_is_guessed:
        targets[:, 0] = np.where(targets[:, 0] > 0, NEARBY, UNKNOWN)
    return targets


def _crop(
    rng: Generator, picture: Array, outlines: list[tuple[Array, Array]]
) -> tuple[Array, Array]:
    """The U-Net's view of one cartilage, through a box that is a little off, and its outline."""
    if not outlines:
        nothing = 0 * crop_around(picture, np.array([0, 0, 1, 1]))
        return nothing, nothing
    body, corners = outlines[rng.integers(len(outlines))]
    slip = rng.normal(0, (0.05, 0.09), (2, 2)) * (corners[1] - corners[0])
    box = ((corners + slip) / body.shape[::-1]).ravel()
    return crop_around(picture, box), crop_around(body, box) / 255
