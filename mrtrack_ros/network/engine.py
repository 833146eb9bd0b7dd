"""A loaded model, and the register bank of the needle that it is following."""

from collections import deque
from typing import Any

import numpy as np

from mrtrack_ros.architecture import OVERVIEW_SIZE, Architecture
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.models.folder import CARD, ModelFolder
from sono_ros.models.graphs import Graph, GraphSources, load_graphs
from sono_ros.params import PerceptionParams


class Engine:
    """A model's networks, ready to run. It holds no per-video state, so trackers can share one."""

    def __init__(self, params: PerceptionParams):
        self.folder = folder = ModelFolder.open(params.model, "mrtrack")
        self.architecture = Architecture.parse(folder.card.architecture, folder.path / CARD)
        names = ("start", "step", "find") if self.architecture.finder else ("start", "step")
        self.start, self.step, *self._find = load_graphs(self, names, params)

    def graph_sources(self, half: bool = False) -> GraphSources:
        from mrtrack_ros.network.graphs import graph_sources

        return graph_sources(self.folder, self.architecture, half)

    def can_search(self, params: Params) -> bool:
        return params.auto_start and bool(self._find)

    def find(self, cues: Array) -> tuple[Array, float]:
        """The likeliest tip in an overview, and the chance that it is one."""
        padded = np.zeros((1, len(cues), *OVERVIEW_SIZE[::-1]), np.float32)
        padded[0, :, : cues.shape[1], : cues.shape[2]] = cues
        (find,) = self._find
        values = _numbers(find, find(padded)[0])
        return values[:2], float(values[4])


class Memory:
    """One needle's template and register bank."""

    def __init__(self, engine: Engine, template: Array):
        self._start = engine.start
        self._step = engine.step
        self._length = engine.architecture.bank_length
        state, steps, self._blank, *self._template = engine.start(template[None])
        self._bank = [state, steps]
        # Kept only to be taken out of the folded bank again, so an unbounded bank keeps none.
        self._stored: deque[Any] = deque(maxlen=self._length or 0)

    def replace_template(self, template: Array) -> None:
        self._template = list(self._start(template[None])[3:])

    def step(self, search: Array) -> Array:
        """Run the network on a search window's features, and add its registers to the bank."""
        full = len(self._stored) == self._length
        oldest = self._stored[0] if full else self._blank
        reading, entry, *self._bank = self._step(
            search[None], np.array([full], np.float32), *self._bank, oldest, *self._template
        )
        self._stored.append(entry)
        return _numbers(self._step, reading)


def _numbers(graph: Graph, output: Any) -> Array:
    values = graph.fetch(output).astype(np.float64)
    if not np.isfinite(values).all():
        raise BadFrameError("the network returned a value that is not a number")
    return values
