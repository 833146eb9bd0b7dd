"""What the tracker says about one frame."""

from dataclasses import dataclass, field
from typing import Literal

from sono_ros.arrays import Array
from trachea_ros.labels import name_of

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
    repeated: bool = False
    """The picture is the previous one again, and so is this estimate."""

    @property
    def order(self) -> str:
        return " ".join(name_of(landmark.label) for landmark in self.landmarks)

    def summary(self) -> dict[str, str]:
        gaps = " ".join(f"{gap:.1f}" for gap in self.gaps_mm)
        return {"state": self.state, "order": self.order, "gaps_mm": gaps}
