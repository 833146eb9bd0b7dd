"""The calibration file, format 1. Its lengths are in mm, and its matrices are lists of rows."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import AfterValidator, Field, field_validator, model_validator

from sono_ros.calibration.ruler import Ruler
from sono_ros.geometry.transforms import is_rigid
from sono_ros.settings import Settings, read_yaml
from sono_ros.system.files import atomic_write

CALIBRATION = "calibration.yaml"
"""Its name beside a labelled clip."""

Carrier = Literal["marker", "tcp"]
_Row = tuple[float, float, float, float]
Matrix = tuple[_Row, _Row, _Row, _Row]


def _check_rigid(matrix: Matrix) -> Matrix:
    if not is_rigid(np.array(matrix)):
        raise ValueError("it is not a rotation and a translation, given by rows")
    return matrix


def _check_image(matrix: Matrix) -> Matrix:
    scales = np.linalg.svd(np.array(matrix)[:3, :2], compute_uv=False)
    if matrix[3] != (0, 0, 0, 1) or not 0.001 < scales[1] <= scales[0] < 0.9:
        raise ValueError(f"it is not a calibrated matrix by rows: {scales.round(4)} mm/px")
    return matrix


_Rigid = Annotated[Matrix, AfterValidator(_check_rigid)]
_FromImage = Annotated[Matrix, AfterValidator(_check_image)]
_Scale = Annotated[float, Field(gt=0, le=2)]


class Depth(Settings):
    """What holds for one depth setting of the scanner."""

    mm_per_px: tuple[_Scale, _Scale] | None = None
    image_to_marker: _FromImage | None = None
    image_to_tcp: _FromImage | None = None
    probe_face_px: tuple[float, float] | None = None
    origin_px: tuple[float, float] = (0.0, 0.0)
    image_size: tuple[int, int] | None = None
    residual_mm: float = Field(0.0, ge=0)
    ruler: Ruler | None = None

    @field_validator("mm_per_px", mode="before")
    @classmethod
    def _square_pixels(cls, value: object) -> object:
        return value if isinstance(value, list | tuple | None) else (value, value)

    @model_validator(mode="after")
    def _check_one_scale(self) -> "Depth":
        if sum(map(bool, (self.mm_per_px, self.image_to_marker, self.image_to_tcp))) != 1:
            raise ValueError("give one of mm_per_px, image_to_marker and image_to_tcp")
        return self


class CalibrationFile(Settings):
    format: Literal[1]
    carrier: Carrier | None = None
    pose_frame: str | None = Field(None, min_length=1)
    video_delay: float | None = Field(None, ge=-1, le=2)
    needle_tip_mm: tuple[float, float, float] | None = None
    marker_to_tcp: _Rigid | None = None
    tracker_to_base: _Rigid | None = None
    residuals: dict[str, float] = Field(default_factory=dict)
    depths: dict[str, Depth] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _one_depth_at_the_top(cls, values: dict[str, Any]) -> dict[str, Any]:
        depth = {key: value for key, value in values.items() if key in Depth.model_fields}
        if not depth or "depths" in values:
            return values
        return {key: values[key] for key in values.keys() - depth} | {"depths": {"default": depth}}

    @field_validator("depths", mode="before")
    @classmethod
    def _names_are_text(cls, depths: object) -> object:
        return {str(name): d for name, d in depths.items()} if isinstance(depths, dict) else depths

    @model_validator(mode="after")
    def _check_rulers(self) -> "CalibrationFile":
        bare = [name for name, depth in self.depths.items() if not depth.ruler]
        if len(self.depths) > 1 and bare:
            raise ValueError(
                f"several depths are told apart by their rulers, and {bare[0]} has none"
            )
        return self

    @classmethod
    def read(cls, path: Path) -> "CalibrationFile":
        return cls.parse(read_yaml(path), path)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def write(self, path: Path) -> None:
        with atomic_write(path) as draft:
            draft.write_text(yaml.safe_dump(self.plain(), sort_keys=False, default_flow_style=None))
