"""Segment a recording into a folder of tables and masks."""

from collections import Counter
from pathlib import Path
from typing import Any

import cv2

from sono_ros.calibration import why_no_metres
from sono_ros.files import written_whole
from sono_ros.offline import csv_writer, replay
from sono_ros.recordings.recording import Recording
from trachea_ros.estimate import Landmark, Site
from trachea_ros.labels import name_of
from trachea_ros.overlay import draw
from trachea_ros.tracker import Tracker

_METRIC = ("x_m", "y_m")
LANDMARKS = (
    "frame",
    "stamp",
    "label",
    "x_px",
    "y_px",
    "confidence",
    *_METRIC,
    "width_m",
    "frame_id",
    "track_id",
)
SITES = ("frame", "stamp", "site", "x_px", "y_px", *_METRIC, "gap_m", "heading_rad", "frame_id")
FRAMES = ("frame", "stamp", "state", "order", "gaps_mm", "repeated")


def segment_recording(
    recording: Recording, tracker: Tracker, out: Path, video: Path | None = None
) -> tuple[Counter[str], set[str]]:
    """Returns how many frames were in each state, and why any frame lacks metres."""
    states: Counter[str] = Counter()
    notes = set()

    def place(point: Landmark | Site, **metric: float | None) -> dict[str, Any]:
        cells = {"x_px": f"{point.pixel[0]:.2f}", "y_px": f"{point.pixel[1]:.2f}"}
        if point.position is not None and tracker.calibration:
            metric |= dict(zip(_METRIC, point.position, strict=True))
            cells |= {name: f"{value:.6f}" for name, value in metric.items()}
            cells["frame_id"] = tracker.calibration.frame_id
        return cells

    with (
        written_whole(out) as folder,
        csv_writer(folder / "landmarks.csv", LANDMARKS) as landmarks,
        csv_writer(folder / "sites.csv", SITES) as sites,
        csv_writer(folder / "frames.csv", FRAMES) as frames,
    ):
        (folder / "masks").mkdir()
        if video and video.resolve().is_relative_to(out.resolve()):
            video = folder / video.resolve().relative_to(out.resolve())
        for number, stamp, estimate in replay(recording, tracker.update, draw, video):
            row = {"frame": number, "stamp": f"{stamp:.6f}"}
            states[estimate.state if estimate else "fault"] += 1
            if not estimate:
                frames.writerow(row | {"state": "fault"})
                continue
            notes.add(why_no_metres(tracker.calibration, estimate.mask.shape[::-1]))
            frames.writerow(row | estimate.summary() | {"repeated": int(estimate.repeated)})
            cv2.imencode(".png", estimate.mask)[1].tofile(folder / "masks" / f"{number:06d}.png")
            for point in estimate.landmarks:
                own = {"label": name_of(point.label), "confidence": f"{point.confidence:.3f}"}
                landmarks.writerow(
                    row | own | place(point, width_m=point.width) | {"track_id": point.track_id}
                )
            if site := estimate.site:
                sites.writerow(
                    row
                    | {"site": site.name}
                    | place(site, gap_m=site.gap, heading_rad=site.heading)
                )
    return states, notes - {""}
