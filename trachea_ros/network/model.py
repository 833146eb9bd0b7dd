"""YOLO finds the cartilages, a small head judges the view, and a U-Net outlines each shadow."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from sono_ros.layers import conv_unit
from trachea_ros.architecture import Architecture


class Detector(nn.Module):
    """Class 0 is the TC. Class 1, CR, is the CC and every ring."""

    def __init__(self, name: str):
        super().__init__()
        from ultralytics.nn.tasks import DetectionModel

        build: Any = DetectionModel
        self.yolo: Any = build(f"{name}.yaml", ch=3, nc=2, verbose=False)
        self.yolo.args = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)
        self.yolo.end2end = False
        coarsest = self.yolo.model[-1].cv2[-1][0].conv.in_channels
        self.view = nn.Linear(coarsest, 2)

    def forward(self, pictures: Tensor) -> tuple[Any, Tensor]:
        """For (b, 1, H, W): YOLO's output, and the logits of `a trachea` and `on its midline`.

        In training the first is what YOLO's loss takes. Otherwise it is (b, 6, anchors): each
        box's centre and size in px, and its two class scores.
        """
        output = self.yolo.predict(pictures.expand(-1, 3, -1, -1))
        found, raw = (output, output) if self.training else output
        return found, self.view(raw.get("one2many", raw)["feats"][-1].mean((2, 3)))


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
        """(b, 1, H, W) crops to the logits of the shadow in the middle of each."""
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
    def __init__(self, size: Architecture):
        super().__init__()
        self.detector, self.unet = Detector(size.detector), UNet(size.unet_width)

    def forward(self, pictures: Tensor, crops: Tensor) -> tuple[Any, Tensor, Tensor]:
        return *self.detector(pictures), self.unet(crops)
