"""From a rig file to the processes of a live run."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rig_ros.bringup.plan import Plan
from rig_ros.bringup.rig_file import NODES, Arm, Rig
from sono_ros.arrays import Array
from sono_ros.calibration.model import TRACKER_FRAME, Calibration, read_calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.transforms import rescaled, rigid, to_pose
from sono_ros.recordings.journal import VIEWER_CLICK
from sono_ros.recordings.rig_poses import CARRIER_TOPICS
from sono_ros.system.files import share_path
from sono_ros.system.process_tuning import large_image_environment

TCP_TOPIC = f"/{CARRIER_TOPICS['tcp']}"
_CLICKS = (*(settings.click for settings in NODES.values()), VIEWER_CLICK)
_RESULTS = ("tip", "tip_world", "site", "site_world", "landmarks", "airway")
_RECORDED = ("setup", "journal", "status", *_CLICKS, *_RESULTS)


def input_topics(plan: Plan, rig: Rig, calibration: Calibration) -> dict[str, str]:
    """The nodes' inputs. It is the calibration that says which pose is the probe's."""
    topics = {"image": rig.scanner.topic or "image_raw"}
    if calibration.file.carrier == "tcp" and rig.arm:
        topics["probe_pose"] = TCP_TOPIC
    elif calibration.file.carrier == "marker" and rig.tracker is not None:
        topics["probe_pose"] = CARRIER_TOPICS["marker"]
    if rig.tracker is not None and calibration.file.needle_tip_mm:
        topics["needle_pose"] = "microntracker/needle_tip"
    return {name: plan.topic(topic) for name, topic in topics.items()}


def bringup(rig: Rig, namespace: str, robot_ip: str, rviz: bool, view: bool, record: str) -> Plan:
    plan, calibration = Plan(namespace), Calibration(read_calibration(rig.calibration))
    topics = input_topics(plan, rig, calibration)
    if rig.scanner.device:
        # YUYV is what grabbers send. Left as it is, it takes no conversion and two bytes a pixel.
        settings = {"video_device": rig.scanner.device, "image_size": list(rig.scanner.size)}
        settings |= {
            "pixel_format": "YUYV",
            "output_encoding": "yuv422_yuy2",
            "camera_frame_id": "screen",
        }
        plan.add(
            "v4l2_camera",
            "v4l2_camera_node",
            parameters=[settings],
            additional_env=large_image_environment(),
        )
    _add_arm(plan, rig.arm, robot_ip)
    if rig.tracker is not None:
        plan.add_ours("microntracker", rig.tracker_params(), {})
    for node in rig.nodes:
        plan.add_ours(node, rig.node_params(node), topics)
        if view:
            plan.add_viewer(node)
    if "probe_pose" not in topics:
        plan.notes.append("No world results: the calibration names no carrier that this rig has.")
    _add_static_frames(plan, rig, calibration)
    if rviz:
        frames = [scale.frame_id for scale in calibration.scales.values()] or ["ultrasound_image"]
        fixed = calibration.pose_frame if "probe_pose" in topics else frames[0]
        plan.add(
            "rviz2", "rviz2", arguments=["-d", str(share_path("config", "rig.rviz")), "-f", fixed]
        )
    if record:
        _add_recorder(plan, rig, topics, Path(record).expanduser())
    return plan


def _add_arm(plan: Plan, arm: Arm | None, robot_ip: str) -> None:
    if bool(robot_ip) != bool(arm and arm.mode == "real"):
        raise SonoError(
            "robot_ip:= and the rig file's `arm: mode: real` go together. Give both or neither."
        )
    if not arm or arm.mode == "running":
        return
    mock = str(arm.mode == "mock").lower()
    # Humble knows only the first spelling and later releases only the second. Either ignores the
    # other, and would then dial the arm.
    arguments = {"use_fake_hardware": mock, "use_mock_hardware": mock, "ur_type": arm.ur_type}
    arguments |= {"robot_ip": robot_ip or "127.0.0.1", "launch_rviz": "false"}
    if arm.mode == "real" and not Path(arm.kinematics_params_file).is_file():
        raise SonoError(
            "A real arm needs its kinematics_params_file, without which it is centimetres off. "
            "Make one with `ros2 launch ur_calibration calibration_correction.launch.py`."
        )
    if arm.kinematics_params_file:
        arguments["kinematics_params_file"] = arm.kinematics_params_file
    if arm.mode == "mock":
        plan.notes.append(f"A mock arm publishes no {TCP_TOPIC}, so it gives no world results.")
    plan.packages.add("ur_robot_driver")
    plan.includes.append(
        {"package": "ur_robot_driver", "file": "ur_control.launch.py", "arguments": arguments}
    )


def _add_static_frames(plan: Plan, rig: Rig, calibration: Calibration) -> None:
    def link(parent: str, child: str, child_to_parent: Array) -> None:
        values = zip(("x", "y", "z", "qx", "qy", "qz", "qw"), to_pose(child_to_parent), strict=True)
        arguments = [text for name, value in values for text in (f"--{name}", f"{value:.9f}")]
        arguments += ["--frame-id", parent, "--child-frame-id", child]
        plan.add(
            "tf2_ros", "static_transform_publisher", name=f"{child}_frame", arguments=arguments
        )

    file, scales = calibration.file, list(calibration.scales.values())
    if file.tracker_to_base and rig.arm and rig.tracker is not None:
        link(calibration.arm_frame, TRACKER_FRAME, rescaled(np.array(file.tracker_to_base), 0.001))
    if not scales or scales[0].plane_to_carrier is None:
        return
    if len(scales) > 1 and any(scale.frame_id != "ultrasound_probe" for scale in scales):
        plan.notes.append(
            "No TF to the image, which moves with the depth: give each depth its --face."
        )
    elif file.carrier == "tcp" and rig.arm:
        tcp = rigid(
            Rotation.from_rotvec(rig.arm.tcp_offset[3:]).as_matrix(), rig.arm.tcp_offset[:3]
        )
        link("tool0", scales[0].frame_id, tcp @ scales[0].plane_to_carrier)
    elif file.carrier == "marker" and rig.tracker is not None:
        link("probe_marker", scales[0].frame_id, scales[0].plane_to_carrier)


def _add_recorder(plan: Plan, rig: Rig, inputs: dict[str, str], folder: Path) -> None:
    if folder.exists():
        raise SonoError(f"record:={folder} already exists. Name a new folder.")
    topics = inputs | {
        "image": inputs["image"] + ("/compressed" if rig.scanner.transport == "compressed" else "")
    }
    names = [*topics.values(), TCP_TOPIC, "/tf", "/tf_static"]
    names += [plan.topic(f"{node}/{name}") for node in rig.nodes for name in _RECORDED]
    pattern = "|".join(
        [*map(re.escape, dict.fromkeys(names)), plan.topic("microntracker/[a-z0-9_]+")]
    )
    plan.packages |= {"ros2bag", "rosbag2_storage_mcap"}
    # A pattern, because the way to list topics changed between releases.
    options = ["-s", "mcap", "--storage-preset-profile", "zstd_fast", "-o", str(folder)]
    command = ["ros2", "bag", "record", *options, "-e", f"^({pattern})$"]
    # Long enough to close the bag, which is not whole until then.
    plan.commands.append(
        {"cmd": command, "additional_env": large_image_environment(), "sigterm_timeout": "30"}
    )
