"""The needle tracker's settings."""

from typing import ClassVar

from pydantic import Field, field_validator

from sono_ros.params import PerceptionParams, check_pixel


class Params(PerceptionParams):
    node: ClassVar[str] = "mrtrack"
    click: ClassVar[str] = "select_tip"

    initial_tip: tuple[float, ...] = Field(
        (), description="The tip in the first frame: x, y in px. It is optional."
    )
    auto_start: bool = Field(
        True, description="Look for a needle unaided. If false, only the operator starts a track."
    )
    min_confidence: float = Field(
        0.8, gt=0, lt=1, description="Below this, a frame gives no result."
    )
    coast_time: float = Field(
        1.0, ge=0, le=10, description="Seconds without a result after which the tip is `lost`."
    )
    needle_gate: float = Field(
        0.008, gt=0, description="A result further than this from `needle_pose` is withheld, in m."
    )

    _check_tip = field_validator("initial_tip")(check_pixel)
