"""Blank a screen outside its ultrasound picture, where a banner may name the patient."""

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.imaging.area import Area, find_speckle
from sono_ros.imaging.encodings import to_gray

_LEGIBLE_ABOVE, _LOOK_EVERY, _FLAT_SHARE = 70, 15, 0.6


class ScreenBlanker:
    """Blanks all but the `roi`, or else the picture that it finds. While it finds none, all."""

    def __init__(self, roi: tuple[int, ...] = (), keep_screen: bool = False):
        self._keep, self._finds, self._count = keep_screen, not roi, 0
        self._area = Area(roi[0], roi[1], roi[0] + roi[2], roi[1] + roi[3]) if roi else None
        self._shape: tuple[int, ...] = ()

    def __call__(self, image: Array) -> Array:
        """Call it with the frames of one recording, in order."""
        if self._keep:
            return image
        if self._finds:
            self._find(image)
        blanked = np.zeros_like(image)
        if self._area:
            self._area.of(blanked)[:] = self._area.of(image)
        return blanked

    def keeps(self, pixel: Array) -> bool:
        """Whether this pixel of the last frame was left as it was."""
        area = self._area
        return self._keep or bool(area and ((area[:2] <= pixel + 1) & (pixel <= area[2:])).all())

    def _find(self, image: Array) -> None:
        if image.shape != self._shape:
            self._shape, self._area = image.shape, None
        if not self._area or self._count % _LOOK_EVERY == 0:
            gray = to_gray(image)
            if found := _find_picture(gray):
                found = _with_dark_surround(found, gray)
                self._area = found.joined(self._area or found)
        self._count += 1


def _find_picture(gray: Array) -> Area | None:
    """A grabber's noise makes a whole screen look speckled. Smoothed, its panels are flat again."""
    found = find_speckle(gray, margin=0)
    if not found or found.size.prod() < 0.9 * gray.size:
        return found
    smooth: Array = cv2.blur(gray, (max(len(gray) // 240, 3),) * 2)
    inner, outside = find_speckle(smooth, margin=0), np.ones(gray.shape, bool)
    if inner:
        inner.of(outside)[:] = False
    levels = np.bincount(smooth[outside], minlength=256)
    return inner if np.convolve(levels, np.ones(9)).max() > _FLAT_SHARE * levels.sum() else found


def _with_dark_surround(area: Area, gray: Array) -> Area:
    """Deep tissue and shadows are too dark to be found. They are kept, up to the first mark."""
    marks = cv2.blur(gray, (2, 2))
    top, bottom = _until_marked(marks[:, area.left : area.right].max(1), area.top, area.bottom)
    left, right = _until_marked(marks[top:bottom].max(0), area.left, area.right)
    return Area(left, top, right, bottom)


def _until_marked(brightest: Array, start: int, end: int) -> tuple[int, int]:
    marked = brightest > _LEGIBLE_ABOVE
    before, after = np.flatnonzero(marked[:start]), np.flatnonzero(marked[end:])
    return int(before.max(initial=-1)) + 1, end + int(after.min(initial=len(marked) - end))
