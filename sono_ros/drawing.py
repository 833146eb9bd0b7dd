"""What the overlays share."""

import cv2

from sono_ros.arrays import Array

GREEN, AMBER, RED, BLUE = (80, 220, 80), (0, 190, 255), (70, 70, 255), (255, 150, 60)


def canvas(image: Array) -> tuple[Array, float]:
    """A BGR copy to draw on, and a size for text and lines that suits it."""
    copy = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    return copy, max(min(image.shape[:2]) / 480, 0.75)


def write(
    picture: Array, text: str, at: tuple[float, float], colour: tuple[int, ...], size: float
) -> None:
    """Text on a black ground, with its lower left corner at `at`."""
    font, scale, weight = cv2.FONT_HERSHEY_SIMPLEX, 0.5 * size, round(size)
    (width, height), below = cv2.getTextSize(text, font, scale, weight)
    x, y = round(at[0]), round(at[1])
    cv2.rectangle(picture, (x - 2, y - height - 2), (x + width + 2, y + below), (0, 0, 0), -1)
    cv2.putText(picture, text, (x, y), font, scale, colour, weight, cv2.LINE_AA)


def caption(picture: Array, text: str, colour: tuple[int, ...], size: float) -> None:
    write(picture, text, (8 * size, len(picture) - 10 * size), colour, size)
