"""Bounds on scores, so that a lab's recordings can serve as regression tests."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sono_ros.errors import SonoError

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class Threshold:
    score: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        found = re.fullmatch(r"\s*([\w%/]+)\s*([<>]=?)\s*(\d*\.?\d+)\s*", text)
        if not found:
            raise SonoError(f"--require {text} is not like 'err_mm<=1.5' or 'dice>=0.8'.")
        return cls(found[1], found[2], float(found[3]))

    def failures(self, rows: Sequence[Mapping[str, Any]]) -> list[str]:
        """Every row that has the score must meet it, and at least one must have it."""
        scores = [name for name in rows[0] if name not in ("clips", "method")]
        if self.score not in scores:
            raise SonoError(f"--require {self.score}: the scores are {', '.join(scores)}.")
        measured = [row for row in rows if row[self.score] is not None]
        if not measured:
            return [f"{self.score} could not be measured"]
        return [
            f"{row['clips']}: {self.score} is {row[self.score]:.4g}, "
            f"not {self.comparison} {self.bound:g}"
            for row in measured
            if not _COMPARISONS[self.comparison](row[self.score], self.bound)
        ]
