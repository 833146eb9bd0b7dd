"""What the tracker says about one frame."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale
from sono_ros.geometry.transforms import in_plane
from trachea_ros.labels import UNKNOWN, name_of

State = Literal["searching", "anchored", "carried", "unanchored", "fault"]


@dataclass(frozen=True)
class Landmark:
    """The middle of a cartilage's front surface, or of as much of it as is in the picture."""

    label: int
    track_id: int
    confidence: float
    pixel: Array
    width_px: float
    position: Array | None = None
    """In metres, when the scale is known."""
    width: float | None = None


@dataclass(frozen=True)
class Site:
    """The middle of a gap, on the line between its two landmarks."""

    name: str
    pixel: Array
    position: Array | None = None
    """In metres, when the scale is known."""
    heading: float | None = None
    """The caudal direction along that line, in radians from x toward y."""
    gap: float | None = None
    confidence: float = 0.0
    """The posterior probability of the less certain of its two neighbours' numbers."""
    air_pixel: Array | None = None
    """The air-mucosa line beneath it."""
    airway_depth: float | None = None
    """From the skin down to that line, in metres."""

    def pose(self) -> Array | None:
        """x is caudal and y is into the tissue, so in a mirrored picture z points the other way."""
        if self.position is None or self.heading is None:
            return None
        side = math.copysign(1, math.cos(self.heading))
        return in_plane(self.position, self.heading) @ np.diag([1, side, side, 1])


@dataclass(frozen=True)
class AirLine:
    """The air-mucosa line from left to right, where it is seen."""

    pixels: Array = field(default_factory=lambda: np.zeros((0, 2)))
    """(n, 2)."""
    positions: Array | None = None
    """The same in metres, when the scale is known."""


@dataclass(frozen=True)
class Estimate:
    state: State
    mask: Array
    """uint8 labels, the size of the input."""
    reason: str = ""
    """Why something is withheld. Empty when nothing is."""
    landmarks: list[Landmark] = field(default_factory=list)
    """From cranial to caudal."""
    gaps_mm: list[float] = field(default_factory=list)
    """Between each two neighbouring landmarks, when the scale is known."""
    site: Site | None = None
    scale: Scale | None = None
    repeated: bool = False
    """The picture is the previous one again, and so is this estimate."""
    airway: AirLine = field(default_factory=AirLine)

    @property
    def order(self) -> str:
        return " ".join(name_of(landmark.label) for landmark in self.landmarks)

    @property
    def is_measurement(self) -> bool:
        """True if this is a new, usable frame's result. Act on no other estimate."""
        return self.state != "fault" and not self.repeated

    @property
    def numbered(self) -> bool:
        return any(landmark.label < UNKNOWN for landmark in self.landmarks)

    def summary(self) -> dict[str, str]:
        gaps = " ".join(f"{gap:.1f}" for gap in self.gaps_mm)
        return {"state": self.state, "order": self.order, "gaps_mm": gaps}
