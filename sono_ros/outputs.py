"""A command may replace its own earlier result, and no other file."""

from pathlib import Path

from sono_ros.errors import SonoError

VIDEO_MARK = "Written by sono_ros"
"""The comment in each video's metadata."""
_BEGINNINGS = {
    "tips": b"frame,stamp,state,x_px,y_px,confidence,x_m,y_m,heading_rad,frame_id,",
    "figures": b'{\n  "data": ',
    "report": b'<!doctype html><html lang="en"><meta charset="utf-8"><title>',
}


def check_replaceable(path: Path | None, kind: str) -> None:
    """`kind` is `video`, or one of `_BEGINNINGS`. Call it before the long run."""
    if path and path.is_file() and path.stat().st_size and not _is_ours(path, kind):
        raise SonoError(
            f"{path} exists, and is not an earlier result of this command. Choose another name, "
            "or delete it."
        )


def _is_ours(path: Path, kind: str) -> bool:
    if kind == "video":
        from sono_ros.recordings.video import comment_of

        return comment_of(path) == VIDEO_MARK
    with path.open("rb") as file:
        return file.read(len(_BEGINNINGS[kind])) == _BEGINNINGS[kind]
