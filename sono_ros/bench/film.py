"""A node's input: a fresh simulated clip, on a scanner's screen of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sono_ros.arrays import Array
from sono_ros.bench.commands import run_command
from sono_ros.bench.figures import Row
from sono_ros.calibration.file import CALIBRATION
from sono_ros.calibration.model import Calibration, read_calibration
from sono_ros.frames import Frame, to_and_fro
from sono_ros.recordings.inputs import open_recording
from sono_ros.simulation.probe import Probe
from sono_ros.simulation.screen import Screen
from sono_ros.tables import read_table

Size = tuple[int, int]
SMALL, LARGE = (640, 480), (1920, 1080)
_MOST_PICTURES = 150


@dataclass(frozen=True)
class Film:
    node: str
    pictures: list[Array]
    mm_per_px: float
    first_tip: Array | None
    making: Row
    """What `simulate` took."""

    @classmethod
    def simulate(cls, node: str, seed: int, folder: Path) -> "Film":
        own = ["--protocol", "manual"] if node == "mrtrack" else []
        options = ["simulate", "--format", "png", "--seed", seed, "--out", folder, *own]
        making = run_command(node, options, 1)
        pictures = [shot.decode() for shot in open_recording(folder).shots()]
        making |= {"frames": len(pictures), "fps": len(pictures) / making["seconds"]}
        (scale,) = Calibration(read_calibration(str(folder / CALIBRATION))).scales.values()
        tips = read_table(folder / "tips.csv", ("x_px", "y_px")) if own else None
        first_tip = np.array(next(tips)[1]) if tips else None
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
        for place, number in enumerate(to_and_fro(len(self.pictures), count)):
            yield Frame(screen.show(self.pictures[number]).copy(), place / 30)
