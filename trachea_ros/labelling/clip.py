"""Add a recording to a data set, and later its annotations."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.imaging.drawing import contact_sheet, sheet_frames
from sono_ros.imaging.encodings import to_gray
from sono_ros.imaging.privacy import ScreenBlanker
from sono_ros.recordings import datasets
from sono_ros.recordings.datasets import CONTACT_SHEET, Index
from sono_ros.recordings.images import list_images, read_image, write_png
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.recording import Recording
from sono_ros.system.files import atomic_write
from sono_ros.system.progress import progress
from trachea_ros.labelling.annotations import read_annotations
from trachea_ros.labelling.mask_files import MASKS, PROPAGATED
from trachea_ros.options import LabelOptions
from trachea_ros.output.overlay import tinted
from trachea_ros.params import Params

ANNOTATE = "annotate"
_SAM2_PX = 256


def label_recording(options: LabelOptions) -> list[str]:
    """Returns what the operator should know."""
    source, root, params = options.source, options.out, options.params(Params)
    name, annotations = datasets.name_for(source, options.name), options.annotations
    folder, notes = root / name, []
    if not (annotations and name in Index.read(root, "trachea").clips and folder.exists()):
        with datasets.new_clip(root, "trachea", name, options.split) as draft:
            keys = _store(source, draft, params, options)
        notes.append(
            f"Added {name} to the {Index.read(root, 'trachea').clips[name]} split of {root}."
        )
        if not annotations:
            return [
                *notes,
                f"Annotate the {keys} key frames in {folder / ANNOTATE}, "
                "and then repeat this command with --annotations.",
            ]
    else:
        _check_same_recording(open_recording(source, options.topic, options.fps), folder)
    return [*notes, *_annotate(folder, annotations, params, options.spread)]


def key_frames(unrest: Array, share: float) -> list[int]:
    """The steadiest frame in the middle half of each interval. `unrest` is from frame to frame."""
    intervals = np.array_split(np.arange(len(unrest)), max(int(share * len(unrest)), 1))
    around = unrest + np.append(unrest[1:], unrest[-1])
    middles = (part[len(part) // 4 : len(part) - len(part) // 4] for part in intervals)
    return [int(part[around[part].argmin()]) for part in middles]


def _check_same_recording(recording: Recording, folder: Path) -> None:
    """Recordings from two days can share a name. A stored frame may be cropped and blanked."""
    stored = [int(file.stem) for file in list_images(folder / "frames")]
    unchecked = {stored[place] for place in (0, len(stored) // 2, -1)}
    for number, shot in recording.numbered():
        if number in unchecked:
            if not _is_part_of(_frame(folder, number), to_gray(shot.frame().image)):
                break
            unchecked.remove(number)
    if unchecked:
        raise SonoError(
            f"{folder} was made from another recording than {recording.path}. Give a --name."
        )


def _is_part_of(stored: Array, frame: Array) -> bool:
    """By the most varied of a few patches of it."""
    if np.greater(stored.shape, frame.shape).any():
        return False
    left, top, width, height = cv2.boundingRect(stored)
    middles = [(top + height * n // 6, left + width // 2) for n in range(1, 6)]
    patch = max((stored[y : y + 24, x : x + 24] for y, x in middles), key=lambda part: part.std())
    x, y = cv2.minMaxLoc(cv2.matchTemplate(frame, patch, cv2.TM_SQDIFF))[2]
    return not width or np.array_equal(frame[y : y + len(patch), x : x + patch.shape[1]], patch)


def _store(source: Path, folder: Path, params: Params, options: LabelOptions) -> int:
    recording = open_recording(source, options.topic, options.fps)
    numbers: list[int] = []
    unrest: list[float] = []
    blank = ScreenBlanker(keep_screen=options.keep_screen or bool(params.roi))

    def pictures() -> Iterator[tuple[int, float, Array]]:
        size, previous = None, None
        for number, frame in recording.usable_frames():
            if not numbers:
                datasets.store_scale(
                    folder, Calibration.for_clip(source, params).scale_of(frame)[0]
                )
            if (size := size or frame.size) != frame.size:
                raise SonoError(f"The size of {source} changes at frame {number}. Cut it there.")
            gray = blank(to_gray(frame.area(params.roi)[0]))
            small = cv2.resize(gray, (96, 64), interpolation=cv2.INTER_AREA).astype(float)
            change = np.abs(small - (small if previous is None else previous)).mean()
            # A repeat is no steadier than the frame that it repeats, and a blank shows nothing.
            unrest.append(255 if small.std() < 3 else change / small.std() or (unrest or [255])[-1])
            numbers.append(number)
            previous = small
            yield number, frame.stamp, gray

    datasets.store_frames(folder, pictures())
    if not numbers:
        raise SonoError(f"{source} has no usable frame.")
    (folder / ANNOTATE).mkdir()
    keys = key_frames(np.array(unrest), options.share)
    for key in keys:
        shutil.copy(folder / "frames" / f"{numbers[key]:06d}.png", folder / ANNOTATE)
    return len(keys)


def _annotate(folder: Path, annotations: Path, params: Params, propagates: bool) -> list[str]:
    numbers, read = [int(f.stem) for f in list_images(folder / "frames")], partial(_frame, folder)
    masks = read_annotations(annotations, read(numbers[0]).shape)
    if strays := masks.keys() - set(numbers):
        raise SonoError(f"{annotations} annotates frame {min(strays)}, which {folder} lacks.")
    # Annotations add to the earlier ones. What the model made of those is made again.
    earlier = list_images(folder / MASKS) if (folder / MASKS).exists() else []
    masks = {int(file.stem): read_image(file) for file in earlier} | masks
    made: dict[int, bytes] = {}
    if propagates:
        from trachea_ros.labelling.propagate import propagate
        from trachea_ros.segmentation.sam2 import Sam2

        sam2 = Sam2(params.model_copy(update={"sam2_size": max(params.sam2_size, _SAM2_PX)}))
        found = progress(
            propagate(sam2, numbers, masks, read), "propagating", total=len(numbers) - len(masks)
        )
        made = {number: cv2.imencode(".png", mask)[1].tobytes() for number, mask in found}
    for number, mask in masks.items():
        with atomic_write(folder / MASKS / f"{number:06d}.png") as draft:
            write_png(draft, mask)
    shutil.rmtree(folder / PROPAGATED, ignore_errors=True)
    with atomic_write(folder / PROPAGATED) as draft:
        draft.mkdir()
        for number, data in made.items():
            (draft / f"{number:06d}.png").write_bytes(data)
    shown = {
        n: read_image(folder / (MASKS if n in masks else PROPAGATED) / f"{n:06d}.png")
        for n in sheet_frames([*masks, *made])
    }
    contact_sheet(folder / CONTACT_SHEET, {n: tinted(read(n), mask) for n, mask in shown.items()})
    return [
        f"Of {len(numbers)} frames, {len(masks)} are annotated and {len(made)} model-labelled.",
        f"Check them in {folder / CONTACT_SHEET}.",
    ]


def _frame(folder: Path, number: int) -> Array:
    return read_image(folder / "frames" / f"{number:06d}.png")
