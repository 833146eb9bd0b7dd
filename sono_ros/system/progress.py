"""Progress and notes for the user, on standard error."""

import sys
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, **options: Any) -> "tqdm[T]":
    """A bar in a terminal, and a line now and then in a log."""
    watched = sys.stderr.isatty()
    pace = {"mininterval": 0.1, "leave": False} if watched else {"mininterval": 30, "delay": 30}
    return tqdm(items, description, maxinterval=60, **pace, **options)


@cache
def note(text: str) -> None:
    """Say what was left out of an input: once, though a command may open it several times."""
    tqdm.write(f"Note: {text}.", sys.stderr)
