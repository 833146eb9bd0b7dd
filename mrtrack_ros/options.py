"""The options of the `mrtrack` subcommands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sono_ros.commands import options as shared


@dataclass(frozen=True, kw_only=True)
class TrackOptions(shared.OfflineOptions):
    out: Annotated[Path, Option(help="The CSV to write. For several recordings, a folder.")]
    initial_tip: Annotated[
        str | None, Option("--tip", metavar="X,Y", help="The tip in the first frame.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(shared.SimulateOptions):
    protocol: Annotated[
        Literal["ips", "ipm", "manual", "pause", "astray", "exchange", "free"],
        Option(
            help="Robotic with the probe still or moving; by hand; with a rest; with a tip that "
            "leaves the plane; with a change of needle; anything."
        ),
    ] = "ips"
    mm_per_px: Annotated[float | None, Option(min=0.03, max=0.4, help="Else random.")] = None
    angle: Annotated[float | None, Option(min=5, max=75, help="Degrees. Else random.")] = None
    format: Annotated[
        Literal["mp4", "png", "mcap", "rig"],
        Option(help="rig is a bag with the markers' poses, in place of tips."),
    ] = "mp4"


@dataclass(frozen=True, kw_only=True)
class LabelOptions(shared.LabelOptions):
    tips: Annotated[
        Path | None, Option(help="A CSV of frame,x_px,y_px, in place of the bag's poses.")
    ] = None
    needle_topic: Annotated[
        str | None, Option(help="The pose of the needle's marker, if there is no needle_pose.")
    ] = None
    pose_topic: shared.PoseTopic = None


@dataclass(frozen=True, kw_only=True)
class TrainOptions(shared.TrainOptions):
    recipe: Annotated[
        str, Option(help="tune; compact or paper, from scratch; or a recipe's YAML.")
    ] = "tune"


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(shared.EvaluateOptions):
    source: Annotated[
        Path | None,
        Argument(metavar="[CLIPS]", help="A data set, a labelled clip, a rig's bag, or several."),
    ] = None
    unaided: Annotated[bool, Option("--unaided", help="Do not give the first tip.")] = False
    pairs: Annotated[
        float | None, shared.positive("For sparse clips: score neighbours within this many px.")
    ] = None
    jitter: Annotated[int, Option(min=0, help="Start this many times, 2 px from the true tip.")] = 0


@dataclass(frozen=True, kw_only=True)
class AblateOptions(shared.StudyOptions):
    steps: Annotated[int, Option(min=1, help="For each variant and seed.")] = 150
    seeds: Annotated[int, Option(min=1)] = 2
    scenes: Annotated[int, Option(min=2, help="Test scenes of each protocol.")] = 5
