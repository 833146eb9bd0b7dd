"""All that `mrtrack bench` and `trachea bench` measure."""

import secrets
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from sono_ros.bench.figures import Meter, Row, beside_the_first, row
from sono_ros.bench.film import LARGE, SMALL, Film
from sono_ros.bench.live import Live
from sono_ros.bench.offline import Offline
from sono_ros.cli import BENCH_PARTS
from sono_ros.inference import has_cuda
from sono_ros.memory import reuse_large_buffers
from sono_ros.reports import report
from sono_ros.training.loop import Machine
from sono_ros.training.recipe import BaseRecipe

WITHOUT_SAM2: dict[str, dict[str, Any]] = {"mrtrack": {}, "trachea": {"segmenter": "unet"}}
_STEPS_A_SECOND = 4


@dataclass(frozen=True)
class Bench:
    film: Film
    params: dict[str, Any]
    seconds: float
    """The usual length of an input."""
    seed: int
    work: Path

    @property
    def frames(self) -> int:
        return round(30 * self.seconds)

    def offline(self) -> Iterator[Row]:
        yield from Offline(self.film, self.params, self.work).every_kind(self.frames)
        if self.film.node == "trachea":
            yield _with_sam2(
                Offline(self.film, self._sam2, self.work).one("mp4", LARGE, self.frames)
            )

    def live(self) -> Iterator[Row]:
        own = [(self.film, self.params)]
        for size, compressed, fps in product((SMALL, LARGE), (False, True), (30, 60)):
            yield from Live(own, self.seconds, size, fps, compressed).measure()
        yield from Live(own, self.seconds, overlay=True).measure()
        if self.film.node == "trachea":
            yield from map(_with_sam2, Live([(self.film, self._sam2)], self.seconds).measure())
        else:
            pair = (
                Live(own, 3 * self.seconds, plain=plain).measure()[0] for plain in (True, False)
            )
            yield from beside_the_first(list(pair), "p99_ms")

    def both(self) -> Iterator[Row]:
        (name,) = WITHOUT_SAM2.keys() - {self.film.node}
        other = Film.simulate(name, self.seed, self.work / name), WITHOUT_SAM2[name]
        yield from Live([(self.film, self.params), other], 3 * self.seconds).measure()

    def start(self) -> Iterator[Row]:
        yield from Offline(self.film, self.params, self.work).start()
        yield from Live([(self.film, self.params)], 1 / 30).measure()
        if self.film.node == "trachea":
            yield from map(_with_sam2, Live([(self.film, self._sam2)], 1 / 30).measure())

    def throughput(self, recipes: type[BaseRecipe]) -> Iterator[Row]:
        yield row("simulate", self.film.making)
        steps = max(round(_STEPS_A_SECOND * self.seconds), 2)
        recipe, parent = recipes.load("tune", self.params["model"], steps=steps)
        meter = Meter()
        recipe.train(self.work / "model", Machine(self.params["device"], 1, 1), parent)
        yield row("train, in steps", meter.read(steps))

    @property
    def _sam2(self) -> dict[str, Any]:
        return self.params | {"segmenter": "sam2"}


def run_bench(
    node: str, own: Mapping[str, Callable[[Bench], Iterable[Row]]], options: Mapping[str, Any]
) -> None:
    """`own` has the parts `update`, `paper` and `throughput`, which each node does its own way."""
    reuse_large_buffers()
    parts = {name: getattr(Bench, name) for name in ("offline", "live", "both", "start")} | {**own}
    device = options["device"] or "auto"
    usual = [name for name in BENCH_PARTS if name != "paper" or has_cuda(device)]
    seed = secrets.randbelow(10**6) if options["seed"] is None else options["seed"]
    params = WITHOUT_SAM2[node] | {"model": options["model"] or "", "device": device}
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="sono_bench.") as work:
        film = Film.simulate(node, seed, Path(work) / node)
        bench = Bench(film, params, options["seconds"], seed, Path(work))
        for name in dict.fromkeys(options["only"] or usual):
            for figures in parts[name](bench):
                print(f"Measured: {figures['what']}", file=sys.stderr)
                rows.append(figures)
    columns = dict.fromkeys(name for figures in rows for name in figures)
    title = f"{node} on simulated test seed {seed}, device {device}"
    report(title, [columns | figures for figures in rows], options["out"] and Path(options["out"]))


def _with_sam2(figures: Row) -> Row:
    return figures | {"what": f"{figures['what']}, SAM2"}
