"""The time of a whole `update`: beside the paper's backbone, and of the paper's own preset."""

import copy

import timm
import torch

from mrtrack_ros.network.engine import Engine
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from mrtrack_ros.training.recipe import Recipe
from rig_ros.bench.clip import LARGE, SMALL, Size
from rig_ros.bench.figures import Row, time_calls, with_speedups
from rig_ros.bench.nodes import NEEDLE
from rig_ros.bench.suite import Bench, run_bench
from sono_ros.commands.options import BenchOptions
from sono_ros.models.folder import save_model
from sono_ros.models.graphs import TorchGraph, has_cuda

_VIT_PASSES = 7


def time_updates(bench: Bench) -> list[Row]:
    torch.set_num_threads(1)
    vit = timm.create_model("vit_base_patch16_384", num_classes=0).eval()
    pictures = torch.randn(min(_VIT_PASSES, bench.frames), 1, 3, 384, 384)
    with torch.inference_mode():
        vit(pictures[0])
        rows = [time_calls("ViT-Base at 384 px, eager, one thread", vit, pictures)]
    del vit
    params = Params(**bench.params)
    engine = Engine(params)
    for size, times in ((SMALL, 1), (LARGE, 1), ((3840, 2160), 1), (SMALL, 10)):
        rows.append(_time("update", bench, params, engine, size, times * bench.frames))
    for length in (30, 300, None):
        other = copy.copy(engine)
        other.architecture = engine.architecture.model_copy(update={"bank_length": length})
        what = f"update, L={length or 'unbounded'}"
        rows.append(_time(what, bench, params, other, SMALL, 3 * bench.frames))
    return with_speedups(rows)


def time_paper_preset(bench: Bench) -> list[Row]:
    """Time the paper's network with random weights, eagerly and as the node runs it."""
    architecture, folder = Recipe.load("paper")[0].architecture, bench.work / "paper"
    save_model(folder, "mrtrack", MrTrack(architecture), architecture, {})
    params = Params(model=str(folder), device=bench.params["device"], auto_start=False)
    engine, device = Engine(params), "cuda" if has_cuda(params.device) else "cpu"
    eager, sources = copy.copy(engine), engine.graph_sources()
    eager.start, eager.step = (
        TorchGraph(sources[name][0], device, 1) for name in ("start", "step")
    )
    rows = []
    for name, each in (("eager in float32", eager), ("as the node runs it", engine)):
        _time("warming up", bench, params, each, LARGE, 1)
        rows.append(_time(f"paper on {device}, {name}", bench, params, each, LARGE, bench.frames))
    return with_speedups(rows)


def _time(what: str, bench: Bench, params: Params, engine: Engine, size: Size, count: int) -> Row:
    tracker = Tracker(params.model_copy(update=bench.clip.params(size)), engine)
    return time_calls(
        f"{what}, {size[0]}x{size[1]}", tracker.update, bench.clip.frames(size, count)
    )


def run(options: BenchOptions) -> None:
    """The node's `bench` command."""
    run_bench(NEEDLE, Recipe, {"update": time_updates, "paper": time_paper_preset}, options)
