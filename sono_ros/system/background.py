"""Reading and writing that overlap the tracker's work, with a bounded backlog."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_BACKLOG = 6


def cores() -> int:
    """The number of cores that this process may use. A container may have fewer than its host."""
    return len(os.sched_getaffinity(0))


def prefetch(items: Iterable[T]) -> Iterator[T]:
    """The same items, made in another thread before they are asked for."""
    source = (item for item in items)

    def take() -> list[T]:
        return list(islice(source, 1))

    with ThreadPoolExecutor(1, "reading") as thread:
        try:
            coming = deque(thread.submit(take) for _ in range(_BACKLOG))
            while made := coming.popleft().result():
                coming.append(thread.submit(take))
                yield made[0]
        finally:
            thread.submit(source.close)


@contextmanager
def background_writer() -> Iterator[Callable[..., None]]:
    """Yields `later(function, *arguments)`, which calls in another thread, in order.

    A failure is raised by a later call, or at the end of the block.
    """
    waiting: deque[Future[object]] = deque()
    with ThreadPoolExecutor(1, "writing") as thread:

        def later(function: Callable[..., object], *arguments: object) -> None:
            waiting.append(thread.submit(function, *arguments))
            if len(waiting) > _BACKLOG:
                waiting.popleft().result()

        yield later
        for job in waiting:
            job.result()
