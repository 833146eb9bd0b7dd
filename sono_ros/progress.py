"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, **options: Any) -> "tqdm[T]":
    watched = sys.stderr.isatty()
    pace = {"mininterval": 0.1, "leave": False} if watched else {"mininterval": 30, "delay": 30}
    return tqdm(items, description, maxinterval=60, **pace, **options)
