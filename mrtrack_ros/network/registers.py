"""The register extractor and retriever, with cross-map scanning.

Shapes are those of `scan.py`, with C the maps' width, D = 2C, and k registers a frame.
"""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from mrtrack_ros.network.scan import ORDERS, StateSpace, decay_over, recurrence, selective_scan


def scan_segments(side: int, count: int) -> list[tuple[Tensor, ...]]:
    """A square map's token numbers by rows, by columns and both reversed, each cut in `count`."""
    grid = torch.arange(side * side).view(side, side)
    rows, columns = grid.flatten(), grid.T.flatten()
    # With more segments than tokens some are empty, but never the last.
    cuts = [j * side * side // count for j in range(1, count)]
    return [order.tensor_split(cuts) for order in (rows, columns, rows.flip(0), columns.flip(0))]


class MambaBlock(nn.Module):
    """What surrounds the scan. `order` (O, T) lists the tokens as each scan meets them."""

    order: Tensor
    positions: Tensor
    activation: ClassVar[Any] = staticmethod(gelu)

    def __init__(self, side: int, channels: int, states: int, order: Tensor, outputs: int):
        super().__init__()
        self._side, inner = side, 2 * channels
        self.norm = nn.LayerNorm(channels)
        self.branches = nn.Linear(channels, 2 * inner)
        self.conv = nn.Conv2d(inner, inner, 3, padding=1, groups=inner)
        self.ssm = StateSpace(inner, states)
        self.scan_norm = nn.LayerNorm(inner)
        self.project = nn.Linear(inner, channels)
        positions = order.argsort()[:, :outputs] + order.shape[1] * torch.arange(ORDERS)[:, None]
        self.register_buffer("order", order, persistent=False)
        self.register_buffer("positions", positions, persistent=False)

    def _enter(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        scanned, gate = self.branches(self.norm(tokens)).chunk(2, dim=-1)
        scanned = self.conv(scanned.mT.unflatten(2, (self._side, self._side))).flatten(2).mT
        return self.activation(scanned), self.activation(gate)

    def _spread(self, tokens: Tensor) -> Tensor:
        return tokens.index_select(1, self.order.flatten()).unflatten(1, (ORDERS, -1))

    def _merge(self, scanned: Tensor) -> Tensor:
        """Put each order's (b, O, T, D) outputs back in token order, and sum the orders."""
        restored = scanned.flatten(1, 2).index_select(1, self.positions.flatten())
        return restored.unflatten(1, (ORDERS, -1)).sum(1)

    def _leave(self, tokens: Tensor, scanned: Tensor, gate: Tensor) -> Tensor:
        return tokens + self.project(self.scan_norm(scanned) * gate)


class Extractor(MambaBlock):
    """Distils a search map into k registers. Register j is scanned just after segment j."""

    def __init__(self, side: int, channels: int, states: int, registers: int, segments: int = 0):
        count, segments = side * side, segments or registers
        after = torch.arange(count, count + registers).tensor_split(segments)
        order = [
            torch.cat([part for pair in zip(parts, after, strict=True) for part in pair])
            for parts in scan_segments(side, segments)
        ]
        super().__init__(side, channels, states, torch.stack(order), count + registers)
        self.register = nn.Parameter(0.3 * torch.randn(1, registers, 2 * channels))

    def blank(self) -> Tensor:
        """Zeros, shaped as one frame's registers."""
        return torch.zeros_like(self.register)

    def forward(self, search: Tensor) -> tuple[Tensor, Tensor]:
        """(b, tokens, C) to the same, and this frame's (b, k, D) registers."""
        scanned, gate = self._enter(search)
        u = self._spread(torch.cat([scanned, self.register.expand(len(search), -1, -1)], dim=1))
        step, write, read = self.ssm(u)
        merged = self._merge(
            selective_scan(u, step, self.ssm.rate, write, read) + self.ssm.skip * u
        )
        count = search.shape[1]
        return self._leave(search, merged[:, :count], gate), merged[:, count:]


class Bank(NamedTuple):
    """The register bank, folded. For each order and slot j, scanning token j of all stored
    frames turns a state h into exp(`steps` A) h + `state`, however many frames there are."""

    state: Tensor  # (b, O, k, N, D)
    steps: Tensor  # (b, O, k, D), in float64 because it is a running sum


class Template(NamedTuple):
    """All of the retriever's work that does not depend on the bank. S is a segment's length."""

    tokens: Tensor  # (b, tokens, C)
    gate: Tensor  # (b, tokens, D)
    output: Tensor  # (b, O, k, S, D): each segment scanned from a zero state
    readout: Tensor  # (b, O, k, S, N, D): how the state that enters a segment shows in its output
    carry: Tensor  # (b, O, k, N, D): how much of a state survives the segment before this one
    residue: Tensor  # (b, O, k, N, D): the state which that segment leaves


class Retriever(MambaBlock):
    """Scans the bank into the template. Token j of each frame, oldest first, precedes segment j."""

    def __init__(self, side: int, channels: int, states: int, registers: int):
        count = side * side
        self._segments = (registers, -(-count // registers))
        # Short segments are filled with one extra token, whose step is zero.
        order = [
            torch.cat([pad(s, (0, self._segments[1] - len(s)), value=count) for s in segments])
            for segments in scan_segments(side, registers)
        ]
        super().__init__(side, channels, states, torch.stack(order), count)
        self.bank_norm: nn.Module = nn.LayerNorm(2 * channels)

    def prepare(self, tokens: Tensor) -> Template:
        scanned, gate = self._enter(tokens)
        u = self._spread(pad(scanned, (0, 0, 0, 1)))
        step, write, read = self.ssm(u)
        step = step * (self.order < tokens.shape[1]).unsqueeze(-1)
        u, step, write, read = (
            part.unflatten(2, self._segments) for part in (u, step, write, read)
        )

        rate = self.ssm.rate
        batched = [part.transpose(1, 2).flatten(0, 1) for part in (u, step, write, read)]
        output = selective_scan(batched[0], batched[1], rate, batched[2], batched[3])
        output = output.unflatten(0, (len(tokens), -1)).transpose(1, 2)
        elapsed = step.cumsum(3)
        total = elapsed[:, :, :, -1:]
        drive = (step * u).unsqueeze(-2) * write.unsqueeze(-1)
        residue = (decay_over(total - elapsed, rate[:, None]) * drive).sum(3)
        return Template(
            tokens,
            gate,
            output + self.ssm.skip[:, None] * u,
            decay_over(elapsed, rate[:, None]) * read.unsqueeze(-1),
            *(
                pad(part[:, :, :-1], (0, 0, 0, 0, 1, 0))
                for part in (decay_over(total[:, :, :, 0], rate), residue)
            ),
        )

    def forward(self, prepared: tuple[Tensor, ...], bank: Bank) -> Tensor:
        """The dynamic template, (b, tokens, C)."""
        template = Template(*prepared)
        through_bank = decay_over(bank.steps.to(bank.state.dtype), self.ssm.rate)
        entering = recurrence(
            through_bank * template.carry, through_bank * template.residue + bank.state
        )
        scanned = template.output + (template.readout * entering.unsqueeze(3)).sum(-2)
        return self._leave(template.tokens, self._merge(scanned.flatten(2, 3)), template.gate)

    def empty_bank(self, batch: int) -> Bank:
        _, _, states, inner = self.ssm.log_rate.shape
        state = self.ssm.log_rate.new_zeros(batch, ORDERS, self._segments[0], states, inner)
        return Bank(state, torch.zeros_like(state[:, :, :, 0], dtype=torch.float64))

    def entry(self, registers: Tensor) -> Tensor:
        """What a frame's (b, k, D) registers do to the bank: each slot's step and drive."""
        step, drive = self._bank_terms(registers)
        return torch.cat([step.unsqueeze(-2), drive], dim=-2)

    def push(self, bank: Bank, entry: Tensor, repeats: Tensor | None = None) -> Bank:
        """Store a frame: once, or `repeats` (b,) times at the same cost."""
        step, drive = entry[..., 0, :], entry[..., 1:, :]
        if repeats is not None:
            exponent = (step.unsqueeze(-2) * self.ssm.rate).clamp(max=-1e-12)
            drive = drive * (exponent * repeats.view(-1, 1, 1, 1, 1)).expm1() / exponent.expm1()
            step = step * repeats.view(-1, 1, 1, 1)
        return Bank(
            decay_over(step, self.ssm.rate) * bank.state + drive, bank.steps + step.double()
        )

    def drop(self, bank: Bank, oldest: Tensor, full: Tensor) -> Bank:
        """Take out the `oldest` frame's entry. `full` is 1, or 0 to leave the bank as it is."""
        step, drive = oldest[..., 0, :], oldest[..., 1:, :]
        steps = bank.steps - (full * step).double()
        remnant = decay_over(steps.to(step.dtype), self.ssm.rate) * drive
        return Bank(bank.state - full * remnant, steps)

    def _bank_terms(self, registers: Tensor) -> tuple[Tensor, Tensor]:
        u = self.bank_norm(registers).unsqueeze(1)
        step, write, _ = self.ssm(u)
        return step, (step * u).unsqueeze(-2) * write.unsqueeze(-1)
