"""From pixels to metres in the image plane: x right, y into the tissue."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from xml.etree import ElementTree

import numpy as np
from pydantic import Field, field_validator

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.params import PerceptionParams
from sono_ros.settings import Settings, read_yaml

CALIBRATION = "calibration.yaml"
"""Its name beside a labelled clip."""

_Scale = Annotated[float, Field(gt=0, le=2)]


class CalibrationFile(Settings):
    format: Literal[1]
    mm_per_px: tuple[_Scale, _Scale]
    probe_face_px: tuple[float, float] | None = None
    image_size: tuple[int, int] | None = None

    @field_validator("mm_per_px", mode="before")
    @classmethod
    def _square_pixels(cls, value: object) -> object:
        return value if isinstance(value, list | tuple) else (value, value)


@dataclass(frozen=True)
class Calibration:
    px_to_m: Array
    """2x2, upper triangular: the scale of both axes, and any shear."""
    probe_face_px: tuple[float, float] | None = None
    image_size: tuple[int, int] | None = None

    @classmethod
    def from_params(cls, params: PerceptionParams) -> "Calibration | None":
        if params.mm_per_px:
            return cls(np.eye(2) * params.mm_per_px / 1000)
        if not params.calibration:
            return None
        path = Path(params.calibration).expanduser()
        if path.suffix.lower() == ".xml":
            return cls(_read_plus(path))
        file = CalibrationFile.parse(read_yaml(path), path)
        return cls(np.diag(file.mm_per_px) / 1000, file.probe_face_px, file.image_size)

    @classmethod
    def for_clip(cls, folder: Path, params: PerceptionParams) -> "Calibration | None":
        """The one that is set, or else the labelled clip's own."""
        own = folder / CALIBRATION
        beside = PerceptionParams(calibration=str(own) if own.exists() else "")
        return cls.from_params(params) or cls.from_params(beside)

    @property
    def frame_id(self) -> str:
        return "ultrasound_image" if self.probe_face_px is None else "ultrasound_probe"

    @property
    def mm_per_px(self) -> float:
        """The side of a square with a pixel's area."""
        return 1000 * float(self.px_to_m[0, 0] * self.px_to_m[1, 1]) ** 0.5

    def to_metres(self, pixel: Array) -> Array:
        return self.px_to_m @ (pixel - (self.probe_face_px or (0, 0)))


def why_no_metres(calibration: Calibration | None, image_size: tuple[int, int]) -> str:
    """Empty if pixels of such an image can be turned into metres."""
    if calibration is None:
        return "no scale, so pixel results only: set calibration or mm_per_px"
    if calibration.image_size not in (None, image_size):
        return (
            f"the calibration is for images of size {calibration.image_size}, not {image_size}, "
            "so pixel results only"
        )
    return ""


def _read_plus(path: Path) -> Array:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise SonoError(f"Cannot read {path} as XML: {error}.") from error
    transforms = root.findall(".//CoordinateDefinitions/Transform[@From='Image'][@To='Probe']")
    if len(transforms) != 1:
        raise SonoError(
            f'{path} needs one CoordinateDefinitions/Transform From="Image" To="Probe", and has '
            f"{len(transforms)}."
        )
    try:
        matrix = np.array(transforms[0].get("Matrix", "").split(), float).reshape(4, 4)
        # The same lengths and angles as the two image axes have in space, laid flat.
        px_to_mm = np.linalg.cholesky(matrix[:3, :2].T @ matrix[:3, :2]).T
    except ValueError as error:
        raise SonoError(f"{path}: the Image to Probe matrix is not a 4x4 transform.") from error
    scale = np.diag(px_to_mm)
    if not np.all((scale > 0.001) & (scale <= 2)) or np.allclose(matrix, np.eye(4)):
        raise SonoError(f"{path}: the Image to Probe matrix is not calibrated: {scale} mm/px.")
    # Plus calibrates the picture flipped to MF. One flip turns the shear's sign, and two undo it.
    source = root.find(".//DataSource[@PortUsImageOrientation]")
    orientation = "MF" if source is None else source.attrib["PortUsImageOrientation"]
    if orientation[:2] in ("UF", "MN"):
        px_to_mm[0, 1] *= -1
    return px_to_mm / 1000
