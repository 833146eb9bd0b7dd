"""Reading and writing video files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.files import written_whole
from sono_ros.recordings.recording import Recording, Shot

VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")


@contextmanager
def _open(path: Path) -> Iterator["av.container.InputContainer"]:
    try:
        # A playlist under a video's name could otherwise make FFmpeg open a network address.
        with av.open(str(path.resolve()), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise SonoError(f"{path} has no video in it.")
            yield container
    except av.FFmpegError as error:
        raise SonoError(f"Cannot read {path} as a video: {error.strerror}.") from error


def video_recording(path: Path, fps: float | None) -> Recording:
    """Stamps are the file's own, unless `fps` is given."""
    with _open(path) as container:
        stream = container.streams.video[0]
        length, rate = stream.frames or None, fps or float(stream.average_rate or 30)

    def shots() -> Iterator[Shot]:
        with _open(path) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            convert = VideoReformatter().reformat
            for index, picture in enumerate(container.decode(video=0)):
                stamp = index / rate if fps or picture.time is None else picture.time
                yield Shot(stamp, partial(np.asarray, convert(picture, format="gray").to_ndarray()))

    return Recording(path, length, rate, shots)


@contextmanager
def video_writer(path: Path, fps: float, crf: int = 21) -> Iterator[Callable[[Array], None]]:
    """Yields a function that appends a gray or BGR picture. All get the first one's size."""
    if path.suffix.lower() not in VIDEO_SUFFIXES[:4]:
        raise SonoError(f"{path}: a video's name must end in {', '.join(VIDEO_SUFFIXES[:4])}.")
    with written_whole(path) as draft, av.open(str(draft.resolve()), "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": "superfast"})
        codec = stream.codec_context
        codec.pix_fmt, convert = "yuv420p", VideoReformatter().reformat

        def append(image: Array) -> None:
            # H.264 needs even sides. Padding, unlike scaling, leaves every pixel where it was.
            height, width = image.shape[:2]
            image = np.asarray(
                cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_CONSTANT),
                np.uint8,
            )
            if not codec.is_open:
                codec.height, codec.width = image.shape[:2]
            picture = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "bgr24")
            container.mux(stream.encode(convert(picture, format="yuv420p", dst_color_range=1)))

        yield append
        container.mux(stream.encode())
