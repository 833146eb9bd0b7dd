"""What the paper's ablations put in the place of the Mamba extractor and retriever."""

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from mrtrack_ros.architecture import ATTENDED_FRAMES
from mrtrack_ros.network.registers import Bank, Retriever


class BanklessRetriever(Retriever):
    """Mamba scans the template, and nothing enters the bank."""

    def push(self, bank: Bank, entry: Tensor, repeats: Tensor | None = None) -> Bank:
        return super().push(bank, 0 * entry)

    def drop(self, bank: Bank, oldest: Tensor, full: Tensor) -> Bank:
        return super().drop(bank, 0 * oldest, full)


class AttentiveExtractor(nn.Module):
    """Self-attention over the search map and the registers."""

    def __init__(self, side: int, channels: int, states: int, registers: int):
        super().__init__()
        self.register = nn.Parameter(0.3 * torch.randn(1, registers, channels))
        self.block = Block(channels, 4, 2, qkv_bias=True)

    def blank(self) -> Tensor:
        return torch.zeros_like(self.register)

    def forward(self, search: Tensor) -> tuple[Tensor, Tensor]:
        both = self.block(torch.cat([search, self.register.expand(len(search), -1, -1)], dim=1))
        return both[:, : search.shape[1]], both[:, search.shape[1] :]


class AttentiveRetriever(nn.Module):
    """The template attends to every stored token, so its cost grows with the bank.

    The bank's `state` holds keys and values, newest last, and `steps` how often each was stored.
    """

    def __init__(self, side: int, channels: int, states: int, registers: int):
        super().__init__()
        self._registers = registers
        self.query = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, channels))
        self.entry = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 2 * channels))
        self.recency = nn.Parameter(torch.tensor(0.0))
        self.project = nn.Linear(channels, channels)

    def prepare(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return tokens, self.query(tokens)

    def forward(self, template: tuple[Tensor, ...], bank: Bank) -> Tensor:
        (tokens, query), (key, value) = template, bank.state.chunk(2, dim=-1)
        age = bank.steps.flip(1).cumsum(1).flip(1) - bank.steps
        bias = (bank.steps + 1e-12).log() - self.recency.exp() * age.log1p()
        weights = (query @ key.mT / key.shape[-1] ** 0.5 + bias[:, None]).softmax(-1)
        return tokens + self.project(weights @ value)

    def empty_bank(self, batch: int) -> Bank:
        tokens, width = ATTENDED_FRAMES * self._registers, 2 * self.project.in_features
        state = self.project.weight.new_zeros(batch, tokens, width)
        return Bank(state, torch.zeros_like(state[..., 0]))

    def push(self, bank: Bank, entry: Tensor, repeats: Tensor | None = None) -> Bank:
        counts = torch.ones_like(entry[..., 0]) * (1 if repeats is None else repeats[:, None])
        kept = (part[:, self._registers :] for part in bank)
        return Bank(*(torch.cat(pair, dim=1) for pair in zip(kept, (entry, counts), strict=True)))

    def drop(self, bank: Bank, oldest: Tensor, full: Tensor) -> Bank:
        """The oldest frame falls off the end in `push`."""
        return Bank(bank.state + 0 * full * oldest.sum(), bank.steps)
