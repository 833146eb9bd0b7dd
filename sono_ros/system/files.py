"""Where the package's own files are, and how results reach the disk."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sono_ros.errors import SonoError


def share_path(*parts: str) -> Path:
    """A path under `config/`, `launch/` or `models/`, in a checkout or an installation."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent, parent / "share" / "sono_ros"):
            if (root / "package.xml").exists() and (root / "models").is_dir():
                return root.joinpath(*parts)
    raise SonoError("The installation of sono_ros has no share/sono_ros folder. Install it again.")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and move it to `path` only if the block succeeds.

    A failed run thus leaves no half-written result, and an earlier result survives it.
    """
    if path.is_dir() and any(path.iterdir()):
        raise SonoError(f"{path} is a folder with files in it. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
