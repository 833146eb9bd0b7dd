"""`~/overlay` and `~/markers`. They are for people, and never delay a result."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from sono_ros.arrays import Array
from sono_ros.ros.messages import image_message

_SHORTEST_INTERVAL_S = 0.06
_MARKER_LIFETIME_NS = 300_000_000


class Display:
    """Draws in a thread of its own, only while someone looks, and skips what it has no time for."""

    def __init__(self, node: Node):
        self._logger = node.get_logger()
        self._overlay = node.create_publisher(Image, "~/overlay", 1)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        self._thread = ThreadPoolExecutor(1, "display")
        self._job: Future[None] | None = None
        self._shown_at = 0.0

    def show(
        self, header: Header, picture: Callable[[], Array], markers: Callable[[], list[Marker]]
    ) -> None:
        if self._job and not self._job.done():
            return
        if self._job and (error := self._job.exception()):
            self._logger.error(f"Drawing failed: {error!r}", throttle_duration_sec=5)
        self._job = None
        watched = self._overlay.get_subscription_count() or self._markers.get_subscription_count()
        if watched and time.monotonic() - self._shown_at >= _SHORTEST_INTERVAL_S:
            self._shown_at = time.monotonic()
            self._job = self._thread.submit(self._draw, header, picture, markers)

    def close(self) -> None:
        self._thread.shutdown()

    def _draw(
        self, header: Header, picture: Callable[[], Array], markers: Callable[[], list[Marker]]
    ) -> None:
        if self._markers.get_subscription_count():
            shown = markers()
            for number, marker in enumerate(shown):
                marker.id, marker.lifetime.nanosec = number, _MARKER_LIFETIME_NS
            self._markers.publish(
                MarkerArray(markers=[Marker(action=Marker.DELETEALL, id=-1), *shown])
            )
        if self._overlay.get_subscription_count():
            self._overlay.publish(image_message(picture(), header))
