"""Training batches: simulated necks, look-alikes, and a lab's own frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation.stills import split_rng
from sono_ros.training.scene_cache import SceneCache
from trachea_ros.architecture import Architecture
from trachea_ros.training.example import to_arrays
from trachea_ros.training.scenes import NeckScene, draw_negative
from trachea_ros.training.stills import LabelledStills

_NEGATIVES, _WILD = 0.17, 0.6
_WHOLE_EVERY, _BAND = 2, 2 / 3
"""Most of a picture is empty airway, so only every other batch has all its rows."""


class TrainingBatches:
    """Batches that depend only on the seed, the step and the process's rank."""

    def __init__(
        self,
        architecture: Architecture,
        stills: Sequence[Array],
        seed: int,
        batch: int,
        hybrid: bool = True,
        clips: Sequence[Path] = (),
        real_share: float = 0.0,
    ):
        self._architecture = architecture
        self._stills = stills
        self._seed = seed
        self._batch = batch
        self._wild_share, self._real_share = _WILD * hybrid, real_share * bool(clips)
        self.labelled = LabelledStills(clips, round(1.5 * architecture.height_px))
        input_px = architecture.width_px, architecture.height_px
        self._necks = SceneCache(lambda rng: NeckScene.draw(rng, input_px, stills), seed)

    def __call__(self, step: int, rank: int, with_masks: bool = False) -> dict[str, Array]:
        rows, samples = self._architecture.height_px, []
        band = rows if step % _WHOLE_EVERY == 0 else max(round(_BAND * rows / 32), 1) * 32
        for slot in range(self._batch):
            rng = split_rng("train", self._seed, rank, slot, step, 1)
            wild = rng.random() < self._wild_share
            if rng.random() < self._real_share:
                example = self.labelled.draw(rng)
            elif slot < int(_NEGATIVES * self._batch + rng.random()):
                example = draw_negative(
                    rng, round(rows * rng.uniform(0.9, 1.3)), self._stills, wild
                )
            else:
                example = self._necks(step, rank, slot).example(rng, wild)
            samples.append(to_arrays(rng, example, self._architecture, band, with_masks))
        return {key: np.array([sample[key] for sample in samples], "f4") for key in samples[0]}
