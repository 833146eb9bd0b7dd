"""Names for the array types in signatures. Docstrings give shapes and units."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Pixel = tuple[float, float]
"""(x, y) in the full input image, with (0, 0) at the centre of the top-left pixel."""
