"""Reading and writing rosbag2, without ROS."""

import heapq
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from sono_ros.errors import SonoError
from sono_ros.geometry.poses import PoseHistory, stamp_seconds
from sono_ros.geometry.transforms import to_pose
from sono_ros.imaging.encodings import decode_message
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag_files import decompressed, is_mended, readable_paths
from sono_ros.recordings.recording import Recording, StoredFrame

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
POSE = "geometry_msgs/msg/PoseStamped"
POINT = "geometry_msgs/msg/Point"
STRING = "std_msgs/msg/String"
FIRST_STAMP_S = 1000.0
"""Added to times that start at zero, because ROS reads zero as no stamp."""


@cache
def _types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


class Bag:
    """A bag's folder, with or without its metadata, or one of its files."""

    def __init__(self, path: Path):
        if not path.exists():
            raise SonoError(f"{path} does not exist.")
        self.path = path
        self.topics: dict[str, tuple[str, int]] = {}
        """Each topic's type and number of messages."""
        times_ns: list[int] = []
        with self._open() as readers:
            for reader in readers:
                times_ns += [reader.start_time, reader.end_time] if reader.message_count else []
                for entry in reader.connections:
                    earlier = self.topics.get(entry.topic, ("", 0))[1]
                    self.topics[entry.topic] = entry.msgtype, earlier + entry.msgcount
        self._seconds = (max(times_ns, default=0) - min(times_ns, default=0)) / 1e9

    def choose_topic(self, wanted: str | None, types: Collection[str], option: str) -> str:
        """The topic named, or else the only one of these types."""
        names = [name for name, (kind, count) in self.topics.items() if kind in types and count]
        if wanted:
            if (name := "/" + wanted.lstrip("/")) in names:
                return name
            if wanted in names:
                return wanted
            problem = f"has no {' or '.join(types)} on {wanted}"
        else:
            # These are the nodes' outputs, and tracking an overlay would look like success.
            inputs = [name for name in names if not re.search(r"/overlay\b|/mask$", name)]
            if len(inputs) == 1:
                return inputs[0]
            problem = f"has {len(inputs) or 'no'} topics of {' or '.join(types)}"
        advice = f"Choose with {option}: " if names else "Its topics: "
        raise SonoError(
            f"{self.path} {problem}. {advice}{', '.join(names or self.topics) or 'none'}."
        )

    def has(self, topic: str) -> bool:
        return topic in self.topics and self.topics[topic][1] > 0

    def find_topic(self, name: str, kind: str) -> str | None:
        """The one topic of this type and name, in whatever namespace."""
        found = [
            t
            for t, entry in self.topics.items()
            if t.endswith(f"/{name}") and entry[0] == kind and entry[1]
        ]
        if len(found) > 1:
            raise SonoError(f"{self.path} has {name} more than once: {', '.join(found)}.")
        return found[0] if found else None

    def decoded(self, topic: str) -> Iterator[Any]:
        return (self._decode(topic, raw) for _, _, raw in self.messages([topic]))

    def poses(self, topic: str | None, name: str) -> PoseHistory:
        history = PoseHistory(name)
        for message in self.decoded(topic) if topic else ():
            history.add_message(message)
        return history

    def _decode(self, topic: str, raw: bytes) -> Any:
        try:
            return _types().deserialize_cdr(raw, str(self.topics[topic][0]))
        except SerdeError as error:
            raise SonoError(f"{self.path} has a damaged message on {topic}.") from error

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Topic, time of receipt in ns, and the serialised message, by time and then by topic."""
        # Topics are written a little out of step, and a mended file has no index to sort by.
        passes = [[topic] for topic in topics] if is_mended(self.path) else [topics]
        merged = heapq.merge(*map(self._read_once, passes), key=itemgetter(1))
        for _, simultaneous in groupby(merged, itemgetter(1)):
            yield from sorted(simultaneous, key=lambda message: list(topics).index(message[0]))

    def _read_once(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        with self._open() as readers:
            for reader in sorted(readers, key=lambda reader: reader.start_time):
                wanted = [entry for entry in reader.connections if entry.topic in topics]
                # To the reader, no connection means all of them.
                for entry, received_ns, raw in reader.messages(wanted) if wanted else ():
                    yield entry.topic, received_ns, decompressed(raw)

    def recording(self, topic: str | None) -> Recording:
        name = self.choose_topic(topic, (IMAGE, COMPRESSED_IMAGE), "--topic")
        count = self.topics[name][1]

        def shots() -> Iterator[StoredFrame]:
            for _, received_ns, raw in self.messages([name]):
                message = self._decode(name, raw)
                stamp = stamp_seconds(message.header.stamp)
                yield StoredFrame(stamp or received_ns / 1e9, partial(decode_message, message))

        fps = (count - 1) / self._seconds if self._seconds else 0
        return Recording(self.path, count, fps if 0.1 < fps < 1000 else 30, shots, topic=name)

    @contextmanager
    def _open(self) -> Iterator[list[Reader]]:
        """Each file by itself: the metadata may disagree with them, and other types go unparsed."""
        try:
            with ExitStack() as stack:
                yield [stack.enter_context(Reader(part)) for part in readable_paths(self.path)]
        except SonoError:
            raise
        except Exception as error:  # Each storage and compression library raises its own kind.
            raise SonoError(f"Cannot read the bag {self.path}: {error}") from error


def write_bag(path: Path, topic: str, frames: Iterable[Frame], video_delay: float = 0) -> None:
    """An mcap bag of mono8 or bgr8 images, and of any poses that the frames carry."""
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connect = cache(partial(writer.add_connection, typestore=_types()))

        def write(name: str, kind: str, stamp: float, frame_id: str, **fields: Any) -> None:
            stamp_ns = round(stamp * 1e9)
            time = _make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
            message = _types().types[kind](_make("std_msgs/Header", time, frame_id), **fields)
            writer.write(connect(name, kind), stamp_ns, _types().serialize_cdr(message, kind))

        for frame in frames:
            for name, placed in (("/probe_pose", frame.carrier), ("/needle_pose", frame.needle)):
                if placed:
                    x, y, z, *turn = to_pose(placed.transform)
                    at = _make("geometry_msgs/Point", x, y, z)
                    pose = _make("geometry_msgs/Pose", at, _make("geometry_msgs/Quaternion", *turn))
                    write(name, POSE, frame.stamp - video_delay, placed.frame_id, pose=pose)
            width, height = frame.size
            write(
                topic,
                IMAGE,
                frame.stamp,
                "ultrasound_image",
                height=height,
                width=width,
                encoding="mono8" if frame.image.ndim == 2 else "bgr8",
                is_bigendian=0,
                step=frame.image.size // height,
                data=np.ravel(frame.image),
            )


def _make(kind: str, *fields: Any) -> Any:
    return _types().types[kind.replace("/", "/msg/")](*fields)
