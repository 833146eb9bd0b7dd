"""The network as two functions of plain tensors, ready to be exported."""

import torch
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.network.registers import Bank, Template


class Start(nn.Module):
    """A template image to an empty bank, blank registers, and the encoded template."""

    def __init__(self, network: MrTrack):
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        blank = torch.zeros_like(self.network.extractor.register)
        return *self.network.retriever.empty_bank(1), blank, *self.network.encode_template(image)


class Step(nn.Module):
    """A search image to a reading, its registers and the new bank.

    The reading is x, y, cos, sin, sigma along and across the shaft, and confidence.
    """

    def __init__(self, network: MrTrack):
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
        reading, registers, bank = self.network.step(
            image, Template(*template), Bank(state, steps), oldest, full
        )
        confidence = reading.agreement * reading.visible_logit.sigmoid()
        parts = [reading.tip, reading.direction, reading.log_sigma.exp(), confidence[:, None]]
        return torch.cat(parts, dim=1)[0], registers, *bank


build = MrTrack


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
    return {
        "start": (Start(network), (template,)),
        "step": (Step(network), (search, torch.zeros(1), *state)),
    }
