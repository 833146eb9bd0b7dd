"""No command loses, moves or mistakes a label, or copies a patient's name."""

import base64
import csv
import json
import resource
import subprocess
import sys

import cv2
import numpy as np
import pytest
import yaml

from sono_ros.errors import SonoError
from sono_ros.imaging.privacy import ScreenBlanker
from sono_ros.recordings.images import read_image, write_png
from sono_ros.recordings.inputs import open_recording
from trachea_ros.labelling.annotations import read_annotations

pytestmark = pytest.mark.usefixtures("engine", "trachea_engine")


def save(folder, images, first=0):
    for number, image in enumerate(images, first):
        write_png(folder / f"{number}.png", image)
    return folder


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_only_an_earlier_result_is_replaced(command, clip, tmp_path):
    save(tmp_path / "clip", clip.images[:3])
    theirs = {
        "tips.csv": "frame,x_px,y_px\n0,1,2\n1,1,2\n",
        "c.yaml": "format: 1\nmm_per_px: 0.2\n",
    }
    for name, text in theirs.items():
        (tmp_path / "clip" / name).write_text(text)
    command("mrtrack", "simulate", "--height", 128, "--fps", 2, "--out", "other", cwd=tmp_path)
    video = (tmp_path / "other/clip.mp4").read_bytes()
    track = ["track", "clip", "--calibration", "clip/c.yaml", "--out"]
    for arguments in (
        [*track, "clip/tips.csv"],
        [*track, "clip/c.yaml"],
        [*track, "a.csv", "--video", "other/clip.mp4"],
        ["evaluate", "clip", "--out", "clip/tips.csv"],
        ["evaluate", "clip", "--html", "clip/c.yaml"],
    ):
        assert "not an earlier result" in command("mrtrack", *arguments, fails=True, cwd=tmp_path)
    assert {name: (tmp_path / "clip" / name).read_text() for name in theirs} == theirs
    assert (tmp_path / "other/clip.mp4").read_bytes() == video
    for _ in range(2):
        command("mrtrack", *track, "a.csv", "--video", "a.mp4", cwd=tmp_path)
        command("mrtrack", "evaluate", "clip", "--out", "a.json", "--html", "a.html", cwd=tmp_path)


def test_the_trackers_own_tips_keep_their_frames_and_only_train(command, clip, tmp_path):
    save(tmp_path / "clip", clip.images[:8], first=1)
    tip = "{},{}".format(*clip.tips[0])
    command("mrtrack", "track", "clip", "--tip", tip, "--out", "tips.csv", cwd=tmp_path)
    label = ["mrtrack", "label", "clip", "--tips", "tips.csv", "--out", "set"]
    assert "can only train" in command(*label, "--split", "test", fails=True, cwd=tmp_path)
    for name in ("first", "second"):
        assert "model-labelled" in command(*label, "--name", name, cwd=tmp_path)
    assert set(yaml.safe_load((tmp_path / "set/dataset.yaml").read_text())["clips"].values()) == {
        "train"
    }
    stored = rows(tmp_path / "set/first/tips.csv")
    assert stored[-1]["frame"] == "8"
    assert float(stored[-1]["x_px"]) == pytest.approx(clip.tips[7][0], abs=5)
    (tmp_path / "tips.csv").rename(tmp_path / "clip/tips.csv")
    for scored in (["set", "--split", "train"], ["clip"]):
        assert "model-labelled" in command("mrtrack", "evaluate", *scored, fails=True, cwd=tmp_path)


@pytest.fixture
def annotated(command, neck, tmp_path):
    """The arguments that annotate day 1's scan again, and its stored mask."""
    save(tmp_path / "day1/scan", neck.images[:3])
    write_png(tmp_path / "drawn/000001.png", neck.masks[1])
    options = ["--out", tmp_path / "set", "--annotations", tmp_path / "drawn", "--no-spread"]
    command("trachea", "label", tmp_path / "day1/scan", "--roi", "8,4,200,200", *options[:2])
    write_png(tmp_path / "drawn/000001.png", neck.masks[1][4:204, 8:208])
    command("trachea", "label", tmp_path / "day1/scan", *options)
    write_png(tmp_path / "drawn/000001.png", neck.masks[40][4:204, 8:208])
    return options, tmp_path / "set/scan/masks/000001.png"


