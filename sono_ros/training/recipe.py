"""What every training recipe has, and the way from one to a model folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

import torch
from torch import nn

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.files import share_path
from sono_ros.settings import Settings, read_yaml
from sono_ros.simulation.stills import load_stills
from sono_ros.training.loop import CHECKPOINT, Batches, Loss, Machine, fit
from sono_ros.training.schedule import Schedule
from sono_ros.weights import CARD, ModelFolder, save_model

R = TypeVar("R", bound="BaseRecipe")


@dataclass(frozen=True)
class Lesson:
    network: nn.Module
    batches: Batches
    loss: Loss
    initialise: Callable[[], None] = lambda: None
    """Called only if neither a checkpoint nor another model gives the first weights."""


class BaseRecipe(Settings):
    kind: ClassVar[str]
    architecture: Settings
    schedule: Schedule

    def lesson(self, stills: Sequence[Array]) -> Lesson:
        raise NotImplementedError

    @classmethod
    def load(cls: type[R], name: str, **schedule: float | None) -> R:
        """A preset or a YAML file, with any given values of its schedule replaced."""
        files = sorted(share_path("config", "training").glob(f"{cls.kind}_*.yaml"))
        presets = {file.stem.removeprefix(f"{cls.kind}_"): file for file in files}
        path = presets.get(name, Path(name))
        if not path.exists():
            raise SonoError(f"The recipe {name} is not a file, nor one of {', '.join(presets)}.")
        values = cls.parse(read_yaml(path), path).model_dump()
        values["schedule"] |= {key: value for key, value in schedule.items() if value is not None}
        return cls.parse(values, "Options")

    def train(
        self, out: Path, tissue: Path | None, start_from: Path | None, machine: Machine
    ) -> None:
        if (out / CARD).exists() and not (out / CHECKPOINT).exists():
            raise SonoError(f"{out} already holds a model. Choose another --out.")
        stills = load_stills(tissue, "train")
        run = self.model_dump(mode="json") | {"tissue_stills": len(stills), "started_from": None}
        torch.manual_seed(self.schedule.seed)
        lesson = self.lesson(stills)
        if start_from is not None:
            parent = ModelFolder.open(str(start_from), self.kind)
            parent.load_into(lesson.network)
            run["started_from"] = {"sha256": parent.card.sha256, "training": parent.card.training}
        elif not (out / CHECKPOINT).exists():
            lesson.initialise()
        if fit(lesson.network, lesson.batches, lesson.loss, self.schedule, out, run, machine):
            del run["architecture"]
            save_model(out, self.kind, lesson.network, self.architecture, run)
