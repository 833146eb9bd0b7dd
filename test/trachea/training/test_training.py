import hashlib

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from sono_ros.imaging.frames import Frame
from sono_ros.models.folder import ModelFolder, save_model
from sono_ros.training.loop import Hardware
from trachea_ros.architecture import Architecture
from trachea_ros.network.engine import Engine
from trachea_ros.network.model import Networks
from trachea_ros.params import Params
from trachea_ros.tracker import Tracker
from trachea_ros.training.batches import TrainingBatches
from trachea_ros.training.recipe import Recipe


def test_the_shipped_model_has_the_presets_sizes(trachea_engine):
    assert trachea_engine.architecture == Recipe.load("slim")[0].architecture


def test_batches_are_seeded_and_hold_both_classes_and_negatives(trachea_engine):
    first, again = (TrainingBatches(trachea_engine.architecture, [], 0, 24)(3, 0) for _ in range(2))
    np.testing.assert_equal(first, again)
    assert set(np.unique(first["boxes"][..., 0])) == {-1, 0, 1}
    empty, crossed = (first["boxes"][..., 0] < 0).all(1), (first["air"][..., 0] > 0).any(1)
    assert (empty & ~crossed).sum() >= 4
    assert crossed[~empty].mean() > 0.9


def test_the_air_line_is_labelled_where_the_picture_is_brightest(trachea_engine):
    batch, gains = TrainingBatches(trachea_engine.architecture, [], 0, 16, hybrid=False)(0, 0), []
    for (picture,), air in zip(batch["picture"], batch["air"], strict=True):
        for column in np.flatnonzero(air[:, 2] > 0):
            rows = np.clip(int(8 * air[column, 1]) + np.array([0, -4, 4]), 0, len(picture) - 1)
            on, *off = picture[rows, 8 * column + 4]
            gains.append(on - max(off))
    assert np.mean(np.array(gains) > 0) > 0.8


@pytest.mark.parametrize("shape", [(300, 200), (100, 900), (1080, 1920), (1, 1)])
def test_the_detector_sees_a_picture_in_its_own_aspect(trachea_engine, shape):
    picture = trachea_engine.architecture.shrink(np.full(shape, 90, np.uint8))
    assert picture.padded.shape == (192, 256)
    assert picture.size[0] == 256 or picture.size[1] == 192
    assert picture.size[0] / picture.size[1] == pytest.approx(shape[1] / shape[0], rel=0.03)
    assert trachea_engine.detect(picture).detections == []


def test_a_model_without_an_air_line_runs_and_can_be_fine_tuned(tmp_path, neck, monkeypatch):
    """As release 0.1.0 wrote them. The digest is of its tensors' names and shapes."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    released = {"detector": "yolov8n", "width_px": 192, "height_px": 128, "unet_width": 8}
    network = Networks(Architecture(**released))
    layout = sorted((name, tuple(tensor.shape)) for name, tensor in network.state_dict().items())
    assert hashlib.sha256(repr(layout).encode()).hexdigest()[:16] == "04e82613b0f0759c"
    with torch.no_grad():
        network.detector.view.bias[:] = 9
        for branch in network.detector.yolo.model[-1].cv3:
            branch[-1].bias[1] = 2
    save_model(tmp_path / "old", "trachea", network, Architecture(**released), {})
    card = tmp_path / "old/model.yaml"
    card.write_text(card.read_text().replace("  air_line: false\n", ""))

    tracker = Tracker(Params(model=str(tmp_path / "old"), segmenter="unet"))
    estimate = tracker.update(Frame(neck.images[0], 0))
    assert estimate.landmarks
    assert not len(estimate.airway.pixels)

    recipe, parent = Recipe.load("tune", str(tmp_path / "old"), steps=1, learning_rate=1e-9)
    recipe.model_copy(update={"pictures": 2}).train(tmp_path / "new", Hardware("cpu"), parent)
    assert ModelFolder.open(str(tmp_path / "new"), "trachea").card.architecture["air_line"]
    name, tuned = "detector.yolo.model.0.conv.weight", tmp_path / "new/weights.safetensors"
    assert torch.allclose(load_file(tuned)[name], network.state_dict()[name], atol=1e-6)


@pytest.mark.parametrize("detector", ["yolov10n", "yolo11n"])
def test_another_detector_trains_into_a_model_that_loads(detector, tmp_path, neck, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recipe, _ = Recipe.load("yolov8n", steps=2)
    size = recipe.architecture.model_copy(update={"detector": detector})
    recipe = recipe.model_copy(update={"architecture": size, "pictures": 2})
    recipe.train(tmp_path / "model", Hardware("cpu"))
    engine = Engine(Params(model=str(tmp_path / "model")))
    assert engine.architecture.detector == detector
    assert engine.detect(size.shrink(neck.images[0])).detections == []
