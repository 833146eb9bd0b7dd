"""Pixels, and where each of them is on the probe's carrier, in mm."""

from pathlib import Path

import numpy as np

from mrtrack_ros.labelling.tips_file import read_tips
from rig_ros.calibrate.fitting import require
from rig_ros.calibrate.picking import pick
from rig_ros.calibrate.sources import known, poses_at, read_poses
from sono_ros.arrays import Array
from sono_ros.calibration.file import CalibrationFile
from sono_ros.calibration.model import TRACKER_FRAME, Calibration
from sono_ros.calibration.plus import crop_origin, numbers_in, read_xml
from sono_ros.recordings.inputs import open_recording
from sono_ros.system.tables import read_table

_FRAMES_TO_PICK = 15


def pairs_in_file(path: Path) -> Array:
    """(n, 5): u, v, x, y, z. From a table, or from the N-wire points of Plus's results."""
    if path.suffix.lower() == ".xml":
        root = read_xml(path)
        corner = crop_origin(path, root)
        rows = [
            [
                *(numbers_in(path, wire, "PositionInImageFrame", 4)[:2] + corner),
                *numbers_in(path, wire, "PositionInProbeFrame", 4)[:3],
            ]
            for wire in root.iter("MiddleWire")
        ]
    else:
        rows = [values for _, values in read_table(path, ("x_px", "y_px", "x_mm", "y_mm", "z_mm"))]
    return np.reshape(rows, (-1, 5))


def pairs_from_needle(
    bag: Path,
    file: CalibrationFile,
    tips: Path | None,
    topics: tuple[str | None, str | None, str | None],
) -> tuple[Array, str]:
    """The same, from a tracked needle seen in the image, and the frame of the carrier's poses.

    `topics` are those of the images, the probe's carrier and the needle's marker.
    """
    require(file.needle_tip_mm, "the needle's tip is not known. Run `sono calibrate pivot` first.")
    require(
        file.video_delay is not None, "the delay is not known. Run `sono calibrate delay` first."
    )
    carrier = read_poses(bag, topics[1], "--pose-topic")
    needle = read_poses(bag, topics[2], "--needle-topic")
    to_world = np.eye(4)
    if needle.frame_id != carrier.frame_id:
        frames = needle.frame_id, carrier.frame_id
        bridged = frames == (TRACKER_FRAME, Calibration(file).arm_frame) and file.tracker_to_base
        require(
            bridged,
            f"the needle is in {needle.frame_id} and the probe is not. Run hand-eye first.",
        )
        to_world = np.array(file.tracker_to_base)
    recording, given = open_recording(bag, topics[0]), read_tips(tips) if tips else None
    every, pixels, stamps = max((recording.length or 0) // _FRAMES_TO_PICK, 1), [], []
    for number, shot in recording.numbered():
        if given is not None:
            found = [given[number]] if number in given else []
        else:
            prompt = "Click the needle's tip, or skip the frame."
            found = [] if number % every else list(pick(shot.decode(), 1, prompt, "--tips"))
        pixels += found
        stamps += [shot.stamp - (file.video_delay or 0)] * len(found)
    probes, needles = (poses_at(history, np.array(stamps)) for history in (carrier, needle))
    seen = known(probes, needles)
    points = (
        np.linalg.inv(probes[seen]) @ to_world @ needles[seen] @ (*(file.needle_tip_mm or ()), 1)
    )
    return np.column_stack([np.reshape(pixels, (-1, 2))[seen], points[:, :3]]), carrier.frame_id
