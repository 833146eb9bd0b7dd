"""Open a command's INPUT, whatever kind it is."""

from pathlib import Path

from sono_ros.errors import SonoError
from sono_ros.recordings.bag import Bag, is_bag
from sono_ros.recordings.images import IMAGE_SUFFIXES, image_recording, list_images
from sono_ros.recordings.recording import Recording
from sono_ros.recordings.video import VIDEO_SUFFIXES, video_recording


def open_recording(path: Path, topic: str | None = None, fps: float | None = None) -> Recording:
    """A bag, a video, an image or a folder of images; or a folder with just one of those in it."""
    if not path.exists():
        raise SonoError(f"{path} does not exist.")
    if is_bag(path):
        if fps:
            raise SonoError(f"{path} is a bag, whose frames have their own stamps. Drop --fps.")
        return Bag(path).recording(topic)
    if path.is_file():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return image_recording(path, [path], fps)
        return video_recording(path, fps)
    if (path / "frames").is_dir():
        return open_recording(path / "frames", topic, fps)
    if images := list_images(path):
        return image_recording(path, images, fps)
    inside = [
        entry
        for entry in sorted(path.iterdir())
        if not entry.name.startswith(".")
        and entry.name != "masks"
        and (entry.is_dir() or entry.suffix.lower() in VIDEO_SUFFIXES)
    ]
    if len(inside) == 1:
        return open_recording(inside[0], topic, fps)
    names = ", ".join(entry.name for entry in inside[:5])
    raise SonoError(
        f"{path} holds several recordings ({names}). Name one."
        if inside
        else f"{path} holds no bag, video or images."
    )
