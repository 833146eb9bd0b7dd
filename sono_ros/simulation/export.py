"""Write simulated frames as a recording that every command reads."""

from collections.abc import Iterable
from pathlib import Path

from sono_ros.calibration.file import CALIBRATION
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import FIRST_STAMP_S, write_bag
from sono_ros.recordings.images import write_png
from sono_ros.recordings.video import video_writer


def export_frames(
    folder: Path, frames: Iterable[Frame], fps: float, format: str, mm_per_px: float
) -> None:
    """Make `folder`, with `clip.mp4`, `frames/` or `bag/` in it, and the calibration."""
    folder.mkdir()
    (folder / CALIBRATION).write_text(f"format: 1\nmm_per_px: {mm_per_px:.6f}\n")
    if format == "mcap":
        write_bag(
            folder / "bag", "/image", (Frame(f.image, FIRST_STAMP_S + f.stamp) for f in frames)
        )
    elif format == "png":
        for number, frame in enumerate(frames):
            write_png(folder / "frames" / f"{number:06d}.png", frame.image)
    else:
        with video_writer(folder / "clip.mp4", fps, crf=12) as append:
            for frame in frames:
                append(frame.image)
