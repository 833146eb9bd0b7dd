"""`trachea evaluate`, and the scores on a new model's card."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.datasets import validation_folders
from sono_ros.evaluation.page import Page
from sono_ros.evaluation.verdict import Verdict
from sono_ros.memory import reuse_large_buffers
from trachea_ros.estimate import Estimate
from trachea_ros.evaluation.clips import Labelled, labelled_clips, simulated_clips
from trachea_ros.evaluation.scores import CLASSES, Measures, measure_all, score
from trachea_ros.overlay import draw
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker
from trachea_ros.truth import MASKS


def evaluate(params: Params, options: dict[str, Any]) -> None:
    reuse_large_buffers()
    verdict = Verdict("trachea", params, options)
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
                partial(_compare, truth, estimate),
            )

    measures = measure_all(clips, trackers, watch if options["html"] else None)
    verdict.conclude(score(measures), partial(_illustrate, measures))


def validate(model: Path, data: Sequence[Path], tissue: Path | None) -> tuple[str, dict[str, Any]]:
    """On the data sets' validation clips if there are any, and else on simulation."""
    params = Params(model=str(model), segmenter="unet")
    held = validation_folders(data, "trachea", MASKS)
    clips = [clip for folder in held for clip in labelled_clips(folder, params)]
    chosen = clips or simulated_clips(1, tissue, params.site, "validation")
    row = score(measure_all(chosen, {str(model): Tracker(params)}))[-1]
    return f"{'validation clips' if clips else 'simulated validation seeds'}, with the U-Net", row


def _compare(truth: Labelled, estimate: Estimate) -> Array:
    outlines = cv2.findContours(np.asarray(truth.mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
        0
    ]
    picture = draw(truth.frame.image, estimate)
    return cv2.drawContours(picture, outlines, -1, (255, 0, 255), 1 + len(picture) // 400)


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
