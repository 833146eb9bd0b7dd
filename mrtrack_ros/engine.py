"""A loaded model, and the register bank of the needle that it is following."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from mrtrack_ros import network, released
from mrtrack_ros.architecture import OVERVIEW_SIZE, Architecture
from mrtrack_ros.cues import SearchWindow
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.inference import Graph, load_graphs
from sono_ros.params import PerceptionParams
from sono_ros.weights import CARD, ModelFolder

_FIRST_SHARE = 0.5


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
        names = ("start", "step", "find") if size.finder else ("start", "step")
        package = released if size.released else network
        self.start, self.step, *self._find = load_graphs(folder, size, package, names, params)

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
        self._start, self._step, self._length = engine.start, engine.step, engine.size.bank_length
        state, steps, self._blank, *self._template = engine.start(template[None])
        self._bank = [state, steps]
        # Kept only to be taken out of the folded bank again, so an unbounded bank keeps none.
        self._stored: deque[Any] = deque(maxlen=self._length or 0)

    def replace_template(self, template: Array) -> None:
        self._template = list(self._start(template[None])[3:])

    def step(self, search: Array) -> Array:
        """What the network reads in a search window, whose registers are stored."""
        full = len(self._stored) == self._length
        oldest = self._stored[0] if full else self._blank
        reading, entry, *self._bank = self._step(
            search[None], np.array([full], np.float32), *self._bank, oldest, *self._template
        )
        self._stored.append(entry)
        return _numbers(self._step, reading)


class WindowReader:
    """Finds the tip in a search window's cues."""

    def __init__(self, engine: Engine, window: SearchWindow, image: Array, tip: Array):
        self._first = self._recent = window.template()
        self._memory = Memory(engine, self._first)

    def read(self, window: SearchWindow, image: Array) -> Reading:
        values = self._memory.step(window.observe(image))
        return Reading(values[:2], values[2:4], values[4:6], float(values[6]))

    def refresh(self, window: SearchWindow) -> None:
        """The first template keeps its share, so that small errors of position cannot add up."""
        self._recent = (self._recent + window.template()) / 2
        self._memory.replace_template(
            _FIRST_SHARE * self._first + (1 - _FIRST_SHARE) * self._recent
        )


def _numbers(graph: Graph, output: Any) -> Array:
    values = graph.fetch(output).astype(np.float64)
    if not np.isfinite(values).all():
        raise BadFrameError("the network returned a value that is not a number")
    return values
