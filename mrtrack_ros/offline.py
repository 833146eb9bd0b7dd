"""Track a recording into a CSV file."""

from collections import Counter
from pathlib import Path

from mrtrack_ros.estimate import Estimate
from mrtrack_ros.overlay import draw
from mrtrack_ros.tracker import Tracker
from sono_ros.offline import csv_writer, replay
from sono_ros.recordings.recording import Recording

COLUMNS = (
    *("frame", "stamp", "state", "x_px", "y_px", "confidence"),
    *("x_m", "y_m", "heading_rad", "frame_id", "track_id", "repeated"),
)


def track_recording(
    recording: Recording, tracker: Tracker, out: Path, video: Path | None = None
) -> tuple[Counter[str], set[str]]:
    """Returns how many frames were in each state, and why any tracked frame lacks metres."""
    states: Counter[str] = Counter()
    notes = set()
    with csv_writer(out, COLUMNS) as writer:
        for number, stamp, estimate in replay(recording, tracker.update, draw, video):
            estimate = estimate or Estimate("fault")
            row = {
                "frame": number,
                "stamp": f"{stamp:.6f}",
                "state": estimate.state,
                "confidence": f"{estimate.confidence:.3f}",
                "track_id": estimate.track_id,
                "repeated": int(estimate.repeated),
            }
            if estimate.pixel:
                row["x_px"], row["y_px"] = (f"{value:.2f}" for value in estimate.pixel.position)
            if estimate.metric and tracker.calibration:
                row["x_m"], row["y_m"] = (f"{value:.6f}" for value in estimate.metric.position)
                row["heading_rad"] = f"{estimate.metric.heading:.4f}"
                row["frame_id"] = tracker.calibration.frame_id
            writer.writerow(row)
            states[estimate.state] += 1
            if estimate.reason and (estimate.is_measurement or estimate.state == "searching"):
                notes.add(estimate.reason)
    return states, notes
