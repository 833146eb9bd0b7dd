import json
from typing import Literal

from typer.testing import CliRunner

from trachea_ros.cli import app
from trachea_ros.evaluation import comparison


def test_compare_scores_each_method_in_each_domain(monkeypatch, tmp_path):
    """With one detector and one training set."""
    monkeypatch.setattr(comparison, "PaperDetector", Literal["yolov8n"])
    monkeypatch.setattr(comparison, "TRAINING_SETS", {"hybrid": True})
    options = ["--steps", "1", "--sweeps", "2", "--out", f"{tmp_path}/c.json"]
    CliRunner().invoke(app, ["compare", f"{tmp_path}/work", *options], catch_exceptions=False)
    rows = json.loads((tmp_path / "c.json").read_text())["rows"]
    assert [row["method"] for row in rows] == ["U-Net alone", "yolov8n + unet", "yolov8n + sam2"]
    for row in rows:
        assert all(0 <= float(row[domain].split()[0]) <= 1 for domain in ("controlled", "wild"))
