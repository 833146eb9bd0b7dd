"""Both nodes on one 1080p stream for half an hour, with SAM2: is anything growing?"""

import argparse
import tempfile
from pathlib import Path

from sono_ros.bench.film import Film
from sono_ros.bench.live import Live
from sono_ros.reports import report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--out", type=Path, help="Also save the figures as JSON.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        films = [Film.simulate(node, 0, Path(work) / node) for node in ("mrtrack", "trachea")]
    rows = Live([(film, {}) for film in films], 60 * options.minutes, parts=6).measure()
    report(f"Simulated test seed 0, for {options.minutes:g} minutes", rows, options.out)
