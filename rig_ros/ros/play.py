"""Publish a recording as the nodes' inputs."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Point, PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from rig_ros.bringup.rig_file import NODES
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.recordings.bag import COMPRESSED_IMAGE, FIRST_STAMP_S, IMAGE, POINT, POSE, Bag
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.journal import VIEWER_CLICK
from sono_ros.recordings.recording import Recording
from sono_ros.recordings.rig_poses import NEEDLE_TOPICS
from sono_ros.ros.messages import image_message, to_nanoseconds, to_stamp
from sono_ros.system.progress import progress

_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage, POSE: PoseStamped, POINT: Point}
# A recorded topic's last name, its type, and the input that it is.
_OTHER_INPUTS = (
    ("probe_pose", POSE, "probe_pose"),
    *((name, POSE, "needle_pose") for name in NEEDLE_TOPICS),
    *(
        (f"{node}/{name}", POINT, f"{node}/{name}")
        for node, settings in NODES.items()
        for name in (settings.click, VIEWER_CLICK)
    ),
)
_DISCOVERY_S = 1.0


@dataclass(frozen=True)
class Playlist:
    topics: dict[str, type]
    """What is published, the images first."""
    length: int | None
    interval_s: float
    messages: Callable[[], Iterator[tuple[str, int, Any]]]
    """Topic, time in ns, and message."""


def schedule(
    source: Path, topic: str | None, pose_topic: str | None, fps: float | None
) -> Playlist:
    recording = open_recording(source, topic, fps)
    if recording.topic is None:
        if pose_topic:
            raise SonoError(f"{source} is not a bag, so it has no poses. Drop --pose-topic.")
        return _plan_pictures(recording, topic or "image")
    bag = Bag(recording.path)
    compressed = bag.topics[recording.topic][0] == COMPRESSED_IMAGE
    names = {recording.topic: topic or ("image/compressed" if compressed else "image")}
    for ending, kind, name in _OTHER_INPUTS:
        if name == "probe_pose" and pose_topic:
            names[bag.choose_topic(pose_topic, [POSE], "--pose-topic")] = name
        elif found := bag.find_topic(ending, kind):
            names[found] = name
    types = {recorded: _TYPES[str(bag.topics[recorded][0])] for recorded in names}

    def messages() -> Iterator[tuple[str, int, Any]]:
        for recorded, received_ns, raw in bag.messages(names):
            yield names[recorded], received_ns, deserialize_message(bytes(raw), types[recorded])

    topics = {name: types[recorded] for recorded, name in names.items()}
    length = sum(bag.topics[recorded][1] for recorded in names)
    return Playlist(topics, length, 1 / recording.fps, messages)


def _plan_pictures(recording: Recording, topic: str) -> Playlist:
    def messages() -> Iterator[tuple[str, int, Any]]:
        for shot in recording.shots():
            time_ns = round((FIRST_STAMP_S + shot.stamp) * 1e9)
            header = Header(stamp=to_stamp(time_ns), frame_id="ultrasound_image")
            try:
                yield topic, time_ns, image_message(shot.decode(), header)
            except BadFrameError as error:
                print(f"A frame is dropped: {error}.", file=sys.stderr)

    return Playlist({topic: Image}, recording.length, 1 / recording.fps, messages)


class Player(Node):
    def __init__(
        self, playlist: Playlist, namespace: str, clock: bool, running: Callable[[], bool]
    ):
        super().__init__("sono_play", namespace=namespace)
        self._playlist, self._running = playlist, running
        self._outputs = {
            topic: self.create_publisher(kind, topic, 5) for topic, kind in playlist.topics.items()
        }
        self._ticks = self.create_publisher(Clock, "/clock", 10) if clock else None
        self._images = next(iter(self._outputs.values()))

    def wait_for_listeners(self, count: int, seconds: float) -> None:
        """Wait for subscribers, so that they get the first frame, which `initial_tip` is for."""
        deadline = time.monotonic() + seconds
        self._sleep_until(time.monotonic() + _DISCOVERY_S)
        while self._running() and time.monotonic() < deadline:
            if self._images.get_subscription_count() >= count:
                self._sleep_until(time.monotonic() + 0.3)
                break
            time.sleep(0.05)
        if self.count_publishers(self._images.topic_name) > 1:
            raise SonoError(
                f"{self._images.topic_name} already has a publisher, which may be a live scanner. "
                "Play apart from it, with --namespace."
            )

    def play(self, rate: float, loop: bool) -> int:
        """Returns the number of messages published."""
        count = 0
        while self._running():
            before = count
            count += self._play_once(rate)
            if count == before and self._running():
                raise SonoError("The recording has no usable frame.")
            if not loop:
                break
            self._sleep_until(time.monotonic() + self._playlist.interval_s / rate)
        self._images.wait_for_all_acked(Duration(seconds=1))
        return count

    def _play_once(self, rate: float) -> int:
        count, origin = 0, None
        messages = progress(self._playlist.messages(), "playing", total=self._playlist.length)
        for topic, time_ns, message in messages:
            origin = origin or (time_ns, time.monotonic(), time.time_ns())
            first_ns, began, wall_ns = origin
            self._sleep_until(began + (time_ns - first_ns) / 1e9 / rate)
            if not self._running():
                break
            if self._ticks:
                self._ticks.publish(Clock(clock=to_stamp(time_ns)))
            elif hasattr(message, "header"):
                # Moved to the present, with each message as old on arrival as it was then.
                since_ns = (to_nanoseconds(message.header.stamp) or time_ns) - first_ns
                message.header.stamp = to_stamp(wall_ns + round(since_ns / rate))
            self._outputs[topic].publish(message)
            count += 1
        return count

    def _sleep_until(self, moment: float) -> None:
        while self._running() and (left := moment - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))
