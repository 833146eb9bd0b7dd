"""The optical tracker's settings."""

from typing import Annotated

from pydantic import Field

from sono_ros.settings import Settings

# OpenIGTLink has 20 characters for `<tool>ToTracker`, and Plus cuts what is longer.
_Tool = Annotated[str, Field(pattern="^[A-Za-z][A-Za-z0-9]{0,17}$")]


class OpticalTrackerParams(Settings):
    host: str = Field("127.0.0.1", min_length=1, description="The machine that runs PlusServer.")
    port: int = Field(18944, gt=0, lt=65536, description="Its OpenIGTLink port.")
    tools: tuple[_Tool, ...] = Field(
        ("Probe", "Needle"), min_length=1, description="`XToTracker` is published on `~/x`."
    )
    calibration: str = Field("", description="With its needle offset, `~/needle_tip` is published.")
    publish_tf: bool = Field(False, description="Also broadcast `tracker` to `x_marker` on `/tf`.")
