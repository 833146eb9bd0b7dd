"""The network as functions of plain tensors, ready to be exported."""

import torch
from torch import Tensor, nn

from mrtrack_ros.architecture import OVERVIEW_CHANNELS, OVERVIEW_SIZE, Architecture
from mrtrack_ros.network.finder import Finder, likeliest
from mrtrack_ros.network.model import MrTrack, NeedleNetwork
from mrtrack_ros.network.registers import Bank
from mrtrack_ros.network.released import Released
from sono_ros.models.cuda import in_half
from sono_ros.models.folder import ModelFolder
from sono_ros.models.graphs import GraphSources


class Start(nn.Module):
    """A template image to an empty bank, a stand-in for an entry, and the encoded template."""

    def __init__(self, network: NeedleNetwork):
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        retriever = self.network.retriever
        blank = retriever.entry(self.network.extractor.blank())
        return *retriever.empty_bank(1), blank, *self.network.encode_template(image)


class Step(nn.Module):
    """A search image to a reading, its entry in the bank, and the new bank."""

    def __init__(self, network: NeedleNetwork):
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
        return self.network.read(output), entry, *bank


class Find(nn.Module):
    """An overview to the likeliest tip: x, y, cos, sin and its chance."""

    def __init__(self, finder: Finder):
        super().__init__()
        self.finder = finder

    def forward(self, overview: Tensor) -> tuple[Tensor]:
        return (likeliest(self.finder(overview))[0],)


@torch.no_grad()
def graph_sources(folder: ModelFolder, architecture: Architecture, half: bool) -> GraphSources:
    network = (Released if architecture.released else MrTrack)(architecture)
    folder.load_into(network.eval())
    template, search = (
        torch.zeros(1, architecture.input_channels, side, side)
        for side in (architecture.template_px, architecture.search_px)
    )
    state = [part.clone() for part in Start(network)(template)]
    graphs: GraphSources = {
        "start": (Start(network), (template,)),
        "step": (Step(network), (search, torch.zeros(1), *state)),
    }
    if isinstance(network, MrTrack) and network.finder:
        overview = torch.zeros(1, OVERVIEW_CHANNELS, *OVERVIEW_SIZE[::-1])
        graphs["find"] = Find(network.finder), (overview,)
    if half:
        # The scans and the bank add up too many terms for half precision.
        in_half(network.backbone.blocks)
    return graphs
