"""What is wrong with a stream whose frames are each well formed."""

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.frames import Frame

FROZEN_AFTER_S = 0.4
_AHEAD_S, _RESTART_S = 0.5, 0.25
_SAMPLES, _LEAST_ECHO = 48, 12


class Health:
    def __init__(self, roi: tuple[int, ...]):
        self._roi = roi
        self._stamp = self._changed_at = 0.0
        self._samples: Array | None = None

    def check_stamp(self, stamp: float, now: float) -> str:
        """Raises BadFrameError. A long step back is a restart, and only gets a remark.

        `now` is zero while simulated time has not begun.
        """
        if now and stamp > now + _AHEAD_S:
            raise BadFrameError(f"the image's stamp is {stamp - now:.1f} s in the future")
        back = self._stamp - stamp
        if 0 <= back < _RESTART_S:
            how = f"{1000 * back:.0f} ms before the last one" if back else "the last one again"
            raise BadFrameError(f"the image's stamp is {how}")
        self._stamp = stamp
        return f"time went backward by {back:.1f} s" if back > 0 else ""

    def diagnose(self, frame: Frame) -> str:
        """Why this frame may give no result, if the scanner is to blame. Show it every frame."""
        area = frame.area(self._roi)[0]
        height, width = area.shape[:2]
        # The middle of a screen has no clock and no ruler.
        middle = area[height // 12 : height - height // 8, width // 4 : width - width // 4]
        samples = middle[:: max(height // _SAMPLES, 1), :: max(width // (2 * _SAMPLES), 1)]
        if self._samples is None or not np.array_equal(samples, self._samples):
            self._samples, self._changed_at = samples.copy(), frame.stamp
        self._changed_at = min(self._changed_at, frame.stamp)
        if not samples.size or np.ptp(samples) < _LEAST_ECHO:
            return "the screen is blank"
        if np.ptp(samples[len(samples) // 4 :]) < _LEAST_ECHO:
            return "there is no echo from below the skin: the probe may be in air"
        still_s = frame.stamp - self._changed_at
        return f"the scanner has been frozen for {still_s:.1f} s" * (still_s >= FROZEN_AFTER_S)
