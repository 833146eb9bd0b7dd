"""Write a scene as a labelled clip."""

from pathlib import Path

import numpy as np

from mrtrack_ros.simulation.scene import Scene
from sono_ros.files import written_whole
from sono_ros.frames import Frame
from sono_ros.progress import progress
from sono_ros.simulation.export import export_frames
from sono_ros.tables import csv_writer


def export_clip(scene: Scene, out: Path, fps: float, format: str) -> None:
    times = np.arange(0, scene.duration, 1 / fps).tolist()
    with written_whole(out) as folder:
        frames = (Frame(scene.render(time), time) for time in progress(times, "simulating"))
        export_frames(folder, frames, fps, format, scene.probe.mm_per_px)
        columns = ("frame", "x_px", "y_px", "heading_rad", "visible")
        with csv_writer(folder / "tips.csv", columns) as writer:
            for number, truth in enumerate(map(scene.truth, times)):
                values = (number, *truth.tip.round(2), round(truth.heading, 4), int(truth.visible))
                writer.writerow(dict(zip(columns, values, strict=True)))
