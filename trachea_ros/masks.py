"""Shapes, which are kept relative to their boxes, and the mask that is painted from them."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from sono_ros.arrays import Array
from trachea_ros.architecture import CROP_FILL, CROP_SIZE

_LEAST_CHANCE, _LEAST_FILL = 0.2, 0.2


def _box_profile(cells: int) -> Array:
    return np.clip((CROP_FILL * cells + 1) / 2 - np.abs(np.arange(cells) - (cells - 1) / 2), 0, 1)


FILLED_BOX = np.minimum(_box_profile(CROP_SIZE[0]), _box_profile(CROP_SIZE[1])[:, None]).astype(
    "f4"
)


def paint(area: Array, shadows: Iterable[tuple[int, Array, Array]]) -> None:
    """Draw each label's shape into a mask, within its box."""
    size = np.array(area.shape[::-1] * 2)
    for label, box, shape in shadows:
        left, top, right, bottom = np.rint(box * size).astype(int).tolist()
        if right > left and bottom > top:
            pitch = CROP_FILL * np.array(CROP_SIZE) / (right - left, bottom - top)
            corner = (1 - CROP_FILL) / 2 * np.array(CROP_SIZE) + pitch / 2 - 0.5
            inside = cv2.warpAffine(
                cv2.convertScaleAbs(shape, alpha=255),
                np.column_stack([np.diag(pitch), corner]),
                (right - left, bottom - top),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            )
            region = area[top:bottom, left:right]
            np.maximum(region, cv2.threshold(inside, 127, label, cv2.THRESH_BINARY)[1], out=region)


def as_shadow(shape: Array) -> Array:
    """Mend a general segmenter's shape with what is known of a shadow.

    SAM2 tends to take only the darkest core, and to stop at the bright air line. But a shadow has
    no holes, and touches each side of the detector's box. So its hull is stretched to that box.
    """
    inside = (shape > _LEAST_CHANCE) & (FILLED_BOX > 0.5)
    if inside.sum() < _LEAST_FILL * FILLED_BOX.sum():
        return FILLED_BOX
    hull = cv2.convexHull(np.argwhere(inside.T).astype(np.int32)).reshape(-1, 2)
    centred = (hull - hull.min(0)) / np.maximum(np.ptp(hull, axis=0), 1) - 0.5
    size = 4 * np.array(CROP_SIZE)
    corners = np.rint((0.5 + CROP_FILL * centred) * size - 0.5).astype(np.int32)
    drawn = cv2.fillConvexPoly(np.zeros(size[::-1], np.float32), corners, (1,))
    return cv2.resize(drawn, CROP_SIZE, interpolation=cv2.INTER_AREA)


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

    def shapes(self, gray: Array, stamp: float, boxes: dict[int, Array]) -> list[Array]:
        """Each track's latest shape. One that no key frame has seen yet fills its box."""
        self._collect(stamp)
        if boxes and not self._job:
            self._job = self._thread.submit(self._outline, gray.copy(), boxes)
            self._job_stamp = stamp
            self._collect(stamp)
        return [self._shapes.get(track, FILLED_BOX) for track in boxes]

    def _collect(self, stamp: float) -> None:
        # The slack keeps a frame that is due exactly from depending on its stamp's rounding.
        if not self._job or stamp + 1e-4 < self._job_stamp + self._lag_s:
            return
        if self._job.done() or not (self._live and self._lag_s):
            job, self._job, self.key_stamp = self._job, None, self._job_stamp
            self._shapes = {track: as_shadow(shape) for track, shape in job.result().items()}
