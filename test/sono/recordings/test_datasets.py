from collections import Counter

import pytest

from sono_ros.errors import SonoError
from sono_ros.evaluation.html import HtmlReport, WorstFrames
from sono_ros.evaluation.thresholds import Threshold
from sono_ros.recordings.datasets import Index, clip_folders, new_clip


def test_recordings_are_split_seven_one_two_and_never_move(tmp_path):
    history = []
    for number in range(20):
        with new_clip(tmp_path, "mrtrack", str(number), None) as folder:
            (folder / "tips.csv").touch()
        history.append(list(Index.read(tmp_path, "mrtrack").clips.values()))
    assert history[1] == ["train", "test"]
    assert Counter(history[9]) == {"train": 7, "validation": 1, "test": 2}
    assert all(splits == history[-1][: len(splits)] for splits in history)
    assert len(clip_folders(tmp_path, "mrtrack", "tips.csv", "test")) == 4
    with pytest.raises(SonoError, match="not a trachea one"):
        clip_folders(tmp_path, "trachea", "masks", "test")


def test_thresholds():
    rows = [{"clips": "a", "err": 1.0, "mm": None}, {"clips": "b", "err": 3.0, "mm": None}]
    assert Threshold.parse("err <= 3").failures(rows) == []
    assert Threshold.parse("err<3").failures(rows) == ["b: err is 3, not < 3"]
    assert Threshold.parse("mm<1").failures(rows) == ["mm could not be measured"]
    with pytest.raises(SonoError, match="the scores are err, mm"):
        Threshold.parse("error<1").failures(rows)
    with pytest.raises(SonoError, match="is not like"):
        Threshold.parse("err=1")


def test_names_stay_text_in_a_report(tmp_path):
    name = r'<script>"$\x$'
    page = HtmlReport(name, [name], [{"clips": name, "err": 1.0}])
    with page.plot(name, "x", "y") as axes:
        axes.plot([0, 1], label=name)
    page.write(tmp_path / "report.html", WorstFrames())
    assert "<script>" not in (tmp_path / "report.html").read_text()
