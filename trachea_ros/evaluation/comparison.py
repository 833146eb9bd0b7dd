"""The tracheal paper's tables, on simulation: detectors, segmenters and training domains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from sono_ros.arrays import Array
from sono_ros.evaluation.standard_error import mean_and_error
from sono_ros.imaging.frames import Frame
from sono_ros.models.folder import CARD
from sono_ros.simulation.stills import load_stills, split_rng
from sono_ros.system.progress import progress
from sono_ros.system.reports import report
from sono_ros.training.loop import Hardware, fit
from trachea_ros.architecture import Architecture, PaperDetector
from trachea_ros.evaluation.scores import dice
from trachea_ros.network.model import UNet
from trachea_ros.options import CompareOptions
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Domain, Sweep
from trachea_ros.tracker import Tracker
from trachea_ros.training.recipe import Recipe

_DOMAINS: tuple[Domain, ...] = ("controlled", "wild")
TRAINING_SETS = {"in-house": False, "hybrid": True}
_PICTURES, _FRAMES_A_SWEEP, _ROWS = 8, 2, 400
Segment = Callable[[Array], Array]


def compare(options: CompareOptions) -> None:
    """Each network is trained from scratch on the same pictures, and scored on single frames."""
    steps, tissue, device = options.steps, options.tissue, options.device or "auto"
    base, _ = Recipe.load("yolov8n", steps=steps, pictures=_PICTURES)
    hardware, stills = Hardware(device, 1, 1), load_stills(tissue, "test")
    tests = {
        domain: [_frames(domain, seed, stills) for seed in range(options.sweeps)]
        for domain in _DOMAINS
    }
    rows = []
    for training, hybrid in TRAINING_SETS.items():
        recipe = base.model_copy(update={"hybrid": hybrid})
        folder = options.work / f"{steps}-steps" / training
        methods = {"U-Net alone": _whole_frame_unet(recipe, folder / "unet", tissue, hardware)}
        for detector in get_args(PaperDetector):
            architecture = base.architecture.model_copy(update={"detector": detector})
            out = folder / detector
            if not (out / CARD).exists():
                recipe.model_copy(update={"architecture": architecture}).train(
                    out, hardware, None, tissue
                )
            for segmenter in ("unet", "sam2") if architecture == base.architecture else ("sam2",):
                values = {"model": str(out), "device": device, "segmenter": segmenter}
                tracker = Tracker(Params.parse(values | {"key_frame_lag": 0}, "Options"))
                methods[f"{detector} + {segmenter}"] = partial(_segment, tracker)
        for name, segment in progress(methods.items(), "scoring"):
            scores = {
                domain: mean_and_error(np.array([[dice(segment(p), m) for p, m in s] for s in own]))
                for domain, own in tests.items()
            }
            rows.append({"method": name, "training": training} | scores)
    report(f"Simulated test seeds: Dice, after {steps} steps", rows, options.out)


def _frames(domain: Domain, seed: int, stills: Sequence[Array]) -> list[tuple[Array, Array]]:
    sweep = Sweep(split_rng("test", seed, _DOMAINS.index(domain) + 1, 1), domain, _ROWS, stills)
    times = np.linspace(0, sweep.duration / 2, _FRAMES_A_SWEEP).tolist()
    return [(sweep.render(time), sweep.mask(time)) for time in times]


def _segment(tracker: Tracker, picture: Array) -> Array:
    tracker.reset()
    return tracker.update(Frame(picture, 0)).mask


def _whole_frame_unet(
    recipe: Recipe, out: Path, tissue: Path | None, hardware: Hardware
) -> Segment:
    """It learns from whole frames. The paper's learns from crops, and then meets whole frames."""
    architecture: Architecture = recipe.architecture
    torch.manual_seed(recipe.schedule.seed)
    network = UNet(architecture.unet_width)

    def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"mask": binary_cross_entropy_with_logits(shared(batch["picture"]), batch["mask"])}

    batches = partial(recipe.batches(load_stills(tissue, "train")), with_masks=True)
    fit(network, batches, loss, recipe.schedule, out, recipe.model_dump(mode="json"), hardware)
    network.cpu().eval()

    @torch.inference_mode()
    def segment(picture: Array) -> Array:
        small = architecture.shrink(picture)
        logits = replace(
            small, padded=network(torch.tensor(small.padded)[None, None])[0, 0].numpy()
        ).area
        return (cv2.resize(logits, picture.shape[::-1]) > 0).astype(np.uint8)

    return segment
