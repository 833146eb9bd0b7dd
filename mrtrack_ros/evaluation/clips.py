"""Labelled clips on disk, and bags that the rig has labelled."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mrtrack_ros.labelling.projection import Projection
from mrtrack_ros.labelling.tips_file import TIPS, read_tips, with_true_tips
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag_files import find_bags
from sono_ros.recordings.datasets import INDEX, Split, clip_folders, clip_name
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.recording import Recording


class Labelled(NamedTuple):
    frame: Frame
    tip: Array | None
    """None if the frame is not labelled. NaN if there is no needle."""
    heading: float = math.nan
    visible: bool = True
    in_view: bool = True


def labelled_clips(
    root: Path,
    params: Params,
    topic: str | None = None,
    fps: float | None = None,
    split: Split | None = "test",
) -> Iterator[Clip[Labelled]]:
    """One split of a data set. Or else each folder with a `tips.csv`, and each other bag."""
    folders = clip_folders(root, "mrtrack", TIPS, split)
    bags = [] if (root / INDEX).exists() else find_bags(root)
    bags = [bag for bag in bags if not {bag, bag.parent} & set(folders)]
    folders = with_true_tips(folders)
    if not folders and not bags:
        what = f"no clip in its {split} split" if (root / INDEX).exists() else f"no bag or {TIPS}"
        raise SonoError(f"{root} has {what}.")
    for folder in folders:
        yield folder_clip(folder, clip_name(root, folder), params, topic, fps)
    for bag in bags:
        recording = open_recording(bag, topic, fps)
        rig = Projection(recording, params)
        yield Clip(clip_name(root, bag), rig.calibration, partial(_project, recording, rig))


def folder_clip(
    folder: Path, name: str, params: Params, topic: str | None = None, fps: float | None = None
) -> Clip[Labelled]:
    frames = partial(_label, open_recording(folder, topic, fps), folder / TIPS)
    return Clip(name, Calibration.for_clip(folder, params), frames)


def in_pairs(clips: Iterable[Clip[Labelled]], within_px: float) -> Iterator[Clip[Labelled]]:
    """Each two neighbouring labels that are near enough, as a clip of their own."""
    for clip in clips:
        for pair in pairwise(truth for truth in clip.frames() if truth.tip is not None):
            if np.hypot(*np.subtract(*(np.asarray(truth.tip) for truth in pair))) <= within_px:
                yield replace(clip, frames=partial(list[Labelled], pair))


def _label(recording: Recording, path: Path) -> Iterator[Labelled]:
    tips, started = read_tips(path), False
    for number, shot in recording.numbered():
        tip = tips.pop(number, None)
        started |= tip is not None
        if started:
            yield Labelled(shot.frame(), tip)
        if not tips:
            return
    raise SonoError(f"{path} labels frame {min(tips)}, which {recording.path} does not have.")


def _project(recording: Recording, rig: Projection) -> Iterator[Labelled]:
    """The tracker is not given the poses: they are the truth."""
    frames = (Labelled(frame, rig.tip(frame)) for _, frame in recording.usable_frames())
    labels = 0
    for truth in dropwhile(lambda truth: truth.tip is None, frames):
        labels += truth.tip is not None
        yield truth
    if labels < 2:
        raise SonoError(f"{recording.path} gives fewer than two labels: {', '.join(rig.left_out)}.")
