import numpy as np
import pytest

from sono_ros.training.loop import Machine
from trachea_ros.engine import Engine
from trachea_ros.params import Params
from trachea_ros.training.recipe import Recipe
from trachea_ros.training.views import Views


def test_the_shipped_model_has_the_presets_sizes(trachea_engine):
    assert trachea_engine.size == Recipe.load("yolov8n")[0].architecture


def test_batches_are_seeded_and_hold_both_classes_and_negatives(trachea_engine):
    first, again = (Views(trachea_engine.size, [], 0, 24)(3, 0) for _ in range(2))
    np.testing.assert_equal(first, again)
    assert set(np.unique(first["boxes"][..., 0])) == {-1, 0, 1}
    assert np.array_equal(first["view"][:, 0] == 0, (first["boxes"][..., 0] < 0).all(1))


@pytest.mark.parametrize("detector", ["yolov10n", "yolo11n"])
def test_another_detector_trains_into_a_model_that_loads(detector, tmp_path, neck, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recipe, _ = Recipe.load("yolov8n", steps=2)
    size = recipe.architecture.model_copy(update={"detector": detector})
    recipe = recipe.model_copy(update={"architecture": size, "pictures": 2})
    recipe.train(tmp_path / "model", Machine("cpu"))
    engine = Engine(Params(model=str(tmp_path / "model")))
    assert engine.size.detector == detector
    assert engine.detect(size.shrink(neck.images[0])).detections == []
