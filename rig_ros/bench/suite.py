"""All that `mrtrack bench` and `trachea bench` measure."""

import secrets
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from rig_ros.bench.clip import LARGE, SMALL, BenchClip
from rig_ros.bench.figures import Meter, Row, row, with_speedups
from rig_ros.bench.live import LiveRun
from rig_ros.bench.nodes import NEEDLE, TRACHEA, BenchNode
from rig_ros.bench.offline import OfflineBench
from sono_ros.commands.options import BENCH_PARTS, BenchOptions
from sono_ros.errors import SonoError
from sono_ros.models.graphs import has_cuda
from sono_ros.system.process_tuning import reuse_large_buffers
from sono_ros.system.reports import report
from sono_ros.training.loop import Hardware
from sono_ros.training.recipe import BaseRecipe

_STEPS_A_SECOND = 4


def measure_live(live: LiveRun) -> list[Row]:
    """Each stream has a fresh process, whose DDS settings are its own."""
    if not find_spec("rclpy"):
        raise SonoError("Live nodes need ROS 2. Source one, or choose other parts with --only.")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_stream, live).result()


def _stream(live: LiveRun) -> list[Row]:
    from rig_ros.bench.ros.scanner import measure

    return measure(live)


@dataclass(frozen=True)
class Bench:
    clip: BenchClip
    params: dict[str, Any]
    seconds: float
    """The usual length of an input."""
    seed: int
    work: Path

    @property
    def frames(self) -> int:
        return round(30 * self.seconds)

    def offline(self) -> Iterator[Row]:
        yield from OfflineBench(self.clip, self.params, self.work).every_kind(self.frames)
        yield from self._variants(
            lambda params: [
                OfflineBench(self.clip, params, self.work).one("mp4", LARGE, self.frames)
            ]
        )

    def live(self) -> Iterator[Row]:
        own = [(self.clip, self.params)]
        for size, compressed, fps in product((SMALL, LARGE), (False, True), (30, 60)):
            yield from measure_live(LiveRun(own, self.seconds, size, fps, compressed))
        yield from measure_live(LiveRun(own, self.seconds, overlay=True))
        yield from self._variants(partial(self._alone, self.seconds))
        if self.clip.node.has_plain_peer:
            runs = (LiveRun(own, 3 * self.seconds, plain=plain) for plain in (True, False))
            yield from with_speedups([measure_live(run)[0] for run in runs], "p99_ms")

    def both(self) -> Iterator[Row]:
        node = TRACHEA if self.clip.node == NEEDLE else NEEDLE
        other = BenchClip.simulate(node, self.seed, self.work / node.name), node.params
        yield from measure_live(LiveRun([(self.clip, self.params), other], 3 * self.seconds))

    def start(self) -> Iterator[Row]:
        yield from OfflineBench(self.clip, self.params, self.work).start()
        yield from self._alone(1 / 30, self.params)
        yield from self._variants(partial(self._alone, 1 / 30))

    def throughput(self, recipes: type[BaseRecipe]) -> Iterator[Row]:
        yield row("simulate", self.clip.making)
        steps = max(round(_STEPS_A_SECOND * self.seconds), 2)
        recipe, parent = recipes.load("tune", self.params["model"], steps=steps)
        meter = Meter()
        recipe.train(self.work / "model", Hardware(self.params["device"], 1, 1), parent)
        yield row("train, in steps", meter.read(steps))

    def _alone(self, seconds: float, params: dict[str, Any]) -> list[Row]:
        return measure_live(LiveRun([(self.clip, params)], seconds))

    def _variants(self, measure: Callable[[dict[str, Any]], list[Row]]) -> Iterator[Row]:
        for name, own in self.clip.node.variants.items():
            for figures in measure(self.params | own):
                yield figures | {"what": f"{figures['what']}, {name}"}


Part = Callable[[Bench], Iterable[Row]]


def run_bench(
    node: BenchNode, recipes: type[BaseRecipe], own: Mapping[str, Part], options: BenchOptions
) -> None:
    """`own` has the parts `update` and `paper`, which each node does its own way."""
    reuse_large_buffers()
    parts = {name: getattr(Bench, name) for name in ("offline", "live", "both", "start")} | {**own}
    parts["throughput"] = partial(Bench.throughput, recipes=recipes)
    device = options.device or "auto"
    usual = [name for name in BENCH_PARTS if name != "paper" or has_cuda(device)]
    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    params = node.params | {"model": options.model or "", "device": device}
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="sono_bench.") as work:
        clip = BenchClip.simulate(node, seed, Path(work) / node.name)
        bench = Bench(clip, params, options.seconds, seed, Path(work))
        for name in dict.fromkeys([part.value for part in options.only or ()] or usual):
            for figures in parts[name](bench):
                print(f"Measured: {figures['what']}", file=sys.stderr)
                rows.append(figures)
    columns = dict.fromkeys(name for figures in rows for name in figures)
    title = f"{node.name} on simulated test seed {seed}, device {device}"
    report(title, [columns | figures for figures in rows], options.out)
