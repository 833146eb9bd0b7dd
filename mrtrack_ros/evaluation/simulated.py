"""The simulated test set: seeds and stills that training never draws."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mrtrack_ros.evaluation.clips import Clip, Labelled
from mrtrack_ros.params import Params
from mrtrack_ros.simulation.motion import Protocol
from mrtrack_ros.simulation.scene import Scene
from sono_ros.calibration.model import Calibration
from sono_ros.frames import Frame
from sono_ros.simulation.stills import load_stills, split_rng

_PROTOCOLS: tuple[Protocol, ...] = ("ips", "ipm", "manual", "pause")
_HEIGHT_PX, _FPS = 400, 30


def simulated_clips(count: int, tissue: Path | None) -> Iterator[Clip]:
    stills = load_stills(tissue, "test")
    for number, protocol in enumerate(_PROTOCOLS):
        for seed in range(count):
            scene = Scene(split_rng("test", seed, number + 1), protocol, _HEIGHT_PX, stills)
            calibration = Calibration.from_params(Params(mm_per_px=scene.probe.mm_per_px))
            yield Clip(protocol, calibration, partial(_film, scene))


def _film(scene: Scene) -> Iterator[Labelled]:
    for time in np.arange(0, scene.duration, 1 / _FPS).tolist():
        yield Frame(scene.render(time), time), scene.truth(time).tip
