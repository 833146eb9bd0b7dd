"""Tables of numbers, read as people and spreadsheets save them, and written as CSV."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sono_ros.errors import SonoError
from sono_ros.system.files import atomic_write

_LARGEST_BYTES = 50_000_000
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")
"""A line that starts with #, unless that is a spreadsheet's error."""


def read_table(
    path: Path, columns: Sequence[str], only: tuple[str, str] | None = None
) -> Iterator[tuple[int, list[float]]]:
    """As `read_rows`, for a table of numbers."""
    for number, cells in read_rows(path, columns, only):
        yield number, parse_numbers(cells, columns, f"{path}, line {number}")


def has_column(path: Path, name: str, beside: Sequence[str]) -> bool:
    """Whether a table that has the columns `beside` has this one too."""
    return name in _layout(path, _lines(path), beside)[2]


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > _LARGEST_BYTES:
        raise SonoError(f"{path} is larger than {_LARGEST_BYTES // 10**6} MB.")
    return path.read_text("utf-8-sig", errors="replace").splitlines()


def parse_numbers(cells: Sequence[str], columns: Sequence[str], where: str) -> list[float]:
    values = [_number(cell) for cell in cells]
    if not math.isfinite(sum(values)):
        raise SonoError(f"{where}: {', '.join(columns)} are {cells}, not numbers.")
    return values


def read_rows(
    path: Path, columns: Sequence[str], only: tuple[str, str] | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. Without a header, rows hold just these `columns`.

    A row is left out if all but its first column are empty, or if the table has the column that
    `only` names and the row has another value in it.
    """
    lines = _lines(path)
    start, delimiter, names = _layout(path, lines, columns)
    for number, line in enumerate(lines[start:], start + 1):
        row = _split(line, delimiter)
        named = dict(zip(names, row, strict=False))
        cells = [named.get(column, "") for column in columns]
        if (
            not any(cells[1:])
            or _COMMENT.match(line)
            or (only and named.get(only[0], only[1]) != only[1])
        ):
            continue
        if any(row[len(names) :]):
            raise SonoError(f"{path}, line {number}: there are more cells than columns.")
        yield number, cells


def _layout(path: Path, lines: list[str], columns: Sequence[str]) -> tuple[int, str, Sequence[str]]:
    """The first line of data, the delimiter and the columns' names."""
    headed = False
    for number, line in enumerate(lines[:50]):
        for delimiter in ";\t, ":
            cells = _split(line.lstrip("#"), delimiter)
            names = [cell.lower().replace(" ", "_") for cell in cells]
            if all(names.count(column) == 1 for column in columns):
                return number + 1, delimiter, names
            numeric = len(cells) == len(columns) and math.isfinite(sum(map(_number, cells)))
            if numeric and not headed and not line.startswith("#"):
                return number, delimiter, columns
        # Other names may mean another order.
        headed |= bool(line.strip()) and not line.startswith("#")
    raise SonoError(f"{path} needs the columns {', '.join(columns)}, once each, as UTF-8 text.")


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


@contextmanager
def csv_writer(path: Path, columns: Sequence[str]) -> Iterator["csv.DictWriter[Any]"]:
    with atomic_write(path) as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        yield writer
