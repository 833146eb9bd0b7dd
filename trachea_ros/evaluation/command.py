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
from sono_ros.datasets import clip_name, validation_folders
from sono_ros.errors import SonoError
from sono_ros.evaluation.page import Page
from sono_ros.evaluation.verdict import Verdict
from sono_ros.frames import Frame
from sono_ros.memory import reuse_large_buffers
from sono_ros.progress import progress
from sono_ros.recordings.images import read_image
from trachea_ros.estimate import Estimate
from trachea_ros.evaluation.clips import Labelled, labelled_clips, simulated_clips
from trachea_ros.evaluation.points import (
    CARTILAGES,
    Still,
    measure_still,
    read_stills,
    summarise_stills,
)
from trachea_ros.evaluation.scores import CLASSES, Measures, measure_all, score
from trachea_ros.overlay import draw
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker
from trachea_ros.truth import MASKS

_TRUTH = (255, 0, 255)


def evaluate(params: Params, options: dict[str, Any]) -> None:
    reuse_large_buffers()
    verdict = Verdict("trachea", params, options)
    if verdict.source and (verdict.source / CARTILAGES).is_file():
        verdict.title = f"Pictures with point labels in {verdict.source}"
        rows = _score_stills(verdict.source, params, verdict, options["tolerance"])
        verdict.conclude(rows, lambda _: None)
        return
    if root := verdict.source:
        labelled = labelled_clips(root, params, options["topic"], options["fps"], options["split"])
        clips = verdict.noting_the_seen(labelled)
    else:
        clips = simulated_clips(options["simulated"], verdict.tissue, params.site)
    settings = {name: {"model": model} for name, model in verdict.models.items()}
    if len(settings) == 1:
        settings["the paper's rule, boxes"] = {"ordering": "paper", "segmenter": "box"}
    trackers = {name: Tracker(params.model_copy(update=own)) for name, own in settings.items()}

    def watch(
        clip: str, method: str, truth: Labelled, estimate: Estimate, found: dict[str, Any]
    ) -> None:
        if found["dice"] is not None and method in verdict.models:
            caption = f"{clip}: Dice {found['dice']:.2f}" + ", a wrong number" * found["wrong"]
            badness = found["wrong"] + 1 - found["dice"]
            verdict.worst.offer(
                method,
                (clip, int(truth.frame.stamp)),
                badness,
                caption,
                partial(_compare, verdict, truth, estimate),
            )

    measures = measure_all(clips, trackers, watch if options["html"] else None)
    verdict.conclude(score(measures), partial(_illustrate, measures))


def _score_stills(
    root: Path, params: Params, verdict: Verdict, tolerance_px: float
) -> list[dict[str, Any]]:
    """A row for each folder and model. No mask is scored, so SAM2 is not loaded."""
    stills, measures = read_stills(root), defaultdict(list)
    for method, model in verdict.models.items():
        tracker = Tracker(params.model_copy(update={"model": model, "segmenter": "unet"}))
        given = tracker.calibration
        for still in progress(stills, "pictures"):
            own = Calibration.from_params(Params.parse({"mm_per_px": still.mm_per_px}, still.path))
            tracker.calibration = given if given.scales else own
            tracker.reset()
            image = read_image(still.path)
            if any((c < -0.5).any() or (c > image.shape[1::-1]).any() for c in still.points()):
                raise SonoError(f"A label of {still.path} is outside the picture.")
            estimate = tracker.update(Frame(image, 0))
            found = measure_still(still, estimate, tolerance_px)
            measures[clip_name(root, still.path.parent), method].append(found)
            missed, extra = found["cartilages"] - found["found"], found["extra"] or 0
            caption = f"{still.path.name}: {missed} missed, {extra} extra"
            badness = missed + extra + found["wrong_numbers"] + 0.1 * len(estimate.landmarks)
            picture = partial(_mark_points, verdict.blanked(image), still, estimate)
            verdict.worst.offer(method, still.path, badness, caption, picture)
    return [
        {"clips": folder, "method": method} | summarise_stills(found)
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
    held = validation_folders(data, "trachea", MASKS)
    clips = [clip for folder in held for clip in labelled_clips(folder, params)]
    chosen = clips or simulated_clips(1, tissue, params.site, "validation")
    row = score(measure_all(chosen, {str(model): Tracker(params)}))[-1]
    return f"{'validation clips' if clips else 'simulated validation seeds'}, with the U-Net", row


def _compare(verdict: Verdict, truth: Labelled, estimate: Estimate) -> Array:
    outlines = cv2.findContours(np.asarray(truth.mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
        0
    ]
    picture = draw(verdict.blanked(truth.frame.image), estimate)
    return cv2.drawContours(picture, outlines, -1, _TRUTH, 1 + len(picture) // 400)


def _illustrate(measures: Measures, page: Page) -> None:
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
