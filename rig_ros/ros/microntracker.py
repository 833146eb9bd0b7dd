"""The `microntracker` node: PlusServer's markers as poses. A hidden marker gives none."""

import sys
import time
from typing import Any

from geometry_msgs.msg import PoseStamped, TransformStamped, Vector3
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from mrtrack_ros.tracking.needle_pose import needle_tip
from rig_ros.optical_tracker.igtl import Transform
from rig_ros.optical_tracker.params import OpticalTrackerParams
from rig_ros.optical_tracker.plus_client import PlusClient
from rig_ros.optical_tracker.remote_clock import RemoteClock
from sono_ros.calibration.model import TRACKER_FRAME, Calibration, read_calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import FramedTransform
from sono_ros.ros.messages import pose_message, to_stamp
from sono_ros.ros.parameters import declare_parameters, read_parameters
from sono_ros.ros.process import ros_process
from sono_ros.ros.status import StatusPublisher

_HIDDEN_AFTER_S = 0.2


class MicronTrackerNode(Node):
    def __init__(self) -> None:
        super().__init__("microntracker")
        declare_parameters(self, OpticalTrackerParams, read_only=True)
        params = read_parameters(self, OpticalTrackerParams)
        self._tools = {f"{tool}ToTracker"[:20]: tool.lower() for tool in params.tools}
        self._poses = {
            tool: self.create_publisher(PoseStamped, f"~/{tool}", 20)
            for tool in self._tools.values()
        }
        self._needle_tip = self.create_publisher(PoseStamped, "~/needle_tip", 20)
        self._calibration = Calibration(read_calibration(params.calibration))
        self._tf: Any = None
        if params.publish_tf:
            try:
                from tf2_msgs.msg import TFMessage
            except ImportError as error:
                raise SonoError(
                    "publish_tf needs tf2_msgs: apt install ros-$ROS_DISTRO-tf2-msgs."
                ) from error
            self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self.client, self._remote_clock = PlusClient(params.host, params.port), RemoteClock()
        self._last: dict[str, tuple[float, Transform]] = {}
        self._status = StatusPublisher(self, tuple(self._poses), "optical tracker")
        self.create_timer(0.1, self._report)

    def receive(self) -> None:
        transforms = self.client.poll()
        arrival = self.get_clock().now().nanoseconds / 1e9
        for transform in transforms:
            tool = self._tools.get(transform.name)
            if not tool or (tool in self._last and self._last[tool][1].stamp == transform.stamp):
                continue
            stamp = self._remote_clock.to_local(transform.stamp, arrival)
            if stamp is None:
                transform = Transform(
                    transform.name, transform.stamp, None, "stale, or the clock is settling"
                )
            self._last[tool] = time.monotonic(), transform
            if stamp is not None and transform.matrix is not None:
                self._publish(tool, transform.matrix, to_stamp(round(stamp * 1e9)))

    def _publish(self, tool: str, marker_to_tracker: Any, stamp: Any) -> None:
        pose = pose_message(marker_to_tracker, stamp, TRACKER_FRAME)
        self._poses[tool].publish(pose)
        if self._tf:
            link = TransformStamped(header=pose.header, child_frame_id=f"{tool}_marker")
            at = pose.pose.position
            link.transform.translation = Vector3(x=at.x, y=at.y, z=at.z)
            link.transform.rotation = pose.pose.orientation
            self._tf.publish(self._tf.msg_type(transforms=[link]))
        marker = FramedTransform(TRACKER_FRAME, marker_to_tracker)
        if tool == "needle" and (tip := needle_tip(self._calibration, marker)):
            self._needle_tip.publish(pose_message(tip.transform, stamp, tip.frame_id))

    def _report(self) -> None:
        markers = dict.fromkeys(self._poses, "hidden")
        for tool, (heard_at, transform) in self._last.items():
            if time.monotonic() - heard_at < _HIDDEN_AFTER_S:
                markers[tool] = transform.problem or "visible"
        unseen = ", ".join(
            f"{tool}: {state}" for tool, state in markers.items() if state != "visible"
        )
        state = "fault" if self.client.problem else "connected"
        self._status.publish(
            {"state": state, "reason": self.client.problem or unseen} | markers, not unseen
        )
        self._status.summarise_if_due(active=True)


def main() -> None:
    try:
        with ros_process(node="microntracker") as running:
            node, executor = MicronTrackerNode(), SingleThreadedExecutor()
            executor.add_node(node)
            while running():
                node.receive()
                executor.spin_once(timeout_sec=0)
            node.client.close()
            executor.shutdown()
            node.destroy_node()
    except SonoError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
