"""What to stream to live nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rig_ros.bench.clip import LARGE, BenchClip, Size


@dataclass(frozen=True)
class LiveRun:
    nodes: Sequence[tuple[BenchClip, Mapping[str, Any]]]
    """Each node's clip and parameters. Two clips share the screen, side by side."""
    seconds: float
    size: Size = LARGE
    fps: float = 30
    compressed: bool = False
    overlay: bool = False
    plain: bool = False
    """The peer runs in place of the needle's node, and DDS is left at its defaults."""
    parts: int = 1
    """A row for each of this many stretches of the run."""

    def name(self, node: str) -> str:
        stream = f"{self.size[0]}x{self.size[1]} {'JPEG' if self.compressed else 'bgr8'}"
        words = ["live", stream, f"{self.fps:g} Hz"]
        if self.plain:
            words.append("a plain rclpy node")
        if len(self.nodes) > 1:
            words.append(f"{node} beside the other")
        return ", ".join([*words, "overlay"] if self.overlay else words)
