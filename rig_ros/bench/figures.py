"""One row of a benchmark, and the meter that fills it."""

import resource
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import psutil

Row = dict[str, Any]
_COLUMNS = ("frames", "fps", "p50_ms", "p99_ms", "max_ms", "missed_%", "cpu_%", "memory_mb")


def row(what: str, figures: Row, times_ms: Sequence[float] = ()) -> Row:
    """Every row has the same columns first. 100 in `cpu_%` is one core."""
    spread = np.percentile(times_ms, (50, 99, 100)).tolist() if len(times_ms) else ()
    times = dict(zip(("p50_ms", "p99_ms", "max_ms"), spread, strict=False))
    return {"what": what} | dict.fromkeys(_COLUMNS) | times | figures


def with_speedups(rows: list[Row], column: str = "p50_ms") -> list[Row]:
    """Add how many times faster each row is than the first, by a time or by `fps`."""
    for each in rows:
        if each[column] and rows[0][column]:
            each["times_faster"] = (each[column] / rows[0][column]) ** (
                1 if column == "fps" else -1
            )
    return rows


class Meter:
    """Measures wall time, and the CPU time of this process and of its children that end."""

    def __init__(self) -> None:
        self._began, self._cpu_s = time.perf_counter(), _cpu_seconds()

    def read(self, frames: int) -> Row:
        seconds = time.perf_counter() - self._began
        cpu = 100 * (_cpu_seconds() - self._cpu_s) / seconds
        return {"frames": frames, "fps": frames / seconds, "cpu_%": cpu, "seconds": seconds}


def time_calls(what: str, call: Callable[[Any], object], arguments: Iterable[Any]) -> Row:
    """Time `call` on each argument, without the time to make it. The memory is this process's."""
    times_ms, cpu_s = [], 0.0
    for argument in arguments:
        cpu_began, began = time.process_time(), time.perf_counter()
        call(argument)
        times_ms.append(1000 * (time.perf_counter() - began))
        cpu_s += time.process_time() - cpu_began
    seconds = sum(times_ms) / 1000
    figures = {"frames": len(times_ms), "fps": len(times_ms) / seconds}
    figures |= {
        "cpu_%": 100 * cpu_s / seconds,
        "memory_mb": psutil.Process().memory_info().rss / 1e6,
    }
    return row(what, figures, times_ms)


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
