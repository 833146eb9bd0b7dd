"""Labelled clips on disk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from mrtrack_ros.labels import read_tips
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.frames import Frame
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.recording import Recording

Labelled = tuple[Frame, Array | None]


@dataclass(frozen=True)
class Clip:
    group: str
    """Clips of one group are scored together."""
    calibration: Calibration
    frames: Callable[[], Iterable[Labelled]]
    """Each frame with its true tip, if known. The first has one."""


def labelled_clips(
    root: Path, params: Params, topic: str | None, fps: float | None, pairs_px: float | None
) -> Iterator[Clip]:
    """Every folder under `root` with a `tips.csv`. Its own calibration counts unless one is set.

    With `pairs_px`, each two neighbouring labels at most that far apart become a clip of their own.
    """
    labels = sorted(root.rglob("tips.csv"))
    if not labels:
        raise SonoError(f"There is no tips.csv in or under {root}.")
    for path in labels:
        folder, calibration = path.parent, Calibration.for_clip(path.parent, params)
        frames = partial(_label, open_recording(folder, topic, fps), path)
        name = root.resolve().name if folder == root else str(folder.relative_to(root))
        if pairs_px is None:
            yield Clip(name, calibration, frames)
            continue
        for pair in pairwise((frame, tip) for frame, tip in frames() if tip is not None):
            if np.hypot(*(pair[0][1] - pair[1][1])) <= pairs_px:
                yield Clip(name, calibration, partial(list[Labelled], pair))


def _label(recording: Recording, path: Path) -> Iterator[Labelled]:
    tips, started = read_tips(path), False
    for number, shot in recording.numbered():
        tip = tips.pop(number, None)
        started |= tip is not None
        if started:
            yield shot.frame(), tip
        if not tips:
            return
    raise SonoError(f"{path} labels frame {min(tips)}, which {recording.path} does not have.")
