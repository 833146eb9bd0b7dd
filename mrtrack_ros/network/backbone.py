"""The ViT that encodes the search map and, separately, the template."""

import timm
import torch
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from sono_ros.models.layers import conv_unit

PATCH_PX = 16


class Backbone(nn.Module):
    def __init__(self, architecture: Architecture):
        super().__init__()
        width, side = architecture.vit_width, architecture.search_px // PATCH_PX
        self.stem = nn.ModuleList()
        self.patches: nn.Module
        if architecture.stem:
            half, quarter, eighth = architecture.stem
            self.stem += [
                nn.Sequential(
                    conv_unit(architecture.input_channels, half, 2),
                    conv_unit(half, quarter, 2),
                    conv_unit(quarter, quarter),
                ),
                nn.Sequential(conv_unit(quarter, eighth, 2), conv_unit(eighth, eighth)),
            ]
            self.patches = nn.Conv2d(eighth, width, 3, 2, 1)
        else:
            self.patches = nn.Conv2d(architecture.input_channels, width, PATCH_PX, PATCH_PX)
        self.search_position = nn.Parameter(0.2 * torch.randn(1, side**2, width))
        self.template_position = nn.Parameter(
            0.2 * torch.randn(1, (architecture.template_px // PATCH_PX) ** 2, width)
        )
        ratio = 2 if architecture.stem else 4
        self.blocks = nn.Sequential(
            *(
                Block(width, architecture.vit_heads, ratio, qkv_bias=True)
                for _ in range(architecture.vit_depth)
            )
        )
        self.norm = nn.LayerNorm(width)
        self.neck: nn.Module = nn.Linear(width, architecture.channels)

    def forward(self, image: Tensor, position: Tensor) -> tuple[Tensor, list[Tensor]]:
        """(b, tokens, C), and the stem's maps from fine to coarse."""
        details = []
        for stage in self.stem:
            image = stage(image)
            details.append(image)
        tokens = self.patches(image).flatten(2).mT + position
        return self.neck(self.norm(self.blocks(tokens))), details

    @torch.no_grad()
    def start_from(self, name: str, input_channels: int) -> None:
        """Copy the weights of one of timm's pretrained ViTs of the same size."""
        vit = timm.create_model(name, pretrained=True, in_chans=input_channels).state_dict()
        weights = {key.replace("patch_embed.proj", "patches"): value for key, value in vit.items()}
        for key in ("search_position", "template_position"):
            side = round(getattr(self, key).shape[1] ** 0.5)
            weights[key] = resample_abs_pos_embed(vit["pos_embed"], [side, side])[:, 1:]
        own = self.state_dict()
        self.load_state_dict({k: v if k.startswith("neck") else weights[k] for k, v in own.items()})
