"""Real ultrasound stills, used as simulated tissue."""

from itertools import islice
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.recordings.datasets import Split
from sono_ros.recordings.images import list_images, read_image
from sono_ros.recordings.video import VIDEO_SUFFIXES, video_recording

_SHARES = {"train": (0.0, 0.75), "validation": (0.75, 0.85), "test": (0.85, 1.0)}
_SMALLEST_PX = 64
_FRAMES_A_VIDEO, _FRAME_STEP = 6, 15


def split_rng(split: Split, *seeds: int) -> np.random.Generator:
    """A random generator for one split. No seeds give the same one in another split."""
    return np.random.default_rng([get_args(Split).index(split), *seeds])


def load_stills(folder: Path | None, split: Split) -> list[Array]:
    """One split's share of the images and videos in and under `folder`, without black margins.

    A video gives a few frames. Each folder is cut into runs of neighbours, because neighbours
    often show the same person.
    """
    if folder is None:
        return []
    if not folder.is_dir():
        raise SonoError(f"The tissue folder {folder} does not exist.")
    low, high = _SHARES[split]
    stills = []
    for source in [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]:
        videos = sorted(path for path in source.iterdir() if path.suffix.lower() in VIDEO_SUFFIXES)
        for paths in (list_images(source), videos):
            for path in paths[int(low * len(paths)) : int(high * len(paths))]:
                stills += [_trim(image, path) for image in _pictures(path)]
    if not stills:
        raise SonoError(f"{folder} has too few images for a {split} split: give it at least 10.")
    return stills


def _pictures(path: Path) -> list[Array]:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return [read_image(path)]
    shots = video_recording(path, None).shots()
    return [shot.decode() for shot in islice(shots, 0, _FRAMES_A_VIDEO * _FRAME_STEP, _FRAME_STEP)]


def _trim(image: Array, path: Path) -> Array:
    x, y, width, height = cv2.boundingRect((cv2.blur(image, (15, 15)) > 14).astype(np.uint8))
    if min(width, height) < _SMALLEST_PX:
        raise SonoError(f"{path} shows less than {_SMALLEST_PX} px of tissue across. Remove it.")
    return image[y + 8 : y + height - 8, x + 8 : x + width - 8]
