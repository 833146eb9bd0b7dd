"""The networks as functions of plain tensors, ready to be exported."""

import torch
from torch import Tensor, nn

from trachea_ros.architecture import CROP_SIZE, CROPS_A_CALL, Architecture
from trachea_ros.network.model import Networks


class Detect(nn.Module):
    """A picture to (anchors, 6) candidates and the detector's second output."""

    def __init__(self, networks: Networks):
        super().__init__()
        self.detector = networks.detector

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        found, anatomy = self.detector(picture)
        return found[0].T, anatomy[0]


class Outline(nn.Module):
    def __init__(self, networks: Networks):
        super().__init__()
        self.unet = networks.unet

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        return (self.unet(crops)[:, 0].sigmoid(),)


build = Networks


def heavy(networks: Networks) -> list[nn.Module]:
    """What gains by half precision."""
    return [networks.detector, networks.unet]


def with_examples(
    networks: Networks, size: Architecture
) -> dict[str, tuple[nn.Module, tuple[Tensor, ...]]]:
    """Each graph, with an input of the right shape."""
    return {
        "detect": (Detect(networks), (torch.zeros(1, 1, size.height_px, size.width_px),)),
        "outline": (Outline(networks), (torch.zeros(CROPS_A_CALL, 1, *CROP_SIZE[::-1]),)),
    }
