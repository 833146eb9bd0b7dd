"""Be the scanner and the controller of live nodes, and time each result against its frame."""

import gc
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from rig_ros.bench.figures import Row, row
from rig_ros.bench.live import LiveRun
from rig_ros.ros.harness import Harness
from rig_ros.ros.stream import Stream, stream
from sono_ros.imaging.frames import back_and_forth
from sono_ros.ros.messages import image_message
from sono_ros.ros.process import keep_on_this_machine, ros_process

_RESULTS = {"tip": PoseStamped, "mask": Image}


def measure(live: LiveRun) -> list[Row]:
    keep_on_this_machine()
    count, width = round(live.seconds * live.fps), live.size[0] // len(live.nodes)
    half = (width, live.size[1])
    length = min(count, *(len(clip.pictures) for clip, _ in live.nodes))
    # Made beforehand, so that this process takes no more of the cores than a grabber would.
    halves = zip(*(clip.frames(half, length) for clip, _ in live.nodes), strict=True)
    messages = [_message(np.hstack([f.image for f in each]), live.compressed) for each in halves]
    with _untuned() if live.plain else ros_process([]) as running, ExitStack() as stack:
        nodes: list[Harness] = []
        heard = []
        for place, (clip, given) in enumerate(live.nodes):
            params = {**given, **clip.params(half, place * width)}
            params["image_transport"] = "compressed" if live.compressed else "raw"
            name = "plain" if live.plain else clip.node.name
            node = Harness(name, params, log=subprocess.DEVNULL, beside=nodes[0] if nodes else None)
            nodes.append(stack.enter_context(node))
            result = clip.node.result_topic
            heard.append(node.listen(_RESULTS[result], result, _header_only))
            if live.overlay:
                node.listen(Image, "overlay", _header_only)
        topic = "image/compressed" if live.compressed else "image"
        scanner = nodes[0].create_publisher(type(messages[0]), topic, 1)
        nodes[0].wait_until(lambda: scanner.get_subscription_count() == len(nodes), 300)

        def send(number: int) -> Header:
            message = messages[number]
            message.header.stamp = nodes[0].get_clock().now().to_msg()
            scanner.publish(message)
            return message.header

        if count == 1:
            nodes[0].create_timer(1 / live.fps, lambda: send(0))
            nodes[0].wait_until(lambda: heard[0])
            seconds = heard[0][0][0] / 1e9 - nodes[0].started_at
            return [row("live, from the start to the first result", {"seconds": seconds})]
        nodes[0].spin_for(1)
        # A collection in this process would count as the node's latency.
        gc.disable()
        runs = stream(nodes, send, back_and_forth(length, count), live.fps, running)
    rows = []
    for (clip, _), run, results in zip(live.nodes, runs, heard, strict=True):
        for number, part in enumerate(run.split(live.parts), 1):
            suffix = f", part {number}" if live.parts > 1 else ""
            rows.append(_row(live.name(clip.node.name) + suffix, part, results, live))
    return rows


@contextmanager
def _untuned() -> Iterator[Any]:
    rclpy.init(args=[])
    yield rclpy.ok
    rclpy.try_shutdown()


def _message(image: Any, compressed: bool) -> Any:
    if not compressed:
        return image_message(image, Header())
    return CompressedImage(format="jpeg", data=cv2.imencode(".jpg", image)[1].tobytes())


def _header_only(message: Any) -> Any:
    return SimpleNamespace(header=message.header)


def _row(what: str, run: Stream, heard: list[tuple[int, Any]], live: LiveRun) -> Row:
    """A frame is missed if not even a status came for it. The peer has no status."""
    latencies, frames = run.latencies_ms(heard), len(run.stamps_ns)
    ages = [float(s["mask_age_ms"]) for s in run.statuses if s and s.get("mask_age_ms")]
    figures = {
        "frames": frames,
        "fps": len(latencies) / run.seconds,
        "missed_%": None if live.plain else 100 * run.statuses.count(None) / frames,
        "cpu_%": 100 * (run.cpu_s[-1] - run.cpu_s[0]) / run.seconds,
        "memory_mb": max(run.memory_mb),
    }
    return row(what, figures | {"oldest_key_frame_ms": max(ages, default=None)}, latencies)
