"""A scene costs more to build than to render, so each is reused a few times, some steps apart."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from sono_ros.simulation.stills import split_rng

S = TypeVar("S")

_TAKES, _STEPS_BETWEEN_TAKES = 4, 8


class SceneCache(Generic[S]):
    """The scene for one slot of a batch. It depends only on the seed, step, rank and slot."""

    def __init__(self, build: Callable[[np.random.Generator], S], seed: int):
        self._build, self._seed = build, seed
        self._built: dict[tuple[int, int], tuple[tuple[int, ...], S]] = {}

    def __call__(self, step: int, rank: int, slot: int) -> S:
        cycle, shelf = _TAKES * _STEPS_BETWEEN_TAKES, step % _STEPS_BETWEEN_TAKES
        seeds = (self._seed, rank, slot, step // cycle * cycle + shelf, 2)
        if (slot, shelf) not in self._built or self._built[slot, shelf][0] != seeds:
            self._built[slot, shelf] = seeds, self._build(split_rng("train", *seeds))
        return self._built[slot, shelf][1]
