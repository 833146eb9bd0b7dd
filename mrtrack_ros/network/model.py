"""MrTrack, whole: backbone, register extractor, register retriever and head."""

import torch
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.backbone import PATCH_PX, Backbone
from mrtrack_ros.network.head import Head, Reading, Votes
from mrtrack_ros.network.registers import Bank, Extractor, Retriever, Template


class MrTrack(nn.Module):
    def __init__(self, size: Architecture):
        super().__init__()
        shared = (size.channels, size.states, size.registers)
        self.backbone = Backbone(size)
        self.extractor = Extractor(size.search_px // PATCH_PX, *shared)
        self.retriever = Retriever(size.template_px // PATCH_PX, *shared)
        self.head = Head(size)

    def encode_template(self, image: Tensor) -> Template:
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
        self, image: Tensor, template: Template, bank: Bank, oldest: Tensor, full: Tensor
    ) -> tuple[Reading, Tensor, Bank]:
        """Track one frame. Returns the reading, the frame's registers and the new bank."""
        tokens, registers, details = self.encode_search(image)
        bank = self.retriever.push(self.retriever.drop(bank, oldest, full), registers)
        votes = self.head(tokens, self.retriever(template, bank), details)
        return self.head.read(votes), registers, bank

    def forward(self, template: Tensor, searches: Tensor, repeats: Tensor) -> tuple[Votes, Tensor]:
        """Run b sequences of T frames, for training.

        `searches` is (b, T, channels, side, side). A frame enters the bank `repeats` (b, T) times,
        standing for the frames skipped before it, so that short sequences teach long banks.
        Returns the votes of all b T frames and their (b, T, k, D) registers.
        """
        tokens, registers, details = self.encode_search(searches.flatten(0, 1))
        registers = registers.unflatten(0, searches.shape[:2])
        encoded = self.encode_template(template)
        bank, dynamic = self.retriever.empty_bank(len(template)), []
        for frame, count in zip(registers.unbind(1), repeats.unbind(1), strict=True):
            bank = self.retriever.push(bank, frame, count)
            dynamic.append(self.retriever(encoded, bank))
        return self.head(tokens, torch.stack(dynamic, dim=1).flatten(0, 1), details), registers
