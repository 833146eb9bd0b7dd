"""Read and write a `tips.csv`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.system.progress import note
from sono_ros.system.tables import csv_writer, has_column, read_table

TIPS = "tips.csv"
COLUMNS, MODEL_LABELLED = ("frame", "x_px", "y_px"), "model_labelled"


def is_model_labelled(path: Path) -> bool:
    """True of the tracker's own output, and of a data set's copy of it."""
    return any(has_column(path, name, COLUMNS) for name in ("state", "track_id", MODEL_LABELLED))


def with_true_tips(folders: Iterable[Path]) -> list[Path]:
    """The clips whose tips are not model-labelled: against those, a tracker would seem perfect."""
    kept = []
    for folder in folders:
        if is_model_labelled(folder / TIPS):
            note(f"{folder / TIPS} is model-labelled, so nothing is scored against it")
        else:
            kept.append(folder)
    return kept


def read_tips(path: Path) -> dict[int, Array]:
    """Tips by frame. Of the tracker's own output, only the measured ones count."""
    tips: dict[int, Array] = {}
    for line, (frame, x, y) in read_table(path, COLUMNS, ("state", "tracking")):
        if not frame.is_integer() or frame < 0:
            raise SonoError(f"{path}, line {line}: {frame} is not a frame's number.")
        if int(frame) in tips:
            raise SonoError(f"{path}, line {line}: frame {int(frame)} is labelled twice.")
        tips[int(frame)] = np.array([x, y])
    if len(tips) < 2:
        raise SonoError(f"{path} needs two tips or more.")
    return tips


def write_tips(path: Path, tips: dict[int, Array], model_labelled: bool) -> None:
    mark = {MODEL_LABELLED: 1} if model_labelled else {}
    with csv_writer(path, (*COLUMNS, *mark)) as writer:
        for number, (x, y) in tips.items():
            writer.writerow({"frame": number, "x_px": f"{x:.2f}", "y_px": f"{y:.2f}"} | mark)
