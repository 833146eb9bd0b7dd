"""The losses of the anatomy maps, whose channels `architecture.py` describes."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import pad, smooth_l1_loss

from trachea_ros.architecture import Map
from trachea_ros.training.example import NEARBY


def air_line_loss(maps: Tensor, air: Tensor) -> Tensor:
    """`air` is (b, columns, 3): whether the line crosses, its depth in cells, and if it shows.

    Where it crosses only `NEARBY`, any row around that depth is right.
    """
    crosses, depth, shows = air[:, None].unbind(-1)
    rows = torch.arange(maps.shape[2], device=maps.device)[:, None] + 0.5
    # The two cells whose centres the line runs between share it.
    share = (1 - (depth - rows).abs()).clamp(min=0) * (crosses > 0)
    share = share / share.sum(1, keepdim=True).clamp(min=1e-6)
    wanted = torch.cat([share, (crosses == 0).float()], 1)
    chances = pad(maps[:, Map.AIR_LOGIT], (0, 0, 0, 1)).log_softmax(1)
    nearby = (chances[:, :-1] - 50 * ((rows - depth - 0.5).abs() > 1.5)).logsumexp(1, keepdim=True)
    place = -((wanted * chances).sum(1, keepdim=True) + nearby * (crosses == NEARBY)).mean()
    miss = smooth_l1_loss(maps[:, Map.AIR_OFFSET], depth - rows, reduction="none", beta=0.1)
    seen = cross_entropy(
        maps[:, Map.AIR_SEEN],
        shows.clamp(min=0).expand_as(share),
        share * (shows >= 0),
        reduction="sum",
    )
    return 2 * place + ((2 * miss * (share * (shows != 0))).sum() + 3 * seen) / share.sum().clamp(
        min=1
    )


def cartilage_loss(maps: Tensor, boxes: Tensor, traits: Tensor) -> Tensor:
    """Of the front surface and the shadow, in the cells around each box's centre."""
    real = boxes[..., 0] >= 0
    picture, wanted = real.nonzero()[:, 0], traits[real]
    cells = torch.tensor(maps.shape[:1:-1], device=maps.device)
    total = 0 * maps[0, 0, 0, 0]
    for nudge in ((-0.3, -0.3), (0.3, 0.3), (-0.3, 0.3), (0.3, -0.3)):
        place = (boxes[real][:, 1:3] * cells + boxes.new_tensor(nudge)).clamp(min=0)
        column, row = torch.minimum(place.long(), cells - 1).T
        given = maps[picture, :, row, column]
        front = smooth_l1_loss(given[:, Map.FRONT], wanted[:, 0], reduction="sum", beta=0.1)
        casts = cross_entropy(given[:, Map.SHADOW_LOGIT], wanted[:, 1], reduction="sum")
        end = smooth_l1_loss(
            given[:, Map.SHADOW_END], wanted[:, 2:].nan_to_num(), reduction="none", beta=0.1
        )
        total = total + front + casts + 3 * (end * wanted[:, 1:2] * wanted[:, 2:].isfinite()).sum()
    return total / (4 * max(len(wanted), 1))
