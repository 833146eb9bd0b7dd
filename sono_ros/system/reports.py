"""Figures as tables for people and as JSON for programs."""

import json
import platform
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from sono_ros.system.background import cores
from sono_ros.system.files import atomic_write

_MOST_COLUMNS = 9


def report(
    title: str,
    rows: Sequence[Mapping[str, Any]],
    out: Path | None = None,
    notes: Sequence[str] = (),
) -> None:
    if out:
        content = {"data": title, "notes": list(notes), "machine": _machine(), "rows": rows}
        with atomic_write(out) as draft:
            draft.write_text(json.dumps(content, indent=2) + "\n")
    console = Console(markup=False, highlight=False, emoji=False, width=200)
    console.print(title, *notes, sep="\n")
    for names in tables_of(rows):
        table = Table(*names, box=SIMPLE_HEAD)
        for row in rows:
            table.add_row(*(cell_text(row[name]) for name in names))
        console.print(table)


def tables_of(rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """The columns that have values, in tables that fit a screen. Each repeats the rows' names."""
    labels = [name for name in rows[0] if all(isinstance(row[name], str) for row in rows)]
    rest = [n for n in rows[0] if n not in labels and any(row[n] is not None for row in rows)]
    starts = range(0, len(rest) or 1, _MOST_COLUMNS)
    return [labels + rest[start : start + _MOST_COLUMNS] for start in starts]


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "-" if value is None else str(value)


def _machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    torch = sys.modules.get("torch")
    gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    processor = named[1] if named else platform.machine()
    return f"{cores()} cores of {processor}{gpu}, Python {platform.python_version()}"
