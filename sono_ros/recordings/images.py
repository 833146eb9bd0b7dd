"""Image files and folders of them."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from sono_ros.arrays import Array
from sono_ros.encodings import decode_compressed
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.recordings.recording import Recording, Shot
from sono_ros.tables import read_table

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp")
STAMPS = "stamps.csv"


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order: `2.png` before `10.png`."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    ]
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), path.stem))


def image_recording(path: Path, files: list[Path], fps: float | None) -> Recording:
    """Without `fps`, stamps come from a `stamps.csv` among the images, or else are at 30 Hz."""
    numbered = all(file.stem.isdecimal() for file in files)
    numbers = [int(file.stem) for file in files] if numbered else None
    rate = fps or 30.0
    stamps = [index / rate for index in range(len(files))]
    if numbers and not fps and (path / STAMPS).exists():
        known = {
            frame: stamp for _, (frame, stamp) in read_table(path / STAMPS, ("frame", "stamp"))
        }
        if missing := set(numbers) - known.keys():
            raise SonoError(f"{path / STAMPS} has no stamp for frame {min(missing)}.")
        stamps = [known[number] for number in numbers]
        rate = (len(stamps) - 1) / (stamps[-1] - stamps[0]) if stamps[-1] > stamps[0] else rate

    def shots() -> Iterator[Shot]:
        for stamp, file in zip(stamps, files, strict=True):
            yield Shot(stamp, partial(read_image, file))

    return Recording(path, len(files), rate, shots, numbers)


def read_image(path: Path) -> Array:
    try:
        return decode_compressed(path.read_bytes())
    except BadFrameError as error:
        raise BadFrameError(f"{path}: {error}") from error


def write_png(path: Path, picture: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".png", picture)[1].tofile(path)
