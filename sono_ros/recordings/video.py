"""Reading and writing video files."""

import re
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
from sono_ros.imaging.encodings import MAX_SIDE_PX
from sono_ros.recordings.recording import Recording, StoredFrame
from sono_ros.system.files import atomic_write
from sono_ros.system.progress import note

VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")
_MISSING_FRAMES = 2.5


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
    """As a player shows it. Stamps are the file's own, unless `fps` is given."""
    with path.open("rb") as file:
        # FFmpeg would find some of the JPEGs in it, and take them for the whole.
        if file.read(132)[128:] == b"DICM":
            raise SonoError(f"{path} is a DICOM file. Export it as a video or as images.")
    with _open(path) as container:
        stream = container.streams.video[0]
        length, own_rate = stream.frames or None, float(stream.average_rate or 30)
        pixel_aspect, promised_s = stream.sample_aspect_ratio or 1, _duration_s(stream)
        width, height = stream.codec_context.width, stream.codec_context.height
        if max(width * pixel_aspect, width, height) > MAX_SIDE_PX:
            raise SonoError(f"{path} is {width}x{height}: a side must be at most {MAX_SIDE_PX} px.")

    def shots() -> Iterator[StoredFrame]:
        with _open(path) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            convert = VideoReformatter().reformat
            times: list[float] = []
            for index, picture in enumerate(container.decode(video=0)):
                times = [*times[:1], index / own_rate if picture.time is None else picture.time]
                gray = convert(picture, round(picture.width * pixel_aspect), format="gray")
                shown = _as_displayed(gray.to_ndarray(), picture)
                yield StoredFrame(index / fps if fps else times[-1], partial(np.asarray, shown))
        read_s = times[-1] - times[0] + 1 / own_rate if times else 0
        if promised_s - read_s > _MISSING_FRAMES / own_rate:
            note(f"{path} was cut short: {read_s:.2f} s of its {promised_s:.2f} s are there")
        elif not promised_s and path.suffix.lower() in (".mkv", ".webm"):
            note(f"{path} was never closed, and may be cut short: {read_s:.2f} s are there")

    return Recording(path, length, fps or own_rate, shots)


def _duration_s(stream: "av.VideoStream") -> float:
    """What the file's header promises, or 0. Matroska has it as a tag such as 00:00:01.000."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if found := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        return 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3]) - start_s
    return (stream.container.duration or 0) / av.time_base  # type: ignore[attr-defined]


def _as_displayed(stored: Array, picture: av.VideoFrame) -> Array:
    """By its display matrix, which takes a stored (x, y) to (a x + c y, b x + d y)."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return stored
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    shown, across, down = (stored.T, c, b) if abs(b) > abs(a) else (stored, a, d)
    return np.ascontiguousarray(shown[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])


def comment_of(path: Path) -> str:
    """The comment in a video's metadata. Empty if it has none, or is no video."""
    try:
        with _open(path) as container:
            return {key.lower(): text for key, text in container.metadata.items()}.get(
                "comment", ""
            )
    except SonoError:
        return ""


@contextmanager
def video_writer(
    path: Path, fps: float, crf: int = 21, comment: str = ""
) -> Iterator[Callable[[Array], None]]:
    """Yields a function that appends a gray or BGR picture. All get the first one's size."""
    if path.suffix.lower() not in VIDEO_SUFFIXES[:4]:
        raise SonoError(f"{path}: a video's name must end in {', '.join(VIDEO_SUFFIXES[:4])}.")
    with atomic_write(path) as draft, av.open(str(draft.resolve()), "w") as container:
        container.metadata["comment"] = comment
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
