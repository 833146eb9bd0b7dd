"""The network as functions of plain tensors, ready to be exported."""

import torch
from torch import Tensor, nn

from mrtrack_ros.architecture import OVERVIEW_CHANNELS, OVERVIEW_SIZE, Architecture
from mrtrack_ros.network.finder import Finder, likeliest
from mrtrack_ros.network.head import Votes
from mrtrack_ros.network.model import Memorising, MrTrack
from mrtrack_ros.network.registers import Bank


class Start(nn.Module):
    """A template image to an empty bank, a stand-in for an entry, and the encoded template."""

    def __init__(self, network: Memorising):
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        retriever = self.network.retriever
        blank = retriever.entry(self.network.extractor.blank())
        return *retriever.empty_bank(1), blank, *self.network.encode_template(image)


class Step(nn.Module):
    """A search image to a reading, its entry in the bank, and the new bank.

    The reading is x, y, cos, sin, sigma along and across the shaft, and confidence.
    """

    def __init__(self, network: Memorising):
        super().__init__()
        self.network = network

    def forward(
        self,
        image: Tensor,
        full: Tensor,
        state: Tensor,
        steps: Tensor,
        oldest: Tensor,
        *template: Tensor,
    ) -> tuple[Tensor, ...]:
        output, entry, bank = self.network.step(image, template, Bank(state, steps), oldest, full)
        return self.read(output), entry, *bank

    def read(self, output: Votes) -> Tensor:
        reading = self.network.head.read(output)
        confidence = reading.confidence_logit.sigmoid()
        parts = [reading.tip, reading.direction, reading.log_sigma.exp(), confidence[:, None]]
        return torch.cat(parts, dim=1)[0]


class Find(nn.Module):
    """An overview to the likeliest tip: x, y, cos, sin and its chance."""

    def __init__(self, finder: Finder):
        super().__init__()
        self.finder = finder

    def forward(self, overview: Tensor) -> tuple[Tensor]:
        return (likeliest(self.finder(overview))[0],)


build = MrTrack


def heavy(network: Memorising) -> list[nn.Module]:
    """What gains by half precision. The scans and the bank add up too many terms for it."""
    return [network.backbone.blocks]


@torch.no_grad()
def with_examples(
    network: MrTrack, size: Architecture
) -> dict[str, tuple[nn.Module, tuple[Tensor, ...]]]:
    """Each graph, with inputs of the right shapes."""
    template, search = (
        torch.zeros(1, size.input_channels, side, side)
        for side in (size.template_px, size.search_px)
    )
    state = [part.clone() for part in Start(network)(template)]
    graphs: dict[str, tuple[nn.Module, tuple[Tensor, ...]]] = {
        "start": (Start(network), (template,)),
        "step": (Step(network), (search, torch.zeros(1), *state)),
    }
    if network.finder:
        overview = torch.zeros(1, OVERVIEW_CHANNELS, *OVERVIEW_SIZE[::-1])
        graphs["find"] = Find(network.finder), (overview,)
    return graphs
