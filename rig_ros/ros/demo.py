"""What the two demos share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rig_ros.ros.harness import Harness
from rig_ros.ros.stream import Stream, stream
from sono_ros.arrays import Array
from sono_ros.imaging.frames import back_and_forth
from sono_ros.simulation.screen import Screen


@dataclass(frozen=True)
class Demo:
    seconds: float
    fps: float
    seed: int
    tissue: Path | None
    running: Callable[[], bool]

    def play(
        self, node: Harness, screen: Screen, pictures: list[Array]
    ) -> tuple[list[int], Stream]:
        """Stream the pictures to a node. Returns the numbers shown, and the node's answers."""
        node.connect()
        numbers = back_and_forth(len(pictures), round(self.seconds * self.fps))
        (run,) = stream(
            [node], lambda n: node.show(screen.show(pictures[n])), numbers, self.fps, self.running
        )
        return numbers, run


def figures(run: Stream, heard: Sequence[tuple[int, Any]]) -> dict[str, Any]:
    latency = run.latencies_ms(heard)
    return {
        "frames sent": len(run.stamps_ns),
        "results a second": len(heard) / run.seconds,
        "frames with a status, %": 100 * float(np.mean([bool(s) for s in run.statuses])),
        "latency p50, ms": float(np.median(latency)) if latency else None,
        "latency p99, ms": float(np.percentile(latency, 99)) if latency else None,
        "node memory after a fifth, MB": run.memory_mb[len(run.memory_mb) // 5],
        "node memory at the end, MB": run.memory_mb[-1],
    }
