"""The networks as functions of plain tensors, ready to be exported."""

import torch
from torch import Tensor, nn

from sono_ros.models.cuda import in_half
from sono_ros.models.folder import ModelFolder
from sono_ros.models.graphs import GraphSources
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


def graph_sources(folder: ModelFolder, architecture: Architecture, half: bool) -> GraphSources:
    networks = Networks(architecture)
    folder.load_into(networks.eval())
    for part in (networks.detector, networks.unet) if half else ():
        in_half(part)
    picture = torch.zeros(1, 1, architecture.height_px, architecture.width_px)
    return {
        "detect": (Detect(networks), (picture,)),
        "outline": (Outline(networks), (torch.zeros(CROPS_A_CALL, 1, *CROP_SIZE[::-1]),)),
    }
