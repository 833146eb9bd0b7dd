"""The released network as functions of plain tensors."""

import torch
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network import graphs
from mrtrack_ros.released.network import Released


class Step(graphs.Step):
    """Its reading is (5, points): the chance of the tip, and the distances to the box's edges."""

    def read(self, output: tuple[Tensor, Tensor]) -> Tensor:  # type: ignore[override]
        classes, edges = output
        return torch.cat([classes.softmax(1)[:, 1:], edges], dim=1)[0].flatten(1)


build, heavy = Released, graphs.heavy


def with_examples(
    network: Released, _: Architecture
) -> dict[str, tuple[nn.Module, tuple[Tensor, ...]]]:
    """A network this large stays in torch, so it needs no examples."""
    return {"start": (graphs.Start(network), ()), "step": (Step(network), ())}
