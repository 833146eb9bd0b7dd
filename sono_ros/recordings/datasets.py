"""A data set: a folder of labelled clips, and `dataset.yaml`, which gives each its split."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import yaml
from pydantic import field_validator

from sono_ros.arrays import Array
from sono_ros.calibration.file import CALIBRATION, CalibrationFile
from sono_ros.calibration.model import Scale
from sono_ros.errors import SonoError
from sono_ros.imaging.encodings import to_gray
from sono_ros.recordings.images import STAMPS, write_png
from sono_ros.settings import Settings, read_yaml
from sono_ros.system.files import atomic_write
from sono_ros.system.tables import csv_writer

INDEX, CONTACT_SHEET = "dataset.yaml", "contact.jpg"
Split = Literal["train", "validation", "test"]
_SHARES: dict[Split, float] = {"test": 0.2, "train": 0.7, "validation": 0.1}


class Index(Settings):
    format: Literal[1]
    kind: str
    clips: dict[str, Split]

    @field_validator("clips", mode="before")
    @classmethod
    def _names_are_text(cls, clips: object) -> object:
        return {str(name): s for name, s in clips.items()} if isinstance(clips, dict) else clips

    @classmethod
    def read(cls, root: Path, kind: str) -> "Index":
        """Read the data set's index. A folder without one gives an empty index."""
        path = root / INDEX
        index = cls.parse(
            read_yaml(path) if path.exists() else {"format": 1, "kind": kind, "clips": {}}, path
        )
        if index.kind != kind:
            raise SonoError(f"{root} is a {index.kind} data set, not a {kind} one.")
        return index

    def most_needed_split(self) -> Split:
        """The split that is furthest below its share. A clip never moves, so tests stay tests."""
        used = list(self.clips.values())
        return max(_SHARES, key=lambda s: round(_SHARES[s] * (len(used) + 1) - used.count(s), 6))


def clip_folders(root: Path, kind: str, label: str, split: Split | None) -> list[Path]:
    """The folders that hold `label`: a data set's in one split, or else all under `root`."""
    if not root.exists():
        raise SonoError(f"{root} does not exist.")
    if not (root / INDEX).exists():
        return sorted(path.parent for path in root.rglob(label))
    chosen = [root / name for name, s in Index.read(root, kind).clips.items() if split in (s, None)]
    if missing := [folder.name for folder in chosen if not folder.is_dir()]:
        raise SonoError(f"{root / INDEX} names {', '.join(missing)}, which is not there.")
    return [folder for folder in chosen if (folder / label).exists()]


def validation_folders(roots: Sequence[Path], kind: str, label: str) -> list[Path]:
    sets = [root for root in roots if (root / INDEX).exists()]
    return [folder for root in sets for folder in clip_folders(root, kind, label, "validation")]


def clip_name(root: Path, folder: Path) -> str:
    return root.resolve().name if folder == root else folder.relative_to(root).as_posix()


def fingerprint(picture: Array) -> str:
    """A hash of a clip's first labelled picture. `model.yaml` lists those that it trained on."""
    return hashlib.sha256(to_gray(picture).tobytes()).hexdigest()[:16]


def name_for(source: Path, name: str | None) -> str:
    """The name of the clip that `source` becomes."""
    if name and not re.fullmatch(r"\w[\w .+-]*", name):
        raise SonoError(f"--name {name} may hold only letters, digits, spaces and . _ + -")
    path = source.resolve()
    generic = path.stem in ("frames", "bag", "clip")
    return name or (path.parent.name if generic else path.name if path.is_dir() else path.stem)


@contextmanager
def new_clip(root: Path, kind: str, name: str, split: Split | None) -> Iterator[Path]:
    """Yield a folder to fill. It joins the data set only if the block succeeds."""
    index = Index.read(root, kind)
    if (root / name).exists():
        raise SonoError(f"{root} already has a clip called {name}. Delete it, or give a --name.")
    with atomic_write(root / name) as folder:
        folder.mkdir()
        yield folder
    index = Index.read(root, kind)
    clips = index.clips | {name: split or index.clips.get(name) or index.most_needed_split()}
    with atomic_write(root / INDEX) as draft:
        draft.write_text(yaml.safe_dump(index.model_dump() | {"clips": clips}, sort_keys=False))


def store_frames(folder: Path, frames: Iterable[tuple[int, float, Array]]) -> None:
    """Each number, stamp and picture, as a gray PNG and a line of `frames/stamps.csv`."""
    with csv_writer(folder / "frames" / STAMPS, ("frame", "stamp")) as stamps:
        for number, stamp, picture in frames:
            write_png(folder / "frames" / f"{number:06d}.png", to_gray(picture))
            stamps.writerow({"frame": number, "stamp": f"{stamp:.6f}"})


def store_scale(folder: Path, scale: Scale | None) -> None:
    """Write a clip's calibration: only mm per px, which holds however the picture was cropped."""
    if scale:
        mm_per_px = (1000 * (scale.px_to_m**2).sum(0) ** 0.5).round(6).tolist()
        values = {"format": 1, "mm_per_px": mm_per_px}
        CalibrationFile.parse(values, "The scale").write(folder / CALIBRATION)
