"""Open a command's INPUT, whatever kind it is."""

from collections.abc import Iterable
from pathlib import Path

from sono_ros.errors import SonoError
from sono_ros.recordings.bag import Bag
from sono_ros.recordings.bag_files import is_bag, is_one_bag
from sono_ros.recordings.images import IMAGE_SUFFIXES, image_recording, list_images, stack_recording
from sono_ros.recordings.recording import Recording
from sono_ros.recordings.video import VIDEO_SUFFIXES, video_recording
from sono_ros.system.progress import note

_SCREENSHOTS_A_RECORDING = 3


def list_recordings(path: Path, outputs: Iterable[Path | None] = ()) -> list[Path]:
    """`path` itself, or the recordings directly in it, leaving out the command's `outputs`."""
    if not path.exists():
        raise SonoError(f"{path} does not exist.")
    if path.is_file() or is_one_bag(path):
        return [path]
    if (path / "frames").is_dir():
        return list_recordings(path / "frames")
    taken = [output.resolve() for output in outputs if output]
    inside = [
        entry
        for entry in sorted(path.iterdir())
        if not (entry.name.startswith(".") or entry.name.endswith(".overlay.mp4"))
        and entry.name != "masks"
        and entry.resolve() not in taken
        and (entry.is_dir() or entry.suffix.lower() in VIDEO_SUFFIXES or is_bag(entry))
    ]
    images, others = list_images(path), [e for e in inside if not e.is_dir() or is_bag(e)]
    # A few screenshots among videos are no recording, and a video among frames is not all of them.
    if len(images) > _SCREENSHOTS_A_RECORDING * len(others):
        _note_left_out(path, others, "its images")
        return [path]
    _note_left_out(path, images, "its recordings")
    if not inside:
        raise SonoError(f"{path} holds no bag, video or images.")
    return list_recordings(inside[0], taken) if len(inside) == 1 else inside


def _note_left_out(folder: Path, entries: list[Path], read: str) -> None:
    if entries:
        names = ", ".join(entry.name for entry in entries[:3])
        note(f"{folder} is read as {read}. Left out: {len(entries)}, such as {names}")


def open_recording(path: Path, topic: str | None = None, fps: float | None = None) -> Recording:
    """A bag, a video, an image or a folder of images; or a folder with just one of those in it."""
    found, *others = list_recordings(path)
    if others:
        names = ", ".join(entry.name for entry in [found, *others][:5])
        raise SonoError(f"{path} holds several recordings ({names}). Name one.")
    if is_bag(found):
        if fps:
            raise SonoError(f"{found} is a bag, whose frames have their own stamps. Drop --fps.")
        return Bag(found).recording(topic)
    if found.is_dir():
        return image_recording(found, list_images(found), fps)
    if found.suffix.lower() in IMAGE_SUFFIXES:
        return stack_recording(found, fps)
    return video_recording(found, fps)
