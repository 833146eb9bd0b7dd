"""Dice, wrong and given numbers, and the site's error."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.progress import progress
from trachea_ros.estimate import Estimate, Landmark
from trachea_ros.evaluation.clips import Clip, Labelled
from trachea_ros.labels import TC, UNKNOWN
from trachea_ros.tracker import Tracker


def dice(first: Array, second: Array) -> float | None:
    """Of all shadows together, whatever their labels. None when both masks are empty."""
    total = cv2.countNonZero(first) + cv2.countNonZero(second)
    return 2 * cv2.countNonZero(cv2.min(first, second)) / total if total else None


def is_misnumbered(landmark: Landmark, truth: Array) -> bool:
    """Numbered, and not as the true shadow that covers most of its columns, if there is any."""
    if landmark.label > UNKNOWN:
        return False
    left, right = (round(landmark.pixel[0] + side * landmark.width_px / 2) for side in (-1, 1))
    labels = truth[:, max(left, 0) : right + 1].max(0)
    return not labels.any() or bool(np.bincount(labels[labels > 0]).argmax() != landmark.label)


def score(clips: Iterable[Clip], trackers: Mapping[str, Tracker]) -> list[dict[str, Any]]:
    """One row for each group and tracker. All trackers see each frame in the same run."""
    measures: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for clip in progress(clips, "clips"):
        for name, frame in _run(clip, trackers):
            for key, value in frame.items():
                if value is not None:
                    measures[clip.group, name][key].append(float(value))
    return [
        {"clips": group, "method": name} | _summarise(found)
        for (group, name), found in measures.items()
    ]


def _run(clip: Clip, trackers: Mapping[str, Tracker]) -> Iterator[tuple[str, dict[str, Any]]]:
    for tracker in trackers.values():
        tracker.reset()
        tracker.calibration = clip.calibration
    tc_seen = False
    for truth in clip.frames():
        tc_seen |= truth.mask is not None and bool((truth.mask == TC).any())
        for name, tracker in trackers.items():
            began = time.perf_counter()
            estimate = tracker.update(truth.frame)
            seconds = time.perf_counter() - began
            yield name, {"seconds": seconds} | _measure(estimate, truth, tc_seen)


def _measure(estimate: Estimate, truth: Labelled, tc_seen: bool) -> dict[str, Any]:
    if truth.mask is None:
        return {}
    numbered = any(landmark.label < UNKNOWN for landmark in estimate.landmarks)
    found = {
        "dice": dice(estimate.mask, truth.mask),
        "wrong": any(is_misnumbered(landmark, truth.mask) for landmark in estimate.landmarks),
        "numbered": numbered if tc_seen and truth.mask.any() else None,
        "site": estimate.site is not None,
        "site_aside": estimate.site is not None and truth.off_midline,
    }
    if estimate.site and truth.site_px is not None and estimate.scale:
        miss_mm = 1000 * np.abs(estimate.scale.px_to_m @ (estimate.site.pixel - truth.site_px))
        found["along"], found["depth"] = miss_mm
    return found


def _summarise(found: Mapping[str, list[float]]) -> dict[str, Any]:
    def mean(key: str, factor: float = 1) -> float | None:
        return factor * float(np.mean(found[key])) if found[key] else None

    return {
        "frames": len(found["wrong"]),
        "dice": mean("dice"),
        "wrong_%": mean("wrong", 100),
        "numbered_%": mean("numbered", 100),
        "sites": int(sum(found["site"])),
        "sites_aside": int(sum(found["site_aside"])),
        "site_along_mm": mean("along"),
        "site_depth_mm": mean("depth"),
        "fps": 1 / float(np.mean(found["seconds"])),
    }
