"""A picture of the scanner's ruler: the only sign of which depth setting a screen shows."""

import base64
from functools import cached_property

import cv2
import numpy as np
from pydantic import NonNegativeInt, PositiveInt, model_validator

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.imaging.encodings import decode_compressed, to_gray
from sono_ros.imaging.frames import Frame
from sono_ros.settings import Settings

SAME_BELOW = 0.2
_LEAST_CONTRAST = 60


class Ruler(Settings):
    roi: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
    png: str
    """Base64."""

    @model_validator(mode="after")
    def _check_picture(self) -> "Ruler":
        try:
            if self._ink.shape[::-1] != self.roi[2:] or not self._ink.any():
                raise ValueError("its picture is blank, or not the size of its roi")
        except BadFrameError as error:
            raise ValueError(str(error)) from error
        return self

    @classmethod
    def cut(cls, frame: Frame, roi: tuple[int, ...]) -> "Ruler":
        ink = _ink(frame.area(roi)[0])
        if cv2.connectedComponents(ink)[0] < 4 or ink.mean() > 0.4:
            raise SonoError(f"The region {list(roi)} does not show a ruler's bright ticks.")
        png = base64.b64encode(cv2.imencode(".png", ink * 255)[1].tobytes()).decode()
        return cls.parse({"roi": roi, "png": png}, "The ruler")

    def mismatch(self, frame: Frame) -> float:
        """The share of the marks, stored or seen, that are not within a pixel of the other's."""
        try:
            seen = _ink(frame.area(self.roi)[0])
        except BadFrameError:
            return 1.0
        near = np.ones((3, 3), np.uint8)
        strays = sum(
            cv2.countNonZero(cv2.subtract(first, cv2.dilate(second, near)))
            for first, second in ((seen, self._ink), (self._ink, seen))
        )
        return strays / (cv2.countNonZero(seen) + cv2.countNonZero(self._ink))

    @cached_property
    def _ink(self) -> Array:
        return _ink(decode_compressed(base64.b64decode(self.png)))


def _ink(picture: Array) -> Array:
    gray = to_gray(picture)
    darkest, brightest, *_ = cv2.minMaxLoc(gray)
    level = darkest + max(0.6 * (brightest - darkest), _LEAST_CONTRAST)
    return cv2.threshold(gray, level, 1, cv2.THRESH_BINARY)[1]
