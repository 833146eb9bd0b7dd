from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sono_ros.errors import BadFrameError
from sono_ros.imaging.encodings import decode_compressed, decode_message

BGR = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
GRAY, FILL = BGR[..., 0], np.full((6, 10), 128, np.uint8)


def message(encoding, pixels, padding=0, **changes):
    rows = np.pad(
        np.ascontiguousarray(pixels).view(np.uint8).reshape(6, -1), ((0, 0), (0, padding))
    )
    fields = {"height": 6, "width": 10, "step": rows.shape[1], "data": rows.tobytes()}
    big = pixels.dtype.byteorder == ">"
    return SimpleNamespace(**fields | {"encoding": encoding, "is_bigendian": big} | changes)


@pytest.mark.parametrize("padding", [0, 2, 6])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("mono8", GRAY, GRAY),
        ("mono16", GRAY.astype("<u2") * 257, GRAY),
        ("mono16", (GRAY.astype("u2") * 256).astype(">u2"), GRAY),
        ("mono16", GRAY.astype("<u2") * 16, GRAY),
        ("bgr8", BGR, BGR),
        ("rgb8", BGR[..., ::-1], BGR),
        ("bgra8", np.dstack([BGR, FILL]), BGR),
        ("rgba8", np.dstack([BGR[..., ::-1], FILL]), BGR),
        *[(name, np.dstack([GRAY, FILL]), GRAY) for name in ("yuv422_yuy2", "yuyv")],
        *[(name, np.dstack([FILL, GRAY]), GRAY) for name in ("yuv422", "uyvy")],
    ],
)
def test_every_encoding_with_and_without_row_padding(encoding, pixels, expected, padding):
    np.testing.assert_array_equal(decode_message(message(encoding, pixels, padding)), expected)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (message("rgb8", np.dstack([GRAY, FILL])), "pixel format"),
        (message("mono8", BGR), "pixel format"),
        (message("mono8", GRAY, data=b"123"), "3 bytes"),
        (message("bayer_rggb8", GRAY), "bayer_rggb8"),
        (message("mono8", GRAY, height=0), "10x0"),
        (message("mono8", GRAY, height=100_000), "8192"),
    ],
)
def test_a_bad_image_is_named(bad, reason):
    with pytest.raises(BadFrameError, match=reason):
        decode_message(bad)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_compressed_images_decode_only_when_whole(suffix, clip):
    data = cv2.imencode(suffix, clip.images[0])[1].tobytes()
    assert cv2.absdiff(decode_compressed(data), clip.images[0]).mean() < 2
    for broken in (b"", data[:20], data[: len(data) // 2], data[:2000] + data[9000:]):
        with pytest.raises(BadFrameError):
            decode_compressed(broken)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_picture_is_refused_by_its_header(side):
    data = bytearray(cv2.imencode(".jpg", GRAY)[1])
    size = data.index(b"\xff\xc0") + 5
    data[size : size + 4] = 2 * side.to_bytes(2, "big")
    with pytest.raises(BadFrameError, match="8192"):
        decode_compressed(data)


def test_a_colour_jpeg_gives_the_gray_of_the_raw_picture(clip):
    tinted = (clip.images[0][..., None] * (1, 0.7, 0.4)).astype(np.uint8)
    gray = decode_compressed(cv2.imencode(".jpg", tinted)[1])
    assert cv2.absdiff(gray, cv2.cvtColor(tinted, cv2.COLOR_BGR2GRAY)).mean() < 1.5


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pgm"])
def test_files_of_sixteen_bits(suffix):
    data = cv2.imencode(suffix, GRAY.astype(np.uint16) * 257)[1].tobytes()
    np.testing.assert_array_equal(decode_compressed(data), GRAY)
