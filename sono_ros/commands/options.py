"""The options that both nodes' commands have. Each node's `options.py` adds its own."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import Argument, BadParameter, Option

from sono_ros.commands.outputs import FIGURES_MARK, check_replaceable

if TYPE_CHECKING:
    from sono_ros.params import PerceptionParams

P = TypeVar("P", bound="PerceptionParams")
BENCH_PARTS = ("update", "offline", "live", "both", "start", "throughput", "paper")


def positive(help: str) -> Any:
    """An option that takes a finite number above 0."""

    def check(value: float | None) -> float | None:
        if value is not None and not 0 < value < float("inf"):
            raise BadParameter("it must be a number above 0")
        return value

    return Option(help=help, callback=check)


def numbers(text: str | None) -> list[str] | None:
    """`1,2` or `[1, 2]` as a list. The caller checks what is in it."""
    return None if text is None else text.strip("[]() ").replace(",", " ").split() or [text]


def _replaceable_figures(path: Path | None) -> Path | None:
    check_replaceable(path, FIGURES_MARK)
    return path


_RECORDING = "A rosbag2, a video, a folder of images or one image."
_Split = Literal["train", "validation", "test"]
_Part = Enum("_Part", {part: part for part in BENCH_PARTS}, type=str)  # type: ignore[misc]
Input = Annotated[Path, Argument(metavar="INPUT", help=_RECORDING)]
Fps = Annotated[float | None, positive("The rate of images (default 30), or a video's true rate.")]
Topic = Annotated[str | None, Option(help="The image topic, if a bag has several.")]
PoseTopic = Annotated[str | None, Option(help="A bag's topic for `probe_pose`.")]
Roi = Annotated[str | None, Option(metavar="X,Y,W,H", help="The screen's ultrasound area.")]
Model = Annotated[str | None, Option(help="A model folder, in place of the shipped one.")]
Device = Annotated[Literal["auto", "cpu", "cuda"] | None, Option(help="Where networks run.")]
Threads = Annotated[int, Option(min=1, help="CPU threads for the network.")]
Seed = Annotated[int, Option(min=0)]
Tissue = Annotated[
    Path | None,
    Option(help="A folder of real stills and videos to simulate over. Else it is generated."),
]
Figures = Annotated[
    Path | None, Option(help="Also save the figures as JSON.", callback=_replaceable_figures)
]


@dataclass(frozen=True, kw_only=True)
class RecordingOptions:
    """For a command that reads recordings. A field named as a node's parameter sets it."""

    params_file: Annotated[Path | None, Option(help="The node's ROS parameter file.")] = None
    calibration: Annotated[str | None, Option(help="A calibration YAML, or a Plus XML.")] = None
    mm_per_px: Annotated[float | None, positive("The scale, in place of a calibration.")] = None
    roi: Roi = None
    fps: Fps = None
    topic: Topic = None
    keep_screen: Annotated[
        bool, Option("--keep-screen", help="Do not blank the screen around the ultrasound picture.")
    ] = False

    def given_params(self, settings: type[P]) -> dict[str, Any]:
        """The node's parameters that were given as options, with lists of numbers split."""
        return {
            name: numbers(value) if isinstance(field.default, tuple) else value
            for name, field in settings.model_fields.items()
            if (value := getattr(self, name, None)) is not None
        }

    def params(self, settings: type[P]) -> P:
        return settings.load(self.params_file, **self.given_params(settings))


@dataclass(frozen=True, kw_only=True)
class OfflineOptions(RecordingOptions):
    source: Annotated[Path, Argument(metavar="INPUT", help=f"{_RECORDING} Or a folder of them.")]
    out: Path
    video: Annotated[Path | None, Option(help="Also write an overlay video here.")] = None
    as_recorded: Annotated[
        bool, Option("--as-recorded", help="Repeat a recorded node's settings, frames and clicks.")
    ] = False
    pose_topic: PoseTopic = None
    model: Model = None
    device: Device = None


@dataclass(frozen=True, kw_only=True)
class LabelOptions(RecordingOptions):
    source: Input
    out: Annotated[Path, Option(help="The data set to make, or to add to.")]
    name: Annotated[str | None, Option(help="The clip's name. Default: the recording's.")] = None
    split: Annotated[_Split | None, Option(help="Default: what keeps the set at 7:1:2.")] = None


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(RecordingOptions):
    source: Path | None = None
    simulated: Annotated[
        int, Option(min=0, help="In place of CLIPS, this many simulated test clips of each kind.")
    ] = 0
    tissue: Tissue = None
    split: Annotated[_Split, Option(help="The part of a data set to score.")] = "test"
    against: Annotated[str | None, Option(help="A second model folder, or `shipped`.")] = None
    require: Annotated[
        list[str] | None,
        Option(metavar="'SCORE<=N'", help="Exit with 3 unless every row meets it. Repeatable."),
    ] = None
    out: Figures = None
    html: Annotated[Path | None, Option(help="Also write a report with plots and pictures.")] = None
    model: Model = None
    device: Device = None


@dataclass(frozen=True, kw_only=True)
class SimulateOptions:
    out: Annotated[Path, Option(help="A new folder for the clip, its labels and its scale.")]
    seed: Seed = 0
    tissue: Tissue = None
    height: Annotated[int, Option(min=128, max=1200, help="The picture's rows.")] = 400
    fps: Annotated[float, Option(min=1, max=240)] = 30.0


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    out: Annotated[Path, Option(help="The model folder. The same command resumes it.")]
    data: Annotated[
        list[Path] | None, Option(help="A data set, or a folder of labelled clips. Repeatable.")
    ] = None
    recipe: str = "tune"
    tissue: Tissue = None
    start_from: Annotated[str | None, Option(help="The model folder to fine-tune.")] = None
    real_share: Annotated[
        float | None, Option(help="The share of a batch from --data. The rest is simulated.")
    ] = None
    steps: Annotated[int | None, Option(help="In place of the recipe's.")] = None
    seed: Annotated[int | None, Option(help="In place of the recipe's.")] = None
    device: Device = "auto"
    threads: Threads = 1
    workers: Annotated[int, Option(min=0, help="Processes that simulate.")] = 1


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """For a command that trains several variants and compares them."""

    work: Annotated[Path, Argument(help="A folder for the models. The same command resumes.")]
    tissue: Tissue = None
    device: Device = "auto"
    out: Figures = None


@dataclass(frozen=True, kw_only=True)
class BenchOptions:
    only: Annotated[
        list[_Part] | None, Option(help="Repeatable. Default: all, and paper only with CUDA.")
    ] = None
    seconds: Annotated[float, Option(min=0.1, max=60, help="The usual input's length.")] = 10.0
    seed: Annotated[int | None, Option(min=0, help="Default: a new one.")] = None
    model: Model = None
    device: Device = "auto"
    out: Figures = None

    def run(self, node: str) -> None:
        """A benchmark runs both nodes, so it lives above them, and `setup.py` says where."""
        from importlib.metadata import entry_points

        entry_points(group="sono_ros.bench")[node].load()(self)
