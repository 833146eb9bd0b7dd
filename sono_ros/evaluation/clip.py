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


def validation_clips(
    held_out: Iterable[Iterable[Clip[L]]], simulated: Iterable[Clip[L]]
) -> tuple[str, Iterable[Clip[L]]]:
    """What to score a new model on, and its name: the held-out folders' clips, or simulation."""
    clips = [clip for folder in held_out for clip in folder]
    return ("validation clips", clips) if clips else ("simulated validation seeds", simulated)
