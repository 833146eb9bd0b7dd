"""What the tracker says about one frame."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale
from sono_ros.geometry.transforms import in_plane

# Out of its plane, an image says only that the tip is in the beam, and nothing of roll.
_ELEVATION_SIGMA_M, _ROLL_SIGMA_RAD, _PITCH_SIGMA_RAD = 0.005, math.pi, 0.5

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

    def pose_covariance(self) -> Array:
        """6x6, of a tip in metres: x, y, z, and rotations about those fixed axes, as ROS has it."""
        covariance = np.diag([0, 0, _ELEVATION_SIGMA_M, 0, 0, self.heading_sigma]) ** 2
        covariance[:2, :2] = self.covariance
        axes = in_plane(self.position, self.heading)[:2, :2] * (_ROLL_SIGMA_RAD, _PITCH_SIGMA_RAD)
        covariance[3:5, 3:5] = axes @ axes.T
        return covariance

    def in_metres(self, scale: Scale) -> "Tip":
        matrix = scale.px_to_m
        x, y = matrix @ np.array([math.cos(self.heading), math.sin(self.heading)])
        return Tip(
            scale.to_metres(self.position),
            matrix @ self.covariance @ matrix.T,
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
    scale: Scale | None = None
    repeated: bool = False
    """The picture is the previous one again, and so is this estimate."""

    @property
    def is_measurement(self) -> bool:
        """True if the tip was measured in this very frame. Act on no other estimate."""
        return self.state == "tracking" and not self.repeated
