"""Stream pictures to a node at a scanner's pace, and note what came back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rig_ros.ros.harness import Harness
from sono_ros.arrays import Array
from sono_ros.progress import progress
from sono_ros.ros.messages import to_nanoseconds
from sono_ros.ros.status import stamp_text


@dataclass(frozen=True)
class Demo:
    seconds: float
    fps: float
    seed: int
    tissue: Path | None
    running: Callable[[], bool]


def to_and_fro(clip_length: int, count: int) -> list[int]:
    """`count` frame numbers that run through a clip and back, without a jump or a repeat."""
    there_and_back = [*range(clip_length), *range(clip_length - 2, 0, -1)]
    return [there_and_back[n % len(there_and_back)] for n in range(count)]


@dataclass(frozen=True)
class Stream:
    stamps_ns: list[int]
    seconds: float
    memory_mb: list[float]
    statuses: list[dict[str, str] | None]

    def answers(self, heard: Sequence[tuple[int, Any]]) -> list[Any]:
        """For each frame sent, the message that carries its stamp, or None."""
        by_stamp = {to_nanoseconds(message.header.stamp): message for _, message in heard}
        return [by_stamp.get(stamp) for stamp in self.stamps_ns]

    def figures(self, heard: Sequence[tuple[int, Any]]) -> dict[str, Any]:
        """Latency runs from just before a frame is published to its result's arrival."""
        latency = [(at - to_nanoseconds(message.header.stamp)) / 1e6 for at, message in heard]
        return {
            "frames sent": len(self.stamps_ns),
            "results a second": len(heard) / self.seconds,
            "frames with a status, %": 100 * float(np.mean([bool(s) for s in self.statuses])),
            "latency p50, ms": float(np.median(latency)) if latency else None,
            "latency p99, ms": float(np.percentile(latency, 99)) if latency else None,
            "node memory after a fifth, MB": self.memory_mb[len(self.memory_mb) // 5],
            "node memory at the end, MB": self.memory_mb[-1],
        }


def stream(
    harness: Harness,
    picture: Callable[[int], Array],
    numbers: Sequence[int],
    demo: Demo,
) -> Stream:
    stamps, memory, began = [], [], time.monotonic()
    for count, number in enumerate(progress(numbers, "streaming"), 1):
        if not demo.running():
            raise KeyboardInterrupt
        stamps.append(to_nanoseconds(harness.show(picture(number)).stamp))
        if count % 15 == 1:
            memory.append(harness.memory_mb)
        harness.spin_for(max(began + count / demo.fps - time.monotonic(), 0.002))
    seconds = time.monotonic() - began
    harness.spin_for(0.25)
    statuses = {status["image_stamp"]: status for status in harness.statuses}
    return Stream(stamps, seconds, memory, [statuses.get(stamp_text(stamp)) for stamp in stamps])
