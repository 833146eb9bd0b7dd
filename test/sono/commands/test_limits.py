"""Input past a limit gets one line, and no traceback."""

import struct
import zlib

import numpy as np
import pytest

from sono_ros.recordings.images import write_png
from sono_ros.recordings.video import video_writer

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def refusal(command, *arguments, cwd):
    (line,) = command(*arguments, fails=True, cwd=cwd).splitlines()
    return line


@pytest.fixture
def folder(tmp_path, clip):
    write_png(tmp_path / "clip/0.png", clip.images[0])
    return tmp_path


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 100_000, "nested more than"),
        ("a: &a {b: *a}", "refers to itself"),
        (ALIASES, "with its aliases"),
        ("mrtrack: {ros__parameters: {threads: 2024-13-45}}", "threads is '2024-13-45'"),
        ("a: !!int x", "not valid YAML"),
        ("#" * 3_000_000, "larger than"),
    ],
    ids=range(6),
)
def test_yaml(command, folder, text, cause):
    (folder / "p.yaml").write_text(text)
    track = ["mrtrack", "track", "clip", "--out", "a.csv", "--params-file", "p.yaml"]
    assert cause in refusal(command, *track, cwd=folder)


def huge_png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99)))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("0.json", b"[" * 200_000, "nested too deeply"),
        ("0.png", huge_png(30_000), "8192 px"),
        ("0.png", huge_png(12_000), "8192 px"),
    ],
    ids=range(3),
)
def test_annotations(command, folder, name, data, cause):
    (folder / name).write_bytes(data)
    label = ["trachea", "label", "clip", "--out", "set", "--annotations", name]
    assert cause in refusal(command, *label, cwd=folder)


def test_a_video_that_is_too_wide(command, tmp_path):
    with video_writer(tmp_path / "a.mp4", 30) as append:
        append(np.zeros((32, 12_000), np.uint8))
    assert "at most 8192" in refusal(
        command, "mrtrack", "track", "a.mp4", "--out", "b", cwd=tmp_path
    )
