"""What the tracker says about one frame."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration import Calibration

State = Literal["searching", "tracking", "coasting", "lost", "fault"]


@dataclass(frozen=True)
class Tip:
    """A needle's tip in the image plane, in px or in metres."""

    position: Array
    covariance: Array
    """2x2."""
    heading: float
    """The direction along the shaft toward the tip, in radians from x toward y."""
    heading_sigma: float

    def in_metres(self, calibration: Calibration) -> "Tip":
        scale = calibration.px_to_m
        x, y = scale @ np.array([math.cos(self.heading), math.sin(self.heading)])
        return Tip(
            calibration.to_metres(self.position),
            scale @ self.covariance @ scale.T,
            math.atan2(y, x),
            self.heading_sigma,
        )


@dataclass(frozen=True)
class Estimate:
    state: State
    reason: str = ""
    """Why something is withheld. Empty when nothing is."""
    confidence: float = 0.0
    track_id: int = 0
    pixel: Tip | None = None
    """A measurement while `tracking`, and only the best guess while `coasting`."""
    metric: Tip | None = None
    """The same in metres, when the scale is known."""
    repeated: bool = False
    """The picture is the previous one again, and so is this estimate."""

    @property
    def is_measurement(self) -> bool:
        """Only then may anything act on the tip."""
        return self.state == "tracking" and not self.repeated
