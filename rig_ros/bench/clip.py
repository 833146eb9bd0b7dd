"""A node's input: a fresh simulated clip, on a scanner's screen of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrtrack_ros.labelling.tips_file import TIPS, read_tips
from rig_ros.bench.commands import run_command
from rig_ros.bench.figures import Row
from rig_ros.bench.nodes import BenchNode
from sono_ros.arrays import Array
from sono_ros.calibration.file import CALIBRATION
from sono_ros.calibration.model import Calibration, read_calibration
from sono_ros.imaging.frames import Frame, back_and_forth
from sono_ros.recordings.inputs import open_recording
from sono_ros.simulation.probe import Probe
from sono_ros.simulation.screen import Screen

Size = tuple[int, int]
SMALL, LARGE = (640, 480), (1920, 1080)
_MOST_PICTURES = 150


@dataclass(frozen=True)
class BenchClip:
    node: BenchNode
    pictures: list[Array]
    mm_per_px: float
    first_tip: Array | None
    making: Row
    """What `simulate` took."""

    @classmethod
    def simulate(cls, node: BenchNode, seed: int, folder: Path) -> "BenchClip":
        options = ["simulate", "--format", "png", "--seed", seed, "--out", folder]
        making = run_command(node.name, [*options, *node.simulate_options], 1)
        pictures = [shot.decode() for shot in open_recording(folder).shots()]
        making |= {"frames": len(pictures), "fps": len(pictures) / making["seconds"]}
        (scale,) = Calibration(read_calibration(str(folder / CALIBRATION))).scales.values()
        tips = folder / TIPS
        first_tip = next(iter(read_tips(tips).values())) if tips.exists() else None
        return cls(node, pictures[:_MOST_PICTURES], scale.mm_per_px, first_tip, making)

    def screen(self, size: Size) -> Screen:
        rows, columns = self.pictures[0].shape
        return Screen(Probe(columns, rows, self.mm_per_px), *size)

    def params(self, size: Size, left: int = 0) -> dict[str, Any]:
        """For a screen of this size, which starts `left` px into the image."""
        screen = self.screen(size)
        params = {"mm_per_px": screen.mm_per_px, "roi": (screen.roi[0] + left, *screen.roi[1:])}
        if self.first_tip is not None:
            params["initial_tip"] = tuple(np.add(screen.place(self.first_tip), (left, 0)).tolist())
        return params

    def frames(self, size: Size, count: int) -> Iterator[Frame]:
        """BGR, at 30 Hz, through the clip and back as often as it takes."""
        screen = self.screen(size)
        for place, number in enumerate(back_and_forth(len(self.pictures), count)):
            yield Frame(screen.show(self.pictures[number]).copy(), place / 30)
