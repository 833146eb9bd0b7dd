import json
import math
import re
import shlex

import cv2
import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PointStamped
from ros_client import send

from mrtrack_ros.labelling.tips_file import read_tips
from mrtrack_ros.simulation.scene import Scene
from mrtrack_ros.training.labelled_sequence import LabelledSequence
from rig_ros.ros.harness import Harness
from sono_ros.recordings.inputs import open_recording
from sono_ros.simulation.stills import split_rng
from sono_ros.system.files import share_path


@pytest.fixture(scope="module")
def guide(command, engine, tmp_path_factory):
    """The folder in which the guide's first block was run, and what each line printed."""
    folder, text = tmp_path_factory.mktemp("guide"), share_path("docs/training.md").read_text()
    lines = re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1].splitlines()
    return folder, [command(*shlex.split(line), cwd=folder) for line in lines]


@pytest.fixture
def frames(tmp_path, clip):
    (tmp_path / "take").mkdir()
    for number, image in enumerate(clip.images[:30]):
        cv2.imwrite(str(tmp_path / f"take/{number}.png"), image)
    rows = [f"{n},{clip.tips[n][0]},{clip.tips[n][1]}\n" for n in (2, 12, 13, 28)]
    (tmp_path / "sparse.csv").write_text("".join(["frame,x_px,y_px\n", *rows]))
    return tmp_path / "take"


def test_projected_tips_are_true_and_leave_out_what_was_hidden(guide):
    folder, printed = guide
    scene, tips = (
        Scene(split_rng("test", 1), "astray", 240),
        read_tips(folder / "needles/run1/tips.csv"),
    )
    truths = [scene.truth(time) for time in np.arange(0, scene.duration, 1 / 30)]
    assert max(math.dist(tip, truths[number].tip) for number, tip in tips.items()) < 0.05
    assert all(truths[number].in_view and not 31 < number < 44 for number in tips)
    assert len(tips) >= sum(truth.in_view for truth in truths) - 16
    for said in ("train split", "a marker was hidden", "out of the plane", "residuals", "median"):
        assert said in printed[2]
    assert cv2.imread(str(folder / "needles/run1/contact.jpg")).shape[1] == 1920


def test_the_card_says_what_was_learned_from(guide, engine):
    card = yaml.safe_load((guide[0] / "my_needle/model.yaml").read_text())
    assert [clip["name"] for clip in card["training"]["clips"]] == ["run1"]
    assert card["training"]["started_from"]["sha256"] == engine.folder.card.sha256
    assert card["scores"]["err_px"] > 0


def test_the_report_stands_alone_and_compares_two_models(guide):
    page = (guide[0] / "report.html").read_text()
    assert not re.search(r'(src|href)="(?!data:)', page)
    for part in ("run2", "my_needle", "shipped", "Success", "Precision", "Latency", "worst"):
        assert part in page
    assert "run1" not in re.sub(r'src="[^"]*"', "", page)


def test_the_new_model_runs_in_the_node(guide, clip, ros):
    params = {"model": str(guide[0] / "my_needle"), "initial_tip": clip.tips[0].tolist()}
    with Harness("mrtrack", params) as node:
        pixels = node.listen(PointStamped, "tip_pixel")
        node.connect()
        assert send(node, clip.images[:15])[-1]["state"] == "tracking"
        node.spin_for(0.2)
    assert math.dist((pixels[-1][1].point.x, pixels[-1][1].point.y), clip.tips[14]) < 10


def test_a_bag_scores_as_its_clip_does_and_thresholds_set_the_exit_code(guide, command, tmp_path):
    def scores(*arguments, **options):
        said = command("mrtrack", "evaluate", *arguments, "--out", tmp_path / "s.json", **options)
        return said, json.loads((tmp_path / "s.json").read_text())["rows"][0]

    _, of_bag = scores(guide[0] / "run2", "--require", "err_mm <= 50")
    said, of_clip = scores(guide[0] / "needles", "--require", "err_mm<0.001", fails=True)
    assert of_bag["err_mm"] == pytest.approx(of_clip["err_mm"], abs=0.1)
    assert "Failed: run2: err_mm" in said
    said, _ = scores(guide[0] / "needles", "--split", "train", "--model", guide[0] / "my_needle")
    assert "was trained on run1" in said


def test_sparse_tips_are_cropped_with_their_frames_and_train(command, frames, clip, tmp_path):
    options = ["--tips", tmp_path / "sparse.csv", "--out", tmp_path / "set", "--fps", 20]
    command("mrtrack", "label", frames, *options, "--roi", "10,5,400,280")
    np.testing.assert_allclose(
        read_tips(tmp_path / "set/take/tips.csv")[12], clip.tips[12] - (10, 5), atol=0.01
    )
    shots = list(open_recording(tmp_path / "set/take").shots())
    assert shots[12].stamp == 0.6
    assert np.array_equal(shots[12].frame().image, clip.images[12][5:285, 10:410])
    assert "already has a clip" in command("mrtrack", "label", frames, *options, fails=True)

    footage = LabelledSequence(tmp_path / "set/take", 96)
    before, scored = footage.approach(0.05, 0.5)
    assert (footage.truth(before).visible, footage.truth(scored).visible) == (False, True)
    assert scored - before == pytest.approx(0.05)


@pytest.mark.parametrize(("row", "message"), [("99,5,5", "frame 99"), ("5,900,5", "outside")])
def test_tips_that_do_not_fit_add_nothing(command, frames, tmp_path, row, message):
    (tmp_path / "bad.csv").write_text(f"frame,x_px,y_px\n1,5,5\n{row}\n")
    options = ["--tips", tmp_path / "bad.csv", "--out", tmp_path / "set"]
    assert message in command("mrtrack", "label", frames, *options, fails=True)
    assert not list((tmp_path / "set").iterdir())
