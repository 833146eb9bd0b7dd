"""Track a recording into a CSV file."""

from pathlib import Path

from mrtrack_ros.output.overlay import draw
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import NO_NEEDLE_YET, Tracker
from sono_ros.commands.batch import OfflineCommand
from sono_ros.commands.offline import WORLD_COLUMNS, Run, position_cells
from sono_ros.system.tables import csv_writer

COLUMNS = (
    *("frame", "stamp", "state", "x_px", "y_px", "confidence"),
    *("x_m", "y_m", "heading_rad", "frame_id", *WORLD_COLUMNS, "track_id", "repeated"),
)


def _write(run: Run[Params], out: Path, video: Path | None) -> None:
    tracker, searching = Tracker(run.params, calibration=run.calibration), set()
    with csv_writer(out, COLUMNS) as writer:
        for row, estimate, plane in run.replay(tracker, draw, video):
            if not estimate:
                writer.writerow(row | {"state": "fault"})
                continue
            row |= {"state": estimate.state, "confidence": f"{estimate.confidence:.3f}"}
            row |= {"track_id": estimate.track_id, "repeated": int(estimate.repeated)}
            if metric := estimate.metric:
                row |= position_cells(
                    estimate.pixel.position, metric.position, estimate.scale, plane
                )
                row["heading_rad"] = f"{metric.heading:.4f}"
            elif estimate.pixel:
                row |= position_cells(estimate.pixel.position, None, None, None)
            if estimate.state == "searching":
                searching.add(estimate.reason)
            writer.writerow(row)
    if run.states["tracking"]:
        searching = {reason for reason in searching if not reason.startswith(NO_NEEDLE_YET)}
    run.notes |= searching


track = OfflineCommand(Params, _write, ".csv", ",".join(COLUMNS[:10]))
