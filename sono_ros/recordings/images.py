"""Image files and folders of them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.imaging.encodings import decode_compressed, gray_of, open_image
from sono_ros.recordings.recording import Recording, StoredFrame
from sono_ros.system.progress import note
from sono_ros.system.tables import read_table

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
    numbers = [int(file.stem) for file in files] if numbered and path.is_dir() else None
    if numbers and len(set(numbers)) < len(numbers):
        raise SonoError(f"{path} has two images of frame {Counter(numbers).most_common(1)[0][0]}.")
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

    def shots() -> Iterator[StoredFrame]:
        for stamp, file in zip(stamps, files, strict=True):
            yield StoredFrame(stamp, partial(read_image, file))

    return Recording(path, len(files), rate, shots, numbers)


def stack_recording(path: Path, fps: float | None) -> Recording:
    """One image file. The pages of a TIFF stack or an animation are its frames."""
    if (pages := _count_pages(path)) == 1:
        return image_recording(path, [path], fps)

    def shots() -> Iterator[StoredFrame]:
        with open_image(path) as file:
            for page in range(pages):
                file.seek(page)
                yield StoredFrame(page / (fps or 30), partial(np.asarray, gray_of(file)))

    return Recording(path, pages, fps or 30, shots)


def _count_pages(path: Path) -> int:
    """A file that cannot be read counts as one page, which then gets its error."""
    try:
        with open_image(path) as file:
            # A phone's JPEG can hold a second picture, which is not a frame.
            return 1 if file.format == "MPO" else getattr(file, "n_frames", 1)
    except (BadFrameError, TypeError):
        return 1


def read_image(path: Path) -> Array:
    if path.suffix.lower() in (".tif", ".tiff") and (pages := _count_pages(path)) > 1:
        note(f"only the first of the {pages} pages of {path} is read. Give it as INPUT by itself")
    try:
        return decode_compressed(path.read_bytes())
    except BadFrameError as error:
        raise BadFrameError(f"{path}: {error}") from error


def write_png(path: Path, picture: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # ndarray.tofile would not notice a full disk.
    path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())
