"""Decides whether a frame may give a result. Both trackers ask it first."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.geometry.poses import FramedTransform
from sono_ros.imaging.area import Area, AreaTracker, whole
from sono_ros.imaging.encodings import to_gray
from sono_ros.imaging.frames import Frame

LONGEST_GAP_S = FROZEN_AFTER_S = 0.4
_AHEAD_S, _RESTART_S = 0.5, 0.25
_LEAST_ECHO = 12
_RIM = 0.1
"""Of the picture, on each side: a clock or a cursor may be drawn there."""
_PATCHY_ABOVE = 0.3
"""The share of a change's spread that is left after averaging 8x8 blocks. Live speckle changes in
patches, and leaves 0.39 or more. A grabber's noise leaves 0.12, or 0.22 after JPEG."""
_ROUNDING_LEVELS = 0.8
"""The gray levels by which JPEG's rounding moves whole blocks."""
_GROWS_ABOVE = 1.35
"""Tissue changes more in a long time than from one frame to the next. Noise changes as much."""
_MOVED_M = 0.002


@dataclass(frozen=True)
class GateResult:
    fault: str = ""
    """Why the frame is refused. Then nothing may be published from it."""
    repeated: bool = False
    """It is the last picture again, and holds no new measurement."""
    restart: str = ""
    """Why nothing that was seen before this frame holds any more."""
    gap_s: float = 0.0
    """The time since the last frame that passed, if that is too long to follow anything across."""


class _Sample(NamedTuple):
    stamp: float
    overview: Array
    """Pixels from all over the picture."""
    patches: Array
    """A few places in it, with every pixel."""
    poses: tuple[FramedTransform | None, ...]


def check_clock(stamp: float, now: float) -> None:
    """For a live frame. Raises BadFrameError. `now` is zero until simulated time has begun."""
    if now and stamp > now + _AHEAD_S:
        raise BadFrameError(f"the image's stamp is {stamp - now:.1f} s in the future")


