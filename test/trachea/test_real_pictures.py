"""The shipped weights on real stills. They are development data, and were never trained on."""

import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sono_ros.imaging.frames import Frame
from sono_ros.recordings.images import read_image
from trachea_ros.estimate import AirLine
from trachea_ros.evaluation.points import measure_still, read_stills, summarise_stills
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker


@pytest.fixture(scope="module")
def look(trachea_engine):
    def look(image):
        return Tracker(Params(segmenter="unet"), trachea_engine).update(Frame(image, 0))

    return look


def on_a_screen(image):
    screen = np.zeros((720, 1280), np.uint8)
    screen[:50] = 40
    for line in range(12):
        cv2.putText(screen, f"Gain 54 MI 0.{line}", (20, 100 + 45 * line), 0, 0.7, 220, 2)
    large = cv2.resize(image, None, fx=2, fy=2)
    screen[110 : 110 + len(large), 300 : 300 + large.shape[1]] = large
    return screen


def resized(zoom):
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return lambda image: cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method)


# Each changes a picture, and takes a pixel of the changed one back, given the first one's width.
CHANGES = {
    "mirrored": (
        lambda image: image[:, ::-1].copy(),
        lambda p, width: p * (-1, 1) + (width - 1, 0),
    ),
    "halved": (resized(0.5), lambda p, _: 2 * p + 0.5),
    "doubled": (resized(2), lambda p, _: p / 2 - 0.25),
    "darker": (lambda image: cv2.convertScaleAbs(image, alpha=0.6), lambda p, _: p),
    "brighter": (lambda image: cv2.convertScaleAbs(image, alpha=1.4), lambda p, _: p),
    "on a screen": (on_a_screen, lambda p, _: (p - (300, 110)) / 2 - 0.25),
}


def assert_found(row):
    assert (row["cartilages"], row["wrong_numbers"]) == (16, 0)
    assert row["found"] >= 14
    assert row["extra"] <= 2
    assert row["air_line_px"] <= 4
    assert row["air_line_%"] >= 70


def test_evaluate_scores_point_labels(command, trachea_engine, real_data, tmp_path):
    outputs = ["--out", tmp_path / "scores.json", "--html", tmp_path / "report.html"]
    command("trachea", "evaluate", real_data / "trachea", "--require", "found>=14", *outputs)
    rows = {row["clips"]: row for row in json.loads((tmp_path / "scores.json").read_text())["rows"]}
    assert_found(rows["sagittal"])
    others = rows["other_necks"]
    assert (others["pictures"], others["numbered"], others["sites"]) == (103, 0, 0)
    assert others["landmark_%"] <= 5
    assert "missed" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", CHANGES)
def test_cartilages_are_found_however_the_picture_is_shown(look, real_data, name):
    (change, back), measures = CHANGES[name], []
    for still in read_stills(real_data / "trachea"):
        if still.points():
            image = read_image(still.path)
            estimate, width = look(change(image)), image.shape[1]
            landmarks = [replace(p, pixel=back(p.pixel, width)) for p in estimate.landmarks]
            line = back(estimate.airway.pixels, width)
            airway = AirLine(line[line[:, 0].argsort()])
            measures.append(
                measure_still(still, replace(estimate, landmarks=landmarks, airway=airway), 20)
            )
    assert_found(summarise_stills(measures))


def test_ribs_are_not_taken_for_rings(look, real_data):
    estimates = [look(read_image(f)) for f in sorted(real_data.glob("rib_shadows/*/*/frames/*"))]
    assert len(estimates) > 300
    assert np.mean([bool(estimate.landmarks) for estimate in estimates]) <= 0.02
    assert not any(estimate.numbered for estimate in estimates)


def test_a_click_on_the_cricoid_numbers_a_real_picture(command, real_data, tmp_path):
    picture = real_data / "trachea/sagittal/pearls.png"
    command("trachea", "segment", picture, "--cricoid", "13,74", "--out", tmp_path / "out")
    true_x = {"CC": 13, "T1": 74, "T2": 111, "T3": 168, "T4": 228}
    with (tmp_path / "out/landmarks.csv").open() as file:
        given = {row["label"]: float(row["x_px"]) for row in csv.DictReader(file)}
    assert {"CC", "T1", "T2"} <= given.keys()
    assert all(abs(x - true_x[name]) < 20 for name, x in given.items() if name[0] != "R")
