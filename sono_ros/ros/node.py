"""The base of both perception nodes: lifecycle, frames in, status out."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.geometry.poses import RECENT_S
from sono_ros.imaging.encodings import decode_message
from sono_ros.imaging.frames import Frame
from sono_ros.imaging.gate import check_clock
from sono_ros.params import PerceptionParams
from sono_ros.recordings import journal
from sono_ros.recordings.journal import VIEWER_CLICK, Tracker
from sono_ros.ros.display import Display
from sono_ros.ros.image_input import ImageInput
from sono_ros.ros.messages import to_nanoseconds, to_stamp
from sono_ros.ros.parameters import declare_parameters, read_parameters
from sono_ros.ros.process import ros_process
from sono_ros.ros.status import StatusPublisher, stamp_text
from sono_ros.ros.world import WorldResults

P = TypeVar("P", bound=PerceptionParams)
T = TypeVar("T", bound=Tracker[Any])

_STATUS_KEYS = ("image_stamp", "measurement_stamp", "age_ms", "latency_ms", "world")
_WATCHDOG_S, _SILENT_AFTER_S = 0.1, 0.3


@dataclass(frozen=True)
class FrameResult:
    """What a node has to say once it has published a frame's results."""

    status: dict[str, str]
    """`state`, `reason` and the node's own keys."""
    good: bool
    """The state is the one that a controller is waiting for."""
    measured: bool
    """This frame gave a result."""
    picture: Callable[[], Array]
    markers: Callable[[], list[Marker]]