def test_another_days_scan_does_not_take_its_namesakes_masks(command, annotated, neck, tmp_path):
    (options, mask), day2 = annotated, save(tmp_path / "day2/scan", neck.images[40:43])
    before = mask.read_bytes()
    assert "another recording" in command("trachea", "label", day2, *options, fails=True)
    assert mask.read_bytes() == before


def test_a_full_disk_keeps_the_good_mask(annotated, tmp_path):
    (options, mask), program = annotated, [sys.executable, "-B", "-m", "trachea_ros.cli"]
    before = mask.read_bytes()
    done = subprocess.run(
        [*program, "label", tmp_path / "day1/scan", *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)),
        capture_output=True,
        text=True,
    )
    assert "File too large" in done.stderr
    assert mask.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("000005 (1).png", None),
        ("task-17-annotation-3-by-1-tag-TC-0.png", None),
        ("scan2_000005.png", 5),
        ("frame_5.png", 5),
    ],
)
def test_an_annotation_is_of_one_frame_or_is_refused(tmp_path, name, frame):
    write_png(tmp_path / name, np.ones((8, 8), np.uint8))
    if frame is None:
        with pytest.raises(SonoError, match="not named after one frame"):
            read_annotations(tmp_path, (8, 8))
    else:
        assert list(read_annotations(tmp_path, (8, 8))) == [frame]


def with_banner(image):
    screen = np.pad(image, ((48, 0), (0, 0)))
    return cv2.putText(screen, "NAME 1950-01-01", (10, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)


def test_the_banner_reaches_no_output_unless_asked(command, clip, neck, tmp_path):
    save(tmp_path / "needle", map(with_banner, clip.images[:3]))
    save(tmp_path / "neck", map(with_banner, neck.images[:3]))
    tips = "".join(f"{n},{x},{y + 48}\n" for n, (x, y) in enumerate(clip.tips[:3]))
    (tmp_path / "needle/tips.csv").write_text(f"frame,x_px,y_px\n{tips}")
    for arguments in (
        "mrtrack track needle --out a.csv --video a.mp4",
        "mrtrack track needle --out a.csv --video kept.mp4 --keep-screen",
        "mrtrack label needle --tips needle/tips.csv --out needles",
        "mrtrack evaluate needle --html a.html --out a.json",
        "trachea segment neck --segmenter box --out b --video b.mp4",
        "trachea label neck --out necks",
    ):
        command(*arguments.split(), cwd=tmp_path)

    def banner(name):
        return next(open_recording(tmp_path / name).shots()).decode()[:32].max()

    assert banner("kept.mp4") > 200
    assert max(map(banner, ("a.mp4", "b.mp4", "needles/needle", "necks/neck"))) < 30
    stored = read_image(tmp_path / "necks/neck/frames/000000.png")
    np.testing.assert_array_equal(stored[52:-4, 4:-4], neck.images[0][4:-4, 4:-4])
    data = (tmp_path / "a.html").read_text().split("image/jpeg;base64,")[1].split('"')[0]
    (tmp_path / "worst.jpg").write_bytes(base64.b64decode(data))
    assert banner("worst.jpg") < 30
    assert json.loads((tmp_path / "a.json").read_text())["rows"]


def test_a_noisy_grabber_or_a_blank_picture_does_not_bring_the_banner_back(neck):
    screen = np.pad(with_banner(neck.images[0]), ((0, 0), (100, 100))) + 0.0
    noisy = (screen + 16 + np.random.default_rng(0).normal(0, 3, screen.shape)).clip(0, 255)
    blanked = ScreenBlanker()(noisy.astype(np.uint8))
    assert blanked[:28].max() < 60 < blanked[48:].max()
    assert not ScreenBlanker()(with_banner(0 * neck.images[0])).any()
