"""`mrtrack track` and `trachea segment`, on each kind of recording."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from rig_ros.bench.clip import LARGE, SMALL, BenchClip, Size
from rig_ros.bench.commands import run_command
from rig_ros.bench.figures import Row, row
from sono_ros.simulation.export import export_frames
from sono_ros.system.background import cores


@dataclass(frozen=True)
class OfflineBench:
    clip: BenchClip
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
        job, node = self.work / "offline", self.clip.node
        (job / "in").mkdir(parents=True)
        params = self.params | self.clip.params(size)
        export_frames(job / "in/0", self.clip.frames(size, frames), 30, format, params["mm_per_px"])
        for copy in range(1, copies):
            (job / f"in/{copy}").symlink_to("0")
        (job / "params.yaml").write_text(yaml.safe_dump({node.name: {"ros__parameters": params}}))
        options = [node.offline_command, job / "in", "--params-file", job / "params.yaml"]
        options += ["--out", job / "out"]
        what = f"offline, {format}, {size[0]}x{size[1]}"
        if overlay:
            options += ["--video", job / "overlay.mp4"]
            what += ", --video"
        environment = {"XDG_CACHE_HOME": cache} if cache else {}
        figures = run_command(node.name, options, frames * copies, **environment)
        shutil.rmtree(job)
        return row(f"{what}, a folder of {copies}" if copies > 1 else what, figures)
