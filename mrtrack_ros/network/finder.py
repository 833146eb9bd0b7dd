"""A small convolutional network that looks for a needle's tip in the whole ultrasound area."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad

from mrtrack_ros.architecture import FINDER_STRIDE, OVERVIEW_CHANNELS
from sono_ros.models.layers import conv_unit


class Finder(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        fine = width * 2 // 3
        self.fine = nn.Sequential(
            conv_unit(OVERVIEW_CHANNELS, width // 3, 2), conv_unit(width // 3, fine, 2)
        )
        self.coarse = nn.Sequential(conv_unit(fine, width, 2), conv_unit(width, width))
        self.context = nn.Sequential(
            conv_unit(width, width, 2), conv_unit(width, width), conv_unit(width, width)
        )
        self.narrow = nn.Sequential(conv_unit(width, width), nn.Conv2d(width, fine, 1))
        self.predict = nn.Sequential(conv_unit(fine, fine), nn.Conv2d(fine, 5, 1))

    def forward(self, overview: Tensor) -> Tensor:
        """(b, 5, rows, columns): each cell's logit, the tip's offset in cells, and cos and sin."""
        fine = self.fine(overview)
        coarse = self.coarse(fine)
        coarse = self.narrow(coarse + interpolate(self.context(coarse), scale_factor=2.0))
        return self.predict(fine + interpolate(coarse, scale_factor=2.0)).float()


def log_chances(maps: Tensor) -> Tensor:
    """(b, cells + 1): that the tip is in each cell, and last that there is none."""
    return pad(maps[:, 0].flatten(1) - 6, (0, 1)).log_softmax(1)


def cell_centres(maps: Tensor) -> Tensor:
    """(2, cells): x and y in the overview's px."""
    rows, columns = (torch.arange(side, device=maps.device) for side in maps.shape[2:])
    cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1)
    return (cells + 0.5) * FINDER_STRIDE - 0.5


def likeliest(maps: Tensor) -> Tensor:
    """(b, 5): the tip's x and y in the overview's px, cos, sin, and the chance that it is there."""
    chance = log_chances(maps)[:, None, :-1].exp()
    tips = cell_centres(maps) + FINDER_STRIDE * maps[:, 1:3].flatten(2)
    votes = torch.cat([chance * tips, chance * maps[:, 3:].flatten(2), chance], dim=1)
    near = 9 * avg_pool2d(votes.view_as(maps), 3, 1, 1).flatten(2)
    best = near.gather(2, near[:, 4:].argmax(2, keepdim=True).expand(-1, 5, 1))[..., 0]
    return torch.cat([best[:, :4] / best[:, 4:].clamp(min=1e-20), best[:, 4:]], dim=1)
