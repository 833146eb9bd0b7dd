"""Let the operator click points in a picture."""

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.imaging.encodings import to_gray


def pick(image: Array, count: int, prompt: str, instead: str) -> Array:
    """Up to `count` (x, y) points. `instead` is the option that gives them without a window."""
    from matplotlib import pyplot

    figure = pyplot.figure("sono calibrate", figsize=(12, 8))
    if not figure.canvas.required_interactive_framework:
        raise SonoError(f"There is no display to pick points on. Give {instead}.")
    axes = figure.add_axes((0, 0, 1, 0.94))
    axes.imshow(to_gray(image), cmap="gray", vmin=0, vmax=255)
    axes.set_title(f"{prompt} Right-click undoes, and Enter ends.")
    points = figure.ginput(count, timeout=0)
    pyplot.close(figure)
    return np.reshape(points, (-1, 2))
