"""The tracking loss and the register diversify (RD) loss."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize, pad, softplus

from mrtrack_ros.architecture import FINDER_STRIDE
from mrtrack_ros.network.finder import cell_centres, log_chances
from mrtrack_ros.network.head import NEAR, Head, Votes


def rd_terms(registers: Tensor) -> tuple[Tensor, Tensor]:
    """L_var and L_div of (b, frames, k, D) registers.

    L_div sums over dimensions before it squares, giving the off-diagonal of the frames' Gram
    matrix. Squaring first, as the paper's equation 4 is printed, would reward collapse.
    """
    bank = registers.flatten(2).float()
    _, frames, dimensions = bank.shape
    variance = softplus(1 - (bank.var(1) + 1e-4).sqrt()).mean()
    centred = bank - bank.mean(1, keepdim=True)
    gram = centred @ centred.mT / dimensions
    others = 1 - torch.eye(frames, device=gram.device)
    return variance, (gram * others).square().sum((1, 2)).mean() / (frames * (frames - 1))


def tracking_terms(head: Head, votes: Votes, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weighted terms of the supervised loss."""
    tip, direction, located, visible = (
        batch[key].flatten(0, 1) for key in ("tip", "direction", "located", "visible")
    )

    distance = (head.cells - tip[:, None]).square().sum(-1) * head.side**2
    target, nearby = (-distance / (2 * 0.5**2)).softmax(1), (-distance / (2 * 0.9**2)).softmax(1)
    heat = -(target * votes.logit.log_softmax(1)).sum(1)
    offset = (nearby * (votes.tip - tip[:, None]).abs().sum(-1)).sum(1) * head.side
    turn = (nearby * (votes.direction - direction[:, None]).square().sum(-1)).sum(1)

    reading = head.read(votes)
    error = reading.tip.detach() - tip
    along = normalize(reading.direction.detach(), dim=-1)
    across = torch.stack([-along[:, 1], along[:, 0]], dim=-1)
    error = torch.stack([(error * along).sum(-1), (error * across).sum(-1)], dim=-1)
    surprise = (0.5 * (error / reading.log_sigma.exp()).square() + reading.log_sigma + 5).sum(-1)
    right = visible * (error.norm(dim=-1) < NEAR)
    return {
        "heat": mean_where(heat, located),
        "offset": mean_where(offset, located),
        "direction": mean_where((turn + 0.01).sqrt(), located * direction.norm(dim=1)),
        "confidence": 2 * binary_cross_entropy_with_logits(reading.confidence_logit, right),
        "sigma": 0.1 * mean_where(surprise, visible * (error.norm(dim=-1) < 1.5 * NEAR)),
    }


def finding_terms(maps: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The finder's loss: the right cell or none, and from there the tip and its direction."""
    tip, direction, visible = (
        batch[f"overview_{key}"].flatten(0, 1) for key in ("tip", "direction", "visible")
    )
    offset = (tip[..., None] - cell_centres(maps)) / FINDER_STRIDE
    nearby = (-offset.square().sum(1) / (2 * 0.6**2)).softmax(1) * visible[:, None]
    target = pad(nearby, (0, 1))
    target[:, -1] = 1 - visible
    slip = (maps[:, 1:3].flatten(2) - offset).abs().sum(1)
    turn = ((maps[:, 3:].flatten(2) - direction[..., None]).square().sum(1) + 0.01).sqrt()
    known = direction.norm(dim=1, keepdim=True)
    return {
        "find": -(target * log_chances(maps)).sum(1).mean(),
        "aim": mean_where((nearby * (0.5 * slip + turn * known)).sum(1), visible),
    }


def mean_where(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
