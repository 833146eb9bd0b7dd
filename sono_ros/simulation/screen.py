"""A scanner's whole screen, as a frame grabber delivers it."""

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation.probe import Probe

_TINT_BGR = (1.0, 0.93, 0.9)


class Screen:
    """The probe's picture, enlarged and tinted, between text and a ruler."""

    def __init__(self, probe: Probe, width: int = 1920, height: int = 1080):
        self._zoom = min(0.84 * height / probe.height, 0.75 * width / probe.width)
        self.mm_per_px = probe.mm_per_px / self._zoom
        columns, rows = round(probe.width * self._zoom), round(probe.height * self._zoom)
        left, top = (width - columns) // 2, height // 10
        self.roi = (left, top, columns, rows)
        self._tint = (np.arange(256)[:, None, None] * _TINT_BGR).astype(np.uint8)
        self._frame = np.zeros((height, width, 3), np.uint8)
        font, size, gray = cv2.FONT_HERSHEY_SIMPLEX, height / 1200, (200, 200, 200)
        cv2.putText(self._frame, "SIMULATED", (width // 60, height // 18), font, size, gray)
        ruler = left + columns + width // 100
        for centimetre in range(int(rows * self.mm_per_px / 10) + 1):
            y = top + round(10 * centimetre / self.mm_per_px)
            cv2.line(self._frame, (ruler, y), (ruler + width // 150, y), gray, 2)
            cv2.putText(self._frame, str(centimetre), (ruler + width // 90, y), font, size, gray)

    def show(self, picture: Array) -> Array:
        """The BGR screen. The next call draws into the same array."""
        left, top, columns, rows = self.roi
        tinted = cv2.applyColorMap(picture, self._tint)
        enlarged = cv2.resize(tinted, None, fx=self._zoom, fy=self._zoom)
        self._frame[top : top + rows, left : left + columns] = enlarged
        return self._frame

    def show_labels(self, mask: Array) -> Array:
        """A mask of the probe's picture, as a mask of the screen."""
        left, top, columns, rows = self.roi
        whole = np.zeros(self._frame.shape[:2], np.uint8)
        enlarged = cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
        whole[top : top + rows, left : left + columns] = enlarged
        return whole

    def place(self, pixel: Array) -> Array:
        """Where a pixel of the probe's picture is on the screen."""
        return (pixel + 0.5) * self._zoom - 0.5 + self.roi[:2]
