"""The image subscription: the newest frame only, at whatever reliability is on offer."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from sono_ros.system.process_tuning import LOST_FRAMES_ADVICE


class ImageInput:
    """Neither reliability suits every driver: a reliable subscriber hears nothing from a
    best-effort publisher, and a best-effort one loses most large frames from a reliable one."""

    def __init__(self, node: Node, transport: str, receive: Callable[[Any], None]):
        self._node, self._receive = node, receive
        # Resolved first, so that remapping `image` moves its `/compressed` too.
        self._base = node.resolve_topic_name("image")
        self._type = CompressedImage if transport == "compressed" else Image
        compressed = node.resolve_topic_name(f"{self._base}/compressed")
        self.topic = self._base if self._type is Image else compressed
        self._reliability = self._offered() or ReliabilityPolicy.RELIABLE
        self._subscription = self._subscribe()

    def match_publishers(self) -> None:
        offered = self._offered()
        if offered not in (None, self._reliability):
            self.close()
            self._reliability = offered
            self._subscription = self._subscribe()

    def explain_silence(self) -> str:
        kinds = {info.topic_type for info in self._node.get_publishers_info_by_topic(self.topic)}
        if f"sensor_msgs/msg/{self._type.__name__}" in kinds:
            silence = f"no image is arriving on {self.topic}, though it has a publisher"
            lossy = self._offered() == ReliabilityPolicy.BEST_EFFORT
            return f"{silence}. {LOST_FRAMES_ADVICE}" if lossy else silence
        if kinds:
            return f"{self.topic} carries {', '.join(kinds)}, not {self._type.__name__}"
        for transport, topic in (("raw", self._base), ("compressed", f"{self._base}/compressed")):
            if self._node.count_publishers(topic):
                return f"only {topic} is published: set image_transport to {transport}"
        return f"no publisher on {self.topic}: start the scanner's driver, or remap `image`"

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _offered(self) -> ReliabilityPolicy | None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offers = {info.qos_profile.reliability for info in publishers}
        if ReliabilityPolicy.BEST_EFFORT in offers:
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE if offers else None

    def _subscribe(self) -> Any:
        qos = QoSProfile(depth=1, reliability=self._reliability)
        # Remapping would run a second time on a resolved name.
        name = "image" if self._type is Image else f"{self._base}/compressed"
        return self._node.create_subscription(self._type, name, self._receive, qos)
