"""Run trackers over a clip, and keep their errors in every labelled frame."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mrtrack_ros.estimate import Estimate
from mrtrack_ros.evaluation.clips import Labelled
from mrtrack_ros.network.engine import Engine
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip
from sono_ros.imaging.frames import Frame
from sono_ros.system.progress import progress

Follow = Callable[[Frame], Estimate]
Start = Callable[[Frame, Array, Calibration], Follow]
"""The first frame and its tip, to what follows the tip from there."""
Watch = Callable[["Trace", Labelled, Estimate], None]
"""Is shown each labelled frame and its estimate, once they are the trace's last row."""

JITTER_PX = 2.0


@dataclass
class Trace:
    """One start of one method on one clip. The first frame starts it and does not count."""

    group: str
    method: str
    rows: list[dict[str, float]] = field(default_factory=list)

    def __getitem__(self, name: str) -> Array:
        return np.array([row[name] for row in self.rows], float)


def tracker_follower(params: Params, unaided: bool = False) -> Start:
    """Our tracker as a method. An `unaided` one is not told the first tip."""
    engine = Engine(params)

    def start(first: Frame, tip: Array, calibration: Calibration) -> Follow:
        tracker = Tracker(params.model_copy(update={"initial_tip": ()}), engine, calibration)
        if not unaided:
            tracker.select_tip((tip[0], tip[1]))
        tracker.update(first)
        return tracker.update

    return start


def trace(
    clips: Iterable[Clip[Labelled]],
    methods: Mapping[str, Start],
    jitter: int = 0,
    watch: Watch | None = None,
) -> list[Trace]:
    """All methods see each frame in the same run. With `jitter`, each starts that many times."""
    turns = [math.tau * n / jitter for n in range(jitter)]
    offsets = [JITTER_PX * np.array([math.cos(a), math.sin(a)]) for a in turns] or [np.zeros(2)]
    traces = [t for clip in progress(clips, "clips") for t in _run(clip, methods, offsets, watch)]
    if not traces:
        raise SonoError("There is nothing to score: no two labels are that close.")
    return traces


def _run(
    clip: Clip[Labelled], methods: Mapping[str, Start], offsets: list[Array], watch: Watch | None
) -> list[Trace]:
    frames = iter(clip.frames())
    first = next(frames)
    assert first.tip is not None
    scale, _ = clip.calibration.scale_of(first.frame)
    px_to_mm = 1000 * scale.px_to_m if scale else np.full((2, 2), np.nan)
    starts = [(name, first.tip + offset) for name in methods for offset in offsets]
    followers = [methods[name](first.frame, tip, clip.calibration) for name, tip in starts]
    traces, positions = [Trace(clip.group, name) for name, _ in starts], [tip for _, tip in starts]
    for truth in frames:
        for number, (follow, found) in enumerate(zip(followers, traces, strict=True)):
            began = time.perf_counter()
            estimate = follow(truth.frame)
            seconds = time.perf_counter() - began
            # Where the tracker gives no position, its last one counts.
            if estimate.pixel:
                positions[number] = estimate.pixel.position
            if truth.tip is None:
                continue
            row = _measure(truth, estimate, positions[number] - truth.tip, px_to_mm)
            found.rows.append(
                row | {"seconds": seconds, "time": truth.frame.stamp - first.frame.stamp}
            )
            if watch:
                watch(found, truth, estimate)
    return traces


def _measure(truth: Labelled, estimate: Estimate, miss: Array, px_to_mm: Array) -> dict[str, float]:
    assert truth.tip is not None
    tip, turn, spread = estimate.pixel, math.nan, math.nan
    if tip and tip.heading_sigma:
        turn = abs(math.degrees((tip.heading - truth.heading + math.pi) % math.tau - math.pi))
        spread = float(miss @ np.linalg.solve(tip.covariance, miss))
    return {
        "miss_x": miss[0],
        "miss_y": miss[1],
        "miss_px": math.hypot(*miss),
        "miss_mm": math.hypot(*px_to_mm @ miss),
        "depth_px": truth.tip[1],
        "visible": truth.visible,
        "in_view": truth.in_view,
        "tracking": estimate.state == "tracking" and bool(estimate.metric or not estimate.scale),
        "turn_deg": turn,
        "mahalanobis2": spread,
    }
