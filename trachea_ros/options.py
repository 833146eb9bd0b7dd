"""The options of the `trachea` subcommands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sono_ros.commands import options as shared

_Segmenter = Annotated[Literal["sam2", "unet", "box"] | None, Option(help="Default: sam2.")]
_Site = Annotated[str | None, Option(help="The gap to report. Default: T2-T3.")]


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(shared.OfflineOptions):
    out: Annotated[Path, Option(help="A new folder for the tables and the masks.")]
    segmenter: _Segmenter = None
    site: _Site = None
    initial_cricoid: Annotated[
        str | None, Option("--cricoid", metavar="X,Y", help="A pixel of the CC in the first frame.")
    ] = None
    cranial_side: Annotated[
        Literal["auto", "left", "right"] | None,
        Option(help="The side of the head. With --cricoid, auto is left."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(shared.SimulateOptions):
    domain: Annotated[
        Literal["controlled", "wild", "disturbed"],
        Option(help="Clean; as found on the web; that, with a lift, a jump and a stray."),
    ] = "controlled"
    format: Literal["mp4", "png", "mcap"] = "mp4"


@dataclass(frozen=True, kw_only=True)
class LabelOptions(shared.LabelOptions):
    annotations: Annotated[
        Path | None, Option(help="LabelMe, COCO, YOLO or mask images: a file or a folder.")
    ] = None
    share: Annotated[
        float, Option(min=0, max=1, help="Of the frames, how many to pick for annotation.")
    ] = 0.075
    spread: Annotated[bool, Option(help="Label the frames between with SAM2.")] = True
    device: shared.Device = None
    threads: shared.Threads = 2


@dataclass(frozen=True, kw_only=True)
class TrainOptions(shared.TrainOptions):
    recipe: Annotated[
        str, Option(help="tune; slim or yolov8n, from scratch; or a recipe's YAML.")
    ] = "tune"


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(shared.EvaluateOptions):
    source: Annotated[
        Path | None,
        Argument(
            metavar="[CLIPS]",
            help="A data set, recordings with masks/, or pictures with cartilages.csv.",
        ),
    ] = None
    tolerance: Annotated[
        float, Option(min=1, help="How far along the neck a ring may be from its point, in px.")
    ] = 20.0
    segmenter: _Segmenter = None
    site: _Site = None


@dataclass(frozen=True, kw_only=True)
class CompareOptions(shared.StudyOptions):
    steps: Annotated[int, Option(min=1, help="For each network, of 8 pictures.")] = 250
    sweeps: Annotated[int, Option(min=2, help="Test sweeps of each domain.")] = 15
