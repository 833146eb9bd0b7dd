import csv
import json
import math
import subprocess
import sys

import cv2
import pytest

from mrtrack_ros.output.offline import COLUMNS
from sono_ros.recordings.inputs import open_recording


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def folder(tmp_path, clip, engine):
    (tmp_path / "in").mkdir()
    for number, image in enumerate(clip.images[:12]):
        cv2.imwrite(str(tmp_path / "in" / f"{number}.png"), image)
    return tmp_path / "in"


@pytest.mark.parametrize("format", ["mp4", "png", "mcap"])
def test_simulate_track_and_evaluate_agree(command, engine, tmp_path, format):
    clip, out, video = tmp_path / "clip", tmp_path / "tips.csv", tmp_path / "overlay.mp4"
    command("mrtrack", "simulate", "--out", clip, "--format", format, "--height", 201, "--seed", 1)
    truth = [(float(row["x_px"]), float(row["y_px"])) for row in rows(clip / "tips.csv")]
    options = ["--tip", "{},{}".format(*truth[0]), "--calibration", clip / "calibration.yaml"]
    command("mrtrack", "track", clip, *options, "--out", out, "--video", video)
    tracked = rows(out)
    assert list(tracked[0])[:6] == ["frame", "stamp", "state", "x_px", "y_px", "confidence"]
    assert len(tracked) == len(truth) == open_recording(video).length
    assert tracked[-1]["frame_id"] == "ultrasound_image"
    errors = [
        math.dist((float(row["x_px"]), float(row["y_px"])), tip)
        for row, tip in zip(tracked[1:], truth[1:], strict=True)
    ]
    command("mrtrack", "evaluate", clip, "--out", tmp_path / "scores.json")
    (scores,) = json.loads((tmp_path / "scores.json").read_text())["rows"]
    assert scores["err_px"] == pytest.approx(sum(errors) / len(errors), abs=0.02)
    assert scores["err_mm"] < 1.5


def test_a_broken_image_is_one_fault_row(command, folder, clip, tmp_path):
    (folder / "5.png").write_bytes(b"not a picture")
    tip = "{},{}".format(*clip.tips[0])
    output = command("mrtrack", "track", folder, "--tip", tip, "--out", tmp_path / "tips.csv")
    assert "5.png" in output
    assert "no scale" in output
    tracked = rows(tmp_path / "tips.csv")
    assert [row["state"] for row in tracked[4:7]] == ["tracking", "fault", "tracking"]
    assert tracked[5]["x_px"] == tracked[6]["x_m"] == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tip", "9999,1"], "outside the 435x300 image"),
        (["--tip", "1"], "give [x, y]"),
        (["--model", "nowhere"], "mrtrack train"),
        (["--video", "overlay.txt"], "must end in"),
    ],
)
def test_a_failed_run_keeps_the_earlier_result(command, folder, tmp_path, options, message):
    out = tmp_path / "tips.csv"
    out.write_text(earlier := ",".join(COLUMNS) + "\nearlier")
    assert message in command("mrtrack", "track", folder, "--out", out, *options, fails=True)
    assert out.read_text() == earlier
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "tips.csv"]


def test_tracking_offline_needs_neither_ros_nor_torch(folder, tmp_path):
    script = "import sys; sys.modules.update(rclpy=None, torch=None)\n"
    script += "import mrtrack_ros.cli as cli; cli.main()"
    arguments = ["track", folder, "--out", tmp_path / "tips.csv"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    first, *later = rows(tmp_path / "tips.csv")
    assert (first["state"], first["x_px"], len(later)) == ("searching", "", 11)
