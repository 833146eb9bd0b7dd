"""Score any tracker on clips. The first frame starts it and does not count."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from mrtrack_ros.evaluation.clips import Clip
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.frames import Frame
from sono_ros.progress import progress

Follow = Callable[[Frame], tuple[Array | None, bool]]
"""A frame to a position, if there is one, and whether the tracker stands by it."""
Start = Callable[[Frame, Array, Calibration], Follow]

BOX_PX, PRECISION_PX, WRONG_MM, JITTER_PX = 40, 20, 3.0, 2.0


def score(clips: Iterable[Clip], start: Start, jitter: int = 0) -> list[dict[str, Any]]:
    """One row for each group, and one for all frames together."""
    turns = [math.tau * n / jitter for n in range(jitter)]
    offsets = [JITTER_PX * np.array([math.cos(a), math.sin(a)]) for a in turns] or [np.zeros(2)]
    groups: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for clip in progress(clips, "clips"):
        for offset in offsets:
            groups[clip.group] += _run(clip, start, offset)
    if not groups:
        raise SonoError("There is nothing to score: no two labels are that close.")
    rows = [_summarise(name, np.array(frames)) for name, frames in groups.items()]
    if len(rows) > 1:
        rows.append(_summarise("all", np.concatenate(list(groups.values()))))
    return rows


def _run(clip: Clip, start: Start, offset: Array) -> Iterator[tuple[float, ...]]:
    """Where the tracker gives no position, its last one counts."""
    frames = iter(clip.frames())
    first, tip = next(frames)
    assert tip is not None
    position = tip + offset
    follow = start(first, position, clip.calibration)
    scale, _ = clip.calibration.scale_of(first)
    for frame, tip in frames:
        began = time.perf_counter()
        found, tracking = follow(frame)
        seconds = time.perf_counter() - began
        position = position if found is None else found
        if tip is not None:
            miss = position - tip
            miss_mm = 1000 * math.hypot(*scale.px_to_m @ miss) if scale else math.nan
            yield *miss, miss_mm, tracking, seconds


def _summarise(name: str, frames: Array) -> dict[str, Any]:
    miss, miss_mm, tracking = frames[:, :2], frames[:, 2], frames[:, 3] > 0
    miss_px, scaled = np.hypot(*miss.T), not np.isnan(miss_mm).any()
    shared = np.maximum(BOX_PX - np.abs(miss), 0).prod(1)
    return {
        "clips": name,
        "frames": len(frames),
        # The area under the success curve is the mean overlap.
        "auc_%": 100 * float(np.mean(shared / (2 * BOX_PX**2 - shared))),
        "p_%": 100 * float(np.mean(miss_px <= PRECISION_PX)),
        "err_px": float(miss_px.mean()),
        "sd_px": float(miss_px.std()),
        "err_mm": float(miss_mm.mean()) if scaled else None,
        "sd_mm": float(miss_mm.std()) if scaled else None,
        "tracking_%": 100 * float(tracking.mean()),
        "wrong_%": 100 * float(np.mean(miss_mm[tracking] > WRONG_MM))
        if scaled and tracking.any()
        else None,
        "fps": 1 / float(frames[:, 4].mean()),
    }
