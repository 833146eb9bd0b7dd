"""The CUDA path. All of it but the capture itself also runs on a CPU, which is tested too."""

import copy
import math

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mrtrack_ros import tracker as needle
from mrtrack_ros.architecture import RELEASED
from mrtrack_ros.network import graphs
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.network.released import Released
from mrtrack_ros.training.recipe import Recipe
from sono_ros.imaging.frames import Frame
from sono_ros.models.cuda import CudaGraph, capture, in_half
from trachea_ros import tracker as trachea
from trachea_ros.evaluation.scores import dice
from trachea_ros.segmentation.sam2 import BoxPrompted, load_sam2

CUDA = pytest.param("cuda", marks=pytest.mark.gpu)


def rerun(run):
    """As in a CUDA graph, the inputs and the outputs are the same tensors on every call."""
    outputs = [output.clone() for output in run()]
    return outputs, lambda: [old.copy_(new) for old, new in zip(outputs, run(), strict=True)]


def recorded(module, device):
    return CudaGraph(module, device, capture if device == "cuda" else rerun)


def half_graphs(engine, device):
    sources = engine.graph_sources(half=True)
    return [recorded(module, device) for module, _ in sources.values()]


@pytest.fixture(scope="module")
def sam2():
    return BoxPrompted(load_sam2(trachea.Params().sam2_model, 128).eval())


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_needle_in_half_precision_agrees_with_onnx(engine, clip, device):
    fast = needle.Engine(needle.Params(device=device))
    if device == "cpu":
        fast.start, fast.step, *fast._find = half_graphs(engine, device)
    fast.architecture, exact = (
        engine.architecture.model_copy(update={"bank_length": 5}),
        copy.copy(engine),
    )
    exact.architecture = fast.architecture
    trackers = [needle.Tracker(needle.Params(), each) for each in (exact, fast)]
    for number, image in enumerate(clip.images[:40]):
        expected, found = (tracker.update(Frame(image, number / 30)) for tracker in trackers)
    assert found.state == expected.state == "tracking"
    assert math.dist(found.pixel.position, expected.pixel.position) < 0.5


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_neck_in_half_precision_agrees_with_onnx(trachea_engine, neck, device):
    params = trachea.Params(segmenter="unet", device=device)
    fast = trachea.Engine(params)
    if device == "cpu":
        fast._detect, fast._outline = half_graphs(trachea_engine, device)
    trackers = [trachea.Tracker(params, each) for each in (trachea_engine, fast)]
    for number, image in enumerate(neck.images[:3]):
        expected, found = (tracker.update(Frame(image, number / 30)) for tracker in trackers)
        assert found.order == expected.order != ""
        assert dice(found.mask, expected.mask) > 0.99


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_sam2_in_half_precision_agrees_for_any_number_of_boxes(sam2, neck, device):
    fast = copy.deepcopy(sam2)
    in_half(fast.model.vision_encoder)
    graph = recorded(fast, device)
    pixels = torch.tensor(neck.images[0][:128, :128] / 60 - 1.5).float().expand(1, 3, -1, -1)
    for boxes in ([[9.0, 50, 70, 127]], [[80.0, 60, 120, 127], [5, 5, 40, 40]], [[0.0, 0, 50, 50]]):
        with torch.inference_mode():
            (expected,) = sam2(pixels, torch.tensor(boxes))
        found = graph.fetch(graph(pixels, np.float32(boxes))[0])
        assert np.abs(found - expected.numpy()).mean() < 0.005


@pytest.mark.gpu
@pytest.mark.parametrize("memory", [False, True])
def test_sam2_on_every_frame_agrees_with_the_cpu(neck, memory):
    params = trachea.Params(key_frame_lag=0, sam2_memory=memory)
    trackers = [trachea.Tracker(params.model_copy(update={"device": d})) for d in ("cpu", "cuda")]
    for number, image in enumerate(neck.images[:5]):
        assert dice(*(t.update(Frame(image, number / 30)).mask for t in trackers)) > 0.98


def steps_of(size):
    """A network's start, and its step with inputs, on whatever the default device is."""
    network = (Released if size.released else MrTrack)(size).eval()
    images = [
        torch.randn(1, size.input_channels, side, side)
        for side in (size.template_px, size.search_px)
    ]
    return graphs.Start(network), graphs.Step(network), images


@pytest.mark.gpu
def test_the_paper_preset_agrees_with_the_cpu():
    torch.manual_seed(0)
    start, step, (template, search) = steps_of(Recipe.load("paper")[0].architecture)
    with torch.inference_mode():
        state = start(template)
        expected = step(search, torch.zeros(1), *state)
    in_half(step.network.backbone.blocks)
    found = CudaGraph(step)(search, torch.zeros(1), *CudaGraph(start)(template))
    # Untrained, it has no peak to agree on, so its bank is compared.
    torch.testing.assert_close(
        [part.cpu() for part in found[1:]], expected[1:], atol=0.02, rtol=0.02
    )


class HostTraffic(TorchDispatchMode):
    """Notes each operation on the host's memory, which a CUDA graph could not hold."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        tensors = [a for a in arguments if isinstance(a, torch.Tensor)]
        if "lift_fresh" in str(function) or any(t.ndim and not t.is_meta for t in tensors):
            self.seen.append(function)
        return function(*arguments, **(options or {}))


@torch.no_grad()
def test_no_graph_reads_a_value_or_touches_the_host(engine, trachea_engine, sam2):
    """The meta device has shapes and no values, so whatever would wait for one fails on it."""
    cases = [
        *engine.graph_sources().values(),
        *trachea_engine.graph_sources().values(),
        (sam2, (torch.zeros(1, 3, 128, 128), torch.zeros(2, 4))),
    ]
    for size in (Recipe.load("paper")[0].architecture, RELEASED):
        start, step, (template, search) = steps_of(size.model_copy(update={"vit_depth": 1}))
        cases += [(start, (template,)), (step, (search, torch.zeros(1), *start(template)))]
    for module, inputs in cases:
        # As in a capture, the first call may fill caches.
        module = copy.deepcopy(module).eval()
        module(*inputs)
        module.to("meta")
        inputs = [part.to("meta") for part in inputs]
        with HostTraffic() as traffic:
            assert all(output.is_meta for output in module(*inputs))
        assert not traffic.seen, type(module)
