import time
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from plus_server import PlusServer, encode

from rig_ros.ros.harness import Harness
from sono_ros.geometry.poses import stamp_seconds
from sono_ros.geometry.transforms import apply, from_pose

POSE = from_pose([10, -20, 900, 0.1, 0.7, 0.1, 0.7])


def test_poses_visibility_and_reconnection(ros, tmp_path):
    rig = SimpleNamespace(needle=POSE, up=True)

    def tick(now):
        return rig.up and encode("Probe", POSE, now + 3600) + encode(
            "Needle", rig.needle, now + 3600
        )

    (tmp_path / "c.yaml").write_text("format: 1\nneedle_tip_mm: [0, 0, 100]")
    with (
        PlusServer(tick) as server,
        Harness(
            "microntracker", {"port": server.port, "calibration": str(tmp_path / "c.yaml")}
        ) as node,
    ):
        probes, tips = node.listen(PoseStamped, "probe"), node.listen(PoseStamped, "needle_tip")
        node.wait_until(lambda: probes and tips)
        probe, tip = probes[-1][1], tips[-1][1].pose.position
        assert (probe.header.frame_id, probe.pose.position.z) == ("tracker", pytest.approx(0.9))
        assert stamp_seconds(probe.header.stamp) == pytest.approx(time.time(), abs=30)
        assert [tip.x, tip.y, tip.z] == pytest.approx(
            apply(POSE, np.array([0, 0, 100])) / 1000, abs=1e-6
        )

        rig.needle = np.eye(4)
        node.wait_until(lambda: node.statuses and node.statuses[-1]["needle"] == "hidden")
        node.spin_for(0.2)
        probes.clear(), tips.clear()
        node.wait_until(lambda: len(probes) > 5)
        assert not tips

        rig.up = False
        node.wait_until(lambda: "no PlusServer" in node.statuses[-1]["reason"])
        rig.up, rig.needle = True, POSE
        node.wait_until(lambda: tips)
        assert node.stop() == 0


def test_with_every_marker_hidden_the_connection_stands(ros):
    with (
        PlusServer(lambda _: b"") as server,
        Harness("microntracker", {"port": server.port}) as node,
    ):
        node.wait_until(lambda: node.statuses and node.statuses[-1]["state"] == "connected")
        node.statuses.clear()
        node.spin_for(3.5)
    assert {(status["state"], status["probe"]) for status in node.statuses} == {
        ("connected", "hidden")
    }
    assert server.connections == 1
