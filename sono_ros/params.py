"""The settings that both perception nodes and their offline commands have."""

from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import Field, field_validator, model_validator

from sono_ros.errors import SonoError
from sono_ros.settings import Settings, read_yaml

P = TypeVar("P", bound="PerceptionParams")

# Every ROS node has these, so a parameter file may well name them.
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def check_pixel(pixel: tuple[float, ...]) -> tuple[float, ...]:
    """Validate a parameter that is [x, y], or empty."""
    if len(pixel) not in (0, 2):
        raise ValueError("give [x, y]")
    return pixel


class PerceptionParams(Settings):
    node: ClassVar[str]
    """The name of the node, of its command and of its kind of model."""
    click: ClassVar[str]
    """The operator's click: the name of its topic, its tracker's method and its journal entry."""

    model: str = Field("", description="A model folder. Empty is the shipped model.")
    calibration: str = Field("", description="A calibration YAML, or a Plus XML.")
    mm_per_px: float = Field(
        0.0, ge=0, le=2, description="The image's scale, in place of a calibration. 0 is unknown."
    )
    roi: tuple[int, ...] = Field(
        (), description="The ultrasound area of a screen: x, y, width, height in px. Empty is all."
    )
    video_delay: float | None = Field(
        None,
        ge=-1,
        le=2,
        description="How late image stamps are, in s. Unset is the calibration's.",
    )
    pose_frame: str = Field(
        "", description="The only frame that `probe_pose` may be in. Empty is the calibration's."
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="auto uses CUDA, if there is one, for models of more than 20 MB."
    )
    threads: int = Field(1, ge=1, le=64, description="CPU threads for the network.")
    image_transport: Literal["raw", "compressed"] = Field(
        "raw", description="compressed subscribes to `image/compressed`. Node only."
    )
    autostart: bool = Field(True, description="Configure and activate at start. Node only.")

    @field_validator("roi")
    @classmethod
    def _check_roi(cls, roi: tuple[int, ...]) -> tuple[int, ...]:
        if roi and (len(roi) != 4 or min(roi[:2]) < 0 or min(roi[2:]) < 32):
            raise ValueError("give [x, y, width, height], at least 32 px wide and high")
        return roi

    @model_validator(mode="after")
    def _check_one_scale(self: P) -> P:
        if self.calibration and self.mm_per_px:
            raise ValueError("calibration and mm_per_px both give the scale: keep one")
        return self

    @classmethod
    def load(cls: type[P], file: Path | None, **options: Any) -> P:
        """The defaults, then a ROS parameter file's values for the node, then the given options."""
        values = cls.parse(_node_section(file, cls.node), file).model_dump() if file else {}
        given = {name: value for name, value in options.items() if value is not None}
        if given.keys() & {"calibration", "mm_per_px"}:
            values |= {"calibration": "", "mm_per_px": 0.0}
        return cls.parse(values | given, "Options")


def _node_section(file: Path, node: str) -> dict[str, Any]:
    sections: list[dict[str, Any]] = []

    def visit(name: str, content: Any) -> None:
        for key, value in content.items() if isinstance(content, dict) else ():
            if key != "ros__parameters":
                visit(str(key).rsplit("/", 1)[-1], value)
            elif name in (node, "*", "**") and isinstance(value, dict | None):
                sections.append(value or {})

    visit("", read_yaml(file))
    if not sections:
        raise SonoError(f"{file} has no `{node}:` or `/**:` section with `ros__parameters:` in it.")
    return {key: value for part in sections for key, value in part.items() if key not in ROS_OWN}
