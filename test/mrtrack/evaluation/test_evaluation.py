import numpy as np
import pytest

from mrtrack_ros.estimate import Estimate, Tip
from mrtrack_ros.evaluation.clips import Labelled, in_pairs, labelled_clips
from mrtrack_ros.evaluation.scores import score
from mrtrack_ros.evaluation.simulated import simulated_clips
from mrtrack_ros.evaluation.traces import trace, tracker_follower
from mrtrack_ros.labelling.tips_file import read_tips
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.inputs import open_recording


def scores(clips, start, jitter=0):
    return {row["clips"]: row for row in score(trace(clips, {"": start}, jitter))}


def along_x(tips, visible, answers):
    frames = [
        Labelled(Frame(np.zeros((8, 8), "u1"), n / 10), np.array([x, 0.0]), 0.0, seen, seen)
        for n, (x, seen) in enumerate(zip(tips, visible, strict=True))
    ]
    clip = Clip("made up", Calibration.from_params(Params(mm_per_px=0.5)), lambda: frames)
    estimates = (
        Estimate("lost")
        if x is None
        else Estimate("tracking", pixel=Tip(np.array([x, 0.0]), np.eye(2), 0.1, 0.1))
        for x in answers
    )
    return scores([clip], lambda *_: lambda _: next(estimates))["made up"]


def test_scores_of_a_tracker_that_never_answers():
    row = along_x((0, 10, 30), [True] * 3, [None] * 2)
    expected = {"frames": 2, "err_px": 20, "sd_px": 10, "err_mm": 10, "p_%": 50, "tracking_%": 0}
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert row["auc_%"] == pytest.approx(50 * (30 / 50 + 10 / 70))


def test_scores_of_trust():
    row = along_x([0] * 11, [True] * 2 + [False] * 5 + [True] * 4, [1, 7, *[None] * 6, 3, 0])
    expected = {"tracking_%": 60, "wrong_%": 25, "recovery": 2, "ellipse_%": 50, "found_%": 100}
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert row["angle_deg"] == pytest.approx(np.degrees(0.1))
    assert row["mean_fps"] >= row["fps"]


@pytest.mark.parametrize(
    "text",
    [
        "frame,x_px,y_px\n0,1.5,2\n3,4,5\n",
        "\ufeffFrame;X_px;Y_px\r\n0;1,5;2\r\n;;\r\n3;4;5\r\n",
        "My tips\n\ny_px\tnote\tframe\tx_px\n2\ta\t0\t1.5\n\t\t2\t\n5\t\t3.0\t4\n",
    ],
)
def test_labels_read_alike_however_they_were_saved(tmp_path, text):
    (tmp_path / "tips.csv").write_text(text, "utf-8")
    np.testing.assert_equal(read_tips(tmp_path / "tips.csv"), {0: [1.5, 2], 3: [4, 5]})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,2\n0,3,4", "line 3.*twice"),
        ("0,1,2\n1,x,4", "line 3"),
        ("0,1,5,2,5", "more cells"),
        ("#REF!,1,2", "line 2"),
    ],
)
def test_bad_labels_name_their_line(tmp_path, rows, message):
    (tmp_path / "tips.csv").write_text(f"frame,x_px,y_px\n{rows}\n")
    with pytest.raises(SonoError, match=message):
        read_tips(tmp_path / "tips.csv")


@pytest.mark.parametrize(
    ("name", "jitter", "frames", "most_px"),
    [("strokes", 4, 4 * 1068, 4.8), ("linear_phantom", 0, 24, 6.6), ("convex_sparse", 0, 52, 5.6)],
)
def test_the_shipped_model_on_real_clips(real_data, name, jitter, frames, most_px):
    clips = labelled_clips(real_data / "needle" / name, Params())
    clips = in_pairs(clips, 40) if name == "convex_sparse" else clips
    *_, total = scores(clips, tracker_follower(Params()), jitter).values()
    assert total["frames"] == frames
    assert total["err_px"] <= most_px


def test_it_finds_real_needles_unaided(real_data):
    clips = labelled_clips(real_data / "needle/strokes", Params())
    assert scores(clips, tracker_follower(Params(), unaided=True))["all"]["found_%"] >= 75


def test_it_finds_no_needle_in_moving_muscle(real_data, engine):
    for path in (real_data / "no_needle").iterdir():
        tracker, shots = Tracker(Params(), engine), open_recording(path).shots()
        assert {tracker.update(shot.frame()).state for shot in shots} == {"searching"}


def test_the_shipped_model_follows_the_typical_simulated_needle():
    """A few scenes fail outright, so a mean needs far more of them than a test can run."""
    traces = trace(simulated_clips(2, None, split="validation"), {"": tracker_follower(Params())})
    rows = [score([found])[0] for found in traces]
    assert np.median([row["err_mm"] for row in rows]) < 1.1
    assert np.median([row["tracking_%"] for row in rows]) > 90
    assert np.median([row["wrong_%"] for row in rows]) < 0.5
