import numpy as np
import pytest

from mrtrack_ros.evaluation.clips import Clip, labelled_clips
from mrtrack_ros.evaluation.follower import tracker_follower
from mrtrack_ros.evaluation.scores import score
from mrtrack_ros.evaluation.simulated import simulated_clips
from mrtrack_ros.labels import read_tips
from mrtrack_ros.params import Params
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.frames import Frame


def test_scores_of_a_tracker_that_never_answers():
    frames = [(Frame(np.zeros((8, 8), "u1"), 0), np.array([x, 0.0])) for x in (0, 10, 30)]
    clip = Clip("still", Calibration.from_params(Params(mm_per_px=0.5)), lambda: frames)
    (row,) = score([clip], lambda *_: lambda _: (None, False))
    expected = {"frames": 2, "err_px": 20, "sd_px": 10, "err_mm": 10, "p_%": 50, "tracking_%": 0}
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert row["auc_%"] == pytest.approx(50 * (30 / 50 + 10 / 70))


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
    ("name", "pairs_px", "frames", "most_px"),
    [("strokes", None, 1068, 8), ("linear_phantom", None, 24, 6.6), ("convex_sparse", 40, 52, 6.7)],
)
def test_the_shipped_model_on_real_clips(real_data, name, pairs_px, frames, most_px):
    clips = labelled_clips(real_data / "needle" / name, Params(), None, None, pairs_px)
    total = score(clips, tracker_follower(Params()))[-1]
    assert total["frames"] == frames
    assert total["err_px"] <= most_px


def test_the_shipped_model_on_simulated_test_seeds():
    rows = score(simulated_clips(3, None), tracker_follower(Params()))
    errors = {row["clips"]: row["err_mm"] for row in rows}
    assert max(errors["ips"], errors["ipm"], errors["pause"]) <= 1.1
    assert errors["manual"] <= 1.4
