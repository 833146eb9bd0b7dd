"""A loaded model: boxes from a picture, and the U-Net's shapes from boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError
from sono_ros.models.folder import CARD, ModelFolder
from sono_ros.models.graphs import GraphSources, load_graphs
from sono_ros.params import PerceptionParams
from trachea_ros.architecture import CROP_SIZE, CROPS_A_CALL, Architecture, Picture, crop_around
from trachea_ros.network.detection import DetectorOutput, read_with_air_line, read_with_view


class Engine:
    """A model's networks, ready to run. It holds no per-video state, so trackers can share one."""

    def __init__(self, params: PerceptionParams):
        self.folder = folder = ModelFolder.open(params.model, "trachea")
        self.architecture = Architecture.parse(folder.card.architecture, folder.path / CARD)
        self._detect, self._outline = load_graphs(self, ("detect", "outline"), params)
        self.sam2_weights: dict[tuple[str, int, str], Any] = {}
        """Each SAM2 that a tracker has loaded, by name, input size and device."""

    def graph_sources(self, half: bool = False) -> GraphSources:
        from trachea_ros.network.graphs import graph_sources

        return graph_sources(self.folder, self.architecture, half)

    def detect(self, picture: Picture) -> DetectorOutput:
        candidates, anatomy = map(self._detect.fetch, self._detect(picture.padded[None, None]))
        if not np.isfinite(candidates).all() or not np.isfinite(anatomy).all():
            raise BadFrameError("the network returned a value that is not a number")
        read = read_with_air_line if self.architecture.air_line else read_with_view
        return read(candidates, anatomy, picture.size)

    def outline(self, picture: Array, boxes: Sequence[Array]) -> list[Array]:
        """For each box, the probability of cartilage over `crop_around` it."""
        crops = np.zeros((-(-len(boxes) // CROPS_A_CALL) * CROPS_A_CALL, 1, *CROP_SIZE[::-1]), "f4")
        for crop, box in zip(crops, boxes, strict=False):
            crop[0] = crop_around(picture, box)
        calls = crops.reshape(-1, CROPS_A_CALL, *crops.shape[1:])
        outputs = [self._outline(call)[0] for call in calls]
        shapes = [shape for output in outputs for shape in self._outline.fetch(output)]
        return shapes[: len(boxes)]
