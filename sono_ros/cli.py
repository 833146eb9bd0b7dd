"""What the commands share: their options, and how they fail."""

import os
import sys
from collections.abc import Iterable
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sono_ros.errors import SonoError
from sono_ros.outputs import check_replaceable

BENCH_PARTS = ("update", "offline", "live", "both", "start", "throughput", "paper")


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise typer.BadParameter("it must be a number above 0")
    return value


def positive(help: str) -> typer.models.OptionInfo:
    return typer.Option(help=help, callback=_positive)


Input = Annotated[
    Path,
    typer.Argument(metavar="INPUT", help="A rosbag2, a video, a folder of images or one image."),
]
Inputs = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT",
        help="A rosbag2, a video, a folder of images or one image. Or a folder of recordings.",
    ),
]
ParamsFile = Annotated[Path | None, typer.Option(help="The node's ROS parameter file.")]
CalibrationPath = Annotated[str | None, typer.Option(help="A calibration YAML, or a Plus XML.")]
MmPerPx = Annotated[float | None, positive("The image's scale, in place of a calibration.")]
Fps = Annotated[float | None, positive("The rate of images (default 30), or a video's true rate.")]
Topic = Annotated[str | None, typer.Option(help="The image topic, if a bag has several.")]
PoseTopic = Annotated[str | None, typer.Option(help="A bag's topic for `probe_pose`.")]
AsRecorded = Annotated[
    bool,
    typer.Option("--as-recorded", help="Repeat a recorded node's settings, frames and clicks."),
]
Roi = Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="The screen's ultrasound area.")]
Model = Annotated[str | None, typer.Option(help="A model folder, in place of the shipped one.")]
Device = Annotated[Literal["auto", "cpu", "cuda"] | None, typer.Option(help="Where networks run.")]
Video = Annotated[Path | None, typer.Option(help="Also write an overlay video here.")]
Tissue = Annotated[
    Path | None,
    typer.Option(help="A folder of real stills and videos to simulate over. Else it is generated."),
]
Seed = Annotated[int, typer.Option(min=0)]
Format = Annotated[Literal["mp4", "png", "mcap"], typer.Option()]
ModelOut = Annotated[Path, typer.Option(help="The model folder. The same command resumes it.")]
StartFrom = Annotated[str | None, typer.Option(help="The model folder to fine-tune.")]
Data = Annotated[
    list[Path] | None,
    typer.Option(help="A data set, or a folder of labelled clips. It can be repeated."),
]
RealShare = Annotated[
    float | None, typer.Option(help="The share of a batch from --data. The rest is simulated.")
]
DataSetOut = Annotated[Path, typer.Option(help="The data set to make, or to add to.")]
ClipName = Annotated[str | None, typer.Option(help="The clip's name. Default: the recording's.")]
_Splits = Literal["train", "validation", "test"]
NewSplit = Annotated[_Splits | None, typer.Option(help="Default: what keeps the set at 7:1:2.")]
ScoredSplit = Annotated[_Splits, typer.Option(help="The part of a data set to score.")]
Work = Annotated[Path, typer.Argument(help="A folder for the models. The same command resumes.")]
Html = Annotated[Path | None, typer.Option(help="Also write a report with plots and pictures.")]
Against = Annotated[str | None, typer.Option(help="A second model folder, or `shipped`.")]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="'SCORE<=N'", help="Exit with 3 unless every row meets it. Repeatable."),
]
FromRecipe = Annotated[int | None, typer.Option(help="In place of the recipe's.")]
Threads = Annotated[int, typer.Option(min=1, help="CPU threads for the network.")]
Workers = Annotated[int, typer.Option(min=0, help="Processes that simulate.")]
KeepScreen = Annotated[
    bool,
    typer.Option("--keep-screen", help="Do not blank the screen around the ultrasound picture."),
]


def _replaceable_figures(path: Path | None) -> Path | None:
    check_replaceable(path, "figures")
    return path


Report = Annotated[
    Path | None, typer.Option(help="Also save the figures as JSON.", callback=_replaceable_figures)
]
_Part = Enum("_Part", {part: part for part in BENCH_PARTS}, type=str)  # type: ignore[misc]
BenchParts = Annotated[
    list[_Part] | None, typer.Option(help="Repeatable. Default: all, and paper only with CUDA.")
]
BenchSeconds = Annotated[float, typer.Option(min=0.1, max=60, help="The usual input's length.")]
FreshSeed = Annotated[int | None, typer.Option(min=0, help="Default: a new one.")]


def application(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def add_bench(app: typer.Typer, node: str) -> None:
    """The command `bench`, with the `PARTS` of the node's own `evaluation.speed`."""

    @app.command()
    def bench(
        context: typer.Context,
        only: BenchParts = None,
        seconds: BenchSeconds = 10.0,
        seed: FreshSeed = None,
        model: Model = None,
        device: Device = "auto",
        out: Report = None,
    ) -> None:
        """Time the tracker through each interface, beside its peers."""
        from sono_ros.bench.suite import run_bench

        run_bench(node, import_module(f"{node}_ros.evaluation.speed").PARTS, options(context))


def options(context: typer.Context) -> dict[str, Any]:
    """The command's options by name, with its lists of numbers split."""
    lists = {"roi": "roi", "initial_tip": "tip", "initial_cricoid": "cricoid"}
    return context.params | {name: numbers(context.params.get(own)) for name, own in lists.items()}


def given(context: typer.Context, names: Iterable[str]) -> dict[str, Any]:
    """The options that are settings, by the settings' `names`."""
    return {name: options(context).get(name) for name in names}


def numbers(text: str | None) -> list[str] | None:
    """`1,2` or `[1, 2]` as a list. The settings check what is in it."""
    return None if text is None else text.strip("[]() ").replace(",", " ").split() or [text]


def run(app: typer.Typer) -> None:
    # Threads that spin while they wait make torch many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        app()
    except (SonoError, OSError) as error:
        sys.exit(f"Error: {error}")
