"""A bag's files as labs have them: compressed, without metadata, or cut short by a crash."""

import struct
import sys
from functools import cache
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import BinaryIO

from sono_ros.errors import SonoError
from sono_ros.settings import read_yaml
from sono_ros.system.progress import note

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

METADATA = "metadata.yaml"
_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_MAGIC, _ZSTD_MAGIC = b"\x89MCAP0\r\n", b"\x28\xb5\x2f\xfd"
_RECORD = struct.Struct("<BQ")
_FOOTER_WITHOUT_INDEX = _RECORD.pack(2, 20) + bytes(20) + _MAGIC
_AFTER_THE_DATA = (0x00, 0x02, 0x0F)
"""The zeros that a power cut leaves, the footer, and the end of the data."""


def is_part(file: Path) -> bool:
    return file.name.endswith(_SUFFIXES) and not file.name.startswith(".")


def is_bag(path: Path) -> bool:
    files = path.iterdir() if path.is_dir() else [path]
    return any(is_part(file) or file.name == METADATA for file in files)


def is_one_bag(folder: Path) -> bool:
    """Without metadata, several files are one bag if rosbag2 numbered them: `run_0`, `run_1`."""
    if (folder / METADATA).exists():
        return True
    names = {file.name.split(".mcap")[0].split(".db3")[0] for file in _parts(folder)}
    prefix = min(names, default="").rpartition("_")[0]
    return bool(names) and names == {f"{prefix}_{number}" for number in range(len(names))}


def find_bags(root: Path) -> list[Path]:
    """The bags in or under `root`."""
    files = [file for file in ([root] if root.is_file() else root.rglob("*")) if is_part(file)]
    return sorted({f.parent if f != root and is_one_bag(f.parent) else f for f in files})


def readable_paths(path: Path) -> list[Path]:
    """What the reader can open. A file that needs mending is copied to a temporary folder."""
    parts = _parts(path) if path.is_dir() else [path]
    if (path / METADATA).is_file() and (path / METADATA).stat().st_size:
        described = read_yaml(path / METADATA)["rosbag2_bagfile_information"]
        listed = {
            Path(name).name.removesuffix(".zstd") for name in described["relative_file_paths"]
        }
        if missing := listed - {file.name.removesuffix(".zstd") for file in path.iterdir()}:
            raise SonoError(f"The bag {path} is missing {', '.join(sorted(missing))}.")
        parts = [part for part in parts if part.name.removesuffix(".zstd") in listed]
    if not parts:
        raise SonoError(f"The bag {path} has no .mcap or .db3 file with data in it.")
    return [_mended(part, part.stat().st_mtime_ns)[0] for part in parts]


def is_mended(path: Path) -> bool:
    """Whether a mended copy stands in for any of the bag's files."""
    return not all(part.is_relative_to(path) for part in readable_paths(path))


def decompressed(raw: bytes) -> bytes:
    """A serialised message, whether or not the recorder compressed each one."""
    return zstd.decompress(raw) if raw[:4] == _ZSTD_MAGIC else raw


@cache
def _mended(part: Path, _changed_at: int) -> tuple[Path, "TemporaryDirectory[str] | None"]:
    """A command opens its bag several times, so a copy lasts as long as the process."""
    if part.suffix != ".zstd" and not _is_cut_short(part):
        return part, None
    scratch = TemporaryDirectory(prefix="sono_ros.")
    copy = Path(scratch.name) / part.name.removesuffix(".zstd")
    with part.open("rb") as source, copy.open("wb") as target:
        if part.suffix == ".zstd":
            copyfileobj(zstd.open(source), target)
        else:
            note(f"{part} was cut short, and is read as far as it goes")
            _copy_whole_records(source, target, part.stat().st_size)
    return copy, scratch


def _copy_whole_records(source: BinaryIO, target: BinaryIO, size: int) -> None:
    target.write(source.read(len(_MAGIC)))
    while len(head := source.read(_RECORD.size)) == _RECORD.size:
        kind, length = _RECORD.unpack(head)
        if kind in _AFTER_THE_DATA or source.tell() + length > size:
            break
        target.write(head + source.read(length))
    target.write(_FOOTER_WITHOUT_INDEX)


def _parts(folder: Path) -> list[Path]:
    """A crash can leave an empty file, or a half-compressed one beside its original."""
    files = {file for file in folder.iterdir() if is_part(file) and file.stat().st_size}
    return sorted(file for file in files if file.with_suffix("") not in files)


def _is_cut_short(part: Path) -> bool:
    with part.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            return False
        file.seek(-len(_MAGIC), 2)
        return file.read() != _MAGIC
