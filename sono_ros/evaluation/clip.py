"""A recording to score, whatever its labels are."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sono_ros.calibration.model import Calibration

L = TypeVar("L", bound=tuple[Any, ...])


@dataclass(frozen=True)
class Clip(Generic[L]):
    group: str
    """Clips of one group are scored together."""
    calibration: Calibration
    frames: Callable[[], Iterable[L]]
    """Each is a tuple that starts with the frame and its label, which is None if it has none."""
