"""The released network, on our backbone, scan and folded bank. It takes raw BGR."""

import torch
from timm.layers import Mlp, SqueezeExcite
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, silu

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.backbone import Backbone
from mrtrack_ros.network.head import as_map
from mrtrack_ros.network.model import NeedleNetwork
from mrtrack_ros.network.registers import Extractor, MambaBlock, Retriever
from mrtrack_ros.network.scan import decay_over

_C, _HEADS, _SEARCH, _TEMPLATE = 256, 8, 24, 12


class _OnMap(nn.Sequential):
    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(as_map(tokens)).flatten(2).mT


class _Wrapping(MambaBlock):
    """SiLU, no biases, scaled residuals, and a block of convolutions and channel attention."""

    activation = staticmethod(silu)

    def _wrap(self) -> None:
        self.norm.eps = 1e-6
        self.branches, self.project = nn.Linear(_C, 4 * _C, False), nn.Linear(2 * _C, _C, False)
        self.scales = nn.ParameterList(torch.ones(_C) for _ in range(2))
        self.local_norm = nn.LayerNorm(_C)
        self.local = _OnMap(
            nn.Conv2d(_C, _C // 3, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_C // 3, _C, 3, padding=1),
            SqueezeExcite(_C, rd_channels=16),
        )

    def _leave(self, tokens: Tensor, scanned: Tensor, gate: Tensor) -> Tensor:
        tokens = super()._leave(tokens * self.scales[0], scanned, gate)
        return tokens * self.scales[1] + self.local(self.local_norm(tokens))


class _Extractor(_Wrapping, Extractor):
    """All registers follow the whole sequence, and leave at the maps' width."""

    def __init__(self, architecture: Architecture):
        Extractor.__init__(
            self, _SEARCH, _C, architecture.states, architecture.registers, segments=1
        )
        self._wrap()
        self.register_out = nn.Sequential(nn.LayerNorm(2 * _C), nn.Linear(2 * _C, _C, False))

    def blank(self) -> Tensor:
        return super().blank()[..., :_C]

    def forward(self, search: Tensor) -> tuple[Tensor, Tensor]:
        tokens, registers = Extractor.forward(self, search)
        return tokens, self.register_out(registers)


class _Retriever(_Wrapping, Retriever):
    """The whole bank precedes the whole template: one slot, which takes a frame's ten tokens."""

    def __init__(self, architecture: Architecture):
        Retriever.__init__(self, _TEMPLATE, _C, architecture.states, 1)
        self._wrap()
        self.bank_norm = nn.Sequential(nn.LayerNorm(_C, 1e-6), nn.Linear(_C, 2 * _C, False))

    def _bank_terms(self, registers: Tensor) -> tuple[Tensor, Tensor]:
        step, drive = super()._bank_terms(registers)
        total = step.sum(2, keepdim=True)
        return total, (decay_over(total - step.cumsum(2), self.ssm.rate) * drive).sum(2, True)


class _Places(nn.Module):
    """Attention between places, apart from what is there."""

    def __init__(self, side: int, asks: bool):
        super().__init__()
        self.columns, self.rows = (nn.Parameter(torch.zeros(side, _C)) for _ in range(2))
        self.norm, self.key = nn.LayerNorm(_C), nn.Linear(_C, _C)
        if asks:
            self.query = nn.Linear(_C, _C)

    def forward(self) -> Tensor:
        return self.norm(self.columns + self.rows[:, None]).flatten(0, 1)[None]


class _Head(nn.Module):
    offsets: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.query_norm, self.key_norm, self.mix_norm, self.norm = (
            nn.LayerNorm(_C) for _ in range(4)
        )
        self.query, self.key_value = nn.Linear(_C, _C), nn.Linear(_C, 2 * _C)
        self.attended, self.mix = nn.Linear(_C, _C), Mlp(_C, 4 * _C)
        self.template_places, self.search_places = _Places(_TEMPLATE, False), _Places(_SEARCH, True)
        # One bias for each offset in rows and columns to each map, in their sorted order.
        keys = [
            (y, x, n)
            for n, s in enumerate((_TEMPLATE, _SEARCH))
            for y in range(s)
            for x in range(s)
        ]
        y, x, kind = torch.tensor(keys).T
        asking = slice(_TEMPLATE**2, None)
        codes = ((y[asking, None] - y) * 100 + x[asking, None] - x) * 2 + kind
        distinct, offsets = codes.unique(return_inverse=True)
        self.register_buffer("offsets", offsets, persistent=False)
        self.offset_bias = nn.Parameter(torch.zeros(_HEADS, len(distinct)))
        self.classes, self.edges = _predictor(2), _predictor(4)
        self.edge_scale = nn.Parameter(torch.ones(1))

    def forward(self, search: Tensor, template: Tensor, _: object = None) -> tuple[Tensor, Tensor]:
        """On 22x22 points: two class logits, and the distances to the box's four edges in px."""
        own, other = self.search_places, self.template_places
        place_keys = _heads(torch.cat([other.key(other()), own.key(own())], dim=1))
        bias = _heads(own.query(own())) @ place_keys.mT * (_HEADS / _C) ** 0.5
        key, value = self.key_value(self.key_norm(torch.cat([template, search], 1))).chunk(2, -1)
        attention = scaled_dot_product_attention(
            _heads(self.query(self.query_norm(search))),
            _heads(key),
            _heads(value),
            attn_mask=bias + self.offset_bias[:, self.offsets],
        )
        search = search + self.attended(attention.transpose(1, 2).flatten(2))
        features = as_map(self.norm(search + self.mix(self.mix_norm(search))))
        return self.classes(features), (self.edges(features) * self.edge_scale).exp()


class Released(NeedleNetwork):
    def __init__(self, architecture: Architecture):
        backbone = Backbone(architecture)
        backbone.norm.eps = 1e-6
        backbone.neck = _OnMap(nn.Conv2d(architecture.vit_width, _C, 3, padding=1))
        super().__init__(backbone, _Extractor(architecture), _Retriever(architecture), _Head())

    def read(self, output: tuple[Tensor, Tensor]) -> Tensor:
        """(5, points): the chance of the tip, and the distances to the box's edges in px."""
        classes, edges = output
        return torch.cat([classes.softmax(1)[:, 1:], edges], dim=1)[0].flatten(1)


def _heads(tokens: Tensor) -> Tensor:
    return tokens.unflatten(2, (_HEADS, -1)).transpose(1, 2)


def _predictor(outputs: int) -> nn.Sequential:
    units = [(nn.Conv2d(_C, _C, n, bias=False), nn.BatchNorm2d(_C), nn.ReLU()) for n in (3, 1)]
    return nn.Sequential(*(nn.Sequential(*unit) for unit in units), nn.Conv2d(_C, outputs, 1))
