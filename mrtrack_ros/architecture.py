"""The network's sizes. This is apart from `network/` so that a node can start without torch."""

from pydantic import Field, model_validator

from sono_ros.settings import Settings

MOTION_CHANNELS = 5
"""What `cues.py` adds to the picture when `motion` is set."""


class Architecture(Settings):
    search_px: int = Field(gt=0, multiple_of=16, description="Side of the search map.")
    template_px: int = Field(gt=0, multiple_of=16, description="Side of the template.")
    motion: bool = Field(description="Give the network motion cues beside the picture.")
    stem: tuple[int, ...] = Field(
        description="Widths at strides 2, 4 and 8 of a convolutional stem. None: plain patches."
    )
    vit_width: int = Field(gt=0)
    vit_depth: int = Field(gt=0)
    vit_heads: int = Field(gt=0)
    channels: int = Field(gt=0, description="C, the width of the maps after the backbone.")
    states: int = Field(gt=0, description="N, the SSM's states for each channel.")
    registers: int = Field(gt=0, description="k, the register tokens of one frame.")
    bank_length: int | None = Field(gt=0, description="L, in frames. null is unbounded.")

    @model_validator(mode="after")
    def _check_fit(self) -> "Architecture":
        if len(self.stem) not in (0, 3):
            raise ValueError("stem takes three widths or none")
        if self.template_px > self.search_px:
            raise ValueError("template_px cannot exceed search_px")
        if self.registers > (self.template_px // 16) ** 2:
            raise ValueError("there are more registers than the template has 16 px patches")
        if self.vit_width % self.vit_heads or self.channels % 4:
            raise ValueError("vit_heads must divide vit_width, and 4 must divide channels")
        return self

    @property
    def input_channels(self) -> int:
        return 1 + MOTION_CHANNELS * self.motion
