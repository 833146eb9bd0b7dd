"""A command may replace its own earlier result, and no other file."""

from pathlib import Path

from sono_ros.errors import SonoError

VIDEO_MARK = "Written by sono_ros"
"""The comment in each video's metadata."""
FIGURES_MARK = '{\n  "data": '
HTML_MARK = '<!doctype html><html lang="en"><meta charset="utf-8"><title>'


def check_replaceable(path: Path | None, mark: str) -> None:
    """Refuse a file that lacks `mark`: the text that our own begins with, or `VIDEO_MARK`."""
    if path and path.is_file() and path.stat().st_size and not _has_mark(path, mark):
        raise SonoError(
            f"{path} exists, and is not an earlier result of this command. Choose another name, "
            "or delete it."
        )


def _has_mark(path: Path, mark: str) -> bool:
    if mark == VIDEO_MARK:
        from sono_ros.recordings.video import comment_of

        return comment_of(path) == mark
    with path.open("rb") as file:
        return file.read(len(mark)) == mark.encode()
