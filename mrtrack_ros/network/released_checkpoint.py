"""Turn the authors' checkpoint into a model folder."""

import hashlib
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mrtrack_ros.architecture import RELEASED
from mrtrack_ros.network.released import Released
from sono_ros.errors import SonoError
from sono_ros.models.folder import save_model
from sono_ros.system.files import atomic_write

_LARGEST_BYTES = 2e9
_NUMPY_NUMBERS: list[Any] = [
    *(
        (np.float64().__reduce__()[0], f"numpy.{core}.multiarray.scalar")
        for core in ("core", "_core")
    ),
    np.dtype,
    np.dtypes.Float64DType,
]
_RENAMED = (
    (r"^head\.reger\.", "extractor."),
    (r"^head\.reg_retrival\.", "retriever."),
    (r"^head\.untied_z_pos_dec\.", "head.template_places."),
    (r"^head\.untied_x_pos_dec\.", "head.search_places."),
    (r"^head\.cls_mlp\.", "head.classes."),
    (r"^head\.reg_mlp\.", "head.edges."),
    (r"^head\.dec\.(attn\.)?", "head."),
    (r"\.head\.([01])\.", r".1.\1."),
)
_PARTS = {
    "pos_embed_z": "template_position",
    "pos_embed_x": "search_position",
    "patch_embed.proj": "patches",
    "neck.key_proj": "backbone.neck.0",
    "skip_scale": "scales.0",
    "skip_scale2": "scales.1",
    "ln_x": "norm",
    "ln_r": "bank_norm.0",
    "ln_2": "local_norm",
    "conv_blk": "local",
    "attention.1": "fc1",
    "attention.3": "fc2",
    "ssd.x_proj_weight": "ssm.select",
    "ssd.dt_projs_weight": "ssm.to_step",
    "ssd.dt_projs_bias": "ssm.step_bias",
    "ssd.A_logs": "ssm.log_rate",
    "ssd.Ds": "ssm.skip",
    "ssd.reg": "register",
    "ssd.in_proj": "branches",
    "ssd.in_proj_r": "bank_norm.1",
    "ssd.conv2d": "conv",
    "ssd.out_norm": "scan_norm",
    "ssd.out_proj": "project",
    "ssd.out_norm_r": "register_out.0",
    "ssd.out_proj_r": "register_out.1",
    "head.norm1_q": "head.query_norm",
    "head.norm1_kv": "head.key_norm",
    "head.q": "head.query",
    "head.kv": "head.key_value",
    "head.proj": "head.attended",
    "head.norm2": "head.mix_norm",
    "head.mlp": "head.mix",
    "head.out_norm": "head.norm",
    "loc_scale": "edge_scale",
    "conv_search": "0",
    "head.3": "2",
    "pos.w_pos": "columns",
    "pos.h_pos": "rows",
    "pos_q_linear": "query",
    "pos_k_linear": "key",
    "dec_rpe_bias_table.relative_position_bias_table": "offset_bias",
}
_RESHAPED: dict[str, Callable[[Tensor], Tensor]] = {
    "select": lambda tensor: tensor.mT,
    "to_step": lambda tensor: tensor.mT,
    "register": lambda tensor: tensor.mT,
    "step_bias": lambda tensor: tensor.unsqueeze(1),
    "log_rate": lambda tensor: tensor.unflatten(0, (4, 1, -1)).mT,
    "skip": lambda tensor: tensor.unflatten(0, (4, 1, -1)),
}


def import_checkpoint(path: Path, out: Path) -> None:
    with atomic_write(out) as folder:
        tensors, network = _read(path), Released(RELEASED)
        wanted, weights, problems = network.state_dict(), {}, []
        for name, tensor in tensors.items():
            ours = _our_name(name)
            weights[ours] = _reshaped(ours, tensor)
            if ours not in wanted:
                problems.append(f"{name} is unknown")
            elif weights[ours].shape != wanted[ours].shape:
                problems.append(f"{name} has the wrong shape, {list(tensor.shape)}")
            elif not tensor.isfinite().all():
                problems.append(f"{name} is not finite")
        problems += [f"nothing gives our {name}" for name in wanted if name not in weights]
        if problems:
            raise SonoError(f"{path} is not the released MrTrack:\n  " + "\n  ".join(problems))
        network.load_state_dict(weights)
        source = {"imported": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        save_model(folder, "mrtrack", network, RELEASED, source)


def _read(path: Path) -> dict[str, Tensor]:
    if path.stat().st_size > _LARGEST_BYTES:
        raise SonoError(f"{path} is larger than {_LARGEST_BYTES / 1e9:.0f} GB.")
    try:
        # The authors' optimiser state holds NumPy numbers, which are as inert as tensors.
        with torch.serialization.safe_globals(_NUMPY_NUMBERS):
            content = torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise SonoError(f"{path} holds more than tensors, or is no checkpoint.") from error
    except Exception as error:  # A damaged file fails in many ways.
        raise SonoError(f"{path} is damaged, or is no checkpoint: {error!r:.200}") from error
    content = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(content, dict) or not all(isinstance(t, Tensor) for t in content.values()):
        raise SonoError(f"{path} holds neither named tensors nor a `state_dict` of them.")
    return {str(name).removeprefix("module."): tensor for name, tensor in content.items()}


def _our_name(name: str) -> str:
    for pattern, ours in _RENAMED:
        name = re.sub(pattern, ours, name)
    name = f".{name}."
    for theirs, ours in _PARTS.items():
        name = name.replace(f".{theirs}.", f".{ours}.")
    return name.strip(".")


def _reshaped(name: str, tensor: Tensor) -> Tensor:
    """In our layout. One that cannot take it stays as it is, and is reported by its shape."""
    try:
        return _RESHAPED.get(name.rpartition(".")[2], lambda same: same)(tensor)
    except (RuntimeError, IndexError):
        return tensor
