"""What a node's launch file decides. `ros2 launch` imports this outside our virtual environment,
so it needs nothing but PyYAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

PARAMETER_ARGUMENTS = {
    "calibration": "A calibration YAML, or a Plus XML.",
    "mm_per_px": "The image's scale, in place of a calibration.",
    "video_delay": "How late the image stamps are, in seconds.",
    "roi": "The screen's ultrasound area, as [x,y,width,height].",
    "model": "A model folder, in place of the shipped one.",
    "image_transport": "raw or compressed.",
    "use_sim_time": "true to follow /clock.",
}
_PATHS = ("calibration", "model")


def parameter_overrides(arguments: Mapping[str, str]) -> dict[str, Any]:
    """Launch arguments as parameters. An empty one leaves the parameter file's value alone."""
    overrides: dict[str, Any] = {}
    if arguments.get("calibration") or arguments.get("mm_per_px"):
        overrides = {"calibration": "", "mm_per_px": 0.0}
    for name, text in arguments.items():
        if not text:
            continue
        if name in _PATHS:
            overrides[name] = str(Path(text).expanduser().absolute())
            continue
        try:
            value = yaml.safe_load(f"[{text.strip('[]')}]" if "," in text else text)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise ValueError(f"{name}:={text} is not a value or a list of numbers.") from error
        # A ROS array has one type, and people write [440, 212.5].
        mixed = isinstance(value, list) and any(isinstance(item, float) for item in value)
        overrides[name] = [float(item) for item in value] if mixed else value
    return overrides


def existing_file(argument: str, text: str) -> str:
    """launch_ros only warns of a missing parameter file, and then runs on the defaults."""
    path = Path(text).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{argument}:={text} does not exist.")
    return str(path)
