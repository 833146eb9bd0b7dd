"""The cross-attention head, and the step from its maps to one reading of the tip."""

from typing import NamedTuple

import torch
from timm.layers import Mlp
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, scaled_dot_product_attention

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.backbone import PATCH_PX
from sono_ros.models.layers import conv_unit

NEAR = 0.055
"""Votes within this share of the window's side count as the same place: 3 mm of 55."""

_HEADS = 4


class Votes(NamedTuple):
    """What each cell of the search map says, as (b, cells, ...).

    Lengths are in window sides, and positions are from the window's centre.
    """

    logit: Tensor
    tip: Tensor  # x, y
    direction: Tensor  # cos, sin; shorter than 1 when unsure
    visible_logit: Tensor
    log_sigma: Tensor  # along the shaft, across it


class TipReading(NamedTuple):
    """The votes for the likeliest place, averaged."""

    tip: Tensor
    direction: Tensor
    log_sigma: Tensor
    confidence_logit: Tensor  # that a visible tip is within NEAR of `tip`


class Head(nn.Module):
    cells: Tensor

    def __init__(self, architecture: Architecture):
        super().__init__()
        channels = architecture.channels
        self.search_conv = nn.Conv2d(channels, channels, 3, padding=1)
        self.template_conv = nn.Conv2d(channels, channels, 3, padding=1)
        self.norm = nn.LayerNorm(channels)
        self.query = nn.Linear(channels, channels)
        self.key_value = nn.Linear(channels, 2 * channels)
        self.attended = nn.Linear(channels, channels)
        self.mix = nn.Sequential(nn.LayerNorm(channels), Mlp(channels, 2 * channels))
        # With a stem, its finer maps bring the answer from stride 16 down to stride 4.
        self.narrow, self.refine = nn.ModuleList(), nn.ModuleList()
        for width in architecture.stem[:0:-1]:
            self.narrow.append(nn.Conv2d(channels, width, 1))
            self.refine.append(conv_unit(width, width))
            channels = width
        self.predict = nn.Sequential(
            nn.Conv2d(channels, channels, 1), nn.ReLU(inplace=True), nn.Conv2d(channels, 8, 1)
        )
        self.side = architecture.search_px // PATCH_PX * 2 ** len(self.refine)
        centres = (torch.arange(self.side) + 0.5) / self.side - 0.5
        cells = torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)
        self.register_buffer("cells", cells.flatten(0, 1), persistent=False)

    def forward(self, search: Tensor, template: Tensor, details: list[Tensor]) -> Votes:
        search = search + self.search_conv(as_map(search)).flatten(2).mT
        template = template + self.template_conv(as_map(template)).flatten(2).mT
        both = self.norm(torch.cat([search, template], dim=1))
        query, key, value = (
            part.unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for part in (self.query(both[:, : search.shape[1]]), *self.key_value(both).chunk(2, -1))
        )
        attention = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        search = search + self.attended(attention)
        features = as_map(search + self.mix(search))
        for narrow, refine, detail in zip(self.narrow, self.refine, details[::-1], strict=True):
            features = refine(interpolate(narrow(features), scale_factor=2.0) + detail)
        maps = self.predict(features).flatten(2).mT.float()
        logit, offset, direction, visible, log_sigma = maps.split([1, 2, 2, 1, 2], dim=-1)
        tip = self.cells + offset / self.side
        return Votes(logit[..., 0], tip, direction, visible[..., 0], log_sigma - 4)

    def read(self, votes: Votes) -> TipReading:
        heat = votes.logit.detach().softmax(1)
        # A peak that falls between cells is low but wide, so its neighbours count too.
        spread = avg_pool2d(heat.view(-1, 1, self.side, self.side), 3, 1, 1).flatten(1)
        best = (heat + 9 * spread).argmax(1)
        peak = votes.tip.gather(1, best.view(-1, 1, 1).expand(-1, 1, 2))
        weight = heat * ((votes.tip - peak).square().sum(-1) < NEAR**2)
        agreement = weight.sum(1)
        weight = (weight / agreement[:, None].clamp(min=1e-20)).unsqueeze(1)
        tip, direction, log_sigma = (
            (weight @ part)[:, 0] for part in (votes.tip, votes.direction, votes.log_sigma)
        )
        # The heat that lies elsewhere is odds against this place.
        odds = agreement / (1.03 - agreement)
        logit = (weight[:, 0] * votes.visible_logit).sum(1) + odds.clamp(min=1e-6).log() - 3
        return TipReading(tip, direction, log_sigma, logit)


def as_map(tokens: Tensor) -> Tensor:
    side = round(tokens.shape[1] ** 0.5)
    return tokens.mT.unflatten(2, (side, side))
