"""Image files and folders of them."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sono_ros.arrays import Array
from sono_ros.encodings import decode_compressed
from sono_ros.errors import BadFrameError
from sono_ros.recordings.recording import Recording, Shot

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp")


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order: `2.png` before `10.png`."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    ]
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), path.stem))


def image_recording(path: Path, files: list[Path], fps: float) -> Recording:
    def shots() -> Iterator[Shot]:
        for index, file in enumerate(files):
            yield Shot(index / fps, partial(read_image, file))

    numbered = all(file.stem.isdecimal() for file in files)
    numbers = [int(file.stem) for file in files] if numbered else None
    return Recording(path, len(files), fps, shots, numbers)


def read_image(path: Path) -> Array:
    try:
        return decode_compressed(path.read_bytes())
    except BadFrameError as error:
        raise BadFrameError(f"{path}: {error}") from error
