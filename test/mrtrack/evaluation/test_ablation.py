import json
from dataclasses import replace
from functools import partial
from itertools import islice

from typer.testing import CliRunner

from mrtrack_ros.cli import app
from mrtrack_ros.evaluation import ablation
from mrtrack_ros.evaluation.simulated import simulated_clips


def test_ablate_compares_each_variant_with_the_baseline(monkeypatch, tmp_path):
    """On the baseline alone, and on the first frames of each scene."""

    def short_clips(*arguments):
        for clip in simulated_clips(*arguments):
            yield replace(clip, frames=partial(islice, clip.frames(), 5))

    monkeypatch.setattr(ablation, "VARIANTS", {"baseline": {}})
    monkeypatch.setattr(ablation, "simulated_clips", short_clips)
    options = ["--steps", "1", "--seeds", "1", "--scenes", "2", "--out", f"{tmp_path}/a.json"]
    CliRunner().invoke(app, ["ablate", f"{tmp_path}/work", *options], catch_exceptions=False)
    (row,) = json.loads((tmp_path / "a.json").read_text())["rows"]
    assert row["less baseline"] == "0.000 ± 0.000"
    assert float(row["ips"].split()[0]) > 0
