import numpy as np
import torch

from mrtrack_ros.network.engine import Memory
from mrtrack_ros.network.graphs import Start, Step
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.training.recipe import Recipe


def shipped(engine):
    network = MrTrack(engine.architecture).eval()
    engine.folder.load_into(network)
    return network


def test_the_shipped_model_is_the_compact_preset(engine):
    assert engine.architecture == Recipe.load("compact")[0].architecture


@torch.no_grad()
def test_the_paper_preset_has_the_papers_sizes_and_runs():
    size = Recipe.load("paper")[0].architecture
    network = MrTrack(size).eval()
    assert 85e6 < sum(p.numel() for p in network.backbone.parameters()) < 87e6
    state = Start(network)(torch.randn(1, 1, 192, 192))
    reading, entry, *_ = Step(network)(torch.randn(1, 1, 384, 384), torch.zeros(1), *state)
    assert entry.shape == (1, 4, 8, 1 + 16, 512)
    assert size.bank_length == 300
    assert reading.isfinite().all()


@torch.no_grad()
def test_the_exported_graph_reads_what_training_reads(engine):
    torch.manual_seed(0)
    network, template, searches = (
        shipped(engine),
        torch.randn(1, 6, 48, 48),
        torch.randn(1, 5, 6, 96, 96),
    )
    trained = network.head.read(network(template, searches, torch.ones(1, 5))[0])
    memory = Memory(engine, template[0].numpy())
    tips = [memory.step(search.numpy())[:2] for search in searches[0]]
    np.testing.assert_allclose(tips, trained.tip, atol=1e-4)


def test_a_frame_leaves_the_bank_after_its_length(engine):
    rng = np.random.default_rng(0)
    template, (usual, odd) = rng.random((6, 48, 48), "f4"), rng.random((2, 6, 96, 96), "f4")
    first, second = Memory(engine, template), Memory(engine, template)
    first.step(usual)
    second.step(5 * odd)
    gaps = []
    for _ in range(engine.architecture.bank_length):
        first.step(usual), second.step(usual)
        gaps.append(np.abs(first._bank[1] - second._bank[1]).max())
    assert gaps[-2] > 1e-3
    assert gaps[-1] < 1e-6
