"""The size of the search window."""

from sono_ros.area import Area
from sono_ros.arrays import Array
from sono_ros.calibration.model import Scale

_WIDEST_MM = 55.0


def window_px(area: Area, image: Array, scale: Scale | None) -> float:
    """The window's side. The picture's deep part may be too dark to be part of the `area`."""
    width, height = area.size.tolist()
    side = min(max(height, width / 1.45), width, len(image)) / 2
    return float(min(side, _WIDEST_MM / scale.mm_per_px) if scale else side)
