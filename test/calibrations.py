"""Calibrations that reach from the image to the world."""

import numpy as np

from sono_ros.calibration.file import CalibrationFile


def chain(mm_per_px, carrier="marker", plane_to_carrier=None, **more):
    """`plane_to_carrier` is in mm. Without it, the carrier sits at the image's pixel (0, 0)."""
    matrix = np.diag([mm_per_px] * 3 + [1])
    if plane_to_carrier is not None:
        matrix = plane_to_carrier @ matrix
    values = {"format": 1, "carrier": carrier, f"image_to_{carrier}": matrix.tolist()}
    return CalibrationFile.parse(values | more, "The test's calibration")
