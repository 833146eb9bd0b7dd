import json

import pytest

from sono_ros.recordings.inputs import open_recording

pytestmark = pytest.mark.ros


def test_the_demo_reports_what_arrived_and_writes_its_videos(command, tmp_path):
    assert "latency p99" in command("sono", "demo", "--seconds", 3, "--fps", 10, "--out", tmp_path)
    needle, trachea = (
        {row["measure"]: row["value"] for row in json.loads(path.read_text())["rows"]}
        for path in (tmp_path / "mrtrack.json", tmp_path / "trachea.json")
    )
    assert needle["frames sent"] == open_recording(tmp_path / "mrtrack.mp4").length == 30
    assert needle["mean error, mm"] < 2
    assert open_recording(tmp_path / "trachea.mp4").length > 0
    assert trachea["mean Dice"] > 0.8
    assert trachea["frames with a wrong number"] == 0
