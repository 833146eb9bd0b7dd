"""What every kind of recording offers."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.imaging.frames import Frame
from sono_ros.system.background import cores, prefetch
from sono_ros.system.progress import progress


@dataclass(frozen=True)
class StoredFrame:
    """A frame that is not decoded yet, so that one bad frame does not end the recording."""

    stamp: float
    decode: Callable[[], Array]

    def frame(self) -> Frame:
        """Decode it. Raises BadFrameError."""
        return Frame(self.decode(), self.stamp)


@dataclass(frozen=True)
class Recording:
    path: Path
    length: int | None
    """None if the file does not say."""
    fps: float
    """The mean rate. Each shot has its own stamp."""
    shots: Callable[[], Iterator[StoredFrame]]
    file_numbers: list[int] | None = None
    """For a folder whose images are named by number, those numbers."""
    topic: str | None = None
    """For a bag, the topic that is read."""

    def read_ahead(self) -> Generator[StoredFrame, None, None]:
        """The frames, which other threads read and decode before they are asked for."""
        with ThreadPoolExecutor(cores(), "decoding") as threads:
            yield from prefetch(
                StoredFrame(s.stamp, threads.submit(s.decode).result) for s in self.shots()
            )

    def numbers(self) -> Iterable[int]:
        """The frame numbers of labels and results: those in the file names, or else 0, 1, 2, ..."""
        return self.file_numbers or count()

    def numbered(self) -> Iterator[tuple[int, StoredFrame]]:
        return zip(self.numbers(), self.shots(), strict=False)

    def usable_frames(self) -> Iterator[tuple[int, Frame]]:
        """Numbered, with progress. A frame that cannot be decoded is named and left out."""
        shots = progress(self.numbered(), self.path.name, total=self.length)
        for number, shot in shots:
            try:
                yield number, shot.frame()
            except BadFrameError as error:
                shots.write(f"Frame {number} is dropped: {error}.", sys.stderr)
