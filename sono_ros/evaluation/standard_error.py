"""How far a mean over scenes can be trusted."""

from sono_ros.arrays import Array


def mean_and_error(values: Array) -> str:
    """The mean and its standard error. The first axis is scenes, and any other is averaged."""
    scenes = values.reshape(len(values), -1).mean(1)
    return f"{scenes.mean():.3f} ± {scenes.std(ddof=1) / len(scenes) ** 0.5:.3f}"
