"""SAM2.1, prompted with the detector's boxes, with or without its streaming memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from torch import nn
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.models.cuda import CudaGraph, in_half
from sono_ros.models.graphs import Graph, TorchGraph, has_cuda
from trachea_ros.architecture import crop_around
from trachea_ros.params import Params
from trachea_ros.segmentation.masks import FILLED_BOX

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BOX_CORNERS = (2, 3)
_REMEMBERED_FRAMES, _DRIFTED_BELOW = 15, 0.5
_TILE_PX, _TILE_FILL = 64, 0.55
"""A cartilage's tile in SAM2's input, and the share of its side that the box fills."""


class BoxPrompted(nn.Module):
    """A picture and (n, 4) boxes in its px, to the (n, rows, columns) chance of each one's mask."""

    def __init__(self, model: Any):
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor, boxes: torch.Tensor) -> tuple[torch.Tensor]:
        *details, embedding = self.model.get_image_embeddings(pixels)
        sparse, dense = self.model.get_prompt_embeddings(input_boxes=boxes[None])
        logits = self.model.mask_decoder(
            image_embeddings=embedding,
            image_positional_embeddings=self.model.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=False,
            high_resolution_features=details,
        )[0]
        return (logits[0, :, 0].sigmoid(),)


class Sam2:
    """Boxes are in shares of the picture, by track. Shapes are as `Engine.outline` gives them."""

    def __init__(self, params: Params, loaded: dict[tuple[str, int, str], Any] | None = None):
        """Weights are taken from `loaded` if they are there, and else added to it."""
        self._side, self._remembers = params.sam2_size, params.sam2_memory
        self._device = "cuda" if has_cuda(params.device) else "cpu"
        loaded = {} if loaded is None else loaded
        key = (params.sam2_model, self._side, self._device)
        if key not in loaded:
            loaded[key] = load_sam2(params.sam2_model, self._side)
            if self._device == "cuda":
                in_half(loaded[key].vision_encoder)
        self._model = loaded[key]
        if self._device == "cuda":
            self._boxed: Graph = CudaGraph(BoxPrompted(self._model))
        else:
            self._boxed = TorchGraph(BoxPrompted(self._model), "cpu", params.threads)
        # One session a cartilage, because a session cannot drop an object.
        self._sessions: dict[int, Any] = {}
        self._frame_number = 0

    @torch.inference_mode()
    def outline(self, gray: Array, boxes: dict[int, Array]) -> dict[int, Array]:
        if self._remembers:
            return self._remember(self._pixels(gray), boxes)
        shapes: dict[int, Array] = {}
        tracks, at_once = list(boxes), (self._side // _TILE_PX) ** 2
        for first in range(0, len(tracks), at_once):
            batch = tracks[first : first + at_once]
            mosaic, prompts = _mosaic(gray, [boxes[track] for track in batch], self._side)
            output = self._boxed(self._pixels(mosaic), (prompts * self._side).astype("f4"))[0]
            shapes |= zip(batch, map(crop_around, self._boxed.fetch(output), prompts), strict=True)
        return shapes

    def follow(
        self, key: Array, regions: Sequence[Array], later: Iterable[Array]
    ) -> Iterator[list[Array]]:
        """Where each region of a key frame, a mask of 0 and 1, is in each later frame."""
        sessions = [self._session() for _ in regions]
        for session, region in zip(sessions, regions, strict=True):
            prompt = self._tensor(cv2.resize(region, (self._side, self._side)))[None, None]
            session.add_mask_inputs(session.obj_id_to_idx(1), self._frame_number + 1, prompt)
        for count, gray in enumerate(chain([key], later)):
            with torch.inference_mode():
                pixels = self._pixels(gray)
                features = self._encode(pixels)
                logits = [self._advance(s, pixels, features).squeeze().cpu() for s in sessions]
            if count:
                yield [(cv2.resize(x.numpy(), gray.shape[::-1]) > 0).astype("u1") for x in logits]

    def _encode(self, pixels: torch.Tensor) -> dict[str, Any]:
        self._frame_number += 1
        encoded = self._model.get_image_features(pixels, return_dict=True)
        return {
            "vision_feats": encoded.fpn_hidden_states,
            "vision_pos_embeds": encoded.fpn_position_encoding,
        }

    def _remember(self, pixels: torch.Tensor, boxes: dict[int, Array]) -> dict[int, Array]:
        """A prompt bypasses the memory, so a cartilage gets one only on entry or after drifting."""
        self._sessions = {track: self._sessions[track] for track in boxes.keys() & self._sessions}
        features, shapes = self._encode(pixels), {}
        for track, box in boxes.items():
            if track in self._sessions:
                shapes[track] = _shape(self._advance(self._sessions[track], pixels, features), box)
                if _overlap(shapes[track]) >= _DRIFTED_BELOW:
                    continue
            self._sessions[track] = self._prompted(box)
            shapes[track] = _shape(self._advance(self._sessions[track], pixels, features), box)
        return shapes

    def _session(self) -> Any:
        """For one object, which is about to be prompted."""
        device = self._device
        session = Sam2VideoInferenceSession(
            None, self._side, self._side, device, device, device, torch.float32
        )
        session.obj_with_new_inputs = [1]
        return session

    def _prompted(self, box: Array) -> Any:
        session = self._session()
        prompt = {
            "point_coords": self._tensor(box * self._side).view(1, 1, 2, 2),
            "point_labels": torch.tensor([[_BOX_CORNERS]], dtype=torch.int32),
        }
        session.add_point_inputs(session.obj_id_to_idx(1), self._frame_number, prompt)
        return session

    def _advance(
        self, session: Any, pixels: torch.Tensor, features: dict[str, Any]
    ) -> torch.Tensor:
        number = self._frame_number
        session.cache.cache_vision_features(number, features)
        logits = self._model(session, frame_idx=number, frame=pixels[0]).pred_masks[0]
        # The library keeps every frame for ever, but reads only the last few.
        session.processed_frames.pop(number - 1, None)
        session.frames_tracked_per_obj[0].pop(number - _REMEMBERED_FRAMES, None)
        session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(
            number - _REMEMBERED_FRAMES, None
        )
        return logits

    def _pixels(self, gray: Array) -> torch.Tensor:
        square = cv2.resize(gray, (self._side, self._side), interpolation=cv2.INTER_AREA)
        mean, deviation = self._tensor(255 * np.array([_MEAN, _DEVIATION]))[..., None, None]
        return ((self._tensor(square) - mean) / deviation)[None]

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.tensor(array).to(self._device, non_blocking=True).float()


def _mosaic(gray: Array, boxes: Sequence[Array], side: int) -> tuple[Array, Array]:
    """Each box with its surroundings, stretched to a square tile, and its place in shares.

    In a view of the whole neck, a ring would be thinner than one cell of SAM2's mask.
    """
    tile = _TILE_PX
    mosaic, prompts = np.zeros((side, side), np.uint8), []
    for place, box in enumerate(boxes):
        row, column = (tile * index for index in divmod(place, side // tile))
        large = crop_around(gray, box, (2 * tile, 2 * tile), _TILE_FILL)
        small = cv2.resize(large, (tile, tile), interpolation=cv2.INTER_AREA)
        mosaic[row : row + tile, column : column + tile] = cv2.normalize(
            small, small, 0, 255, cv2.NORM_MINMAX
        )
        inner = tile / 2 * (1 + _TILE_FILL * np.array([-1, -1, 1, 1]))
        prompts.append((inner + np.array([column, row, column, row])) / side)
    return mosaic, np.array(prompts)


def _shape(logits: torch.Tensor, box: Array) -> Array:
    return crop_around(logits.squeeze().float().sigmoid().cpu().numpy(), box)


def _overlap(shape: Array) -> float:
    inside, box = shape > 0.5, FILLED_BOX > 0.5
    return float((inside & box).sum() / (inside | box).sum())


def load_sam2(name: str, side: int) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    for offline in (True, False):
        try:
            config: Any = Sam2VideoConfig.from_pretrained(source, local_files_only=offline)
            config.image_size = config.prompt_encoder_config.image_size = side
            config.vision_config.backbone_feature_sizes = [[side // n] * 2 for n in (4, 8, 16)]
            config.memory_attention_rope_feat_sizes = [side // 16] * 2
            loaded: Any = Sam2VideoModel.from_pretrained(
                source,
                config=config,
                local_files_only=offline,
                use_safetensors=True,
                output_loading_info=True,
            )
            model, fit = loaded
            if not fit["missing_keys"]:
                return model
            problem = "its weights are not SAM2's"
        except (OSError, ValueError) as error:
            problem = str(error).splitlines()[0]
    raise SonoError(
        f"Cannot load SAM2 from {name}. On a machine with a network, run `hf download "
        "facebook/sam2.1-hiera-tiny --local-dir FOLDER`, copy the folder here, and set sam2_model "
        f"to it. Or set segmenter to unet, which needs no download. ({problem})"
    )
