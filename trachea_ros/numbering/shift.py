"""How far the probe slid between two frames, or that it jumped.

Rings all look alike, so a jump by one ring leaves every box in place. The tissue shows it.
"""

import cv2
import numpy as np

from sono_ros.arrays import Array

_REACH_X, _REACH_Y = 0.11, 0.04
_FIRST_USUAL, _CLOSE_MATCH = 0.6, 0.85
"""The likeness of two frames that is expected before any is known, and after a gap."""
_SIZE, _MEMORY = (192, 128), 0.85


class ShiftEstimator:
    def __init__(self) -> None:
        self._previous: Array | None = None
        self._usual = np.full(2, _FIRST_USUAL)

    def start_from(self, picture: Array) -> None:
        """Measure the next picture against this one."""
        self._previous = _texture(picture)

    def measure(self, picture: Array, front: float, after_gap: bool = False) -> float | None:
        """The picture's shift to the right in shares of its width, or None after a break.

        `front` is the depth of the cartilages, as a share of the picture's. After a gap in the
        stream the probe may be anywhere, so only a close match counts.
        """
        texture = _texture(picture)
        previous, self._previous = self._previous, texture
        if previous is None:
            return None
        rows, columns = texture.shape
        dx, dy = round(_REACH_X * columns), round(_REACH_Y * rows)

        def match(bottom: float) -> tuple[float, float]:
            end = min(max(round(bottom * rows), 4 * dy), rows - dy)
            scores = cv2.matchTemplate(
                texture[: end + dy], previous[dy:end, dx:-dx], cv2.TM_CCOEFF_NORMED
            )
            _, best, _, (x, _) = cv2.minMaxLoc(scores)
            return best if 0 < x < 2 * dx else 0.0, (x - dx) / columns

        (with_rings, shift), (above_rings, _) = match(front + 0.3), match(front - 0.02)
        likeness = np.array([with_rings, above_rings])
        usual = np.maximum(self._usual, _CLOSE_MATCH) if after_gap else self._usual
        if with_rings < 0.2 or np.any(likeness < (0.7, 0.6) * usual):
            # If the scanner has simply become noisier, this soon is the usual.
            self._usual = 0.9 * usual
            return None
        self._usual = _MEMORY * usual + (1 - _MEMORY) * likeness
        return shift


def _texture(picture: Array) -> Array:
    """Detail that varies along the neck, clipped so that shadows and captions do not rule."""
    smooth = cv2.GaussianBlur(cv2.resize(picture, _SIZE), (0, 0), 0.8)
    detail = smooth - cv2.blur(smooth, (11, 1))
    return np.clip(detail / (cv2.blur(np.abs(detail), (9, 9)) + 0.01), -2, 2)
