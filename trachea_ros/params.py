"""The tracheal tracker's settings."""

from typing import ClassVar, Literal

from pydantic import Field, field_validator

from sono_ros.params import PerceptionParams, check_pixel
from trachea_ros.labels import GAPS


class Params(PerceptionParams):
    node: ClassVar[str] = "trachea"
    click: ClassVar[str] = "select_cricoid"

    site: str = Field("T2-T3", description="The gap to publish: `TC-CC`, `CC-T1`, `T1-T2`, ...")
    cranial_side: Literal["auto", "left", "right"] = Field(
        "auto", description="auto, left or right. With a selected cricoid, auto is left."
    )
    initial_cricoid: tuple[float, ...] = Field(
        (), description="A pixel of the CC in the first frame, as x, y. It is optional."
    )
    ordering: Literal["tracked", "paper"] = Field(
        "tracked", description="paper is its rule for one frame. It misnumbers, and gives no site."
    )
    segmenter: Literal["sam2", "unet", "box"] = Field(
        "sam2", description="What outlines a cartilage: sam2, unet, or box, which fills the boxes."
    )
    sam2_model: str = Field(
        "facebook/sam2.1-hiera-tiny", description="A Hugging Face name, or a folder that holds one."
    )
    sam2_size: int = Field(
        192, ge=128, le=1024, multiple_of=32, description="The side of SAM2's input, in px."
    )
    sam2_memory: bool = Field(False, description="Carry masks with SAM2's streaming memory.")
    key_frame_lag: float = Field(
        0.45,
        ge=0,
        le=10,
        description="Seconds from a key frame to its masks' use, and to the next.",
    )

    _check_cricoid = field_validator("initial_cricoid")(check_pixel)

    @field_validator("site")
    @classmethod
    def _check_site(cls, site: str) -> str:
        if site not in GAPS:
            raise ValueError(f"name two neighbours: {', '.join(GAPS)}")
        return site
