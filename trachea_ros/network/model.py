"""YOLO finds the cartilages, a head maps the air line and the shadows, and a U-Net outlines."""

from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from sono_ros.models.layers import conv_unit
from trachea_ros.architecture import Architecture, Map

# YOLOv8's own blocks, narrower, and with one output at stride 8: rings are small and alike in size.
_SLIM = {
    "nc": 2,
    "reg_max": 12,
    "backbone": [
        [-1, 1, "Conv", [16, 3, 2]],
        [-1, 1, "Conv", [32, 3, 2]],
        [-1, 1, "Conv", [32, 3, 1]],
        [-1, 1, "Conv", [48, 3, 2]],
        [-1, 2, "Bottleneck", [48, True]],
        [-1, 1, "Conv", [96, 3, 2]],
        [-1, 1, "C2f", [96, True]],
        [-1, 1, "Conv", [128, 3, 2]],
        [-1, 1, "C2f", [128, True]],
        [-1, 1, "SPPF", [96, 5]],
    ],
    "head": [
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 6], 1, "Concat", [1]],
        [-1, 1, "C2f", [80]],
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 4], 1, "Concat", [1]],
        [-1, 1, "Conv", [48, 1, 1]],
        [-1, 1, "Bottleneck", [48, True]],
        [[-1], 1, "Detect", ["nc"]],
    ],
}


class Detector(nn.Module):
    """Class 0 is the TC. Class 1, CR, is the CC and every ring."""

    def __init__(self, architecture: Architecture):
        super().__init__()
        from ultralytics.nn.tasks import DetectionModel

        build: Any = DetectionModel
        slim = architecture.detector == "yolov8slim"
        self._channels = 1 if slim else 3
        layers = deepcopy(_SLIM) if slim else f"{architecture.detector}.yaml"
        self.yolo: Any = build(layers, ch=self._channels, nc=2, verbose=False)
        self.yolo.args = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)
        self.yolo.end2end = False
        finest, coarsest = (self.yolo.model[-1].cv2[n][0].conv.in_channels for n in (0, -1))
        self._air_line = architecture.air_line
        if architecture.air_line:
            self.anatomy = nn.Sequential(conv_unit(finest, 32), nn.Conv2d(32, Map.CHANNELS, 1))
        else:
            self.view = nn.Linear(coarsest, 2)

    def forward(self, pictures: Tensor) -> tuple[Any, Tensor]:
        """For (b, 1, H, W): YOLO's output, and the (b, channels, H / 8, W / 8) anatomy maps.

        In training the first is what YOLO's loss takes. Otherwise it is (b, 6, anchors): each
        box's centre and size in px, and its two class scores. A model without `air_line` gives the
        logits of `a trachea` and `on its midline` in place of the maps.
        """
        output = self.yolo.predict(pictures.expand(-1, self._channels, -1, -1))
        found, raw = (output, output) if self.training else output
        features = raw.get("one2many", raw)["feats"]
        if self._air_line:
            return found, self.anatomy(features[0])
        return found, self.view(features[-1].mean((2, 3)))


class UNet(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        widths = [width, 2 * width, 4 * width]
        self.enter = conv_unit(3, width)
        self.down = nn.ModuleList(
            nn.Sequential(conv_unit(wide // 2, wide, 2), conv_unit(wide, wide))
            for wide in widths[1:]
        )
        self.up = nn.ModuleList(conv_unit(wide + wide // 2, wide // 2) for wide in widths[:0:-1])
        self.predict = nn.Conv2d(width, 1, 1)

    def forward(self, crops: Tensor) -> Tensor:
        """(b, 1, H, W) crops to the logits of the cartilage in the middle of each."""
        # The box is always in the same place, which convolutions cannot tell by themselves.
        rows, columns = (
            torch.linspace(-1, 1, n, device=crops.device).to(crops) for n in crops.shape[2:]
        )
        place = torch.stack(torch.meshgrid(2 * rows, 2 * columns.abs(), indexing="ij"))
        levels = [self.enter(torch.cat([crops, place.expand(len(crops), -1, -1, -1)], dim=1))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.up:
            features = up(torch.cat([interpolate(features, scale_factor=2.0), levels.pop()], dim=1))
        return self.predict(features)


class Networks(nn.Module):
    def __init__(self, architecture: Architecture):
        super().__init__()
        self.detector, self.unet = Detector(architecture), UNet(architecture.unet_width)

    def forward(self, pictures: Tensor, crops: Tensor) -> tuple[Any, Tensor, Tensor]:
        return *self.detector(pictures), self.unet(crops)
