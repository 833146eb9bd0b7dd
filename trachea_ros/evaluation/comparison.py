"""The tracheal paper's tables, on simulation: detectors, segmenters and training domains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from sono_ros.arrays import Array
from sono_ros.evaluation.spread import mean_and_error
from sono_ros.frames import Frame
from sono_ros.progress import progress
from sono_ros.simulation.stills import load_stills, split_rng
from sono_ros.training.loop import Machine, fit
from sono_ros.weights import CARD
from trachea_ros.architecture import Architecture, PaperDetector
from trachea_ros.evaluation.scores import dice
from trachea_ros.network.model import UNet
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Domain, Sweep
from trachea_ros.tracker import Tracker
from trachea_ros.training.recipe import Recipe

_DOMAINS: tuple[Domain, ...] = ("controlled", "wild")
_PICTURES, _FRAMES_A_SWEEP, _ROWS = 8, 2, 400
Segment = Callable[[Array], Array]


def compare_all(
    work: Path, steps: int, sweeps: int, tissue: Path | None, device: str
) -> list[dict[str, Any]]:
    """Each network is trained from scratch on the same pictures, and scored on single frames."""
    base, _ = Recipe.load("yolov8n", steps=steps, pictures=_PICTURES)
    machine, stills = Machine(device, 1, 1), load_stills(tissue, "test")
    tests = {
        domain: [_frames(domain, seed, stills) for seed in range(sweeps)] for domain in _DOMAINS
    }
    rows = []
    for training, hybrid in (("in-house", False), ("hybrid", True)):
        recipe, folder = (
            base.model_copy(update={"hybrid": hybrid}),
            work / f"{steps}-steps" / training,
        )
        methods = {"U-Net alone": _whole_frame_unet(recipe, folder / "unet", tissue, machine)}
        for detector in get_args(PaperDetector):
            size, out = (
                base.architecture.model_copy(update={"detector": detector}),
                folder / detector,
            )
            if not (out / CARD).exists():
                recipe.model_copy(update={"architecture": size}).train(out, machine, None, tissue)
            for segmenter in ("unet", "sam2") if size == base.architecture else ("sam2",):
                values = {"model": str(out), "device": device, "segmenter": segmenter}
                tracker = Tracker(Params.parse(values | {"key_frame_lag": 0}, "Options"))
                methods[f"{detector} + {segmenter}"] = partial(_segment, tracker)
        for name, segment in progress(methods.items(), "scoring"):
            scores = {
                domain: mean_and_error(np.array([[dice(segment(p), m) for p, m in s] for s in own]))
                for domain, own in tests.items()
            }
            rows.append({"method": name, "training": training} | scores)
    return rows


def _frames(domain: Domain, seed: int, stills: Sequence[Array]) -> list[tuple[Array, Array]]:
    sweep = Sweep(split_rng("test", seed, _DOMAINS.index(domain) + 1, 1), domain, _ROWS, stills)
    times = np.linspace(0, sweep.duration / 2, _FRAMES_A_SWEEP).tolist()
    return [(sweep.render(time), sweep.mask(time)) for time in times]


def _segment(tracker: Tracker, picture: Array) -> Array:
    tracker.reset()
    return tracker.update(Frame(picture, 0)).mask


def _whole_frame_unet(recipe: Recipe, out: Path, tissue: Path | None, machine: Machine) -> Segment:
    """It learns from whole frames. The paper's learns from crops, and then meets whole frames."""
    size: Architecture = recipe.architecture
    torch.manual_seed(recipe.schedule.seed)
    network = UNet(size.unet_width)

    def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"mask": binary_cross_entropy_with_logits(shared(batch["picture"]), batch["mask"])}

    views = recipe.views(load_stills(tissue, "train"))
    fit(network, views, loss, recipe.schedule, out, recipe.model_dump(mode="json"), machine)
    network.cpu().eval()

    @torch.inference_mode()
    def segment(picture: Array) -> Array:
        small = size.shrink(picture)
        logits = replace(
            small, padded=network(torch.tensor(small.padded)[None, None])[0, 0].numpy()
        ).area
        return (cv2.resize(logits, picture.shape[::-1]) > 0).astype(np.uint8)

    return segment
