"""`mrtrack evaluate`, and the scores on a new model's card."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mrtrack_ros.estimate import Estimate
from mrtrack_ros.evaluation.clips import Labelled, folder_clip, in_pairs, labelled_clips
from mrtrack_ros.evaluation.scores import column, overlaps, score
from mrtrack_ros.evaluation.simulated import simulated_clips
from mrtrack_ros.evaluation.traces import Trace, trace, tracker_follower
from mrtrack_ros.labelling.tips_file import TIPS, with_true_tips
from mrtrack_ros.options import EvaluateOptions
from mrtrack_ros.output.overlay import draw
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.evaluation.clip import Clip, validation_clips
from sono_ros.evaluation.html import HtmlReport
from sono_ros.evaluation.report import EvaluationReport
from sono_ros.recordings.datasets import validation_folders

_MOST_DEPTH_PLOTS = 12


def evaluate(options: EvaluateOptions) -> None:
    params = options.params(Params)
    report = EvaluationReport(params, options)
    simulated = simulated_clips(
        options.simulated, options.tissue, options.fps or 30, options.unaided
    )
    clips: Iterable[Clip[Labelled]] = report.clips(labelled_clips, simulated)
    methods = {
        name: tracker_follower(params.model_copy(update={"model": model}), options.unaided)
        for name, model in report.models.items()
    }

    def watch(found: Trace, truth: Labelled, estimate: Estimate) -> None:
        row = found.rows[-1]
        if truth.in_view:
            caption = f"{found.group} at {row['time']:.2f} s: {row['miss_px']:.1f} px off"
            moment, picture = (
                (id(found), int(row["time"])),
                partial(_compare, report, truth, estimate),
            )
            report.worst.offer(found.method, moment, row["miss_px"], caption, picture)

    clips = in_pairs(clips, options.pairs) if options.pairs else clips
    traces = trace(clips, methods, options.jitter, watch if options.html else None)
    report.conclude(score(traces), partial(_illustrate, traces))


def validate(model: Path, data: Sequence[Path], tissue: Path | None) -> tuple[str, dict[str, Any]]:
    """On the data sets' validation clips if there are any, and else on simulation."""
    params = Params(model=str(model))
    held = with_true_tips(validation_folders(data, params.node, TIPS))
    name, clips = validation_clips(
        (labelled_clips(folder, params) for folder in held),
        simulated_clips(1, tissue, split="validation"),
    )
    return name, score(trace(clips, {str(model): tracker_follower(params)}))[-1]


def second_opinion(folder: Path) -> str:
    """How far the shipped tracker is from a clip's labels. A wrong calibration shows here."""
    params = Params()
    (found,) = trace([folder_clip(folder, "", params)], {"": tracker_follower(params)})
    tracking = found["tracking"] > 0
    if not tracking.any():
        return "The shipped tracker sees no needle at these labels."
    px, mm = (float(np.median(found[name][tracking])) for name in ("miss_px", "miss_mm"))
    distance = f"{px:.1f} px" if np.isnan(mm) else f"{mm:.1f} mm"
    return f"The shipped tracker follows {tracking.mean():.0%} of them, at a median {distance}."


def _compare(report: EvaluationReport, truth: Labelled, estimate: Estimate) -> Array:
    picture = draw(report.blanked(truth.frame.image), estimate)
    at = np.rint(np.asarray(truth.tip)).astype(int)
    size = len(picture) // 25
    return cv2.drawMarker(
        picture, at.tolist(), (255, 0, 255), cv2.MARKER_CROSS, size, 1 + size // 20
    )


def _illustrate(traces: Sequence[Trace], page: HtmlReport) -> None:
    methods = {t.method: [u for u in traces if u.method == t.method] for t in traces}
    page.heading("Accuracy and latency")
    with page.plot("Success", "overlap of 40 px boxes", "frames above it, %") as axes:
        for name, own in methods.items():
            values, limits = overlaps(own)[column(own, "in_view") > 0], np.linspace(0, 1, 51)
            axes.plot(limits, 100 * (values > limits[:, None]).mean(1), label=name)
    with page.plot("Precision", "error, px", "frames within it, %") as axes:
        for name, own in methods.items():
            values = column(own, "miss_px")[column(own, "in_view") > 0]
            limits = np.linspace(0, 50, 101)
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
