"""Write a sweep as a labelled clip."""

from pathlib import Path

import numpy as np

from sono_ros.imaging.frames import Frame
from sono_ros.recordings.images import write_png
from sono_ros.simulation.export import export_frames
from sono_ros.system.files import atomic_write
from sono_ros.system.progress import progress
from trachea_ros.simulation.sweep import Sweep


def export_clip(sweep: Sweep, out: Path, fps: float, format: str) -> None:
    times = np.arange(0, sweep.duration, 1 / fps).tolist()
    with atomic_write(out) as folder:
        frames = (Frame(sweep.render(time), time) for time in progress(times, "simulating"))
        export_frames(folder, frames, fps, format, sweep.neck.mm_per_px)
        for number, time in enumerate(times):
            write_png(folder / "masks" / f"{number:06d}.png", sweep.mask(time))
