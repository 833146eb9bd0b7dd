"""The time of a whole `update`, beside the paper's backbone on the same core."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import timm
import torch

from mrtrack_ros.engine import Engine
from mrtrack_ros.params import Params
from mrtrack_ros.simulation.scene import Scene
from mrtrack_ros.tracker import Tracker
from sono_ros.frames import Frame
from sono_ros.memory import reuse_large_buffers
from sono_ros.simulation.screen import Screen
from sono_ros.simulation.stills import split_rng

_SCREENS = ((640, 480), (1920, 1080))
_FRAMES = 600


def time_updates(params: Params) -> list[dict[str, Any]]:
    reuse_large_buffers()
    torch.set_num_threads(1)
    vit = timm.create_model("vit_base_patch16_384", num_classes=0).eval()
    with torch.inference_mode():
        passes = [_milliseconds(partial(vit, torch.randn(1, 3, 384, 384))) for _ in range(6)][1:]
    timings = {"ViT-Base at 384 px, eager": passes}

    engine, scene = Engine(params), Scene(split_rng("test", 0), "manual", 400)
    pictures = [scene.render(number / 120) for number in range(_FRAMES)]
    for width, height in _SCREENS:
        screen = Screen(scene.probe, width, height)
        update = {"roi": screen.roi, "mm_per_px": screen.mm_per_px}
        tracker = Tracker(params.model_copy(update=update), engine)
        tracker.select_tip(tuple(screen.place(scene.truth(0).tip)))
        timings[f"update, {width}x{height} BGR"] = [
            _milliseconds(partial(tracker.update, Frame(screen.show(picture), number / 120)))
            for number, picture in enumerate(pictures)
        ]
    return [
        {
            "what": what,
            "p50_ms": float(np.median(times)),
            "p99_ms": float(np.percentile(times, 99)),
            "fps": 1000 / float(np.mean(times)),
            "times_faster": float(np.median(passes) / np.median(times)),
        }
        for what, times in timings.items()
    ]


def _milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)
