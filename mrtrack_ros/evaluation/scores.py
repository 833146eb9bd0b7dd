"""The papers' scores, and those that say how far a controller can trust a tracker."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from mrtrack_ros.evaluation.traces import Trace
from sono_ros.arrays import Array
from sono_ros.evaluation.timing import timing_scores

BOX_PX, PRECISION_PX, WRONG_MM, FOUND_PX, FOUND_S = 40, 20, 3.0, 15, 1.0
_CHI2_95, _LAPSE_FRAMES = 5.991, 5


def score(traces: Sequence[Trace]) -> list[dict[str, Any]]:
    """One row for each group and method, and one for all of a method's clips with a needle."""
    groups: dict[tuple[str, str], list[Trace]] = defaultdict(list)
    for trace in traces:
        groups[trace.group, trace.method].append(trace)
    if len({group for group, _ in groups}) > 1:
        for trace in traces:
            if trace["visible"].any():
                groups["all", trace.method].append(trace)
    return [
        {"clips": group, "method": method} | _accuracy(found) | _trust(found)
        for (group, method), found in groups.items()
    ]


def column(traces: Sequence[Trace], name: str) -> Array:
    return np.concatenate([trace[name] for trace in traces])


def overlaps(traces: Sequence[Trace]) -> Array:
    """The IoU of boxes around the true and the reported tip."""
    x, y = (np.maximum(BOX_PX - np.abs(column(traces, n)), 0) for n in ("miss_x", "miss_y"))
    return x * y / (2 * BOX_PX**2 - x * y)


def _accuracy(traces: Sequence[Trace]) -> dict[str, Any]:
    """Over the frames whose tip is in view, faded or not, whatever the tracker's state."""
    in_view = column(traces, "in_view") > 0
    miss_px, miss_mm = (column(traces, name)[in_view] for name in ("miss_px", "miss_mm"))
    return {
        "frames": len(in_view),
        # The area under the success curve is the mean overlap.
        "auc_%": _mean(100 * overlaps(traces)[in_view]),
        "p_%": _mean(100 * (miss_px <= PRECISION_PX)),
        "err_px": _mean(miss_px),
        "sd_px": _deviation(miss_px),
        "err_mm": _mean(miss_mm),
        "sd_mm": _deviation(miss_mm),
    }


def _trust(traces: Sequence[Trace]) -> dict[str, Any]:
    visible, tracking = (column(traces, name) > 0 for name in ("visible", "tracking"))
    miss_mm, turn, spread = (
        column(traces, name)[tracking] for name in ("miss_mm", "turn_deg", "mahalanobis2")
    )
    delays = [frames for trace in traces for frames in _recoveries(trace)]
    return {
        "tracking_%": _mean(100 * (tracking[visible] if visible.any() else tracking)),
        "wrong_%": _mean(np.where(np.isnan(miss_mm), np.nan, 100 * (miss_mm > WRONG_MM))),
        "found_%": _mean(100 * np.array([_is_found(t) for t in traces if t["visible"].any()])),
        "recovery": float(np.median(delays)) if delays else None,
        "recovery_p90": float(np.percentile(delays, 90)) if delays else None,
        "angle_deg": _mean(turn),
        "ellipse_%": _mean(np.where(np.isnan(spread), np.nan, 100 * (spread <= _CHI2_95))),
    } | timing_scores(column(traces, "seconds"))


def _is_found(trace: Trace) -> bool:
    """The first result comes soon, and is on the tip."""
    (results,) = np.nonzero(trace["tracking"])
    first = trace.rows[results[0]] if len(results) else None
    return bool(first and first["time"] <= FOUND_S and first["miss_px"] <= FOUND_PX)


def _recoveries(trace: Trace) -> list[int]:
    """Frames from each return of a hidden tip to a right result, or else to its next hiding."""
    right = (trace["tracking"] > 0) & (trace["miss_mm"] <= WRONG_MM)
    delays, start, hidden = [], 0, 0
    for visible, run in groupby(trace["visible"]):
        length = len(list(run))
        if visible and hidden >= _LAPSE_FRAMES:
            delays.append(int(np.append(right[start : start + length], True).argmax()))
        start, hidden = start + length, length
    return delays


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) and not np.isnan(values).any() else None


def _deviation(values: Array) -> float | None:
    return None if _mean(values) is None else float(values.std())
