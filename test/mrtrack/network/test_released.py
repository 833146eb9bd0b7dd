import json
import zlib

import numpy as np
import pytest
import torch
from geometry_msgs.msg import PointStamped
from ros_client import send

from mrtrack_ros.architecture import RELEASED
from mrtrack_ros.features.search_window import SearchWindow
from mrtrack_ros.network.engine import Engine, Memory
from mrtrack_ros.network.head import as_map
from mrtrack_ros.network.readers import BoxReader
from mrtrack_ros.network.released import Released
from mrtrack_ros.network.released_checkpoint import import_checkpoint
from mrtrack_ros.params import Params
from mrtrack_ros.training.released_loss import released_terms
from mrtrack_ros.training.sequences import Sequences
from rig_ros.ros.harness import Harness
from sono_ros.errors import SonoError
from sono_ros.models.folder import ModelFolder


def draw(name, shape, mean, std):
    noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.tensor(mean + std * noise, dtype=torch.float32)


@pytest.fixture(scope="module")
def tensors(real_data):
    listed = json.loads((real_data / "released_mrtrack/tensors.json").read_text())
    return {t["name"]: torch.tensor(0) if "dtype" in t else draw(**t) for t in listed}


@pytest.fixture(scope="module")
def expected(real_data):
    return np.load(real_data / "released_mrtrack/outputs.npz")


@pytest.fixture(scope="module")
def model(tensors, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    state = {f"module.{name}": tensor for name, tensor in tensors.items()}
    torch.save({"state_dict": state, "optimizer": {"lr": np.float64(0.1)}}, folder / "model.pth")
    command("mrtrack", "import", folder / "model.pth", "--out", folder / "model")
    return str(folder / "model")


@pytest.fixture(scope="module")
def network(model):
    network = Released(RELEASED).eval()
    ModelFolder.open(model, "mrtrack").load_into(network)
    return network


def test_the_engine_gives_the_reference_outputs(model, expected):
    template = draw("template", (1, 3, 192, 192), 100, 40)
    memory = Memory(Engine(Params(model=model, threads=2)), template[0].numpy())
    for n in range(2):
        output = memory.step(draw(f"search{n}", (1, 3, 384, 384), 100, 40)[0].numpy())
        logit, classes = np.log(output[0] / (1 - output[0])), expected[f"cls{n}"][0]
        np.testing.assert_allclose(logit, (classes[1] - classes[0]).ravel(), atol=1e-3)
        np.testing.assert_allclose(output[1:], expected[f"loc{n}"].reshape(4, -1), atol=1e-3)


@torch.no_grad()
def test_the_whole_network_gives_the_reference_outputs(network, expected):
    template = draw("template", (1, 3, 192, 192), 100, 40)
    features = as_map(network.backbone(template, network.backbone.template_position)[0])
    searches = torch.stack([draw(f"search{n}", (1, 3, 384, 384), 100, 40) for n in range(2)], 1)
    (classes, edges), _ = network(template, searches, torch.ones(1, 2))
    found = {"cls0": classes[:1], "cls1": classes[1:], "loc0": edges[:1], "loc1": edges[1:]}
    for name, array in (found | {"template_features": features[:, ::8]}).items():
        np.testing.assert_allclose(array, expected[name], atol=1e-3)


@torch.no_grad()
def test_the_head_gives_the_reference_outputs_as_its_bank_overflows(network, expected):
    retriever, entries = network.retriever, []
    template = retriever.prepare(draw("head_template", (1, 256, 12, 12), 0, 1).flatten(2).mT)
    bank = retriever.empty_bank(1)
    for n in range(55):
        search = draw(f"head_search{n}", (1, 256, 24, 24), 0, 1).flatten(2).mT
        tokens, registers = network.extractor(search)
        entries.append(retriever.entry(registers))
        if n >= RELEASED.bank_length:
            bank = retriever.drop(bank, entries.pop(0), torch.ones(1))
        bank = retriever.push(bank, entries[-1])
        if n in (0, 1, 54):
            classes, edges = network.head(tokens, retriever(template, bank))
            np.testing.assert_allclose(classes, expected[f"head_cls{n}"], atol=1e-3)
            np.testing.assert_allclose(edges, expected[f"head_loc{n}"], atol=1e-3)


def test_a_box_of_the_right_size_near_the_centre_wins(monkeypatch, clip):
    output = np.full((5, 22, 22), 48.0)
    output[0] = 0
    output[:, 11, 13] = 0.9, 44, 48, 52, 48
    output[:, 11, 10] = 1.0, 4, 200, 4, 200
    output[0, 0, 0] = 1.0
    monkeypatch.setattr(Memory, "__init__", lambda *_: None)
    monkeypatch.setattr(Memory, "step", lambda *_: output.reshape(5, -1))
    engine = type("Engine", (), {"architecture": RELEASED})
    window = SearchWindow(RELEASED, clip.images[0], clip.tips[0], 192)
    reading = BoxReader(engine, window, clip.images[0], clip.tips[0]).read(window, clip.images[1])
    assert (*reading.tip * 384, reading.confidence) == pytest.approx((2 * 8 + 4, 0, 0.9))


def test_it_runs_in_the_node(model, clip, ros):
    params = {"model": model, "initial_tip": clip.tips[0].tolist(), "min_confidence": 0.01}
    with Harness("mrtrack", params | {"threads": 2}) as node:
        pixels = node.listen(PointStamped, "tip_pixel")
        node.connect()
        assert send(node, clip.images[:1])[0]["state"] == "tracking"
        node.wait_until(lambda: pixels)


def test_it_can_be_fine_tuned(network):
    batch = {k: torch.tensor(v) for k, v in Sequences(RELEASED, [], 0, 1, 2)(0, 0).items()}
    network.backbone.requires_grad_(False)
    network.extractor.requires_grad_(False)
    terms, _ = released_terms(network, batch)
    sum(terms.values()).backward()
    assert all(term > 0 for term in terms.values())
    assert network.retriever.ssm.select.grad.abs().max() > 0


def test_every_tensor_that_does_not_fit_is_named(tensors, tmp_path):
    wrong = {name: tensor for name, tensor in tensors.items() if name.startswith("head")}
    wrong |= {"head.reger.ssd.A_logs": torch.zeros(7), "head.extra": torch.zeros(1)}
    wrong["head.loc_scale"] = torch.tensor([torch.nan])
    torch.save(wrong, tmp_path / "wrong.pth")
    with pytest.raises(SonoError) as error:
        import_checkpoint(tmp_path / "wrong.pth", tmp_path / "out")
    for problem in ("A_logs has the wrong shape", "extra is unknown", "loc_scale is not finite"):
        assert problem in str(error.value)
    assert "backbone.blocks.11.mlp.fc2.bias" in str(error.value)
    assert not (tmp_path / "out").exists()


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": Payload()}, tmp_path / "bad.pth")
    with pytest.raises(SonoError, match="more than tensors"):
        import_checkpoint(tmp_path / "bad.pth", tmp_path / "out")
    assert not (tmp_path / "ran").exists()
