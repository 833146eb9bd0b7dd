"""Run a network's graphs: on CUDA, or on a CPU in ONNX Runtime or, if it is large, in torch."""

import hashlib
import inspect
import logging
import os
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.models.folder import WEIGHTS, ModelFolder
from sono_ros.params import PerceptionParams
from sono_ros.settings import Settings
from sono_ros.system.files import atomic_write

if TYPE_CHECKING:
    from torch import Tensor, nn

GraphSources = dict[str, tuple["nn.Module", tuple["Tensor", ...]]]
"""Each graph by name: a module of plain tensors, and example inputs."""
_LARGE_MODEL_BYTES = 20e6


class Graph(Protocol):
    def __call__(self, *inputs: Any) -> Sequence[Any]:
        """Takes arrays and earlier outputs. Outputs stay on the device."""

    def fetch(self, output: Any) -> Array: ...


class Model(Protocol):
    """A model folder's network, before it is converted."""

    folder: ModelFolder

    @property
    def architecture(self) -> Settings: ...

    def graph_sources(self, half: bool = False) -> GraphSources:
        """With `half`, the parts that gain by it are in half precision, for CUDA."""


class OnnxGraph:
    def __init__(self, path: Path, threads: int):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))

    def fetch(self, output: Array) -> Array:
        return output


class TorchGraph:
    """Runs a module in torch, eagerly and in float32."""

    def __init__(self, module: "nn.Module", device: str, threads: int):
        import torch

        torch.set_num_threads(threads)
        self._module, self._device = module.to(device).eval(), device

    def __call__(self, *inputs: Any) -> Sequence["Tensor"]:
        import torch

        with torch.inference_mode():
            return self._module(*(torch.as_tensor(part, device=self._device) for part in inputs))

    def fetch(self, output: "Tensor") -> Array:
        return output.cpu().numpy()


def has_cuda(device: str) -> bool:
    """Whether the setting `device` comes to CUDA on this machine."""
    if device == "cpu":
        return False
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SonoError("device is cuda, but torch finds no CUDA device. Use cpu or auto.")
    return torch.cuda.is_available()


def load_graphs(model: Model, names: Sequence[str], params: PerceptionParams) -> list[Graph]:
    """The model's graphs of these names, ready to run where `params` say.

    torch is imported only if they are not yet converted. They are cached by the weights, the
    architecture, and the code in the model's own folder.
    """
    folder, sources = model.folder, cache(model.graph_sources)
    # A small network is done on a CPU before a GPU has launched its kernels.
    small = (folder.path / WEIGHTS).stat().st_size < _LARGE_MODEL_BYTES
    if not (params.device == "auto" and small) and has_cuda(params.device):
        from sono_ros.models.cuda import CudaGraph

        return [CudaGraph(sources(half=True)[name][0]) for name in names]
    if not small:
        return [TorchGraph(sources()[name][0], "cpu", params.threads) for name in names]
    key = hashlib.sha256(f"{folder.card.sha256}{model.architecture}".encode())
    code, sizes = (Path(inspect.getfile(type(each))) for each in (model, model.architecture))
    for file in (sizes, *sorted(code.parent.glob("*.py"))):
        key.update(file.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sono_ros"
    paths = {
        name: home / f"{folder.card.kind}-{name}-{key.hexdigest()[:20]}.onnx" for name in names
    }
    try:
        for name, path in paths.items():
            if not path.exists():
                with atomic_write(path) as draft:
                    _export(*sources()[name], draft)
    except OSError as error:
        raise SonoError(
            f"Cannot keep the converted model in {home}: {error.strerror}. Set XDG_CACHE_HOME to "
            "a writable folder."
        ) from error
    return [OnnxGraph(path, params.threads) for path in paths.values()]


def _export(module: "nn.Module", examples: tuple["Tensor", ...], path: Path) -> None:
    import torch

    for chatty in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), examples, path, external_data=False, verbose=False)
