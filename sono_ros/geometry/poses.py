"""Where something was at any moment, from its stamped poses."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from sono_ros.arrays import Array
from sono_ros.geometry.transforms import between, from_pose

LONGEST_GAP_S = 0.11
"""Poses further apart than this say nothing about the time between them."""
RECENT_S = 0.06
"""Near enough in time for a hint, though not for a result."""
SAME_MOMENT_S = 0.003


class FramedTransform(NamedTuple):
    frame_id: str
    transform: Array
    """To that frame, in metres."""


def stamp_seconds(stamp: Any) -> float:
    return (stamp.sec * 10**9 + stamp.nanosec) / 10**9


class PoseHistory:
    def __init__(self, name: str, length: int | None = None):
        self.name = name
        self.stamps: deque[float] = deque(maxlen=length)
        # Kept as numbers, because an arm sends 500 a second and few are ever used.
        self._poses: deque[Sequence[float]] = deque(maxlen=length)
        self.frame_id = ""

    def add(self, stamp: float, frame_id: str, pose: Sequence[float]) -> None:
        """Add x, y, z in m and qx, qy, qz, qw. A new frame or a restarted clock clears all."""
        if self.stamps and (frame_id != self.frame_id or stamp < self.stamps[-1] - 1):
            self.stamps.clear()
            self._poses.clear()
        if not self.stamps or stamp > self.stamps[-1]:
            self.frame_id = frame_id
            self.stamps.append(stamp)
            self._poses.append(pose)

    def add_message(self, message: Any) -> None:
        """A PoseStamped, from rclpy or from a bag."""
        p, q = message.pose.position, message.pose.orientation
        stamp = stamp_seconds(message.header.stamp)
        self.add(stamp, message.header.frame_id, (p.x, p.y, p.z, q.x, q.y, q.z, q.w))

    def awaits(self, stamp: float) -> bool:
        """True if the pose at this stamp may still become known, once the next one arrives."""
        return bool(self.stamps) and SAME_MOMENT_S < stamp - self.stamps[-1] < LONGEST_GAP_S

    def at(self, stamp: float, within_s: float = SAME_MOMENT_S) -> FramedTransform | None:
        """The pose at a stamp in s: interpolated, or the nearest within `within_s`, or None."""
        after = bisect_left(self.stamps, stamp)
        around = [n for n in (after - 1, after) if 0 <= n < len(self.stamps)]
        times, poses = [self.stamps[n] for n in around], [from_pose(self._poses[n]) for n in around]
        if len(around) == 2 and times[1] - times[0] <= LONGEST_GAP_S:
            first, second = poses
            if first is not None and second is not None:
                share = (stamp - times[0]) / (times[1] - times[0])
                return FramedTransform(self.frame_id, between(first, second, share))
        for time, pose in zip(times, poses, strict=True):
            if pose is not None and abs(time - stamp) <= within_s:
                return FramedTransform(self.frame_id, pose)
        return None

    def why_none(self, stamp: float) -> str:
        if not self.stamps:
            return f"no {self.name} has arrived"
        if from_pose(self._poses[-1]) is None:
            return f"{self.name} is not a finite pose with a unit quaternion"
        nearest = min(self.stamps[0] - stamp, self.stamps[-1] - stamp, key=abs)
        if self.stamps[0] < stamp < self.stamps[-1]:
            return f"{self.name} has a gap at the image's time"
        return f"the nearest {self.name} is {1000 * nearest:+.0f} ms from the image's time"
