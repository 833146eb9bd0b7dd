"""The network's sizes. This is apart from `network/` so that a node can start without torch."""

from typing import Literal

from pydantic import Field, model_validator

from sono_ros.settings import Settings

MOTION_CHANNELS = 5
"""What the search window adds to the picture when `motion` is set."""
OVERVIEW_SIZE, OVERVIEW_CHANNELS, FINDER_STRIDE = (256, 160), 3, 4
"""The finder's input: its width and height, and its channels. And the px of one output cell."""
ATTENDED_FRAMES = 300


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
    finder: int = Field(0, ge=0, multiple_of=3, description="The finder's width. 0 is none.")
    memory: Literal["mamba", "transformer", "none"] = Field("mamba", description="For ablations.")
    released: bool = Field(False, description="This is the authors' network.")

    @model_validator(mode="after")
    def _check_fit(self) -> "Architecture":
        if len(self.stem) not in (0, 3):
            raise ValueError("stem takes three widths or none")
        if self.template_px > self.search_px:
            raise ValueError("template_px cannot exceed search_px")
        if self.memory == "transformer" and self.bank_length != ATTENDED_FRAMES:
            raise ValueError(f"the transformer's bank_length is {ATTENDED_FRAMES}")
        if self.vit_width % self.vit_heads or self.channels % 4:
            raise ValueError("vit_heads must divide vit_width, and 4 must divide channels")
        return self

    @property
    def input_channels(self) -> int:
        return 3 if self.released else 1 + MOTION_CHANNELS * self.motion


RELEASED = Architecture(
    search_px=384,
    template_px=192,
    motion=False,
    stem=(),
    vit_width=768,
    vit_depth=12,
    vit_heads=12,
    channels=256,
    states=16,
    registers=10,
    bank_length=51,
    released=True,
)
