"""Shapes, which are kept relative to their boxes, and the mask that is painted from them."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from sono_ros.arrays import Array
from trachea_ros.architecture import CROP_FILL, CROP_SIZE

_FINER = 5


def _box_profile(cells: int) -> Array:
    return np.clip((CROP_FILL * cells + 1) / 2 - np.abs(np.arange(cells) - (cells - 1) / 2), 0, 1)


FILLED_BOX = np.minimum(_box_profile(CROP_SIZE[0]), _box_profile(CROP_SIZE[1])[:, None]).astype(
    "f4"
)


def paint(area: Array, label: int, box: Array, shape: Array, shadow: Array | None = None) -> None:
    """Draw a cartilage into a mask: the largest piece of its `shape`, and its shadow.

    `box` and `shadow` are a `Detection`'s. A shape with nothing in it fills the box.
    """
    fine = cv2.resize(shape, None, fx=_FINER, fy=_FINER)
    pieces = cv2.findContours(
        (fine > 0.5).astype("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    outline = box[[(0, 1), (2, 1), (2, 3), (0, 3)],]
    if pieces:
        cells = _resized(max(pieces, key=cv2.contourArea)[:, 0], by=1)
        in_crop = (cells + 0.5) / fine.shape[::-1] - 0.5
        outline = (box[:2] + box[2:]) / 2 + in_crop * (box[2:] - box[:2]) / CROP_FILL
    if shadow is not None:
        corners = np.vstack([outline, shadow[[(0, 2), (1, 2)],]])
        outline = cv2.convexHull(corners.astype("f4"))[:, 0]
    pixels = _resized(outline * area.shape[::-1] - 0.5, by=-1)
    cv2.fillPoly(area, [np.rint(16 * pixels).astype(np.int32)], (label,), shift=4)


def _resized(outline: Array, by: float) -> Array:
    """Wider and taller by this many px: an outline runs through its outer pixels' centres."""
    low, high = outline.min(0), outline.max(0)
    return (low + high) / 2 + (outline - (low + high) / 2) * (1 + by / np.maximum(high - low, 2))


class KeyFrames:
    """Runs a slow segmenter in the background, and uses its shapes a fixed time later.

    Offline it waits for them, so a result does not depend on the machine. Live it never waits,
    and gives the same result as long as the segmenter keeps up.
    """

    def __init__(
        self,
        outline: Callable[[Array, dict[int, Array]], dict[int, Array]],
        lag_s: float,
        live: bool,
    ):
        self._outline, self._lag_s, self._live = outline, lag_s, live
        self._thread = ThreadPoolExecutor(1, "key_frames")
        self._job: Future[dict[int, Array]] | None = None
        self.reset()

    def reset(self) -> None:
        if self._job:
            self._job.cancel()
        self._job, self._job_stamp = None, 0.0
        self._shapes: dict[int, Array] = {}
        self.key_stamp: float | None = None
        """Of the frame that the present shapes come from."""

    def shapes(self, gray: Array, stamp: float, boxes: dict[int, Array]) -> dict[int, Array]:
        """The latest shape of each track that a key frame has seen."""
        self._collect(stamp)
        if boxes and not self._job:
            self._job = self._thread.submit(self._outline, gray.copy(), boxes)
            self._job_stamp = stamp
            self._collect(stamp)
        return self._shapes

    def _collect(self, stamp: float) -> None:
        # The slack keeps a frame that is due exactly from depending on its stamp's rounding.
        if not self._job or stamp + 1e-4 < self._job_stamp + self._lag_s:
            return
        if self._job.done() or not (self._live and self._lag_s):
            job, self._job, self.key_stamp = self._job, None, self._job_stamp
            self._shapes = job.result()
