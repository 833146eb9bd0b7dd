"""Turn another machine's stamps into ours, whatever its clock says."""

from collections import deque

_WINDOW_S, _SETTLE_S, _STALE_S, _STEP_AFTER_S = 10.0, 0.25, 0.15, 1.0


class RemoteClock:
    """The quickest recent message gives the offset, so the network's jitter is not in the stamps.

    What is left is that message's constant latency, which `video_delay` takes in.
    """

    def __init__(self) -> None:
        self._offsets: deque[tuple[float, float]] = deque()
        self._began = self._prompt_at = self._newest = 0.0

    def to_local(self, remote: float, arrival: float) -> float | None:
        """A remote stamp on our clock, in s. None until the offset settles, or if it is stale."""
        offsets, offset = self._offsets, arrival - remote
        stepped = remote < self._newest - 0.02 or not 0 <= arrival - self._prompt_at < _STEP_AFTER_S
        if not offsets or stepped:
            offsets.clear()
            self._began = arrival
        self._newest = remote
        # Only those that could yet be the least are kept, in rising order.
        while offsets and offsets[-1][1] >= offset:
            offsets.pop()
        offsets.append((arrival, offset))
        while offsets[0][0] < arrival - _WINDOW_S:
            offsets.popleft()
        if offset - offsets[0][1] > _STALE_S:
            return None
        self._prompt_at = arrival
        return remote + offsets[0][1] if arrival - self._began >= _SETTLE_S else None
