"""A run's whole state in one safetensors file, so that resuming unpickles nothing."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from sono_ros.errors import SonoError
from sono_ros.system.files import atomic_write

Optimisers = Sequence[torch.optim.Optimizer]


def save_checkpoint(
    path: Path, network: nn.Module, optimisers: Optimisers, step: int, run: dict[str, Any]
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    with atomic_write(path) as draft:
        packed = {name: value.cpu().contiguous() for name, value in tensors.items()}
        save_file(packed, draft, {"step": str(step), "run": json.dumps(run)})


def load_checkpoint(
    path: Path, network: nn.Module, optimisers: Optimisers, run: dict[str, Any]
) -> int:
    """Restore the run if it has begun, and return the number of steps done."""
    if not path.exists():
        return 0
    try:
        with safe_open(path, "pt") as file:
            notes = file.metadata()
    except SafetensorError as error:
        raise SonoError(f"{path} is damaged ({error}). Delete it to train afresh.") from error
    begun = json.loads(notes["run"])
    if changed := [key for key in run if begun.get(key) != run[key]]:
        raise SonoError(
            f"{path.parent} holds a run that differs in {', '.join(changed)}. Repeat its settings "
            "to resume it, or choose another --out."
        )
    weights: dict[str, torch.Tensor] = {}
    states: list[dict[int, dict[str, torch.Tensor]]] = [{} for _ in optimisers]
    for key, value in load_file(path).items():
        owner, *place = key.split("/")
        if owner == "network":
            weights[place[0]] = value
        else:
            states[int(owner)].setdefault(int(place[0]), {})[place[1]] = value
    network.load_state_dict(weights)
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(notes["step"])
