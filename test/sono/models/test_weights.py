import shutil

import pytest

from mrtrack_ros.network.engine import Engine
from mrtrack_ros.params import Params
from sono_ros.errors import SonoError


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("weights.safetensors", b"F32", b"I32", "checksum"),
        ("model.yaml", b"kind: mrtrack", b"kind: trachea", "is a trachea model"),
        ("model.yaml", b"format: 1", b"format: 9", "format is 9"),
        ("model.yaml", b"vit_width: 64", b"vit_width: 32", "do not fit the architecture"),
    ],
)
def test_a_mismatched_model_is_refused(engine, tmp_path, name, old, new, message):
    path = shutil.copytree(engine.folder.path, tmp_path / "model") / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(SonoError, match=message):
        Engine(Params(model=str(path.parent)))
