"""That the benchmarks run and pair their figures rightly. How fast anything is, is not asserted."""

import json

import pytest

from rig_ros.bench.clip import SMALL, BenchClip
from rig_ros.bench.live import LiveRun
from rig_ros.bench.nodes import NEEDLE
from rig_ros.bench.suite import measure_live

pytestmark = [pytest.mark.ros, pytest.mark.usefixtures("engine", "trachea_engine")]


def test_the_command_saves_its_figures_with_the_machine(command, tmp_path):
    options = ["--only", "update", "--only", "both", "--seconds", 0.2, "--seed", 1]
    command("trachea", "bench", *options, "--out", tmp_path / "speed.json")
    saved = json.loads((tmp_path / "speed.json").read_text())
    peer, ours, *_, neck, needle = saved["rows"]
    assert "cores of" in saved["machine"]
    assert ours["times_faster"] == pytest.approx(ours["fps"] / peer["fps"])
    for live in (neck, needle):
        assert live["frames"] == 18
        assert 0 < live["p50_ms"] <= live["p99_ms"] <= live["max_ms"]
        assert live["missed_%"] < 100
        assert live["memory_mb"] > 20


def test_the_plain_node_and_compressed_frames_give_results(tmp_path):
    nodes = [(BenchClip.simulate(NEEDLE, 1, tmp_path / "clip"), {})]
    for live in (
        LiveRun(nodes, 1, SMALL, 10, plain=True),
        LiveRun(nodes, 1, SMALL, 10, compressed=True),
    ):
        (figures,) = measure_live(live)
        assert figures["fps"] > 0


def test_the_needle_is_timed_beside_its_peer(command, tmp_path):
    command("mrtrack", "bench", "--only", "update", "--seconds", 0.1, "--out", tmp_path / "s.json")
    peer, ours, *_ = json.loads((tmp_path / "s.json").read_text())["rows"]
    assert ours["times_faster"] == pytest.approx(peer["p50_ms"] / ours["p50_ms"])
