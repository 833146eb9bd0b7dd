"""`trachea evaluate`, and the scores on a new model's card."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import validation_clips
from sono_ros.evaluation.html import HtmlReport
from sono_ros.evaluation.report import EvaluationReport
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.datasets import clip_name, validation_folders
from sono_ros.recordings.images import read_image
from sono_ros.system.progress import progress
from trachea_ros.estimate import Estimate
from trachea_ros.evaluation import points
from trachea_ros.evaluation.clips import Labelled, labelled_clips, simulated_clips
from trachea_ros.evaluation.points import CARTILAGES, Still
from trachea_ros.evaluation.scores import CLASSES, Measures, measure_all, score
from trachea_ros.labelling.mask_files import MASKS
from trachea_ros.network.engine import Engine
from trachea_ros.options import EvaluateOptions
from trachea_ros.output.overlay import draw
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker

_TRUTH = (255, 0, 255)


def evaluate(options: EvaluateOptions) -> None:
    params, root = options.params(Params), options.source
    report = EvaluationReport(params, options)
    if root and (root / CARTILAGES).is_file():
        report.title = f"Pictures with point labels in {root}"
        report.conclude(_score_stills(root, params, report, options.tolerance), lambda _: None)
        return
    simulated = simulated_clips(options.simulated, options.tissue, params.site)
    clips = report.clips(labelled_clips, simulated)
    settings = {name: {"model": model} for name, model in report.models.items()}
    if len(settings) == 1:
        settings["the paper's rule, boxes"] = {"ordering": "paper", "segmenter": "box"}
    methods = {name: params.model_copy(update=own) for name, own in settings.items()}

    def watch(
        clip: str, method: str, truth: Labelled, estimate: Estimate, found: dict[str, Any]
    ) -> None:
        if found["dice"] is not None and method in report.models:
            caption = f"{clip}: Dice {found['dice']:.2f}"
            if found["wrong"]:
                caption += ", a wrong number"
            badness = found["wrong"] + 1 - found["dice"]
            picture = partial(_compare, report, truth, estimate)
            report.worst.offer(method, (clip, int(truth.frame.stamp)), badness, caption, picture)

    measures = measure_all(clips, methods, watch if options.html else None)
    report.conclude(score(measures), partial(_illustrate, measures))


def _score_stills(
    root: Path, params: Params, report: EvaluationReport, tolerance_px: float
) -> list[dict[str, Any]]:
    """A row for each folder and model. No mask is scored, so SAM2 is not loaded."""
    stills, measures = points.read_stills(root), defaultdict(list)
    for method, model in report.models.items():
        chosen = params.model_copy(update={"model": model, "segmenter": "unet"})
        engine, given = Engine(chosen), Calibration.from_params(params)
        for still in progress(stills, "pictures"):
            own = Calibration.from_params(Params.parse({"mm_per_px": still.mm_per_px}, still.path))
            tracker = Tracker(chosen, engine, calibration=given if given.scales else own)
            image = read_image(still.path)
            if any((c < -0.5).any() or (c > image.shape[1::-1]).any() for c in still.points()):
                raise SonoError(f"A label of {still.path} is outside the picture.")
            estimate = tracker.update(Frame(image, 0))
            found = points.measure_still(still, estimate, tolerance_px)
            measures[clip_name(root, still.path.parent), method].append(found)
            missed, extra = found["cartilages"] - found["found"], found["extra"] or 0
            caption = f"{still.path.name}: {missed} missed, {extra} extra"
            badness = missed + extra + found["wrong_numbers"] + 0.1 * len(estimate.landmarks)
            picture = partial(_mark_points, report.blanked(image), still, estimate)
            report.worst.offer(method, still.path, badness, caption, picture)
    return [
        {"clips": folder, "method": method} | points.summarise_stills(found)
        for (folder, method), found in measures.items()
    ]


def _mark_points(image: Array, still: Still, estimate: Estimate) -> Array:
    picture = draw(image, estimate)
    for point in np.rint(still.points()).astype(int).tolist():
        cv2.drawMarker(picture, point, _TRUTH, cv2.MARKER_TILTED_CROSS, len(picture) // 50)
    return picture


def validate(model: Path, data: Sequence[Path], tissue: Path | None) -> tuple[str, dict[str, Any]]:
    """On the data sets' validation clips if there are any, and else on simulation."""
    params = Params(model=str(model), segmenter="unet")
    name, clips = validation_clips(
        (labelled_clips(folder, params) for folder in validation_folders(data, params.node, MASKS)),
        simulated_clips(1, tissue, params.site, "validation"),
    )
    return f"{name}, with the U-Net", score(measure_all(clips, {str(model): params}))[-1]


def _compare(report: EvaluationReport, truth: Labelled, estimate: Estimate) -> Array:
    outlines = cv2.findContours(np.asarray(truth.mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
        0
    ]
    picture = draw(report.blanked(truth.frame.image), estimate)
    return cv2.drawContours(picture, outlines, -1, _TRUTH, 1 + len(picture) // 400)


def _illustrate(measures: Measures, page: HtmlReport) -> None:
    methods = {method: found for (_, method), found in measures.items()}
    page.heading("Accuracy and latency, over all clips")
    with page.plot("Dice by class", "", "mean Dice") as axes:
        for place, (name, found) in enumerate(methods.items()):
            means = [np.mean(found[f"dice_{kind}"] or [0]) for kind in CLASSES]
            axes.bar(np.arange(len(CLASSES)) + 0.4 * place - 0.2, means, 0.38, label=name)
        axes.set_xticks(range(len(CLASSES)), CLASSES)
    with page.plot("Success", "Dice", "frames above it, %") as axes:
        for name, found in methods.items():
            limits = np.linspace(0, 1, 51)
            axes.plot(
                limits, 100 * (np.array(found["dice"] or [0]) > limits[:, None]).mean(1), label=name
            )
    page.latencies({name: np.array(found["seconds"]) for name, found in methods.items()})
