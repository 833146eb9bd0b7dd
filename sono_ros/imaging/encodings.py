"""From the bytes of a ROS image to a uint8 array: (H, W) gray, or (H, W, 3) BGR."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError

MAX_SIDE_PX = 8192
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP")
# The limit here is the lower one, and gives an error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# Bytes a pixel, and OpenCV's conversion. Without one, the result is a view of the message.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono8": (1, None),
    "8UC1": (1, None),
    "mono16": (2, None),
    "16UC1": (2, None),
    "bgr8": (3, None),
    "8UC3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2GRAY_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2GRAY_YUY2),
    "yuv422": (2, cv2.COLOR_YUV2GRAY_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2GRAY_UYVY),
}


def decode_message(message: Any) -> Array:
    """Decode a sensor_msgs Image or CompressedImage, from rclpy or from a bag."""
    if not hasattr(message, "encoding"):
        return decode_compressed(message.data)
    encoding, height, width, step = message.encoding, message.height, message.width, message.step
    if encoding not in _LAYOUTS:
        raise BadFrameError(f"the encoding {encoding!r} is not one of {', '.join(_LAYOUTS)}")
    check_size(width, height)
    depth, conversion = _LAYOUTS[encoding]
    # Padding aligns rows. A whole extra byte for each pixel is another encoding under this name.
    if step < width * depth or (step % width == 0 and step > width * depth):
        raise BadFrameError(
            f"rows of {step} bytes do not fit {width} px of {encoding}, which take "
            f"{width * depth}: check the driver's pixel format"
        )
    data = np.frombuffer(message.data, np.uint8)
    if data.size != height * step:
        raise BadFrameError(f"the image has {data.size} bytes, not {height} rows of {step}")
    pixels = data.reshape(height, step)[:, : width * depth].reshape(height, width, depth)
    if conversion is not None:
        return cv2.cvtColor(pixels, conversion)
    if depth == 2:
        words = np.ascontiguousarray(pixels).view(">u2" if message.is_bigendian else "<u2")
        return _to_eight_bits(words[..., 0])
    return pixels[..., 0] if depth == 1 else pixels


@contextmanager
def open_image(source: Path | io.BytesIO) -> Iterator[Image.Image]:
    """Only its header is read, so that a huge picture is refused before it is unpacked."""
    try:
        with Image.open(source, formats=_FORMATS) as file:
            check_size(*file.size)
            yield file
    except Image.DecompressionBombError as error:
        raise BadFrameError(f"the image is far more than {MAX_SIDE_PX} px a side") from error
    # Once imported, Ultralytics meets an unknown format by importing a plugin that is not there.
    except (OSError, EOFError, SyntaxError, ImportError) as error:
        raise BadFrameError("it is not a whole 8- or 16-bit image") from error


def decode_compressed(data: Any) -> Array:
    """Decode a JPEG, a PNG or another image file to gray, which is all that the trackers use."""
    with open_image(io.BytesIO(data)) as file:
        try:
            if file.format != "JPEG":
                return gray_of(file)
            # Other decoders fill in for lost bytes, and so shift the rest of the picture.
            stored = simplejpeg.decode_jpeg(data, "gray", strict=True)[..., 0]
        except ValueError as error:
            raise BadFrameError("it is not a whole 8- or 16-bit image") from error
        return _upright(stored, file)


def gray_of(file: Image.Image) -> Array:
    """An open image's present page, turned as a viewer shows it."""
    check_size(*file.size)
    if file.mode == "F":
        raise BadFrameError("its pixels are floating-point numbers, not 8 or 16 bits")
    if file.mode.startswith("I"):
        return _upright(_to_eight_bits(np.asarray(file).clip(0, 2**16 - 1).astype("u2")), file)
    return _upright(np.array(file.convert("L")), file)


def _upright(stored: Array, file: Image.Image) -> Array:
    """By its EXIF orientation. Pillow turns a TIFF itself, and then drops that tag."""
    orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation not in range(2, 9):
        return stored
    shown = stored.T if orientation > 4 else stored
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(shown[::rows, ::columns])


def to_gray(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise BadFrameError(f"the image is {width}x{height}: a side must be 1 to {MAX_SIDE_PX} px")


def _to_eight_bits(words: Array) -> Array:
    """Keep the top eight of the bits in use: drivers put 10 or 12 bits into mono16."""
    bits = next(bits for bits in (8, 10, 12, 14, 16) if int(words.max()) < 1 << bits)
    return (words >> (bits - 8)).astype(np.uint8)
