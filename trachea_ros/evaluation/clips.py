"""What the tracker is scored on: labelled clips, simulated sweeps, and tissue without a trachea."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.datasets import INDEX, Split, clip_folders, clip_name
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.recording import Recording
from sono_ros.simulation.stills import load_stills, split_rng
from trachea_ros.labelling.mask_files import MASKS, masked_frames
from trachea_ros.labels import GAPS
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Domain, Sweep
from trachea_ros.simulation.view import ASIDE_ABOVE

_ROWS, _FPS = 400, 30


class Labelled(NamedTuple):
    frame: Frame
    mask: Array | None
    site_px: Array | None = None
    """This and the rest are known only in simulation."""
    off_midline: bool = False
    bodies: Array | None = None
    """The mask without the shadows."""
    levels: Array | None = None
    """As `View.levels`."""
    ordinary: bool = False
    """As `Sweep.ordinary`."""


def labelled_clips(
    root: Path,
    params: Params,
    topic: str | None = None,
    fps: float | None = None,
    split: Split | None = "test",
) -> Iterator[Clip[Labelled]]:
    """One split of a data set, or each folder with `masks/`. Model-labelled masks are no truth."""
    folders = clip_folders(root, "trachea", MASKS, split)
    if not folders:
        where = f"its {split} split" if (root / INDEX).exists() else "or under it"
        raise SonoError(f"{root} has no clip with {MASKS}/ in {where}. See `trachea label`.")
    for folder in folders:
        frames = partial(_label, open_recording(folder, topic, fps), folder / MASKS)
        yield Clip(clip_name(root, folder), Calibration.for_clip(folder, params), frames)


def _label(recording: Recording, folder: Path) -> Iterator[Labelled]:
    return (Labelled(*pair) for pair in masked_frames(recording, folder))


def simulated_clips(
    count: int, tissue: Path | None, site: str, split: Split = "test"
) -> Iterator[Clip[Labelled]]:
    """Seeds of each domain. With `tissue`, its stills also come alone, as negatives."""
    stills = load_stills(tissue, split)
    for number, domain in enumerate(get_args(Domain), 1):
        for seed in range(count):
            yield sweep_clip(
                domain, Sweep(split_rng(split, seed, number, 1), domain, _ROWS, stills), site
            )
    for still in stills:
        negative = Labelled(Frame(still, 0), np.zeros_like(still))
        yield Clip("no trachea", Calibration(), partial(list[Labelled], [negative]))


def sweep_clip(group: str, sweep: Sweep, site: str) -> Clip[Labelled]:
    def frames() -> Iterator[Labelled]:
        for time in np.arange(0, sweep.duration, 1 / _FPS).tolist():
            view = sweep.view(time)
            site_px = view.to_pixel(sweep.neck.airway.site(GAPS[site])) if view else None
            aside = bool(view and view.aside > ASIDE_ABOVE)
            frame, bodies = Frame(sweep.render(time), time), sweep.mask(time, with_shadows=False)
            levels = view.levels() if view else None
            yield Labelled(frame, sweep.mask(time), site_px, aside, bodies, levels, sweep.ordinary)

    return Clip(group, Calibration.from_params(Params(mm_per_px=sweep.neck.mm_per_px)), frames)
