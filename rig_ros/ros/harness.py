"""Run a real node in its own process, and meet it as a scanner and a controller would."""

import json
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.ros.messages import image_message
from sono_ros.ros.status import status_values

_MODULES = {
    "mrtrack": "mrtrack_ros.ros.node",
    "trachea": "trachea_ros.ros.node",
    "microntracker": "rig_ros.ros.microntracker",
    "plain": "rig_ros.bench.ros.plain_node",
}


class Harness(Node):
    """The node `name` runs in a fresh namespace, so nothing here can reach a live controller.

    One that is `beside` another shares its namespace, and spins with it. `program` starts it in
    place of this installation's module.
    """

    def __init__(
        self,
        name: str,
        params: Mapping[str, Any],
        remappings: Mapping[str, str] | None = None,
        log: IO[str] | int | None = None,
        beside: "Harness | None" = None,
        program: Sequence[str] = (),
    ):
        namespace = beside.get_namespace() if beside else f"/demo_{uuid.uuid4().hex[:8]}"
        super().__init__(f"{name}_harness", namespace=namespace)
        self.target, self.started_at = name, time.time()
        command = [*(program or (sys.executable, "-m", _MODULES[name])), "--ros-args"]
        command += ["-r", f"__ns:={self.get_namespace()}"]
        for pair in (remappings or {}).items():
            command += ["-r", ":=".join(pair)]
        for key, value in params.items():
            command += ["-p", f"{key}:={json.dumps(value)}"]
        self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self._spinner: Any = beside._spinner if beside else SingleThreadedExecutor()
        self._spinner.add_node(self)
        self.scanner: Any = None
        self.statuses: list[dict[str, str]] = []
        self.create_subscription(DiagnosticArray, f"{name}/status", self._on_status, 100)

    def __enter__(self) -> "Harness":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._spinner.remove_node(self)
        if not self._spinner.get_nodes():
            self._spinner.shutdown()
        self.destroy_node()

    def listen(
        self, kind: type, topic: str, keep: Callable[[Any], Any] = lambda message: message
    ) -> list[tuple[int, Any]]:
        """A list that fills with the node's messages on `topic`, each with its arrival in ns."""
        heard: list[tuple[int, Any]] = []
        self.create_subscription(
            kind,
            f"{self.target}/{topic}",
            lambda message: heard.append((time.time_ns(), keep(message))),
            100,
        )
        return heard

    def connect(self) -> None:
        """Wait until the node is active, and it and every subscription here have met."""
        self.scanner = self.create_publisher(Image, "image", 1)
        self.wait_until(lambda: self.statuses, 300)
        if self.statuses[-1]["reason"].startswith("not configured"):
            raise SonoError(f"{self.target} is {self.statuses[-1]['reason']}")
        self.wait_until(self.scanner.get_subscription_count)
        self.spin_for(0.5)

    def show(self, image: Array) -> Header:
        """Publish a picture, stamped now."""
        message = image_message(image, Header(frame_id="scanner"))
        message.header.stamp = self.get_clock().now().to_msg()
        self.scanner.publish(message)
        return message.header

    def spin_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._spinner.spin_once(timeout_sec=left)

    def wait_until(self, done: Callable[[], object], seconds: float = 30) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SonoError(f"{self.target} did not answer. Last status: {self.statuses[-1:]}")
            self._spinner.spin_once(timeout_sec=0.02)

    def usage(self) -> tuple[float, float]:
        """The node's memory in MB, less DDS's shared segments, and its CPU time so far in s."""
        process = psutil.Process(self.process.pid)
        memory, cpu = process.memory_info(), process.cpu_times()
        return (memory.rss - memory.shared) / 1e6, cpu.user + cpu.system

    def stop(self, how: signal.Signals = signal.SIGINT) -> int:
        self.process.send_signal(how)
        try:
            return self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def _on_status(self, message: DiagnosticArray) -> None:
        self.statuses.append(status_values(message))
