"""A loaded model, and the register bank of the needle that it is following."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from mrtrack_ros import network
from mrtrack_ros.architecture import Architecture
from sono_ros.arrays import Array
from sono_ros.inference import load_graphs
from sono_ros.params import PerceptionParams
from sono_ros.weights import CARD, ModelFolder


class Reading(NamedTuple):
    """Lengths are in window sides, and the tip is from the window's centre."""

    tip: Array
    direction: Array
    sigma: Array
    confidence: float


class Engine:
    """It holds no per-video state, so trackers can share one."""

    def __init__(self, params: PerceptionParams):
        self.folder = folder = ModelFolder.open(params.model, "mrtrack")
        self.size = size = Architecture.parse(folder.card.architecture, folder.path / CARD)
        self.start, self.step = load_graphs(folder, size, network, ("start", "step"), params)


class Memory:
    """One needle's template and register bank."""

    def __init__(self, engine: Engine, template: Array):
        self._step, self._length = engine.step, engine.size.bank_length
        state, steps, self._blank, *self._template = engine.start(template[None])
        self._bank = [state, steps]
        # Kept only to be taken out of the folded bank again, so an unbounded bank keeps none.
        self._stored: deque[Any] = deque(maxlen=self._length or 0)

    def read(self, search: Array) -> Reading:
        """Find the tip in a search window, and store the window's registers."""
        full = len(self._stored) == self._length
        oldest = self._stored[0] if full else self._blank
        reading, registers, *self._bank = self._step(
            search[None], np.array([full], np.float32), *self._bank, oldest, *self._template
        )
        self._stored.append(registers)
        values = self._step.fetch(reading).astype(np.float64)
        return Reading(values[:2], values[2:4], values[4:6], float(values[6]))
