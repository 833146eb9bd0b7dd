"""The simulated test set: seeds and stills that training never draws."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mrtrack_ros.evaluation.clips import Labelled
from mrtrack_ros.params import Params
from mrtrack_ros.simulation.motion import Protocol
from mrtrack_ros.simulation.scene import Scene
from sono_ros.calibration.model import Calibration
from sono_ros.evaluation.clip import Clip
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.datasets import Split
from sono_ros.simulation.stills import load_stills, split_rng

PROTOCOLS: tuple[Protocol, ...] = ("ips", "ipm", "manual", "pause", "astray", "exchange")
_HEIGHT_PX, _EMPTY_S = 400, 5.0


def simulated_clips(
    count: int, tissue: Path | None, fps: float = 30, empty: bool = False, split: Split = "test"
) -> Iterator[Clip[Labelled]]:
    """With `empty`, also restless tissue without a needle."""
    stills = load_stills(tissue, split)
    for number, protocol in enumerate((*PROTOCOLS, "free") if empty else PROTOCOLS, 1):
        for seed in range(count):
            scene = Scene(split_rng(split, seed, number), protocol, _HEIGHT_PX, stills)
            calibration = Calibration.from_params(Params(mm_per_px=scene.probe.mm_per_px))
            if protocol == "free":
                yield Clip("no needle", calibration, partial(_frames_without_needle, scene, fps))
            else:
                yield Clip(protocol, calibration, partial(_frames, scene, fps))


def _frames(scene: Scene, fps: float) -> Iterator[Labelled]:
    for time in np.arange(0, scene.duration, 1 / fps).tolist():
        truth = scene.truth(time)
        frame = Frame(scene.render(time), time)
        yield Labelled(frame, truth.tip, truth.heading, truth.visible, truth.in_view)


def _frames_without_needle(scene: Scene, fps: float) -> Iterator[Labelled]:
    for time in np.arange(0, _EMPTY_S, 1 / fps).tolist():
        frame = Frame(scene.render(time, needle=False), time)
        yield Labelled(frame, np.full(2, np.nan), visible=False, in_view=False)