class PerceptionNode(LifecycleNode, ABC, Generic[P, T]):
    def __init__(self, settings: type[P], status_keys: tuple[str, ...]):
        super().__init__(settings.node)
        self._settings = settings
        self.tracker: T | None = None
        self._input: ImageInput | None = None
        self._configuration_error = ""
        self._heard_at = 0.0
        declare_parameters(self, settings)
        self.add_on_set_parameters_callback(self._guard_parameters)
        self._status = StatusPublisher(self, _STATUS_KEYS + status_keys, "ultrasound")
        self._display = Display(self)
        self.world = WorldResults(self)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._setup = self.create_publisher(String, "~/setup", latched)
        self._journal = self.create_publisher(String, "~/journal", 100)
        self.create_service(Trigger, "~/reset", self._on_reset)
        self._click = settings.click
        for topic in (self._click, VIEWER_CLICK):
            self.create_subscription(Point, f"~/{topic}", self._on_click, 1)
        # A steady clock, because simulated time stops when a bag does.
        self.create_timer(_WATCHDOG_S, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @abstractmethod
    def load(self, params: P) -> T:
        """Make the node's tracker. Raises SonoError."""

    @abstractmethod
    def process(self, tracker: T, frame: Frame, header: Header, taken: Time) -> FrameResult:
        """Publish one frame's results. `taken` stamps the metric ones. Raises BadFrameError."""

    def with_poses(self, frame: Frame, taken_s: float) -> Frame:
        return replace(frame, carrier=self.world.poses.at(taken_s, RECENT_S))

    def note(self, entry: Callable[[], str]) -> None:
        """Add to the journal, if it is being recorded."""
        if self._journal.get_subscription_count():
            self._journal.publish(String(data=entry()))

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            params = read_parameters(self, self._settings)
            self.get_logger().info("Loading the model. Its first start converts it, and is slow.")
            self.tracker = self.load(params)
        except Exception as error:  # rclpy would swallow it, and the cause with it.
            self._configuration_error = f"not configured: {_describe(error)}"
            self.get_logger().error(self._configuration_error)
            return TransitionCallbackReturn.FAILURE
        self._params, self._configuration_error = params, ""
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self.tracker
        self._input = ImageInput(self, self._params.image_transport, self._on_image)
        topics = {"image": self._input.topic, "probe_pose": self.resolve_topic_name("probe_pose")}
        self._setup.publish(String(data=journal.setup_entry(self._params, self.tracker, topics)))
        self._heard_at = time.monotonic()
        self.get_logger().info("Active.")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._input:
            self._input.close()
            self._input = None
            self._forget()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.tracker = None
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self._configuration_error = ""
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self._display.close()
        if self.tracker:
            self.trigger_shutdown()
        super().destroy_node()

    def _guard_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        if self.tracker and any(change.name in self._settings.model_fields for change in changes):
            reason = "Parameters are read on configure. Deactivate and clean up the node first."
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self.tracker is not None
        response.message = "reset" if response.success else "the node is not configured"
        if response.success:
            self._forget()
        return response

    def _on_click(self, point: Point) -> None:
        try:
            if not self.tracker:
                raise SonoError("the node is not configured")
            getattr(self.tracker, self._click)((point.x, point.y))
            self.note(lambda: journal.command_entry(self._click, (point.x, point.y)))
        except SonoError as error:
            self.get_logger().warning(f"The selection is ignored: {error}")

    def _forget(self) -> None:
        assert self.tracker
        self.note(lambda: journal.command_entry("reset"))
        self.tracker.reset()
        self.world.clear()

    def _on_image(self, message: Any) -> None:
        if not (self._input and self.tracker):
            return
        began, header = time.monotonic(), message.header
        stamp_ns, result = to_nanoseconds(header.stamp), None
        taken_ns = stamp_ns - round((self.tracker.calibration.video_delay or 0) * 1e9)
        values = {"state": "fault", "image_stamp": stamp_text(stamp_ns)}
        try:
            if min(stamp_ns, taken_ns) <= 0:
                raise BadFrameError("the image's stamp is zero, so no result could be timed")
            check_clock(stamp_ns / 10**9, self.get_clock().now().nanoseconds / 1e9)
            frame = self.with_poses(
                Frame(decode_message(message), stamp_ns / 10**9), taken_ns / 1e9
            )
            self.note(lambda: journal.frame_entry(frame))
            result = self.process(self.tracker, frame, header, to_stamp(taken_ns))
            values |= result.status | {"world": self.world.reason or "ok"}
        except Exception as error:  # Whatever one frame does, the next gets its chance.
            if not isinstance(error, BadFrameError):
                self._forget()
            values["reason"] = _describe(error)
            self.get_logger().warning(f"Frame dropped: {values['reason']}", throttle_duration_sec=2)
        if result and result.measured:
            values["measurement_stamp"] = stamp_text(taken_ns)
        self._heard_at = time.monotonic()
        values["age_ms"] = f"{(self.get_clock().now().nanoseconds - stamp_ns) / 1e6:.1f}"
        values["latency_ms"] = f"{1000 * (self._heard_at - began):.2f}"
        self._status.publish(values, bool(result and result.good))
        if result:
            self._display.show(header, result.picture, result.markers)

    def _watch(self) -> None:
        self.world.flush()
        if self._input:
            self._input.match_publishers()
            if time.monotonic() - self._heard_at > _SILENT_AFTER_S:
                self._status.publish({"state": "fault", "reason": self._input.explain_silence()})
        elif self._configuration_error:
            self._status.publish({"state": "fault", "reason": self._configuration_error})
        self._status.summarise_if_due(self._input is not None)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, SonoError) else repr(error)


def run_node(name: str, make: Callable[[], PerceptionNode[Any, Any]]) -> None:
    with ros_process(node=name) as running:
        node, executor = make(), SingleThreadedExecutor()
        executor.add_node(node)
        if node.get_parameter("autostart").value is not False:
            configured = node.trigger_configure() == TransitionCallbackReturn.SUCCESS
            if configured:
                node.trigger_activate()
        while running():
            try:
                executor.spin_once(timeout_sec=_WATCHDOG_S)
            except RuntimeError as error:
                # rclpy raises when it is asked for a lifecycle transition that is not open.
                node.get_logger().error(str(error), throttle_duration_sec=1)
        executor.shutdown()
        node.destroy_node()
