"""Dice, wrong and given numbers, and the site's error."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.evaluation.clip import Clip
from sono_ros.evaluation.timing import timing_scores
from sono_ros.system.progress import progress
from trachea_ros.estimate import Estimate, Landmark
from trachea_ros.evaluation.clips import Labelled
from trachea_ros.labels import CC, TC, UNKNOWN
from trachea_ros.network.engine import Engine
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker

Measures = dict[tuple[str, str], dict[str, list[float]]]
"""For each group and method, every frame's values by name."""
Watch = Callable[[str, str, Labelled, Estimate, dict[str, Any]], None]
CLASSES = {"TC": (TC, TC), "CR": (CC, 255)}
"""The detector's classes, and the mask's values in each."""


def dice(first: Array, second: Array) -> float | None:
    """The Dice score of two uint8 masks, whatever their labels. None when both are empty."""
    total = cv2.countNonZero(first) + cv2.countNonZero(second)
    return 2 * cv2.countNonZero(cv2.min(first, second)) / total if total else None


def is_misnumbered(landmark: Landmark, truth: Array) -> bool:
    """Numbered, and not as the true cartilage that covers most of its columns, if there is any.

    A true ring without a number contradicts only the TC.
    """
    if landmark.label > UNKNOWN:
        return False
    left, right = (round(landmark.pixel[0] + side * landmark.width_px / 2) for side in (-1, 1))
    labels = truth[:, max(left, 0) : right + 1].max(0)
    if not labels.any():
        return True
    true = np.bincount(labels[labels > 0]).argmax()
    return bool(true != landmark.label if true < UNKNOWN else landmark.label == TC)


def measure_all(
    clips: Iterable[Clip[Labelled]], methods: Mapping[str, Params], watch: Watch | None = None
) -> Measures:
    """All methods see each frame in the same run. Several groups are followed by `all`."""
    measures: Measures = defaultdict(lambda: defaultdict(list))
    by_model = {params.model: params for params in methods.values()}
    engines = {model: Engine(params) for model, params in by_model.items()}
    for clip in progress(clips, "clips"):
        trackers = {
            name: Tracker(params, engines[params.model], calibration=clip.calibration)
            for name, params in methods.items()
        }
        for name, frame in _run(clip, trackers, watch):
            for key, value in frame.items():
                if value is not None:
                    measures[clip.group, name][key].append(float(value))
    if len(measures) > len(methods):
        for (_, name), found in list(measures.items()):
            for key, values in found.items():
                measures["all", name][key] += values
    return measures


def score(measures: Measures) -> list[dict[str, Any]]:
    return [
        {"clips": group, "method": name} | _summarise(found)
        for (group, name), found in measures.items()
    ]


def _run(
    clip: Clip[Labelled], trackers: Mapping[str, Tracker], watch: Watch | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    tc_seen = False
    for truth in clip.frames():
        tc_seen |= truth.mask is not None and bool((truth.mask == TC).any())
        for name, tracker in trackers.items():
            began = time.perf_counter()
            estimate = tracker.update(truth.frame)
            seconds = time.perf_counter() - began
            found = _measure(estimate, truth, tc_seen)
            if watch and found:
                watch(clip.group, name, truth, estimate, found)
            yield name, {"seconds": seconds} | found


def _measure(estimate: Estimate, truth: Labelled, tc_seen: bool) -> dict[str, Any]:
    if truth.mask is None:
        return {}
    levels = truth.mask if truth.levels is None else truth.levels
    numbered = estimate.numbered if tc_seen and truth.mask.any() else None
    found = {
        "dice": dice(estimate.mask, truth.mask),
        "wrong": any(is_misnumbered(landmark, levels) for landmark in estimate.landmarks),
        "numbered": numbered,
        "ordinary_numbered": numbered if truth.ordinary else None,
        "site": estimate.site is not None,
        "site_aside": estimate.site is not None and truth.off_midline,
    }
    for kind, limits in CLASSES.items():
        found[f"dice_{kind}"] = dice(
            *(cv2.inRange(m, *map(np.array, limits)) for m in (estimate.mask, truth.mask))
        )
    if truth.bodies is not None:
        outside_shadows = cv2.compare(truth.mask, truth.bodies, cv2.CMP_EQ)
        found["dice_cartilage"] = dice(estimate.mask & outside_shadows, truth.bodies)
    if estimate.site and truth.site_px is not None and estimate.scale:
        miss_mm = 1000 * np.abs(estimate.scale.px_to_m @ (estimate.site.pixel - truth.site_px))
        found["along"], found["depth"] = miss_mm
        found["site_error"] = np.hypot(*miss_mm)
    return found


def _summarise(found: Mapping[str, list[float]]) -> dict[str, Any]:
    def mean(key: str, factor: float = 1) -> float | None:
        return factor * float(np.mean(found[key])) if found[key] else None

    return {
        "frames": len(found["wrong"]),
        "dice": mean("dice"),
        **{f"dice_{kind}": mean(f"dice_{kind}") for kind in CLASSES},
        "dice_cartilage": mean("dice_cartilage"),
        "wrong_%": mean("wrong", 100),
        "numbered_%": mean("numbered", 100),
        "ordinary_numbered_%": mean("ordinary_numbered", 100),
        "sites": int(sum(found["site"])),
        "sites_aside": int(sum(found["site_aside"])),
        "site_along_mm": mean("along"),
        "site_depth_mm": mean("depth"),
        "site_worst_mm": max(found["site_error"], default=None),
    } | timing_scores(np.array(found["seconds"]))
