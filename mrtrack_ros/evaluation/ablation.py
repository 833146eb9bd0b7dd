"""The MrTrack paper's ablations, on the compact network and simulation."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from mrtrack_ros.evaluation.simulated import simulated_clips
from mrtrack_ros.evaluation.traces import trace, tracker_follower
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.options import AblateOptions
from mrtrack_ros.params import Params
from mrtrack_ros.training.recipe import Recipe
from sono_ros.evaluation.standard_error import mean_and_error
from sono_ros.models.folder import CARD, WEIGHTS, ModelFolder, save_model
from sono_ros.system.reports import report
from sono_ros.training.loop import Hardware

_PROTOCOLS = ("ips", "ipm", "manual")
_FIRST_LAYER = "backbone.stem.0.0.0.weight"
VARIANTS: dict[str, dict[str, Any]] = {
    "baseline": {},
    "L=100": {"bank_length": 100},
    "L unbounded": {"bank_length": None},
    "k=2": {"registers": 2},
    "k=32": {"registers": 32},
    "transformer": {"memory": "transformer"},
    "no register": {"memory": "none"},
    "no RD loss": {},
    "no motion cues": {"motion": False},
    "no motion cues, no register": {"motion": False, "memory": "none"},
}


def ablate(options: AblateOptions) -> None:
    """Each variant starts with the shipped backbone and head, and a new extractor and retriever."""
    steps = options.steps
    seeds = options.seeds
    tissue = options.tissue
    device = options.device or "auto"
    methods = {}
    for number, name in enumerate(VARIANTS):
        for seed in range(seeds):
            out = options.work / f"{steps}-steps" / f"variant{number}-seed{seed}"
            if not (out / CARD).exists():
                _train(name, out, steps, seed, tissue, device)
            methods[f"{name}/{seed}"] = tracker_follower(Params(model=str(out), device=device))
    clips = (clip for clip in simulated_clips(options.scenes, tissue) if clip.group in _PROTOCOLS)
    traces = trace(clips, methods)

    def errors(name: str, groups: tuple[str, ...]) -> Any:
        """Each scene's mean error, as (scenes, seeds)."""
        own = [t for t in traces if t.method.startswith(f"{name}/") and t.group in groups]
        return np.reshape([t["miss_mm"].mean() for t in own], (-1, seeds))

    rows = []
    for name in VARIANTS:
        overall = errors(name, _PROTOCOLS)
        row = {"variant": name} | {p: mean_and_error(errors(name, (p,))) for p in _PROTOCOLS}
        row["less baseline"] = mean_and_error(overall - errors("baseline", _PROTOCOLS))
        rows.append(row | {"by seed": " ".join(f"{mm:.2f}" for mm in overall.mean(0))})
    title = f"Simulated test seeds: error in mm, after {steps} steps with each of {seeds} seeds"
    report(title, rows, options.out)


def _train(name: str, out: Path, steps: int, seed: int, tissue: Path | None, device: str) -> None:
    rd_weight = 0 if name.endswith(("no RD loss", "no register")) else None
    recipe, shipped = Recipe.load("tune", steps=steps, seed=seed, rd_weight=rd_weight)
    assert shipped
    architecture = recipe.architecture.model_copy(update=VARIANTS[name] | {"finder": 0})
    torch.manual_seed(seed)
    network, weights = MrTrack(architecture), load_file(shipped.path / WEIGHTS)
    kept = {key: weights[key] for key in weights if key.startswith(("backbone.", "head."))}
    kept[_FIRST_LAYER] = kept[_FIRST_LAYER][:, : architecture.input_channels]
    network.load_state_dict(kept, strict=False)
    save_model(out / "start", "mrtrack", network, architecture, shipped.card.training)
    parent = ModelFolder.open(str(out / "start"), "mrtrack")
    recipe.model_copy(update={"architecture": architecture}).train(
        out, Hardware(device, 1, 1), parent, tissue
    )
