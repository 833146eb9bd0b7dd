import json

from sono_ros.recordings.inputs import open_recording


def test_the_demo_reports_what_arrived_and_writes_its_video(command, engine, tmp_path):
    assert "latency p99" in command("sono", "demo", "--seconds", 3, "--fps", 10, "--out", tmp_path)
    rows = json.loads((tmp_path / "mrtrack.json").read_text())["rows"]
    figures = {row["measure"]: row["value"] for row in rows}
    assert figures["frames sent"] == open_recording(tmp_path / "mrtrack.mp4").length == 30
    assert figures["mean error, mm"] < 2
