"""Segment a recording into a folder of tables and masks."""

from pathlib import Path

from sono_ros.commands.batch import OfflineCommand
from sono_ros.commands.offline import WORLD_COLUMNS, Run, position_cells
from sono_ros.recordings.images import write_png
from sono_ros.system.background import background_writer
from sono_ros.system.files import atomic_write
from sono_ros.system.tables import csv_writer
from trachea_ros.labels import name_of
from trachea_ros.output.overlay import draw
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker

_METRIC = ("x_m", "y_m", "frame_id", *WORLD_COLUMNS)
_FRAME, _PIXEL = ("frame", "stamp"), ("x_px", "y_px")
LANDMARKS = (*_FRAME, "label", *_PIXEL, "confidence", *_METRIC, "width_m", "track_id")
SITES = (*_FRAME, "site", *_PIXEL, *_METRIC, "gap_m", "heading_rad", "confidence", "airway_depth_m")
AIRWAY = (*_FRAME, *_PIXEL, *_METRIC)
FRAMES = (*_FRAME, "state", "order", "gaps_mm", "repeated")


def _write(run: Run[Params], out: Path, video: Path | None) -> None:
    # After a single image, no later frame would come to use SAM2's masks.
    at_once = {"key_frame_lag": 0.0} if run.recording.length == 1 else {}
    with (
        atomic_write(out) as folder,
        csv_writer(folder / "landmarks.csv", LANDMARKS) as landmarks,
        csv_writer(folder / "sites.csv", SITES) as sites,
        csv_writer(folder / "airway.csv", AIRWAY) as airway,
        csv_writer(folder / "frames.csv", FRAMES) as frames,
        background_writer() as later,
    ):
        (folder / "masks").mkdir()
        if video and video.resolve().is_relative_to(out.resolve()):
            video = folder / video.resolve().relative_to(out.resolve())
        tracker = Tracker(run.params.model_copy(update=at_once), calibration=run.calibration)
        for row, estimate, plane in run.replay(tracker, draw, video):
            if not estimate or estimate.state == "fault":
                frames.writerow(row | {"state": "fault"})
                continue
            if run.params.initial_cricoid and run.states.total() == 1 and not estimate.numbered:
                run.notes.add(f"--cricoid gave no numbers: {estimate.reason}")
            frames.writerow(row | estimate.summary() | {"repeated": int(estimate.repeated)})
            later(write_png, folder / f"masks/{row['frame']:06d}.png", estimate.mask)
            if estimate.repeated:
                continue
            for point in estimate.landmarks:
                own = {"label": name_of(point.label), "confidence": f"{point.confidence:.3f}"}
                own |= {"width_m": _number(point.width), "track_id": point.track_id}
                landmarks.writerow(
                    row | own | position_cells(point.pixel, point.position, estimate.scale, plane)
                )
            line = estimate.airway
            for place, pixel in enumerate(line.pixels):
                metres = None if line.positions is None else line.positions[place]
                airway.writerow(row | position_cells(pixel, metres, estimate.scale, plane))
            if site := estimate.site:
                own = {
                    "site": site.name,
                    "gap_m": _number(site.gap),
                    "heading_rad": _number(site.heading),
                    "confidence": f"{site.confidence:.3f}",
                    "airway_depth_m": _number(site.airway_depth),
                }
                sites.writerow(
                    row | own | position_cells(site.pixel, site.position, estimate.scale, plane)
                )


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6f}"


segment = OfflineCommand(Params, _write, "", ",".join(FRAMES))
