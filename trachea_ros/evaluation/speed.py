"""Our pipeline beside the paper's way of running SAM2, on the same sweep."""

import time
from typing import Any

import numpy as np

from sono_ros.memory import reuse_large_buffers
from sono_ros.progress import progress
from sono_ros.simulation.stills import split_rng
from trachea_ros.engine import Engine
from trachea_ros.evaluation.clips import Labelled, sweep_clip
from trachea_ros.evaluation.scores import dice
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Sweep
from trachea_ros.tracker import Tracker

_PAPER = {"sam2_size": 1024, "sam2_memory": True, "key_frame_lag": 0.0, "threads": 2}
_FIRST_COMPARED = 60


def compare_speeds(params: Params, paper_frames: int) -> list[dict[str, Any]]:
    """Ours run the whole sweep. The paper's way runs a few frames of it, where Dice is compared."""
    reuse_large_buffers()
    engine = Engine(params)
    frames = list(
        sweep_clip("", Sweep(split_rng("test", 0), "controlled", 400), params.site).frames()
    )
    compared = slice(_FIRST_COMPARED, _FIRST_COMPARED + paper_frames)
    rows: list[dict[str, Any]] = []
    for name, changes, shown, scored in (
        ("SAM2 at 1024 px with memory, every frame", _PAPER, frames[compared], slice(None)),
        ("sam2", {}, frames, compared),
        ("unet", {"segmenter": "unet"}, frames, compared),
        ("box", {"segmenter": "box"}, frames, compared),
    ):
        fps, scores = _run(Tracker(params.model_copy(update=changes), engine), shown)
        rows.append({"method": name, "fps": fps, "dice_compared": float(np.mean(scores[scored]))})
    return [row | {"times_faster": row["fps"] / rows[0]["fps"]} for row in rows]


def _run(tracker: Tracker, frames: list[Labelled]) -> tuple[float, list[float]]:
    began = time.perf_counter()
    masks = [tracker.update(truth.frame).mask for truth in progress(frames, "timing")]
    fps = len(frames) / (time.perf_counter() - began)
    return fps, [
        dice(mask, np.asarray(t.mask)) or 0.0 for mask, t in zip(masks, frames, strict=True)
    ]
