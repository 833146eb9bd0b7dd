"""Poses and frames from bags, tables and Plus's sequence files."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import PoseHistory
from sono_ros.geometry.transforms import from_pose, is_rigid, rescaled, to_pose
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import POSE, Bag
from sono_ros.recordings.bag_files import is_bag
from sono_ros.recordings.inputs import open_recording
from sono_ros.system.tables import read_table

_POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_LARGEST_SEQUENCE = 2 << 30


def read_poses(path: Path, topic: str | None, option: str, stamped: bool = True) -> PoseHistory:
    """In metres, as everywhere. Rows of a table that is not `stamped` are a second apart."""
    if path.exists() and is_bag(path):
        bag = Bag(path)
        name = bag.choose_topic(topic, [POSE], option)
        return bag.poses(name, name)
    history = PoseHistory(str(path))
    for stamp, pose_mm in (
        _sequence_poses(path) if path.suffix == ".mha" else _table_poses(path, stamped)
    ):
        if history.stamps and stamp < history.stamps[-1]:
            raise SonoError(f"{path}: the stamp {stamp} is earlier than the one before it.")
        history.add(stamp, "", to_pose(rescaled(pose_mm, 0.001)))
    return history


def poses_at(history: PoseHistory, stamps: Array) -> Array:
    """(n, 4, 4) in mm. NaN where the pose is not known."""
    found = (history.at(stamp) for stamp in stamps)
    poses = [rescaled(pose.transform, 1000) if pose else np.full((4, 4), np.nan) for pose in found]
    return np.reshape(poses, (-1, 4, 4))


def known(*poses: Array) -> Array:
    return np.isfinite(np.sum(poses, axis=(0, 2, 3)))


def read_frames(path: Path, topic: str | None, fps: float | None) -> Iterator[Frame]:
    if path.suffix != ".mha":
        return (shot.frame() for shot in open_recording(path, topic, fps).shots())
    fields, frames, data = _read_sequence(path)
    try:
        width, height, count = map(int, fields["DimSize"].split())
        if fields.get("CompressedData") == "True":
            data = zlib.decompressobj().decompress(data, _LARGEST_SEQUENCE)
        images = np.frombuffer(data, np.uint8).reshape(count, height, width)
        return iter(
            [
                Frame(images[n], float(f["Timestamp"]))
                for n, f in frames.items()
                if f.get("ImageStatus", "OK") == "OK"
            ]
        )
    except (KeyError, IndexError, ValueError, zlib.error) as error:
        raise SonoError(f"{path} is not a Plus sequence of 8-bit gray images: {error}") from error


def _table_poses(path: Path, stamped: bool) -> Iterator[tuple[float, Array]]:
    columns = ("stamp", *_POSE_COLUMNS) if stamped else _POSE_COLUMNS
    for row, (line, values) in enumerate(read_table(path, columns)):
        pose = from_pose(values[-7:])
        if pose is None:
            raise SonoError(f"{path}, line {line}: qx, qy, qz and qw are not a unit quaternion.")
        yield values[0] if stamped else row, pose


def _sequence_poses(path: Path) -> Iterator[tuple[float, Array]]:
    for fields in _read_sequence(path)[1].values():
        if fields.get("ProbeToTrackerTransformStatus") == "OK":
            try:
                stamp = float(fields["Timestamp"])
                pose = np.array(fields["ProbeToTrackerTransform"].split(), float).reshape(4, 4)
            except (KeyError, ValueError) as error:
                raise SonoError(f"{path} has a damaged ProbeToTrackerTransform: {error}") from error
            if is_rigid(pose):
                yield stamp, pose


def _read_sequence(path: Path) -> tuple[dict[str, str], dict[int, dict[str, str]], bytes]:
    """A MetaImage file's own fields, each frame's fields, and its pixel data."""
    if path.stat().st_size > _LARGEST_SEQUENCE:
        raise SonoError(f"{path} is larger than 2 GB.")
    head, *data = re.split(rb"ElementDataFile = LOCAL\r?\n", path.read_bytes(), maxsplit=1)
    if not data:
        raise SonoError(f"{path} is not a Plus sequence: it has no `ElementDataFile = LOCAL`.")
    fields = dict(re.findall(r"^(\w+) = (.*?)\s*$", head.decode("latin-1"), re.MULTILINE))
    frames: dict[int, dict[str, str]] = {}
    for key, value in fields.items():
        if match := re.fullmatch(r"Seq_Frame(\d+)_(\w+)", key):
            frames.setdefault(int(match[1]), {})[match[2]] = value
    return fields, frames, data[0]
