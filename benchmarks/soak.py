"""Both nodes on one 1080p stream for half an hour, with SAM2: is anything growing?"""

import argparse
import tempfile
from pathlib import Path

from rig_ros.bench.clip import BenchClip
from rig_ros.bench.live import LiveRun
from rig_ros.bench.nodes import NEEDLE, TRACHEA
from rig_ros.bench.suite import measure_live
from sono_ros.system.reports import report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--out", type=Path, help="Also save the figures as JSON.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        clips = [BenchClip.simulate(node, 0, Path(work) / node.name) for node in (NEEDLE, TRACHEA)]
    rows = measure_live(LiveRun([(clip, {}) for clip in clips], 60 * options.minutes, parts=6))
    report(f"Simulated test seed 0, for {options.minutes:g} minutes", rows, options.out)
