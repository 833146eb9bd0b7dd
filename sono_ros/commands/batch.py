"""An offline command over one recording, or over a folder of them on every core."""

import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Generic, TypeVar

from tqdm import tqdm

from sono_ros.commands.offline import Run
from sono_ros.commands.options import OfflineOptions
from sono_ros.commands.outputs import VIDEO_MARK, check_replaceable
from sono_ros.errors import SonoError
from sono_ros.params import PerceptionParams
from sono_ros.recordings.inputs import list_recordings
from sono_ros.system.background import cores
from sono_ros.system.progress import progress

P = TypeVar("P", bound=PerceptionParams)


@dataclass(frozen=True)
class OfflineCommand(Generic[P]):
    settings: type[P]
    write: Callable[[Run[P], Path, Path | None], None]
    """Turns a run into its result, and its overlay video if that has a path."""
    suffix: str
    """Of one recording's result."""
    mark: str
    """What a result begins with. Only such a file is replaced."""

    def __call__(self, options: OfflineOptions) -> None:
        source, out, video = options.source, options.out, options.video
        sources = list_recordings(source, [out, video])
        if len(sources) == 1:
            _say(*self._run(replace(options, source=sources[0]), quiet=False))
            return
        for name in options.given_params(self.settings):
            if name.startswith("initial_"):
                option = f"--{name.removeprefix('initial_')}"
                raise SonoError(
                    f"{option} is true of one recording, and {source} holds {len(sources)}."
                )
        for folder in filter(None, (out, video)):
            if folder.is_file() or (self.suffix and folder.suffix == self.suffix):
                raise SonoError(f"{source} holds several recordings, so {folder} must be a folder.")
        failures = 0
        with ProcessPoolExecutor(min(cores(), len(sources)), get_context("spawn")) as pool:
            jobs = []
            for path, name in zip(sources, _names(sources), strict=True):
                result = out / f"{name}{self.suffix}"
                overlay = video and video / f"{name}.overlay.mp4"
                own = replace(options, source=path, out=result, video=overlay)
                jobs.append(pool.submit(self._run, own, quiet=True))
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

    def _run(self, options: OfflineOptions, quiet: bool) -> tuple[str, set[str]]:
        run, out, video = Run(self.settings, options, quiet), options.out, options.video
        taken = [run.recording.path.resolve()]
        for path in filter(None, (out, video)):
            if path.resolve() in taken:
                raise SonoError(f"{path} is already this command's input or output. Rename it.")
            taken.append(path.resolve())
        check_replaceable(out, self.mark)
        check_replaceable(video, VIDEO_MARK)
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
