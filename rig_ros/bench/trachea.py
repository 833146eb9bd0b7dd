"""The time of a whole `update`: beside ultralytics' own, and beside the paper's way with SAM2."""

from functools import partial
from typing import Any

import numpy as np
import torch

from rig_ros.bench.clip import LARGE, SMALL
from rig_ros.bench.figures import Row, time_calls, with_speedups
from rig_ros.bench.nodes import TRACHEA
from rig_ros.bench.suite import Bench, run_bench
from sono_ros.arrays import Array
from sono_ros.commands.options import BenchOptions
from sono_ros.imaging.frames import Frame
from sono_ros.models.graphs import has_cuda
from sono_ros.simulation.stills import split_rng
from trachea_ros.evaluation.clips import sweep_clip
from trachea_ros.evaluation.scores import dice
from trachea_ros.network.engine import Engine
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Sweep
from trachea_ros.tracker import Tracker
from trachea_ros.training.recipe import Recipe

_EVERY_FRAME = {"segmenter": "sam2", "key_frame_lag": 0.0, "threads": 2}
_PAPER = _EVERY_FRAME | {"sam2_size": 1024, "sam2_memory": True}
_FIRST_COMPARED = 60


def time_updates(bench: Bench) -> list[Row]:
    """Time `update` without SAM2, whose thread would work unmeasured between the frames."""
    params, clip = Params(**bench.params), bench.clip
    engine, rows = Engine(params), [_time_ultralytics(bench)]
    for segmenter, size, times in (
        ("unet", SMALL, 1),
        ("unet", LARGE, 1),
        ("unet", SMALL, 10),
        ("box", LARGE, 1),
    ):
        own = clip.params(size) | {"segmenter": segmenter}
        update = Tracker(params.model_copy(update=own), engine).update
        frames = clip.frames(size, times * bench.frames)
        rows.append(time_calls(f"update, {segmenter}, {size[0]}x{size[1]}", update, frames))
    return with_speedups(rows, "fps")


def time_papers_way(bench: Bench) -> list[Row]:
    """Time each way to make masks, and score all on the frames that the slowest one ran."""
    params = Params(**bench.params)
    engine, sweep = Engine(params), Sweep(split_rng("test", bench.seed), "controlled", 400)
    truths = list(sweep_clip("", sweep, params.site).frames())
    length = bench.frames if has_cuda(params.device) else max(bench.frames // 36, 2)
    compared, rows = truths[_FIRST_COMPARED:][:length], []
    for what, own, shown in (
        ("SAM2 on every frame, at 1024 px with memory", _PAPER, compared),
        ("SAM2 on every frame", _EVERY_FRAME, compared),
        ("SAM2 on key frames", {"segmenter": "sam2"}, truths),
        ("U-Net", {"segmenter": "unet"}, truths),
    ):
        masks: dict[float, Array] = {}
        update = partial(_keep_mask, Tracker(params.model_copy(update=own), engine), masks)
        figures = time_calls(what, update, [truth.frame for truth in shown])
        scores = [dice(masks[t.frame.stamp], np.asarray(t.mask)) or 0.0 for t in compared]
        rows.append(figures | {"dice": float(np.mean(scores))})
    return with_speedups(rows, "fps")


def _keep_mask(tracker: Tracker, masks: dict[float, Array], frame: Frame) -> None:
    masks[frame.stamp] = tracker.update(frame).mask


def _time_ultralytics(bench: Bench) -> Row:
    """Untrained it finds nothing, so it is spared its masks, and is at its quickest."""
    import ultralytics

    model: Any = ultralytics.YOLO("yolov8n-seg.yaml")
    predict = partial(model.predict, imgsz=640, device="cpu", verbose=False)
    predict(np.zeros((*SMALL[::-1], 3), np.uint8))
    # Its first call sets a thread count of its own.
    torch.set_num_threads(1)
    pictures = (frame.image for frame in bench.clip.frames(SMALL, max(bench.frames // 5, 2)))
    return time_calls("ultralytics' predict, YOLOv8n-seg, 640x480, one thread", predict, pictures)


def run(options: BenchOptions) -> None:
    """The node's `bench` command."""
    run_bench(TRACHEA, Recipe, {"update": time_updates, "paper": time_papers_way}, options)
