"""MrTrack, whole: backbone, register extractor, register retriever and head."""

from typing import Any

import torch
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.ablations import AttentiveExtractor, AttentiveRetriever, BanklessRetriever
from mrtrack_ros.network.backbone import PATCH_PX, Backbone
from mrtrack_ros.network.finder import Finder
from mrtrack_ros.network.head import Head, Votes
from mrtrack_ros.network.registers import Bank, Extractor, Retriever

_MEMORIES = {
    "mamba": (Extractor, Retriever),
    "transformer": (AttentiveExtractor, AttentiveRetriever),
    "none": (Extractor, BanklessRetriever),
}


class NeedleNetwork(nn.Module):
    """How the four parts work together, in our network and in the authors'."""

    def __init__(self, backbone: Backbone, extractor: Any, retriever: Any, head: Any):
        super().__init__()
        self.backbone, self.extractor = backbone, extractor
        self.retriever, self.head = retriever, head

    def read(self, output: Any) -> Tensor:
        """The head's output for one frame, as the tensor that its `Reader` takes."""
        raise NotImplementedError

    def encode_template(self, image: Tensor) -> tuple[Tensor, ...]:
        # Batch norm keeps the statistics of search maps, which a template's would spoil.
        self.backbone.stem.eval()
        tokens, _ = self.backbone(image, self.backbone.template_position)
        self.backbone.stem.train(self.training)
        return self.retriever.prepare(tokens)

    def encode_search(self, image: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The search map's tokens, its registers, and the stem's maps."""
        tokens, details = self.backbone(image, self.backbone.search_position)
        tokens, registers = self.extractor(tokens)
        return tokens, registers, details

    def step(
        self, image: Tensor, template: tuple[Tensor, ...], bank: Bank, oldest: Tensor, full: Tensor
    ) -> tuple[Any, Tensor, Bank]:
        """Track one frame. Returns the head's output, what the bank took in, and the new bank."""
        tokens, registers, details = self.encode_search(image)
        entry = self.retriever.entry(registers)
        bank = self.retriever.push(self.retriever.drop(bank, oldest, full), entry)
        return self.head(tokens, self.retriever(template, bank), details), entry, bank

    def forward(self, template: Tensor, searches: Tensor, repeats: Tensor) -> tuple[Any, Tensor]:
        """Run b sequences of T frames, for training.

        `searches` is (b, T, channels, side, side). A frame enters the bank `repeats` (b, T) times,
        standing for the frames skipped before it, so that short sequences teach long banks.
        Returns the head's output for all b T frames, and their (b, T, k, D) registers.
        """
        tokens, registers, details = self.encode_search(searches.flatten(0, 1))
        registers = registers.unflatten(0, searches.shape[:2])
        encoded = self.encode_template(template)
        bank, dynamic = self.retriever.empty_bank(len(template)), []
        for frame, count in zip(registers.unbind(1), repeats.unbind(1), strict=True):
            bank = self.retriever.push(bank, self.retriever.entry(frame), count)
            dynamic.append(self.retriever(encoded, bank))
        return self.head(tokens, torch.stack(dynamic, dim=1).flatten(0, 1), details), registers


class MrTrack(NeedleNetwork):
    def __init__(self, architecture: Architecture):
        extractor, retriever = _MEMORIES[architecture.memory]
        shared = (architecture.channels, architecture.states, architecture.registers)
        super().__init__(
            Backbone(architecture),
            extractor(architecture.search_px // PATCH_PX, *shared),
            retriever(architecture.template_px // PATCH_PX, *shared),
            Head(architecture),
        )
        self.finder = Finder(architecture.finder) if architecture.finder else None

    def read(self, output: Votes) -> Tensor:
        """(7,): x, y, cos, sin, sigma along and across the shaft, and confidence."""
        reading = self.head.read(output)
        confidence = reading.confidence_logit.sigmoid()
        parts = [reading.tip, reading.direction, reading.log_sigma.exp(), confidence[:, None]]
        return torch.cat(parts, dim=1)[0]

    def forward(  # type: ignore[override]
        self, template: Tensor, searches: Tensor, repeats: Tensor, overviews: Tensor | None = None
    ) -> tuple[Any, Tensor, Tensor | None]:
        """Also the finder's maps of any (b, n, channels, rows, columns) `overviews`."""
        found = (
            self.finder(overviews.flatten(0, 1)) if self.finder and overviews is not None else None
        )
        return *super().forward(template, searches, repeats), found
