"""What the overlays share."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np

from sono_ros.arrays import Array

GREEN, AMBER, RED, BLUE = (80, 220, 80), (0, 190, 255), (70, 70, 255), (255, 150, 60)
_SHEET_COLUMNS, _SHEET_TILES, _TILE = 6, 24, (320, 240)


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


def sheet_frames(numbers: Iterable[int]) -> list[int]:
    """As many of these frames as a contact sheet takes, from the first to the last."""
    ordered = sorted(numbers)
    places = np.linspace(0, len(ordered) - 1, _SHEET_TILES).round().astype(int)
    return [ordered[place] for place in np.unique(places)]


def contact_sheet(path: Path, pictures: Mapping[int, Array]) -> None:
    """A JPEG of BGR pictures, each with its frame's number."""
    tiles = [
        cv2.resize(picture, _TILE, interpolation=cv2.INTER_AREA) for picture in pictures.values()
    ]
    for number, tile in zip(pictures, tiles, strict=True):
        caption(tile, str(number), (255, 255, 255), 1)
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _SHEET_COLUMNS)
    rows = [np.hstack(tiles[n : n + _SHEET_COLUMNS]) for n in range(0, len(tiles), _SHEET_COLUMNS)]
    path.write_bytes(cv2.imencode(".jpg", np.vstack(rows))[1].tobytes())
