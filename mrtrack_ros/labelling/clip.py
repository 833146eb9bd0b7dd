"""Add a recording to a data set, with its tips from the rig or from a CSV."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mrtrack_ros.labelling.projection import Projection
from mrtrack_ros.labelling.tips_file import TIPS, is_model_labelled, read_tips, write_tips
from mrtrack_ros.options import LabelOptions
from mrtrack_ros.params import Params
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.errors import SonoError
from sono_ros.imaging.drawing import GREEN, canvas, contact_sheet, sheet_frames
from sono_ros.imaging.privacy import ScreenBlanker
from sono_ros.recordings import datasets
from sono_ros.recordings.datasets import CONTACT_SHEET, Index
from sono_ros.recordings.images import read_image
from sono_ros.recordings.inputs import open_recording


def label_recording(options: LabelOptions, check: Callable[[Path], str]) -> list[str]:
    """Returns what the operator should know. `check` comments on the new clip's folder."""
    source, root, params = options.source, options.out, options.params(Params)
    recording = open_recording(source, options.topic, options.fps)
    given = read_tips(options.tips) if options.tips else None
    by_model, split = options.tips and is_model_labelled(options.tips), options.split
    if by_model and split not in (None, "train"):
        raise SonoError(f"{options.tips} is the tracker's own output, so it can only train.")
    blank = ScreenBlanker(keep_screen=options.keep_screen or bool(params.roi))
    rig = None if given else Projection(recording, params, options.pose_topic, options.needle_topic)
    calibration = rig.calibration if rig else Calibration.for_clip(source, params)
    tips: dict[int, Array] = {}
    scales: list[Scale | None] = []

    def pictures() -> Iterator[tuple[int, float, Array]]:
        for number, frame in recording.usable_frames():
            area, corner = frame.area(params.roi)
            kept = blank(area)
            tip = rig.tip(frame) if rig else (given or {}).pop(number, None)
            if tip is not None:
                tips[number] = tip = tip - corner
                if (tip < -0.5).any() or (tip > area.shape[1::-1]).any():
                    raise SonoError(f"The tip of frame {number} is outside its picture.")
                if not blank.keeps(tip):
                    raise SonoError(
                        f"The tip of frame {number} is outside the ultrasound picture that was "
                        "found, and would be blanked. Give --roi, or --keep-screen."
                    )
                scales.append(calibration.scale_of(frame)[0])
            yield number, frame.stamp, kept

    name = datasets.name_for(source, options.name)
    with datasets.new_clip(root, "mrtrack", name, "train" if by_model else split) as folder:
        datasets.store_frames(folder, pictures())
        notes = [f"Left out {n} frames: {why}." for why, n in rig.left_out.items()] if rig else []
        if given:
            raise SonoError(f"{options.tips} labels frame {min(given)}, which {source} lacks.")
        if len(tips) < 2:
            raise SonoError(" ".join([f"{source} gives fewer than two labels.", *notes]))
        if len(set(scales)) > 1:
            raise SonoError(f"The scanner's depth changes within {source}. Cut it there.")
        datasets.store_scale(folder, scales[0])
        write_tips(folder / TIPS, tips, bool(by_model))
        contact_sheet(
            folder / CONTACT_SHEET, {n: _close_up(folder, n, tips[n]) for n in sheet_frames(tips)}
        )
        notes += [rig.trust()] if rig else []
        notes.append(
            "They are model-labelled, and never scored against." if by_model else check(folder)
        )
    split = Index.read(root, "mrtrack").clips[name]
    done = f"Added {name} to the {split} split of {root}, with {len(tips)} labels."
    return [done, *notes, f"Check them in {root / name / CONTACT_SHEET}."]


def _close_up(folder: Path, number: int, tip: Array) -> Array:
    image = read_image(folder / "frames" / f"{number:06d}.png")
    side = min(image.shape[:2]) // 2
    shift = np.column_stack([np.eye(2), (side * 2 // 3, side // 2) - tip])
    picture, size = canvas(cv2.warpAffine(image, shift, (side * 4 // 3, side)))
    cv2.circle(
        picture, (side * 2 // 3, side // 2), round(10 * size), GREEN, round(size), cv2.LINE_AA
    )
    return picture
