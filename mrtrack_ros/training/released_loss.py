"""Fine-tuning the released network on our sequences."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from mrtrack_ros.network.readers import POINTS
from mrtrack_ros.training.losses import mean_where

_CROP_PX, _BOX_PX = 384, 96


def released_terms(
    network: nn.Module, batch: dict[str, Tensor]
) -> tuple[dict[str, Tensor], Tensor]:
    """The terms of the loss, and the registers."""
    template, searches = (_as_screen(batch[key]) for key in ("template", "searches"))
    (classes, edges), registers = network(template, searches, batch["repeats"])
    offset = _CROP_PX * batch["tip"].flatten(0, 1)[..., None] - edges.new_tensor(POINTS)
    distance, visible = offset.norm(dim=1), batch["visible"].flatten()[:, None]
    on = (distance < _BOX_PX / 4) * visible
    off = torch.maximum((distance > _BOX_PX / 2).float(), 1 - visible)
    surprise = cross_entropy(classes.flatten(2), on.long(), reduction="none")
    wanted = (_BOX_PX / 2 + torch.cat([-offset, offset], dim=1)).clamp(min=1)
    misfit = (edges.flatten(2) / wanted).log().abs().mean(1)
    terms = {"class": (mean_where(surprise, on) + mean_where(surprise, off)) / 2}
    return terms | {"box": mean_where(misfit, on)}, registers


def _as_screen(standardised: Tensor) -> Tensor:
    """Our crops have zero mean and unit variance. This network takes a screen's own levels."""
    return (80 + 50 * standardised).clamp(0, 255).repeat_interleave(3, dim=-3)
