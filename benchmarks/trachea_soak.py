"""The tracheal tracker's memory over 18,000 frames: one neck, swept to and fro without a break."""

import numpy as np
import psutil

from sono_ros.frames import Frame
from sono_ros.memory import reuse_large_buffers
from sono_ros.progress import progress
from sono_ros.reports import report
from sono_ros.simulation.stills import split_rng
from trachea_ros.simulation.sweep import Sweep
from trachea_ros.tracker import Tracker

if __name__ == "__main__":
    reuse_large_buffers()
    sweep, tracker, rows = Sweep(split_rng("test", 0), "controlled", 400), Tracker(), []
    pictures = [sweep.render(time) for time in np.arange(0, sweep.duration, 1 / 30)]
    pictures += pictures[-2:0:-1]
    for number in progress(range(1, 18_001), "frames"):
        estimate = tracker.update(Frame(pictures[number % len(pictures)], number / 30))
        if number % 2000 == 0:
            memory_mb = psutil.Process().memory_info().rss / 1e6
            rows.append({"frames": number, "memory_mb": memory_mb, "order": estimate.order})
    report("A simulated controlled sweep, with SAM2", rows)
