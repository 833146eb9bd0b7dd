import csv
import json

import cv2

from sono_ros.recordings.inputs import open_recording


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_simulate_segment_and_evaluate(command, trachea_engine, tmp_path):
    clip, out = tmp_path / "clip", tmp_path / "result"
    command("trachea", "simulate", "--out", clip, "--height", 200, "--format", "png")
    options = ["--segmenter", "unet", "--calibration", clip / "calibration.yaml"]
    command("trachea", "segment", clip, "--out", out, "--video", out / "overlay.mp4", *options)
    landmarks, count = rows(out / "landmarks.csv"), len(list((clip / "masks").iterdir()))
    assert list(landmarks[0])[:6] == ["frame", "stamp", "label", "x_px", "y_px", "confidence"]
    assert [row["label"] for row in landmarks[:2]] == ["TC", "CC"]
    assert {row["site"] for row in rows(out / "sites.csv")} == {"T2-T3"}
    assert all(float(row["confidence"]) >= 0.98 for row in rows(out / "sites.csv"))
    air = rows(out / "airway.csv")[0]
    assert list(air)[:6] == ["frame", "stamp", "x_px", "y_px", "x_m", "y_m"]
    assert 0.002 < float(air["y_m"]) < 0.04
    assert len(rows(out / "frames.csv")) == open_recording(out / "masks").length == count
    assert open_recording(out / "overlay.mp4").length == count
    assert "Choose another" in command(
        "trachea", "segment", clip, "--out", out, *options, fails=True
    )

    command("trachea", "evaluate", clip, "--segmenter", "unet", "--out", tmp_path / "scores.json")
    ours, paper = json.loads((tmp_path / "scores.json").read_text())["rows"]
    assert ours["dice"] > 0.85
    assert ours["wrong_%"] == 0 < paper["wrong_%"]


def test_one_image_with_sam2_and_no_scale(command, trachea_engine, neck, tmp_path):
    cv2.imwrite(str(tmp_path / "neck.png"), neck.images[0])
    assert "no scale" in command(
        "trachea", "segment", tmp_path / "neck.png", "--out", tmp_path / "out"
    )
    first = rows(tmp_path / "out" / "landmarks.csv")[0]
    assert (first["label"], first["x_m"]) == ("TC", "")
    assert {0, 1, 2} <= set(cv2.imread(str(tmp_path / "out/masks/000000.png"), 0).ravel())
