"""Figures as a table for people and as JSON for programs."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from sono_ros.files import written_whole


def report(title: str, rows: Sequence[Mapping[str, Any]], out: Path | None = None) -> None:
    if out:
        with written_whole(out) as draft:
            draft.write_text(json.dumps({"data": title, "rows": rows}, indent=2) + "\n")
    table = Table(*rows[0], box=SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(_text(value) for value in row.values()))
    console = Console(markup=False, highlight=False, emoji=False, width=200)
    console.print(title)
    console.print(table)


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "-" if value is None else str(value)
