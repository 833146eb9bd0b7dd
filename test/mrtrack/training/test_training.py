import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

from mrtrack_ros.network.graphs import Start, Step
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.training.losses import rd_terms, tracking_terms
from mrtrack_ros.training.recipe import Recipe
from mrtrack_ros.training.sequences import Sequences
from sono_ros.errors import SonoError
from sono_ros.models.folder import ModelFolder
from sono_ros.training.loop import Hardware


@pytest.fixture
def recipe():
    return Recipe.load("compact", steps=4)[0].model_copy(update={"sequences": 2, "frames": 3})


def test_rd_loss_matches_its_formulas():
    bank = np.random.default_rng(0).normal(size=(5, 6))
    centred = bank - bank.mean(0)
    gram = [(centred[i] @ centred[j] / 6) ** 2 for i in range(5) for j in range(5) if i != j]
    softplus = np.log1p(np.exp(1 - np.sqrt(bank.var(0, ddof=1) + 1e-4)))
    terms = rd_terms(torch.tensor(bank).view(1, 5, 2, 3))
    assert [float(term) for term in terms] == pytest.approx([softplus.mean(), np.mean(gram)], 1e-5)


def test_rd_loss_prefers_diverse_registers_to_collapsed_ones():
    torch.manual_seed(0)
    diverse = torch.randn(1, 16, 4, 32)
    along_one_line = torch.randn(1, 16, 1, 1) * torch.randn(1, 1, 4, 32)
    assert sum(rd_terms(diverse)) < sum(rd_terms(torch.ones_like(diverse)))
    assert sum(rd_terms(diverse)) < sum(rd_terms(along_one_line))


def test_batches_depend_only_on_seed_step_and_rank(recipe):
    first, second = (Sequences(recipe.architecture, [], 0, 2, 3) for _ in range(2))
    first(1, 0)
    np.testing.assert_equal(first(9, 0), second(9, 0))
    assert not np.array_equal(first(9, 0)["searches"], first(9, 1)["searches"])


def test_a_later_frames_loss_reaches_an_earlier_frame_through_the_bank(recipe):
    torch.manual_seed(0)
    network = MrTrack(recipe.architecture).eval()
    batch = {
        k: torch.tensor(v) for k, v in Sequences(recipe.architecture, [], 0, 2, 3)(0, 0).items()
    }
    batch["located"][:] = torch.tensor([0.0, 0.0, 1.0])
    votes, *_ = network(batch["template"], batch["searches"].requires_grad_(), batch["repeats"])
    tracking_terms(network.head, votes, batch)["heat"].backward()
    assert batch["searches"].grad[:, 0].abs().max() > 0


def test_an_interrupted_run_ends_with_the_same_weights(recipe, tmp_path, monkeypatch):
    recipe.train(tmp_path / "whole", Hardware("cpu"))
    make_batch = Sequences.__call__

    def interrupted(self, step, rank):
        if step == 2:
            raise KeyboardInterrupt
        return make_batch(self, step, rank)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Sequences, "__call__", interrupted)
        recipe.train(tmp_path / "resumed", Hardware("cpu"))
    with pytest.raises(SonoError, match="differs in frames"):
        recipe.model_copy(update={"frames": 2}).train(
            tmp_path / "resumed",
            Hardware("cpu"),
        )
    recipe.train(tmp_path / "resumed", Hardware("cpu"))
    weights = [load_file(tmp_path / run / "weights.safetensors") for run in ("whole", "resumed")]
    torch.testing.assert_close(*weights)


def test_training_will_not_overwrite_a_finished_model(recipe, engine):
    with pytest.raises(SonoError, match="already holds a model"):
        recipe.train(engine.folder.path, Hardware("cpu"))


def test_two_processes_fine_tune_under_torchrun(recipe, engine, tmp_path):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = ["--recipe", "recipe.yaml", "--out", "model", "--device", "cpu", "--workers", "0"]
    options += ["--start-from", str(engine.folder.path)]
    subprocess.run(
        ["env", "GLOO_SOCKET_IFNAME=lo", *torchrun, "-m", "mrtrack_ros.cli", "train", *options],
        cwd=tmp_path,
        check=True,
        timeout=300,
    )
    card = ModelFolder.open(str(tmp_path / "model"), "mrtrack").card
    assert card.training["processes"] == 2
    assert card.scores["data"] == "simulated validation seeds"
    assert card.training["started_from"]["sha256"] == engine.folder.card.sha256 != card.sha256


@pytest.mark.parametrize("memory", ["transformer", "none"])
def test_an_ablated_memory_reads_alike_in_training_and_step_by_step(recipe, memory):
    torch.manual_seed(0)
    network = MrTrack(recipe.architecture.model_copy(update={"memory": memory})).eval()
    template, searches = torch.randn(1, 6, 48, 48), torch.randn(1, 3, 6, 96, 96)
    trained = network.head.read(network(template, searches, torch.ones(1, 3))[0])
    state, steps, blank, *encoded = Start(network)(template)
    for search, tip in zip(searches.unbind(1), trained.tip, strict=True):
        reading, _, state, steps = Step(network)(
            search, torch.zeros(1), state, steps, blank, *encoded
        )
        torch.testing.assert_close(reading[:2], tip, atol=1e-4, rtol=0)
    assert bool(state.any()) == (memory == "transformer")
