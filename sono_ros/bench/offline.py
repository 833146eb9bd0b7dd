"""`mrtrack track` and `trachea segment`, on each kind of recording."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sono_ros.background import cores
from sono_ros.bench.commands import run_command
from sono_ros.bench.figures import Row, row
from sono_ros.bench.film import LARGE, SMALL, Film, Size
from sono_ros.simulation.export import export_frames

_VERBS = {"mrtrack": "track", "trachea": "segment"}


@dataclass(frozen=True)
class Offline:
    film: Film
    params: dict[str, Any]
    work: Path

    def every_kind(self, frames: int) -> Iterator[Row]:
        for format in ("mp4", "mcap", "png"):
            for size, count in ((SMALL, frames), (SMALL, 10 * frames), (LARGE, frames)):
                yield self.one(format, size, count)
        yield self.one("mp4", LARGE, frames, overlay=True)
        yield self.one("mcap", SMALL, 2 * frames, copies=2 * cores())

    def start(self) -> Iterator[Row]:
        self.one("png", LARGE, 1)
        yield self.one("png", LARGE, 1) | {"what": "one image"}
        cold = self.one("png", LARGE, 1, cache=str(self.work / "empty"))
        yield cold | {"what": "one image, the model's first start"}

    def one(
        self,
        format: str,
        size: Size,
        frames: int,
        overlay: bool = False,
        copies: int = 1,
        cache: str = "",
    ) -> Row:
        job, node = self.work / "offline", self.film.node
        (job / "in").mkdir(parents=True)
        params = self.params | self.film.params(size)
        export_frames(job / "in/0", self.film.frames(size, frames), 30, format, params["mm_per_px"])
        for copy in range(1, copies):
            (job / f"in/{copy}").symlink_to("0")
        (job / "params.yaml").write_text(yaml.safe_dump({node: {"ros__parameters": params}}))
        options = [_VERBS[node], job / "in", "--params-file", job / "params.yaml"]
        options += ["--out", job / "out", *(["--video", job / "overlay.mp4"] * overlay)]
        environment = {"XDG_CACHE_HOME": cache} if cache else {}
        figures = run_command(node, options, frames * copies, **environment)
        shutil.rmtree(job)
        what = f"offline, {format}, {size[0]}x{size[1]}" + ", --video" * overlay
        return row(what + f", a folder of {copies}" * (copies > 1), figures)
