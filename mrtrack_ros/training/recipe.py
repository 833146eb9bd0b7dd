"""How MrTrack is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import Field
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.labels import TIPS
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.released.loss import released_terms
from mrtrack_ros.released.network import Released
from mrtrack_ros.training.footage import Footage
from mrtrack_ros.training.losses import finding_terms, rd_terms, tracking_terms
from mrtrack_ros.training.sequences import Sequences
from sono_ros.arrays import Array
from sono_ros.progress import progress
from sono_ros.training.recipe import BaseRecipe, Lesson


class Recipe(BaseRecipe):
    kind: ClassVar[str] = "mrtrack"
    label: ClassVar[str] = TIPS
    architecture: Architecture
    sequences: int = Field(gt=0, description="Sequences in each process's batch.")
    frames: int = Field(gt=1, description="Scored frames in a sequence.")
    rd_weight: float = Field(ge=0, description="The RD loss's alpha and beta.")
    pretrained: str | None = Field(None, description="The timm ViT that the backbone starts from.")

    def lesson(self, stills: Sequence[Array], clips: Sequence[Path] = ()) -> Lesson:
        size = self.architecture
        network = Released(size) if size.released else MrTrack(size)

        def own_terms(
            shared: nn.Module, batch: dict[str, Tensor]
        ) -> tuple[dict[str, Tensor], Tensor]:
            inputs = (batch.get(key) for key in ("template", "searches", "repeats", "overviews"))
            votes, registers, found = shared(*inputs)
            terms = tracking_terms(network.head, votes, batch)
            return terms | ({} if found is None else finding_terms(found, batch)), registers

        def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
            terms, registers = (released_terms if size.released else own_terms)(shared, batch)
            variance, diversity = rd_terms(registers)
            return terms | {"rd": self.rd_weight * (variance + diversity)}

        def initialise() -> None:
            if self.pretrained:
                network.backbone.start_from(self.pretrained, size.input_channels)

        footage = [Footage(clip, size.search_px) for clip in progress(clips, "loading")]
        batches = Sequences(
            size, stills, self.schedule.seed, self.sequences, self.frames, footage, self.real_share
        )
        return Lesson(network, batches, loss, initialise, [clip.card for clip in footage])
