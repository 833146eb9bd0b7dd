"""Mamba's selective scan, for four scan orders at once.

Shapes: b batch, O orders, T tokens, D channels, N states.
"""

import math
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

ORDERS = 4
_LONGEST_LOOP = 128


def recurrence(decay: Tensor, drive: Tensor) -> Tensor:
    """Every h_t of h_t = decay_t h_(t-1) + drive_t along dimension 2, from h = 0."""
    if drive.shape[2] > _LONGEST_LOOP:
        return _in_chunks(decay, drive)
    decays, drives = decay.split(1, dim=2), drive.split(1, dim=2)
    states = [drives[0]]
    for keep, add in zip(decays[1:], drives[1:], strict=True):
        states.append(keep * states[-1] + add)
    return torch.cat(states, dim=2)


def _in_chunks(decay: Tensor, drive: Tensor) -> Tensor:
    """All chunks at once and then their ends, so T steps take about 2 sqrt(T) turns of a loop."""
    count = drive.shape[2]
    length = math.isqrt(count)
    decay, drive = (
        pad(part, (0, 0, 0, 0, 0, -count % length)).unflatten(2, (-1, length)).transpose(2, 3)
        for part in (decay, drive)
    )
    within, kept = recurrence(decay, drive), decay.cumprod(2)
    entering = pad(recurrence(kept[:, :, -1], within[:, :, -1]), (0, 0, 0, 0, 1, -1))
    return within.addcmul(kept, entering.unsqueeze(2)).transpose(2, 3).flatten(2, 3)[:, :, :count]


def decay_over(step: Tensor, rate: Tensor) -> Tensor:
    """exp(step A), as (..., N, D)."""
    return torch.exp(step.unsqueeze(-2) * rate)


def selective_scan(u: Tensor, step: Tensor, rate: Tensor, write: Tensor, read: Tensor) -> Tensor:
    """y_t = C_t h_t, where h_t = exp(d_t A) h_(t-1) + d_t B_t u_t, from h = 0.

    `u` and `step` (d) are (b, O, T, D), `rate` (A) is (O, 1, N, D), and `write` (B) and `read`
    (C) are (b, O, T, N). Returns (b, O, T, D).
    """
    if u.is_cuda and _has_mamba_ssm():
        return fused_scan(u, step, rate, write, read)
    drive = (step * u).unsqueeze(-2) * write.unsqueeze(-1)
    return (read.unsqueeze(-2) @ recurrence(decay_over(step, rate), drive)).squeeze(-2)


def fused_scan(u: Tensor, step: Tensor, rate: Tensor, write: Tensor, read: Tensor) -> Tensor:
    """`selective_scan` as one call of mamba-ssm's kernel, with each order as a group."""
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    y = selective_scan_fn(
        u.mT.flatten(1, 2).contiguous(),
        step.to(u.dtype).mT.flatten(1, 2).contiguous(),
        rate[:, 0].mT.flatten(0, 1).float().contiguous(),
        write.to(u.dtype).mT.contiguous(),
        read.to(u.dtype).mT.contiguous(),
    )
    return y.unflatten(1, (u.shape[1], -1)).mT


@cache
def _has_mamba_ssm() -> bool:
    """mamba-ssm can be installed without the kernel that this scan needs."""
    return all(find_spec(name) for name in ("mamba_ssm", "selective_scan_cuda"))


class StateSpace(nn.Module):
    """The parameters of one SSM for each scan order."""

    def __init__(self, channels: int, states: int):
        super().__init__()
        rank = math.ceil(channels / 32)
        self._sizes = [rank, states, states]
        self.select = nn.Parameter(torch.randn(ORDERS, channels, sum(self._sizes)) / channels**0.5)
        self.to_step = nn.Parameter(torch.randn(ORDERS, rank, channels) * 0.5 / rank**0.5)
        first_steps = torch.empty(ORDERS, 1, channels).uniform_(math.log(3e-3), math.log(0.3)).exp()
        self.step_bias = nn.Parameter(first_steps.expm1().log())
        rates = torch.arange(1.0, states + 1).view(1, 1, states, 1)
        self.log_rate = nn.Parameter(rates.log().repeat(ORDERS, 1, 1, channels))
        self.skip = nn.Parameter(torch.ones(ORDERS, 1, channels))

    @property
    def rate(self) -> Tensor:
        return -self.log_rate.exp()

    def forward(self, u: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each token's own step, write and read vectors."""
        low_rank, write, read = (u @ self.select).split(self._sizes, dim=-1)
        # Softplus, spelled out: ONNX Runtime's own is not vectorised, and ten times slower.
        step = (low_rank @ self.to_step + self.step_bias).clamp(max=60).exp().log1p()
        return step, write, read
