"""What to stream to live nodes. Each stream has a fresh process, whose DDS settings are its own."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import get_context
from typing import Any

from sono_ros.bench.figures import Row
from sono_ros.bench.film import LARGE, Film, Size
from sono_ros.errors import SonoError


@dataclass(frozen=True)
class Live:
    nodes: Sequence[tuple[Film, Mapping[str, Any]]]
    """Each node's film and parameters. Two films share the screen, side by side."""
    seconds: float
    size: Size = LARGE
    fps: float = 30
    compressed: bool = False
    overlay: bool = False
    plain: bool = False
    """The peer runs in place of the needle's node, and DDS is left at its defaults."""
    parts: int = 1
    """A row for each of this many stretches of the run."""

    def measure(self) -> list[Row]:
        if not find_spec("rclpy"):
            raise SonoError("Live nodes need ROS 2. Source one, or choose other parts with --only.")
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(_measure, self).result()

    def name(self, node: str) -> str:
        kind = "a plain rclpy node" if self.plain else node if len(self.nodes) > 1 else ""
        stream = f"{self.size[0]}x{self.size[1]} {'JPEG' if self.compressed else 'bgr8'}"
        details = (kind + " beside the other" * (len(self.nodes) > 1), "overlay" * self.overlay)
        return ", ".join(filter(None, ("live", stream, f"{self.fps:g} Hz", *details)))


def _measure(live: Live) -> list[Row]:
    from sono_ros.bench.ros.scanner import measure

    return measure(live)
