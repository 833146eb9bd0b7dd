"""What the tracker is scored on: labelled clips, simulated sweeps, and tissue without a trachea."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.encodings import to_gray
from sono_ros.errors import SonoError
from sono_ros.frames import Frame
from sono_ros.recordings.images import list_images, read_image
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.recording import Recording
from sono_ros.simulation.stills import load_stills, split_rng
from trachea_ros.labels import GAPS
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Domain, Sweep
from trachea_ros.simulation.view import ASIDE_ABOVE

_ROWS, _FPS = 400, 30


class Labelled(NamedTuple):
    frame: Frame
    mask: Array | None
    site_px: Array | None = None
    """Known only in simulation."""
    off_midline: bool = False


@dataclass(frozen=True)
class Clip:
    group: str
    """Clips of one group are scored together."""
    calibration: Calibration
    frames: Callable[[], Iterable[Labelled]]


def labelled_clips(
    root: Path, params: Params, topic: str | None, fps: float | None
) -> Iterator[Clip]:
    """Every folder under `root` that has `masks/`. A frame without a mask is not labelled."""
    folders = sorted(path.parent for path in root.rglob("masks") if path.is_dir())
    if not folders:
        raise SonoError(f"There is no folder called masks in or under {root}.")
    for folder in folders:
        name = root.resolve().name if folder == root else str(folder.relative_to(root))
        frames = partial(_label, open_recording(folder, topic, fps), folder / "masks")
        yield Clip(name, Calibration.for_clip(folder, params), frames)


def _label(recording: Recording, folder: Path) -> Iterator[Labelled]:
    files = list_images(folder)
    if not files or not all(file.stem.isdecimal() for file in files):
        raise SonoError(f"{folder} should hold masks named by frame number, such as 000012.png.")
    masks = {int(file.stem): file for file in files}
    for number, shot in recording.numbered():
        frame, file = shot.frame(), masks.pop(number, None)
        mask = to_gray(read_image(file)) if file else None
        if mask is not None and mask.shape != frame.image.shape[:2]:
            raise SonoError(f"{file} is not the size of its frame, {frame.size}.")
        yield Labelled(frame, mask)
    if masks:
        raise SonoError(
            f"{folder} labels frame {min(masks)}, which {recording.path} does not have."
        )


def simulated_clips(count: int, tissue: Path | None, site: str) -> Iterator[Clip]:
    """Test seeds of each domain. With `tissue`, its test stills also come alone, as negatives."""
    stills = load_stills(tissue, "test")
    for number, domain in enumerate(get_args(Domain), 1):
        for seed in range(count):
            yield sweep_clip(
                domain, Sweep(split_rng("test", seed, number, 1), domain, _ROWS, stills), site
            )
    for still in stills:
        negative = Labelled(Frame(still, 0), np.zeros_like(still))
        yield Clip("no trachea", Calibration(), partial(list[Labelled], [negative]))


def sweep_clip(group: str, sweep: Sweep, site: str) -> Clip:
    def film() -> Iterator[Labelled]:
        for time in np.arange(0, sweep.duration, 1 / _FPS).tolist():
            view = sweep.view(time)
            site_px = view.to_pixel(sweep.neck.airway.site(GAPS[site])) if view else None
            aside = bool(view and view.aside > ASIDE_ABOVE)
            yield Labelled(Frame(sweep.render(time), time), sweep.mask(time), site_px, aside)

    return Clip(group, Calibration.from_params(Params(mm_per_px=sweep.neck.mm_per_px)), film)
