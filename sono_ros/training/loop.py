"""The one training loop: seeded, resumable, on a CPU or CUDA, alone or under torchrun."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.models.graphs import has_cuda
from sono_ros.system.process_tuning import reuse_large_buffers
from sono_ros.system.progress import progress
from sono_ros.training.checkpoint import load_checkpoint, save_checkpoint
from sono_ros.training.optimiser import build_optimisers
from sono_ros.training.schedule import Schedule

CHECKPOINT = "checkpoint.safetensors"
_SAVE_EVERY_S = 60

Batches = Callable[[int, int], dict[str, Array]]
"""The batch for a step and a process's rank."""
Loss = Callable[[nn.Module, dict[str, Tensor]], dict[str, Tensor]]
"""Named terms, which are summed."""


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    threads: int = 1
    workers: int = 0
    """Processes that make batches, beside each one that trains."""


class _Steps(Dataset[dict[str, Array]]):
    def __init__(self, batches: Batches, rank: int):
        self._batches, self._rank = batches, rank

    def __getitem__(self, step: int) -> dict[str, Array]:
        return self._batches(step, self._rank)


def fit(
    network: nn.Module,
    batches: Batches,
    loss: Loss,
    schedule: Schedule,
    out: Path,
    run: dict[str, Any],
    hardware: Hardware,
) -> bool:
    """Train `network` in place, resuming from `out`. True in the process that should save it.

    `run` is whatever decides the result, and gains the number of processes. A checkpoint of
    another run is refused.
    """
    cv2.setNumThreads(0)
    reuse_large_buffers()
    torch.set_flush_denormal(True)
    accelerator = Accelerator(cpu=not has_cuda(hardware.device))
    torch.set_num_threads(hardware.threads)
    run["processes"] = accelerator.num_processes
    network.to(accelerator.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = build_optimisers(
        network, schedule.optimiser == "muon", schedule.learning_rate, schedule.weight_decay
    )
    first = load_checkpoint(out / CHECKPOINT, network, optimisers, run)
    shared = accelerator.prepare_model(network)
    steps = range(first, schedule.steps)
    loader = DataLoader(
        _Steps(batches, accelerator.process_index),
        None,
        sampler=steps,
        num_workers=hardware.workers,
        # Forked workers share the stills and the clips, which would else be pickled for each.
        multiprocessing_context="fork" if hardware.workers else None,
    )
    leader = accelerator.is_main_process
    bar = progress(loader, "training", initial=first, total=schedule.steps, disable=not leader)
    recent: dict[str, float] = {}
    saved_at = time.monotonic()
    for step, batch in enumerate(bar, first):
        terms = loss(shared, {key: value.to(accelerator.device) for key, value in batch.items()})
        accelerator.backward(torch.stack(list(terms.values())).sum())
        if not nn.utils.clip_grad_norm_(network.parameters(), 5.0).isfinite():
            raise SonoError(f"Training diverged at step {step}. Lower the learning rate.")
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
            optimiser.step()
            optimiser.zero_grad()
        for name, term in terms.items():
            recent[name] = 0.99 * recent.get(name, term.item()) + 0.01 * term.item()
        bar.set_postfix(recent, refresh=False)
        due = step in (first, schedule.steps - 1) or time.monotonic() - saved_at > _SAVE_EVERY_S
        if leader and due:
            save_checkpoint(out / CHECKPOINT, network, optimisers, step + 1, run)
            saved_at = time.monotonic()
    accelerator.end_training()
    return bool(leader)
