import re
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from rig_ros.bringup import doctor, playback
from rig_ros.bringup.live import bringup
from rig_ros.bringup.rig_file import Rig
from sono_ros.errors import SonoError
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import write_bag
from sono_ros.system.files import share_path
from sono_ros.system.process_tuning import PROFILE_VARIABLES, large_image_environment

MOVED = [[1, 0, 0, 10], [0, 1, 0, 20], [0, 0, 1, 30], [0, 0, 0, 1]]


@pytest.fixture
def rig(tmp_path):
    def make(carrier="tcp", **changes):
        calibration = {"format": 1, "carrier": carrier, "needle_tip_mm": [0, 0, 100]}
        calibration |= {"marker_to_tcp": MOVED, "tracker_to_base": MOVED}
        calibration["image_to_marker"] = np.diag([0.2, 0.2, 0.2, 1]).tolist()
        values = {"format": 1, "scanner": {"device": "/dev/video0"}, "calibration": "c.yaml"}
        values |= {"arm": {"mode": "running"}, "tracker": None, "nodes": {"mrtrack": None}}
        for name, content in (("c.yaml", calibration), ("rig.yaml", values | changes)):
            (tmp_path / name).write_text(yaml.safe_dump(content))
        return Rig.read(tmp_path / "rig.yaml")

    return make


def plan_of(rig, robot_ip="", record=""):
    return bringup(rig, "lab", robot_ip, True, False, record)


def named(plan, executable):
    return [node for node in plan.nodes if node["executable"] == executable]


def test_the_example_rig_starts_a_grabber_and_a_node_and_no_arm():
    plan = plan_of(Rig.read(share_path("config", "rig.yaml")))
    assert [node["executable"] for node in plan.nodes] == [
        "v4l2_camera_node",
        "mrtrack_node",
        "rviz2",
    ]
    assert not plan.includes


@pytest.mark.parametrize(
    ("carrier", "topic", "parent", "x"),
    [
        ("tcp", "/tcp_pose_broadcaster/pose", "tool0", 0.01),
        ("marker", "/lab/microntracker/probe", "probe_marker", 0),
    ],
)
def test_the_calibrations_carrier_decides_the_wiring(rig, carrier, topic, parent, x):
    plan = plan_of(rig(carrier))
    (node,) = named(plan, "mrtrack_node")
    assert node["namespace"] == "/lab"
    assert dict(node["remappings"]) == {
        "image": "/lab/image_raw",
        "probe_pose": topic,
        "needle_pose": "/lab/microntracker/needle_tip",
    }
    tracker, image = (node["arguments"] for node in named(plan, "static_transform_publisher"))
    assert (tracker[-3], tracker[-1], image[-3], image[-1]) == (
        "base",
        "tracker",
        parent,
        "ultrasound_image",
    )
    assert float(image[1]) == pytest.approx(x)


def test_only_a_given_address_and_kinematics_reach_a_real_arm(rig):
    mock = plan_of(rig(arm={"mode": "mock"})).includes[0]["arguments"]
    assert (mock["use_fake_hardware"], mock["use_mock_hardware"], mock["robot_ip"]) == (
        "true",
        "true",
        "127.0.0.1",
    )
    real = rig(arm={"mode": "real", "kinematics_params_file": "c.yaml"})
    assert plan_of(real, "127.0.0.9").includes[0]["arguments"]["robot_ip"] == "127.0.0.9"
    for described, address, reason in (
        (real, "", "go together"),
        (rig(arm={"mode": "mock"}), "127.0.0.9", "go together"),
        (rig(arm={"mode": "real"}), "127.0.0.9", "kinematics_params_file"),
        (rig(nodes={"mrtrack": {"coast": 1}}), "", "coast_time"),
    ):
        with pytest.raises(SonoError, match=reason):
            plan_of(described, address)


def test_a_missing_driver_is_named_with_its_remedy(rig, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    with pytest.raises(SonoError, match=r"apt install .*ros-jazzy-ur-robot-driver"):
        plan_of(rig(arm={"mode": "mock"})).check_packages()


def test_the_recorder_takes_what_reproduces_a_run_and_no_pictures_for_people(rig, tmp_path):
    pattern = plan_of(rig(), record=str(tmp_path / "run")).commands[0]["cmd"][-1]
    for topic in (
        "image_raw",
        "mrtrack/setup",
        "mrtrack/journal",
        "mrtrack/select_tip",
        "microntracker/needle",
    ):
        assert re.search(pattern, f"/lab/{topic}")
    assert re.search(pattern, "/tcp_pose_broadcaster/pose")
    assert not re.search(pattern, "/lab/mrtrack/overlay")


def test_a_replay_keeps_its_topics_and_its_clock_to_itself(rig, tmp_path):
    write_bag(tmp_path / "bag", "/us/raw", [Frame(np.zeros((8, 8), np.uint8), 1.0)])
    node, player = playback.replay(tmp_path / "bag", rig(), "replay", False, {}).nodes
    assert node["parameters"][0]["use_sim_time"]
    assert dict(node["remappings"]) == {"/clock": "/replay/clock"}
    assert dict(player["remappings"]) == {"/clock": "/replay/clock", "/us/raw": "/replay/image"}
    with pytest.raises(SonoError, match="namespace of its own"):
        playback.replay(tmp_path / "bag", rig(), "/", False, {})


@pytest.mark.ros
@pytest.mark.parametrize("exported", [False, True])
def test_localhost_only_keeps_our_dds_profile_on_loopback(monkeypatch, exported):
    for name in PROFILE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    if exported:
        monkeypatch.setenv(PROFILE_VARIABLES[1], str(share_path("config", "fastdds.xml")))
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    (profile,) = {path for name, path in large_image_environment().items() if "PROFILES" in name}
    _, udp = ElementTree.parse(profile).iterfind(".//{*}transport_descriptor")
    assert [entry.text for entry in udp.iterfind(".//{*}address")] == ["127.0.0.1"]


def test_the_doctor_notices_a_stream_that_loses_half_its_frames():
    def verdict(arrived):
        stamps = (np.flatnonzero(arrived) + rng.normal(0, 0.05, arrived.sum())) / 30
        heard = doctor.TopicSample("/image", 4, "", True, [0.01] * len(stamps), stamps.tolist())
        return next(doctor.check_stream("image", heard, 10, 0.25))

    rng = np.random.default_rng(0)
    assert verdict(rng.random(120) < 0.97).level == "ok"
    lossy = verdict(rng.random(120) < 0.5)
    assert (lossy.level, "fastdds.xml" in lossy.text) == ("problem", True)


def test_the_package_depends_on_what_its_messages_tell_users_to_run():
    needed = {
        entry.text for entry in ElementTree.parse(share_path("package.xml")).iter("exec_depend")
    }
    assert {"ur_calibration", "compressed_image_transport"} <= needed
