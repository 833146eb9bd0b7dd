"""The estimate, drawn for people. It has the input's size, so a click on it is an input pixel."""

import math

import cv2
import numpy as np

from mrtrack_ros.estimate import Estimate
from sono_ros.arrays import Array
from sono_ros.imaging.drawing import AMBER, GREEN, RED, canvas, caption

_COLOURS = {"tracking": GREEN, "coasting": AMBER, "searching": AMBER}


def draw(image: Array, estimate: Estimate) -> Array:
    picture, size = canvas(image)
    colour = _COLOURS.get(estimate.state, RED)
    if tip := estimate.pixel:
        # A ring and a stub of shaft, which leave the tip itself in view.
        back = -size * np.array([math.cos(tip.heading), math.sin(tip.heading)])
        centre, near, far = (
            np.rint(tip.position + back * n).astype(int).tolist() for n in (0, 9, 34)
        )
        cv2.circle(picture, centre, round(9 * size), colour, round(size), cv2.LINE_AA)
        cv2.line(picture, near, far, colour, round(size), cv2.LINE_AA)
    detail = f"{estimate.confidence:.2f}" if estimate.pixel else estimate.reason
    caption(picture, f"{estimate.state}  {detail}", colour, size)
    return picture
