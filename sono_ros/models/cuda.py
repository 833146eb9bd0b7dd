"""A graph on CUDA: its heavy parts in half precision, and all its kernels launched at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from sono_ros.arrays import Array

Run = Callable[[], Sequence[Tensor]]
Recorded = tuple[Sequence[Tensor], Callable[[], None]]
"""The outputs, and what computes them again from the same input tensors."""

_WARM_UPS = 3


def in_half(module: nn.Module) -> None:
    """Run a module in float16 on CUDA. Its inputs and outputs stay float32."""
    module.half()
    module.register_forward_pre_hook(lambda _, given: tree_map_only(Tensor, Tensor.half, given))
    module.register_forward_hook(lambda _, __, made: tree_map_only(Tensor, Tensor.float, made))


def capture(run: Run) -> Recorded:
    # Libraries choose their kernels and fill their caches on the first calls.
    aside = torch.cuda.Stream()
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside):
        for _ in range(_WARM_UPS):
            run()
    torch.cuda.current_stream().wait_stream(aside)
    graph = torch.cuda.CUDAGraph()
    # SAM2 is captured in its own thread, while the detector goes on.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        outputs = run()
    return outputs, graph.replay


class CudaGraph:
    """Runs a module as a CUDA graph, captured for each input shape. Only `fetch` waits."""

    def __init__(
        self, module: nn.Module, device: str = "cuda", record: Callable[[Run], Recorded] = capture
    ):
        self._module, self._device, self._record = module.to(device).eval(), device, record
        self._records: dict[tuple[torch.Size, ...], tuple[list[Tensor], Recorded]] = {}

    @torch.inference_mode()
    def __call__(self, *inputs: Any) -> Sequence[Tensor]:
        given = [torch.as_tensor(part) for part in inputs]
        shapes = tuple(part.shape for part in given)
        if shapes not in self._records:
            fixed = [part.to(self._device, copy=True) for part in given]
            self._records[shapes] = fixed, self._record(partial(self._module, *fixed))
        fixed, (outputs, replay) = self._records[shapes]
        for place, part in zip(fixed, given, strict=True):
            place.copy_(part, non_blocking=True)
        replay()
        # The next replay overwrites them, and callers keep templates and bank entries.
        return [output.clone() for output in outputs]

    def fetch(self, output: Tensor) -> Array:
        return output.cpu().numpy()
