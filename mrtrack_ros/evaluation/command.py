"""`mrtrack evaluate`, and the scores on a new model's card."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mrtrack_ros.estimate import Estimate
from mrtrack_ros.evaluation.clips import Labelled, in_pairs, labelled_clips, with_true_tips
from mrtrack_ros.evaluation.follower import tracker_follower
from mrtrack_ros.evaluation.scores import column, overlaps, score
from mrtrack_ros.evaluation.simulated import simulated_clips
from mrtrack_ros.evaluation.traces import Trace, trace
from mrtrack_ros.labels import TIPS
from mrtrack_ros.overlay import draw
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.datasets import validation_folders
from sono_ros.evaluation.page import Page
from sono_ros.evaluation.verdict import Verdict
from sono_ros.memory import reuse_large_buffers

_MOST_DEPTH_PLOTS = 12


def evaluate(params: Params, options: dict[str, Any]) -> None:
    reuse_large_buffers()
    verdict = Verdict("mrtrack", params, options)
    if root := verdict.source:
        own = labelled_clips(root, params, options["topic"], options["fps"], options["split"])
        clips = verdict.noting_the_seen(own)
    else:
        rate, unaided = options["fps"] or 30, options["unaided"]
        clips = simulated_clips(options["simulated"], verdict.tissue, rate, unaided)
    methods = {
        name: tracker_follower(params.model_copy(update={"model": model}), options["unaided"])
        for name, model in verdict.models.items()
    }

    def watch(found: Trace, truth: Labelled, estimate: Estimate) -> None:
        row = found.rows[-1]
        if truth.in_view:
            caption = f"{found.group} at {row['time']:.2f} s: {row['miss_px']:.1f} px off"
            verdict.worst.offer(
                found.method,
                (id(found), int(row["time"])),
                row["miss_px"],
                caption,
                partial(_compare, verdict, truth, estimate),
            )

    clips = in_pairs(clips, options["pairs"]) if options["pairs"] else clips
    traces = trace(clips, methods, options["jitter"], watch if options["html"] else None)
    verdict.conclude(score(traces), partial(_illustrate, traces))


def validate(model: Path, data: Sequence[Path], tissue: Path | None) -> tuple[str, dict[str, Any]]:
    """On the data sets' validation clips if there are any, and else on simulation."""
    params = Params(model=str(model))
    held = with_true_tips(validation_folders(data, "mrtrack", TIPS))
    clips = [clip for folder in held for clip in labelled_clips(folder, params)]
    chosen = clips or simulated_clips(1, tissue, split="validation")
    row = score(trace(chosen, {str(model): tracker_follower(params)}))[-1]
    return "validation clips" if clips else "simulated validation seeds", row


def _compare(verdict: Verdict, truth: Labelled, estimate: Estimate) -> Array:
    picture, at = (
        draw(verdict.blanked(truth.frame.image), estimate),
        np.rint(np.asarray(truth.tip)).astype(int),
    )
    size = len(picture) // 25
    return cv2.drawMarker(
        picture, at.tolist(), (255, 0, 255), cv2.MARKER_CROSS, size, 1 + size // 20
    )


def _illustrate(traces: Sequence[Trace], page: Page) -> None:
    methods = {t.method: [u for u in traces if u.method == t.method] for t in traces}
    page.heading("Accuracy and latency")
    with page.plot("Success", "overlap of 40 px boxes", "frames above it, %") as axes:
        for name, own in methods.items():
            values, limits = overlaps(own)[column(own, "in_view") > 0], np.linspace(0, 1, 51)
            axes.plot(limits, 100 * (values > limits[:, None]).mean(1), label=name)
    with page.plot("Precision", "error, px", "frames within it, %") as axes:
        for name, own in methods.items():
            values, limits = (
                column(own, "miss_px")[column(own, "in_view") > 0],
                np.linspace(0, 50, 101),
            )
            axes.plot(limits, 100 * (values <= limits[:, None]).mean(1), label=name)
    page.latencies({name: column(own, "seconds") for name, own in methods.items()})
    page.heading("The tip's depth, in each group's first clip")
    for group in list(dict.fromkeys(t.group for t in traces if t["in_view"].any()))[
        :_MOST_DEPTH_PLOTS
    ]:
        with page.plot(group, "time, s", "depth, px") as axes:
            for name, own in methods.items():
                first = next(t for t in own if t.group == group)
                depth = np.where(first["tracking"], first["depth_px"] + first["miss_y"], np.nan)
                axes.plot(first["time"], depth, ".", markersize=3, label=name)
            axes.plot(first["time"], first["depth_px"], "k", linewidth=0.7, label="true")
            axes.invert_yaxis()
