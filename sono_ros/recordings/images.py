"""Image files and folders of them."""

import re
from pathlib import Path

from sono_ros.arrays import Array
from sono_ros.encodings import decode_compressed
from sono_ros.errors import BadFrameError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp")


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order: `2.png` before `10.png`."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    ]
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), path.stem))


def read_image(path: Path) -> Array:
    try:
        return decode_compressed(path.read_bytes())
    except BadFrameError as error:
        raise BadFrameError(f"{path}: {error}") from error
