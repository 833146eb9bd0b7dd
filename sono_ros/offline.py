"""Run a tracker over a recording: every frame, in order, with progress and an overlay video."""

import csv
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.files import written_whole
from sono_ros.frames import Frame
from sono_ros.memory import reuse_large_buffers
from sono_ros.progress import progress
from sono_ros.recordings.recording import Recording
from sono_ros.recordings.video import video_writer

E = TypeVar("E")


def replay(
    recording: Recording,
    update: Callable[[Frame], E],
    draw: Callable[[Array, E], Array],
    video: Path | None,
) -> Iterator[tuple[int, float, E | None]]:
    """Yield each frame's number, stamp and estimate. One that cannot be decoded has None."""
    reuse_large_buffers()
    usable = 0
    with ExitStack() as stack:
        append = video and stack.enter_context(video_writer(video, recording.fps))
        shots = progress(recording.shots(), recording.path.name, total=recording.length)
        for number, shot in enumerate(shots):
            try:
                frame = shot.frame()
            except BadFrameError as error:
                shots.write(f"Frame {number} is dropped: {error}.", sys.stderr)
                yield number, shot.stamp, None
                continue
            try:
                estimate = update(frame)
            except BadFrameError as error:
                raise SonoError(f"Frame {number} of {recording.path}: {error}.") from error
            usable += 1
            if append:
                append(draw(frame.image, estimate))
            yield number, shot.stamp, estimate
        if not usable:
            raise SonoError(f"{recording.path} has no usable frame.")


def check_outputs(source: Path, *outputs: Path | None) -> None:
    """Refuse to write over the input, or to write two results to one place."""
    taken = [source.resolve()]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise SonoError(f"{path} is already this command's input or output. Rename it.")
        taken.append(path.resolve())


@contextmanager
def csv_writer(path: Path, columns: Sequence[str]) -> Iterator["csv.DictWriter[Any]"]:
    with written_whole(path) as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        yield writer
