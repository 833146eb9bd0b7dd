"""Run a network's graphs: on CUDA, or on a CPU in ONNX Runtime or, if it is large, in torch."""

import hashlib
import logging
import os
import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.files import written_whole
from sono_ros.params import PerceptionParams
from sono_ros.settings import Settings
from sono_ros.weights import WEIGHTS, ModelFolder

if TYPE_CHECKING:
    from torch import Tensor, nn

_LARGE_MODEL_BYTES = 20e6


class Graph(Protocol):
    def __call__(self, *inputs: Any) -> Sequence[Any]:
        """Takes arrays and earlier outputs. Outputs stay on the device."""

    def fetch(self, output: Any) -> Array: ...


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
    """Eager, and in full precision."""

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


def graph_sources(
    folder: ModelFolder, size: Settings, package: ModuleType, half: bool = False
) -> dict[str, tuple["nn.Module", tuple["Tensor", ...]]]:
    """Each graph and its example inputs, by the package's `build`, `with_examples` and `heavy`."""
    from sono_ros.cuda import in_half

    graphs = import_module(f"{package.__name__}.graphs")
    network = graphs.build(size)
    folder.load_into(network)
    sources = graphs.with_examples(network.eval(), size)
    for part in graphs.heavy(network) if half else ():
        in_half(part)
    return sources


def load_graphs(
    folder: ModelFolder,
    size: Settings,
    package: ModuleType,
    names: Sequence[str],
    params: PerceptionParams,
) -> list[Graph]:
    """The graphs of a `network` package, ready to run where `params` say.

    torch is imported only if they are not yet converted. They are cached by the weights, the sizes
    and the package's code.
    """
    sources = cache(partial(graph_sources, folder, size, package))
    # A small network is done on a CPU before a GPU has launched its kernels.
    small = (folder.path / WEIGHTS).stat().st_size < _LARGE_MODEL_BYTES
    if not (params.device == "auto" and small) and has_cuda(params.device):
        from sono_ros.cuda import CudaGraph

        return [CudaGraph(sources(half=True)[name][0]) for name in names]
    if not small:
        return [TorchGraph(sources()[name][0], "cpu", params.threads) for name in names]
    key = hashlib.sha256(f"{folder.card.sha256}{size}".encode())
    code = Path(package.__path__[0])
    for file in (code.parent / "architecture.py", *sorted(code.glob("*.py"))):
        key.update(file.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sono_ros"
    paths = {
        name: home / f"{folder.card.kind}-{name}-{key.hexdigest()[:20]}.onnx" for name in names
    }
    try:
        for name, path in paths.items():
            if not path.exists():
                with written_whole(path) as draft:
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
