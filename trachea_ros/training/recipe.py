"""How the detector and the U-Net are trained: together, with ultralytics' own loss."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import ClassVar

from pydantic import Field, field_validator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sono_ros.arrays import Array
from sono_ros.models.folder import CARD, ModelFolder
from sono_ros.training.recipe import BaseRecipe, TrainingSetup
from trachea_ros.architecture import Architecture
from trachea_ros.labelling.mask_files import MASKS
from trachea_ros.network.model import Networks
from trachea_ros.training.batches import TrainingBatches
from trachea_ros.training.losses import air_line_loss, cartilage_loss


class Recipe(BaseRecipe):
    kind: ClassVar[str] = "trachea"
    label: ClassVar[str] = MASKS
    architecture: Architecture
    pictures: int = Field(gt=1, description="Pictures in each process's batch.")
    hybrid: bool = Field(True, description="Simulate the wild domain beside the controlled one.")

    @field_validator("architecture")
    @classmethod
    def _with_air_line(cls, architecture: Architecture) -> Architecture:
        return architecture.model_copy(update={"air_line": True})

    def start_from(self, parent: ModelFolder, network: nn.Module) -> None:
        """A parent without the anatomy maps gives all its other weights."""
        if Architecture.parse(parent.card.architecture, parent.path / CARD).air_line:
            parent.load_into(network)
        else:
            earlier = Networks(self.architecture.model_copy(update={"air_line": False}))
            parent.load_into(earlier)
            network.load_state_dict(earlier.state_dict(), strict=False)

    def batches(self, stills: Sequence[Array], clips: Sequence[Path] = ()) -> TrainingBatches:
        architecture, seed = self.architecture, self.schedule.seed
        return TrainingBatches(
            architecture, stills, seed, self.pictures, self.hybrid, clips, self.real_share
        )

    def setup(self, stills: Sequence[Array], clips: Sequence[Path] = ()) -> TrainingSetup:
        network = Networks(self.architecture)
        # Built at the first step, when the network is on its device.
        criterion = cache(network.detector.yolo.init_criterion)

        def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
            found, maps, outline = shared(batch["picture"], batch["crop"])
            real = batch["boxes"][..., 0] >= 0
            boxes = batch["boxes"][real]
            targets = {
                "batch_idx": real.nonzero()[:, 0],
                "cls": boxes[:, 0],
                "bboxes": boxes[:, 1:],
            }
            box, kind, edges = criterion()(found, targets)[0] / len(real)
            outlined = real.any(1).view(-1, 1, 1, 1).float()
            return {
                "box": box + edges,
                "class": kind,
                "air": air_line_loss(maps, batch["air"]),
                "shadow": cartilage_loss(maps, batch["boxes"], batch["traits"]),
                "outline": cross_entropy(outline, batch["outline"], outlined),
            }

        views = self.batches(stills, clips)
        return TrainingSetup(network, views, loss, clips=views.labelled.cards)
