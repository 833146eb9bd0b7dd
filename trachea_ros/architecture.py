"""The networks' sizes and inputs. This is apart from `network/`, which needs torch."""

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
DetectorName = Literal["yolov8n", "yolov10n", "yolo11n"]


class Architecture(Settings):
    detector: DetectorName
    width_px: int = Field(gt=0, multiple_of=32, description="The detector's input.")
    height_px: int = Field(gt=0, multiple_of=32)
    unet_width: int = Field(gt=0, description="Channels of the U-Net's first level.")

    def shrink(self, gray: Array) -> Array:
        """The ultrasound area at the detector's size, with zero mean and about unit variance."""
        # By way of twice the size, where averaging is quick whatever the image's own size.
        double = cv2.resize(gray, (2 * self.width_px, 2 * self.height_px))
        small = cv2.resize(double, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype("f4")
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(small))
        return (small - mean) / (deviation + 5)


def crop_around(picture: Array, box: Array) -> Array:
    """The U-Net's view of a box (left, top, right, bottom), given in shares of the picture."""
    size = np.array(picture.shape[::-1])
    span = (box[2:] - box[:2]) * size / CROP_FILL
    pitch = span / CROP_SIZE
    corner = (box[:2] + box[2:]) / 2 * size - span / 2 + pitch / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        picture, np.column_stack([np.diag(pitch), corner]), CROP_SIZE, flags=flags
    )
