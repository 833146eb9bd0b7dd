"""The networks' sizes and inputs. This is apart from `network/`, which needs torch."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from sono_ros.arrays import Array
from sono_ros.settings import Settings

CROP_FILL = 0.7
"""A box fills this share of the width and the height of the U-Net's crop."""
CROP_SIZE = (24, 48)
"""That crop's width and height, in px."""
CROPS_A_CALL = 2
STRIDE = 8
"""The side of a cell of the anatomy maps, in px of the detector's input."""
PaperDetector = Literal["yolov8n", "yolov10n", "yolo11n"]


class Map:
    """The channels of the anatomy maps. Lengths are in cells.

    In each column, `AIR_LOGIT` chooses the row of the air-mucosa line, or none at a logit of 0.
    `AIR_OFFSET` is the line's depth below a cell's centre, and `AIR_SEEN` the logit that it shows.
    The rest are read at a box's centre. `FRONT` is the front surface's depth below the box's top.
    `SHADOW_END` is how far the shadow's two edges drift, and the logarithm of its length.
    """

    AIR_LOGIT, AIR_OFFSET, AIR_SEEN, FRONT, SHADOW_LOGIT = range(5)
    SHADOW_END, CHANNELS = slice(5, 8), 8


@dataclass(frozen=True)
class Picture:
    """An ultrasound area as the detector sees it, with zero mean and about unit variance."""

    padded: Array
    """The detector's whole input."""
    size: tuple[int, int]
    """The width and height of its top-left part that holds the area."""

    @property
    def area(self) -> Array:
        return self.padded[: self.size[1], : self.size[0]]


class Architecture(Settings):
    detector: Literal[PaperDetector, "yolov8slim"]
    width_px: int = Field(gt=0, multiple_of=32, description="The detector's input.")
    height_px: int = Field(gt=0, multiple_of=32)
    unet_width: int = Field(gt=0, description="Channels of the U-Net's first level.")
    air_line: bool = Field(
        False,
        description="It has the anatomy maps, and keeps the picture's aspect. Without them its "
        "boxes hold the shadows too, and a head judges the view.",
    )

    def shrink(self, gray: Array) -> Picture:
        full = np.array([self.width_px, self.height_px])
        shape = np.array(gray.shape[::-1])
        fitted = np.ceil(shape * (full / shape).min() - 1e-6) if self.air_line else full
        width, height = fitted.astype(int).tolist()
        # By way of twice the size, where averaging is quick whatever the image's own size.
        double = cv2.resize(gray, (2 * width, 2 * height))
        small = cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(small))
        padded = np.zeros(full[::-1].tolist(), np.float32)
        padded[:height, :width] = small
        return Picture((padded - mean) / (deviation + 5), (width, height))


def crop_around(
    picture: Array, box: Array, crop_size: tuple[int, int] = CROP_SIZE, fill: float = CROP_FILL
) -> Array:
    """A box (left, top, right, bottom, in shares of the picture) with its surroundings."""
    size = np.array(picture.shape[::-1])
    span = (box[2:] - box[:2]) * size / fill
    pitch = span / crop_size
    corner = (box[:2] + box[2:]) / 2 * size - span / 2 + pitch / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        picture, np.column_stack([np.diag(pitch), corner]), crop_size, flags=flags
    )