class FrameGate:
    def __init__(self, roi: tuple[int, ...]):
        self._roi = roi
        self._stamp, self._size = -math.inf, (0, 0)
        self._depth: object = None
        self._restart = ""
        self._forget()

    def _forget(self) -> None:
        self._areas, self._recent = AreaTracker(margin=0), deque[_Sample]()
        self._area: Area | None = None
        self._passed_at: float | None = None
        self._stuck = ""

    def judge(self, frame: Frame, depth: object, needle_in_view: bool = False) -> GateResult:
        """Call it with every frame, in order. Raises BadFrameError if `roi` does not fit.

        `depth` is any one object for each of the scanner's depth settings, or None if unknown.
        """
        image, back_s = frame.area(self._roi)[0], self._stamp - frame.stamp
        if 0 <= back_s < _RESTART_S:
            how = f"{1000 * back_s:.0f} ms before the last one" if back_s else "the last one again"
            return GateResult(fault=f"the image's stamp is {how}")
        if restart := self._why_restart(frame, depth):
            self._restart = restart
            self._forget()
        self._stamp, self._size, self._depth = frame.stamp, frame.size, depth or self._depth
        if fault := _why_no_echo(image):
            self._restart = "the picture was gone"
            self._forget()
            return GateResult(fault)

        area = whole(image) if self._roi else self._areas.update(image, frame.stamp)
        poses = frame.carrier, frame.needle if needle_in_view else None
        before = self._area or area
        sample = _Sample(frame.stamp, *_sample(before.of(image)), poses)
        if self._recent and all(map(np.array_equal, sample[1:3], self._recent[-1][1:3])):
            still_s = frame.stamp - self._recent[-1].stamp
            if still_s >= FROZEN_AFTER_S:
                return GateResult(f"the scanner has been frozen for {still_s:.1f} s")
            return GateResult(repeated=True)
        if area != before:
            self._recent.clear()
            sample = _Sample(frame.stamp, *_sample(area.of(image)), poses)
        self._area = area
        self._remember(sample)
        if fault := self._why_frozen():
            return GateResult(fault)

        gap_s = 0 if self._passed_at is None else frame.stamp - self._passed_at
        restart, self._restart, self._passed_at = self._restart, "", frame.stamp
        return GateResult(restart=restart, gap_s=gap_s if gap_s > LONGEST_GAP_S else 0.0)

    def _why_restart(self, frame: Frame, depth: object) -> str:
        if self._stamp == -math.inf:
            return ""
        if frame.size != self._size:
            return "the image's size changed"
        if depth and self._depth and depth is not self._depth:
            return "the scanner's depth changed"
        if frame.stamp < self._stamp:
            return f"time went backward by {self._stamp - frame.stamp:.1f} s"
        return ""

    def _remember(self, sample: _Sample) -> None:
        """Keep the newest sample that is old enough to tell a freeze, and all after it."""
        self._recent.append(sample)
        while len(self._recent) > 1 and sample.stamp - self._recent[1].stamp >= FROZEN_AFTER_S:
            self._recent.popleft()

    def _why_frozen(self) -> str:
        """Behind a noisy grabber, no two frames are alike."""
        first, middle, last = (self._recent[n] for n in (0, len(self._recent) // 2, -1))
        earlier = (first,) if middle is last else (first, middle)
        if last.stamp - first.stamp < FROZEN_AFTER_S or not all(
            _is_still(e, last) for e in earlier
        ):
            self._stuck = ""
            return ""
        if all(_is_noise(sample, self._recent[-2], last) for sample in earlier):
            return "the scanner is frozen: only the grabber's noise changes"
        # The picture may lag behind the pose, so a move must be old enough to have shown.
        for name, start, end in zip(("probe", "needle"), first.poses, middle.poses, strict=True):
            if start and end and math.dist(start.transform[:3, 3], end.transform[:3, 3]) > _MOVED_M:
                self._stuck = (
                    f"the scanner seems frozen: {name}_pose moved, and the picture did not"
                )
        return self._stuck


def _why_no_echo(image: Array) -> str:
    height, width = image.shape[:2]
    # The middle of a screen has no banner and no ruler.
    middle = image[height // 12 : height - height // 8, width // 4 : width - width // 4]
    samples = middle[:: max(height // 48, 1), :: max(width // 96, 1)]
    if not samples.size or np.ptp(samples) < _LEAST_ECHO:
        return "the screen is blank"
    if np.ptp(samples[len(samples) // 4 :]) < _LEAST_ECHO:
        return "there is no echo from below the skin: the probe may be in air"
    return ""


def _sample(picture: Array) -> tuple[Array, Array]:
    """Its `overview` and its `patches`, in gray."""
    rim_y, rim_x = (int(_RIM * side) for side in picture.shape[:2])
    inner = picture[rim_y : len(picture) - rim_y, rim_x : picture.shape[1] - rim_x]
    height, width = inner.shape[:2]
    overview = cv2.resize(inner, (min(width, 128), min(height, 96)), None, 0, 0, cv2.INTER_NEAREST)
    tops = [max(height - 32, 0) * n // 4 for n in range(4)]
    lefts = [max(width - 64, 0) * n // 4 for n in (1, 2, 3)]
    patches = np.vstack([np.hstack([inner[y : y + 32, x : x + 64] for x in lefts]) for y in tops])
    return to_gray(overview), to_gray(patches)


def _is_still(first: _Sample, last: _Sample) -> bool:
    """Neither has the whole picture moved, nor anything in it. Identical ones prove nothing."""
    change = cv2.blur(cv2.subtract(last.overview, first.overview, dtype=cv2.CV_32F), (3, 3))
    spread, contrast = (cv2.meanStdDev(image)[1][0, 0] for image in (change, last.overview))
    largest = cv2.norm(change, cv2.NORM_INF)
    return bool(0 < spread < 0.15 * contrast and largest < 7 * spread + _ROUNDING_LEVELS)


def _is_noise(first: _Sample, previous: _Sample, last: _Sample) -> bool:
    (in_pixels, in_blocks), (_, lately) = _change(first, last), _change(previous, last)
    of_noise = max(_PATCHY_ABOVE * in_pixels, _ROUNDING_LEVELS)
    return in_blocks < min(of_noise, _GROWS_ABOVE * lately)


def _change(first: _Sample, last: _Sample) -> tuple[float, float]:
    """The standard deviation of the difference: of its pixels, and of its 8x8 blocks."""
    change = cv2.subtract(last.patches, first.patches, dtype=cv2.CV_32F)
    # An analogue line's brightness flickers as a whole.
    change -= change.mean(1, keepdims=True)
    size = [-(-side // 8) for side in change.shape[::-1]]
    return float(change.std()), float(cv2.resize(change, size, interpolation=cv2.INTER_AREA).std())
