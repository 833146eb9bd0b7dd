"""How MrTrack is trained."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.training.losses import rd_terms, tracking_terms
from mrtrack_ros.training.sequences import Sequences
from sono_ros.arrays import Array
from sono_ros.training.recipe import BaseRecipe, Lesson


class Recipe(BaseRecipe):
    kind: ClassVar[str] = "mrtrack"
    architecture: Architecture
    sequences: int = Field(gt=0, description="Sequences in each process's batch.")
    frames: int = Field(gt=1, description="Scored frames in a sequence.")
    rd_weight: float = Field(ge=0, description="The RD loss's alpha and beta.")
    pretrained: str | None = Field(None, description="The timm ViT that the backbone starts from.")

    def lesson(self, stills: Sequence[Array]) -> Lesson:
        size = self.architecture
        network = MrTrack(size)

        def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
            votes, registers = shared(batch["template"], batch["searches"], batch["repeats"])
            variance, diversity = rd_terms(registers)
            terms = tracking_terms(network.head, votes, batch)
            return terms | {"rd": self.rd_weight * (variance + diversity)}

        def initialise() -> None:
            if self.pretrained:
                network.backbone.start_from(self.pretrained, size.input_channels)

        batches = Sequences(size, stills, self.schedule.seed, self.sequences, self.frames)
        return Lesson(network, batches, loss, initialise)
