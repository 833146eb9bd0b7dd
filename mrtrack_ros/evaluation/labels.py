"""Read `tips.csv`: frame, x_px and y_px, as people and spreadsheets save them."""

import csv
import math
from pathlib import Path

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError

_COLUMNS = ("frame", "x_px", "y_px")
_LARGEST_BYTES = 50_000_000


def read_tips(path: Path) -> dict[int, Array]:
    """Tips by frame. A row whose position is empty is not labelled."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise SonoError(f"{path} is larger than {_LARGEST_BYTES // 10**6} MB.")
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    start, delimiter, places = _find_header(path, lines)
    tips: dict[int, Array] = {}
    for number, row in enumerate(csv.reader(lines[start:], delimiter=delimiter), start + 1):
        cells = [row[place].strip() if place < len(row) else "" for place in places]
        if not any(cells[1:]) or cells[0].startswith("#"):
            continue
        if len(row) > lines[start - 1].count(delimiter) + 1 and row[-1].strip():
            raise SonoError(f"{path}, line {number}: there are more cells than column names.")
        try:
            frame, x, y = (float(cell.replace(",", ".")) for cell in cells)
        except ValueError:
            frame = x = y = math.nan
        if not (frame.is_integer() and frame >= 0 and math.isfinite(x + y)):
            raise SonoError(f"{path}, line {number}: {cells} is not a frame number and a position.")
        if int(frame) in tips:
            raise SonoError(f"{path}, line {number}: frame {int(frame)} is labelled twice.")
        tips[int(frame)] = np.array([x, y])
    if len(tips) < 2:
        raise SonoError(f"{path} needs two tips or more: the first only starts the tracker.")
    return tips


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[int]]:
    for number, line in enumerate(lines[:50], 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line[:5000]], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower().replace(" ", "_") for cell in cells]
            if all(names.count(column) == 1 for column in _COLUMNS):
                return number, delimiter, [names.index(column) for column in _COLUMNS]
    raise SonoError(f"{path} has no header with {', '.join(_COLUMNS)} once each. Is it UTF-8 CSV?")
