"""Stream pictures to nodes at a scanner's pace, and note what came back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from std_msgs.msg import Header

from rig_ros.ros.harness import Harness
from sono_ros.ros.messages import to_nanoseconds
from sono_ros.ros.status import stamp_text
from sono_ros.system.progress import progress

_LOOK_EVERY = 15


@dataclass(frozen=True)
class Stream:
    """One node's side of a stream. Each list has an entry for each frame sent."""

    stamps_ns: list[int]
    statuses: list[dict[str, str] | None]
    memory_mb: list[float]
    cpu_s: list[float]

    @property
    def seconds(self) -> float:
        count = len(self.stamps_ns)
        return (self.stamps_ns[-1] - self.stamps_ns[0]) / 1e9 * count / (count - 1)

    def answers(self, heard: Sequence[tuple[int, Any]]) -> list[Any]:
        """For each frame sent, the message that carries its stamp, or None."""
        by_stamp = {to_nanoseconds(message.header.stamp): message for _, message in heard}
        return [by_stamp.get(stamp) for stamp in self.stamps_ns]

    def latencies_ms(self, heard: Sequence[tuple[int, Any]]) -> list[float]:
        """From just before a frame was published to its result's arrival."""
        arrivals = {to_nanoseconds(message.header.stamp): at for at, message in heard}
        return [(arrivals[stamp] - stamp) / 1e6 for stamp in self.stamps_ns if stamp in arrivals]

    def split(self, parts: int) -> list["Stream"]:
        cuts = [len(self.stamps_ns) * part // parts for part in range(parts + 1)]
        return [Stream(*(values[a:b] for values in vars(self).values())) for a, b in pairwise(cuts)]


def stream(
    nodes: Sequence[Harness],
    send: Callable[[int], Header],
    numbers: Sequence[int],
    fps: float,
    running: Callable[[], bool],
) -> list[Stream]:
    """`send` publishes the picture of a number. Later `nodes` are beside the first."""
    stamps: list[int] = []
    usage: list[list[tuple[float, float]]] = []
    began = time.monotonic()
    for count, number in enumerate(progress(numbers, "streaming"), 1):
        if not running():
            raise KeyboardInterrupt
        stamps.append(to_nanoseconds(send(number).stamp))
        nodes[0].spin_for(max(began + count / fps - time.monotonic(), 0.002))
        due = count % _LOOK_EVERY == 1 or count == len(numbers)
        usage.append([node.usage() for node in nodes] if due else usage[-1])
    nodes[0].spin_for(0.25)
    runs = []
    for node, used in zip(nodes, zip(*usage, strict=True), strict=True):
        by_stamp = {status["image_stamp"]: status for status in node.statuses}
        statuses = [by_stamp.get(stamp_text(stamp)) for stamp in stamps]
        runs.append(Stream(stamps, statuses, *map(list, zip(*used, strict=True))))
    return runs
