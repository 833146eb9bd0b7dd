"""Run a network's graphs: in ONNX Runtime on a CPU, and in torch on CUDA."""

import hashlib
import logging
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.files import written_whole
from sono_ros.weights import WEIGHTS, ModelFolder

if TYPE_CHECKING:
    from torch import Tensor, nn

Source = Callable[[], tuple["nn.Module", tuple["Tensor", ...]]]
"""Builds a module and example inputs. It is not called when the graph is already converted."""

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
    def __init__(self, module: "nn.Module", device: str):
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


def choose_device(device: str, folder: ModelFolder) -> str:
    """A small network is done on a CPU before a GPU has launched its kernels."""
    small = (folder.path / WEIGHTS).stat().st_size < _LARGE_MODEL_BYTES
    return "cuda" if not (device == "auto" and small) and has_cuda(device) else "cpu"


def load_graph(
    name: str, source: Source, folder: ModelFolder, code: Path, device: str, threads: int
) -> Graph:
    """Converted graphs are cached by the weights, their sizes, and the network's `code` folder."""
    if device == "cuda":
        return TorchGraph(source()[0], device)
    key = hashlib.sha256(f"{folder.card.sha256}{folder.card.architecture}".encode())
    for file in sorted(code.glob("*.py")):
        key.update(file.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sono_ros"
    path = cache / f"{folder.card.kind}-{name}-{key.hexdigest()[:20]}.onnx"
    if not path.exists():
        try:
            with written_whole(path) as draft:
                _export(*source(), draft)
        except OSError as error:
            raise SonoError(
                f"Cannot keep the converted model in {cache}: {error.strerror}. Set XDG_CACHE_HOME "
                "to a writable folder."
            ) from error
    return OnnxGraph(path, threads)


def _export(module: "nn.Module", examples: tuple["Tensor", ...], path: Path) -> None:
    import torch

    for chatty in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), examples, path, external_data=False, verbose=False)
