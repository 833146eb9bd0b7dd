"""Train MrTrack from a recipe into a model folder."""

from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor, nn

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.network.model import MrTrack
from mrtrack_ros.training.losses import rd_terms, tracking_terms
from mrtrack_ros.training.sequences import Sequences
from sono_ros.errors import SonoError
from sono_ros.files import share_path
from sono_ros.settings import Settings, read_yaml
from sono_ros.simulation.stills import load_stills
from sono_ros.training.loop import CHECKPOINT, Machine, fit
from sono_ros.training.schedule import Schedule
from sono_ros.weights import CARD, ModelFolder, save_model


class Recipe(Settings):
    architecture: Architecture
    schedule: Schedule
    sequences: int = Field(gt=0, description="Sequences in each process's batch.")
    frames: int = Field(gt=1, description="Scored frames in a sequence.")
    rd_weight: float = Field(ge=0, description="The RD loss's alpha and beta.")
    pretrained: str | None = Field(None, description="The timm ViT that the backbone starts from.")

    @classmethod
    def load(cls, name: str, **schedule: float | None) -> "Recipe":
        """A preset or a YAML file, with any given values of its schedule replaced."""
        path = share_path("config", "training", f"mrtrack_{name}.yaml")
        path = path if name in ("compact", "paper") else Path(name)
        values = cls.parse(read_yaml(path), path).model_dump()
        values["schedule"] |= {key: value for key, value in schedule.items() if value is not None}
        return cls.parse(values, "Options")


def train(
    recipe: Recipe,
    out: Path,
    tissue: Path | None,
    start_from: Path | None,
    machine: Machine,
) -> None:
    if (out / CARD).exists() and not (out / CHECKPOINT).exists():
        raise SonoError(f"{out} already holds a model. Choose another --out.")
    size, seed = recipe.architecture, recipe.schedule.seed
    stills = load_stills(tissue, "train")
    run = recipe.model_dump(mode="json") | {"tissue_stills": len(stills)}
    torch.manual_seed(seed)
    network = MrTrack(size)
    if start_from is not None:
        parent = ModelFolder.open(str(start_from), "mrtrack")
        parent.load_into(network)
        run["started_from"] = {"sha256": parent.card.sha256, "training": parent.card.training}
    elif recipe.pretrained and not (out / CHECKPOINT).exists():
        network.backbone.start_from(recipe.pretrained, size.input_channels)

    def loss(shared: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        votes, registers = shared(batch["template"], batch["searches"], batch["repeats"])
        variance, diversity = rd_terms(registers)
        terms = tracking_terms(network.head, votes, batch)
        return terms | {"rd": recipe.rd_weight * (variance + diversity)}

    batches = Sequences(size, stills, seed, recipe.sequences, recipe.frames)
    if fit(network, batches, loss, recipe.schedule, out, run, machine):
        del run["architecture"]
        save_model(out, "mrtrack", network, size, run)
