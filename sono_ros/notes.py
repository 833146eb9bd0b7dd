"""Tell the user what was left out of an input."""

import sys
from functools import cache

from tqdm import tqdm


@cache
def note(text: str) -> None:
    """Once, though a command may open its input several times."""
    tqdm.write(f"Note: {text}.", sys.stderr)
