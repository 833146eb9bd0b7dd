"""An offline command over one recording, or over a folder of them on every core."""

import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from sono_ros.background import cores
from sono_ros.errors import SonoError
from sono_ros.offline import Run
from sono_ros.params import PerceptionParams
from sono_ros.progress import progress
from sono_ros.recordings.inputs import list_recordings

P = TypeVar("P", bound=PerceptionParams)


@dataclass(frozen=True)
class Command(Generic[P]):
    node: str
    settings: type[P]
    write: Callable[[Run[P], Path, Path | None], None]
    """Turns a run into its result, and its overlay video if that has a path."""
    suffix: str
    """Of one recording's result."""

    def __call__(
        self, source: Path, out: Path, video: Path | None, options: dict[str, Any]
    ) -> None:
        sources = list_recordings(source, [out, video])
        if len(sources) == 1:
            _say(*self._run(sources[0], out, video, options))
            return
        for click in filter(options.get, ("tip", "cricoid")):
            raise SonoError(
                f"--{click} is true of one recording, and {source} holds {len(sources)}."
            )
        for folder in filter(None, (out, video)):
            if folder.is_file() or (self.suffix and folder.suffix == self.suffix):
                raise SonoError(f"{source} holds several recordings, so {folder} must be a folder.")
        failures, quietly = 0, options | {"quiet": True}
        with ProcessPoolExecutor(min(cores(), len(sources)), get_context("spawn")) as pool:
            jobs = [
                pool.submit(
                    self._run,
                    path,
                    out / f"{name}{self.suffix}",
                    video and video / f"{name}.overlay.mp4",
                    quietly,
                )
                for path, name in zip(sources, _names(sources), strict=True)
            ]
            done = progress(as_completed(jobs), "recordings", total=len(jobs))
            try:
                for job in done:
                    try:
                        _say(*job.result())
                    except (SonoError, OSError) as error:
                        done.write(f"Error: {error}", sys.stderr)
                        failures += 1
            finally:
                pool.shutdown(cancel_futures=True)
        if failures:
            raise SonoError(
                f"{failures} of {len(sources)} recordings failed. The rest are in {out}."
            )

    def _run(
        self, source: Path, out: Path, video: Path | None, options: dict[str, Any]
    ) -> tuple[str, set[str]]:
        run = Run(self.node, self.settings, source, options)
        run.check_outputs(out, video)
        self.write(run, out, video)
        counts = ", ".join(f"{count} {state}" for state, count in run.states.most_common())
        return f"Wrote {out}: {counts}.", run.notes


def _say(summary: str, notes: set[str]) -> None:
    for note in sorted(notes):
        tqdm.write(f"Note: {note}.", sys.stderr)
    tqdm.write(summary)


def _names(sources: list[Path]) -> list[str]:
    """Without their files' endings, unless only those tell them apart."""
    short = [path.stem if path.is_file() else path.name for path in sources]
    return short if max(Counter(short).values()) == 1 else [path.name for path in sources]
