"""A clip's true masks on disk."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.images import list_images, read_image
from sono_ros.recordings.recording import Recording

MASKS, PROPAGATED = "masks", "model_labelled"
"""The folders of a clip's annotated masks, and of those that SAM2 made from them."""
_SPECK = 0.001


def masked_frames(
    recording: Recording, folder: Path, only_masked: bool = False
) -> Iterator[tuple[Frame, Array | None]]:
    files = list_images(folder)
    if not files or not all(file.stem.isdecimal() for file in files):
        raise SonoError(f"{folder} should hold masks named by frame number, such as 000012.png.")
    masks = {int(file.stem): file for file in files}
    for number, shot in recording.numbered():
        file = masks.pop(number, None)
        if file or not only_masked:
            frame, mask = shot.frame(), read_image(file) if file else None
            if mask is not None and mask.shape != frame.image.shape[:2]:
                raise SonoError(f"{file} is not the size of its frame, {frame.size}.")
            yield frame, mask
    if masks:
        raise SonoError(
            f"{folder} labels frame {min(masks)}, which {recording.path} does not have."
        )


def mask_regions(mask: Array) -> list[tuple[int, Array]]:
    """Each connected region of one value, but for specks: that value, and a mask of 0 and 1."""
    regions = []
    for label in np.flatnonzero(np.bincount(mask.ravel())[1:]).tolist():
        _, parts, sizes, _ = cv2.connectedComponentsWithStats((mask == label + 1).astype(np.uint8))
        large = np.flatnonzero(sizes[1:, cv2.CC_STAT_AREA] > _SPECK * mask.size) + 1
        regions += [(label + 1, (parts == part).astype(np.uint8)) for part in large]
    return regions
