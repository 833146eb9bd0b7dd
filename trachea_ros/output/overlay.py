"""The estimate, drawn for people: the TC green, the CC red, the rings blue, the air line cyan."""

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.imaging.drawing import AMBER, BLUE, GREEN, RED, canvas, caption, write
from trachea_ros.estimate import Estimate
from trachea_ros.labels import CC, TC, name_of


def colour_of(label: int) -> tuple[int, int, int]:
    return {TC: GREEN, CC: RED}.get(label, BLUE)


_AIR = (255, 255, 0)
_PALETTE = np.array([(0, 0, 0), *map(colour_of, range(1, 256))], np.uint8)[:, None]


def tinted(image: Array, mask: Array) -> Array:
    return cv2.addWeighted(canvas(image)[0], 1, cv2.applyColorMap(mask, _PALETTE), 0.35, 0)


def draw(image: Array, estimate: Estimate) -> Array:
    picture, size = canvas(tinted(image, estimate.mask))
    for point in np.rint(estimate.airway.pixels).astype(int).tolist():
        cv2.circle(picture, point, round(1.5 * size), _AIR, -1, cv2.LINE_AA)
    for landmark in estimate.landmarks:
        colour, (x, y) = colour_of(landmark.label), landmark.pixel
        cv2.circle(picture, (round(x), round(y)), round(3 * size), colour, -1, cv2.LINE_AA)
        write(picture, name_of(landmark.label), (x - 9 * size, y - 12 * size), colour, size)
    if estimate.site:
        at = np.rint(estimate.site.pixel).astype(int).tolist()
        cv2.drawMarker(picture, at, AMBER, cv2.MARKER_CROSS, round(16 * size), round(2 * size))
    colour = GREEN if estimate.state in ("anchored", "carried") else AMBER
    caption(picture, f"{estimate.state}  {estimate.reason}", colour, size)
    return picture
