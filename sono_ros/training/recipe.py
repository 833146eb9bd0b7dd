"""What every training recipe has, and the way from one to a model folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from pydantic import Field
from torch import nn

from sono_ros.arrays import Array
from sono_ros.commands.options import TrainOptions
from sono_ros.errors import SonoError
from sono_ros.models.folder import CARD, ModelFolder, save_model
from sono_ros.recordings.datasets import clip_folders
from sono_ros.settings import Settings, read_yaml
from sono_ros.simulation.stills import load_stills
from sono_ros.system.files import share_path
from sono_ros.system.reports import report
from sono_ros.training.loop import CHECKPOINT, Batches, Hardware, Loss, fit
from sono_ros.training.schedule import Schedule

R = TypeVar("R", bound="BaseRecipe")
Validate = Callable[[Path, Sequence[Path], Path | None], tuple[str, dict[str, Any]]]
"""A model, the data and the stills, to what it was scored on and its scores."""


@dataclass(frozen=True)
class TrainingSetup:
    network: nn.Module
    batches: Batches
    loss: Loss
    initialise: Callable[[], None] = lambda: None
    """Called only if neither a checkpoint nor another model gives the first weights."""
    clips: list[dict[str, Any]] = field(default_factory=list)
    """What the card says of each recording that is learned from."""


class BaseRecipe(Settings):
    kind: ClassVar[str]
    label: ClassVar[str]
    """What makes a folder a labelled clip."""
    architecture: Settings
    schedule: Schedule
    real_share: float = Field(0.5, gt=0, le=1, description="Of each batch, if there are clips.")

    def setup(self, stills: Sequence[Array], clips: Sequence[Path] = ()) -> TrainingSetup:
        raise NotImplementedError

    def start_from(self, parent: ModelFolder, network: nn.Module) -> None:
        parent.load_into(network)

    @classmethod
    def load(
        cls: type[R], name: str, start_from: str | None = None, **changes: float | None
    ) -> tuple[R, ModelFolder | None]:
        """A preset or a YAML file with `changes`, and the model that it starts from, if any.

        A recipe without an architecture fine-tunes: the shipped model, unless another is named.
        """
        files = sorted(share_path("config", "training").glob(f"{cls.kind}_*.yaml"))
        presets = {file.stem.removeprefix(f"{cls.kind}_"): file for file in files}
        path = presets.get(name, Path(name))
        if not path.exists():
            raise SonoError(f"The recipe {name} is not a file, nor one of {', '.join(presets)}.")
        values, parent = read_yaml(path), None
        if start_from or "architecture" not in values:
            parent = ModelFolder.open(start_from or "", cls.kind)
            values.setdefault("architecture", parent.card.architecture)
        values = cls.parse(values, path).model_dump()
        for key, value in changes.items():
            if value is not None:
                (values["schedule"] if key in Schedule.model_fields else values)[key] = value
        return cls.parse(values, "Options"), parent

    @classmethod
    def run(cls, options: TrainOptions, validate: Validate) -> None:
        """The `train` command."""
        changes = {"steps": options.steps, "seed": options.seed, "real_share": options.real_share}
        recipe, parent = cls.load(options.recipe, options.start_from, **changes)
        hardware = Hardware(options.device or "auto", options.threads, options.workers)
        recipe.train(options.out, hardware, parent, options.tissue, options.data or (), validate)

    def train(
        self,
        out: Path,
        hardware: Hardware,
        parent: ModelFolder | None = None,
        tissue: Path | None = None,
        data: Sequence[Path] = (),
        validate: Validate | None = None,
    ) -> None:
        if (out / CARD).exists() and not (out / CHECKPOINT).exists():
            raise SonoError(f"{out} already holds a model. Choose another --out.")
        stills, clips = load_stills(tissue, "train"), []
        for root in data:
            if not (found := clip_folders(root, self.kind, self.label, "train")):
                raise SonoError(
                    f"{root} has no training clip with {self.label}. See `{self.kind} label`."
                )
            clips += found
        torch.manual_seed(self.schedule.seed)
        setup = self.setup(stills, clips)
        run = self.model_dump(mode="json") | {"tissue_stills": len(stills), "clips": setup.clips}
        run["started_from"] = parent and {
            "sha256": parent.card.sha256,
            "training": parent.card.training,
        }
        if parent:
            self.start_from(parent, setup.network)
        elif not (out / CHECKPOINT).exists():
            setup.initialise()
        if not fit(setup.network, setup.batches, setup.loss, self.schedule, out, run, hardware):
            return
        del run["architecture"]
        save_model(out, self.kind, setup.network, self.architecture, run)
        if validate:
            scored_on, row = validate(out, data, tissue)
            ModelFolder.open(str(out), self.kind).record_scores(scored_on, row)
            report(f"Trained {out}. On {scored_on}:", [row])
