"""A model folder: `weights.safetensors`, and `model.yaml`, which says what they are."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import yaml
from pydantic import Field

from sono_ros.errors import SonoError
from sono_ros.settings import Settings, read_yaml
from sono_ros.system.files import atomic_write, share_path

if TYPE_CHECKING:
    from torch import nn

CARD, WEIGHTS = "model.yaml", "weights.safetensors"


class Card(Settings):
    format: Literal[1]
    kind: str
    sha256: str
    architecture: dict[str, Any]
    training: dict[str, Any]
    scores: dict[str, Any] = Field(default_factory=dict)

    def clips_seen(self) -> set[str]:
        """The fingerprints of what it, and every model before it, was trained on."""
        seen: set[str] = set()
        run = self.training
        while run:
            seen |= {clip["fingerprint"] for clip in run.get("clips", ())}
            run = (run.get("started_from") or {}).get("training", {})
        return seen

    def text(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    card: Card

    @classmethod
    def open(cls, model: str, kind: str) -> "ModelFolder":
        """Check the folder that the setting `model` names. Empty means the shipped one."""
        path = Path(model).expanduser() if model else share_path("models", kind)
        remedy = (
            f"Set `model` to a folder written by `{kind} train`, or leave it empty for the "
            "shipped model."
            if model
            else "Install sono_ros again."
        )
        for name in (CARD, WEIGHTS):
            if not (path / name).is_file():
                raise SonoError(f"The model {path} has no {name}. {remedy}")
        card = Card.parse(read_yaml(path / CARD), path / CARD)
        if card.kind != kind:
            raise SonoError(f"{path} is a {card.kind} model, not a {kind} one. {remedy}")
        if _sha256(path / WEIGHTS) != card.sha256:
            raise SonoError(
                f"{path / WEIGHTS} is damaged or belongs to another model: its checksum is not "
                f"the one in {CARD}. Copy the whole folder again."
            )
        return cls(path, card)

    def record_scores(self, data: str, row: dict[str, Any]) -> None:
        """Write scores to `model.yaml`, leaving out times, which depend on the machine."""
        kept = {
            name: round(value, 4)
            for name, value in row.items()
            if isinstance(value, int | float) and not name.endswith(("fps", "_ms"))
        }
        with atomic_write(self.path / CARD) as draft:
            draft.write_text(self.card.model_copy(update={"scores": {"data": data} | kept}).text())

    def load_into(self, network: "nn.Module") -> None:
        from safetensors.torch import load_file

        try:
            network.load_state_dict(load_file(self.path / WEIGHTS))
        except RuntimeError as error:
            raise SonoError(
                f"The weights in {self.path} do not fit the architecture in its {CARD}. Restore "
                f"that file, or train again. {' '.join(str(error).split())[:400]}"
            ) from error


def save_model(
    path: Path, kind: str, network: "nn.Module", architecture: Settings, training: dict[str, Any]
) -> None:
    from safetensors.torch import save

    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with atomic_write(path / CARD) as card_file, atomic_write(path / WEIGHTS) as weights_file:
        weights_file.write_bytes(save(tensors))
        card = Card(
            format=1,
            kind=kind,
            sha256=_sha256(weights_file),
            architecture=architecture.model_dump(mode="json"),
            training=training,
        )
        card_file.write_text(card.text())


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
