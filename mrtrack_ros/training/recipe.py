"""How MrTrack is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import Field
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.labelling.tips_file import TIPS
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.network.released import Released
from mrtrack_ros.training.labelled_sequence import LabelledSequence
from mrtrack_ros.training.losses import finding_terms, rd_terms, tracking_terms
from mrtrack_ros.training.released_loss import released_terms
from mrtrack_ros.training.sequences import Sequences
from sono_ros.arrays import Array
from sono_ros.system.progress import progress
from sono_ros.training.recipe import BaseRecipe, TrainingSetup


class Recipe(BaseRecipe):
    kind: ClassVar[str] = "mrtrack"
    label: ClassVar[str] = TIPS
    architecture: Architecture
    sequences: int = Field(gt=0, description="Sequences in each process's batch.")
    frames: int = Field(gt=1, description="Scored frames in a sequence.")
    rd_weight: float = Field(ge=0, description="The RD loss's alpha and beta.")
    pretrained: str | None = Field(None, description="The timm ViT that the backbone starts from.")

    def setup(self, stills: Sequence[Array], clips: Sequence[Path] = ()) -> TrainingSetup:
        architecture = self.architecture
        network = Released(architecture) if architecture.released else MrTrack(architecture)

        def own_terms(
            shared: nn.Module, batch: dict[str, Tensor]
        ) -> tuple[dict[str, Tensor], Tensor]:
            inputs = (batch.get(key) for key in ("template", "searches", "repeats", "overviews"))
            votes, registers, found = shared(*inputs)
            terms = tracking_terms(network.head, votes, batch)
            return terms | ({} if found is None else finding_terms(found, batch)), registers

        def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
            terms, registers = (released_terms if architecture.released else own_terms)(
                shared, batch
            )
            variance, diversity = rd_terms(registers)
            return terms | {"rd": self.rd_weight * (variance + diversity)}

        def initialise() -> None:
            if self.pretrained:
                network.backbone.start_from(self.pretrained, architecture.input_channels)

        labelled = [
            LabelledSequence(clip, architecture.search_px) for clip in progress(clips, "loading")
        ]
        seed, count, frames = self.schedule.seed, self.sequences, self.frames
        batches = Sequences(architecture, stills, seed, count, frames, labelled, self.real_share)
        return TrainingSetup(network, batches, loss, initialise, [clip.card for clip in labelled])
