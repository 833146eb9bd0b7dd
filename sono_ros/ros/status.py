"""`~/status` with every frame, and its summary on `/diagnostics`."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node


def status_values(message: DiagnosticArray) -> dict[str, str]:
    return {entry.key: entry.value for entry in message.status[0].values}


def stamp_text(nanoseconds: int) -> str:
    return "{}.{:09d}".format(*divmod(nanoseconds, 10**9))


class StatusPublisher:
    def __init__(self, node: Node, keys: tuple[str, ...], hardware: str):
        self._node, self._blank = node, dict.fromkeys(("state", "reason", *keys), "")
        self._hardware = hardware
        self._status = node.create_publisher(DiagnosticArray, "~/status", 10)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._latest: Mapping[str, str] = {}
        self._good, self._frames, self._faults = False, 0, 0
        self._summarised_at = time.monotonic()

    def publish(self, values: Mapping[str, str], good: bool = False) -> None:
        """Publish `~/status`. It always has every key, and one that does not apply is empty."""
        self._latest, self._good = values, good
        self._frames += "image_stamp" in values
        self._faults += "image_stamp" in values and values["state"] == "fault"
        self._status.publish(self._message(self._blank | dict(values)))

    def summarise_if_due(self, active: bool) -> None:
        elapsed = time.monotonic() - self._summarised_at
        if elapsed < 0.95:
            return
        if not active and self._latest.get("state") != "fault":
            self._latest = {"state": "inactive", "reason": "the node is not active"}
            self._good = False
        counts = {"rate_hz": f"{self._frames / elapsed:.1f}", "bad_frames": str(self._faults)}
        counts = counts if "image_stamp" in self._blank else {}
        self._diagnostics.publish(self._message({**self._latest, **counts}))
        self._frames, self._faults, self._summarised_at = 0, 0, time.monotonic()

    def _message(self, values: Mapping[str, str]) -> DiagnosticArray:
        level = DiagnosticStatus.OK if self._good else DiagnosticStatus.WARN
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if values.get("state") == "fault" else level,
            name=self._node.get_fully_qualified_name(),
            message=": ".join(filter(None, (values.get("state"), values.get("reason")))),
            hardware_id=self._hardware,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        return message
