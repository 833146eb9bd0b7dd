"""The `trachea` command. Each subcommand imports what it needs, so `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sono_ros import cli

app = cli.application("Outline and number the tracheal cartilages in ultrasound.")

Segmenter = Annotated[Literal["sam2", "unet", "box"] | None, typer.Option(help="Default: sam2.")]
Site = Annotated[str | None, typer.Option(help="The gap to report. Default: T2-T3.")]


@app.command()
def segment(
    context: typer.Context,
    source: cli.Inputs,
    out: Annotated[Path, typer.Option(help="A new folder for the tables and the masks.")],
    segmenter: Segmenter = None,
    site: Site = None,
    cricoid: Annotated[
        str | None, typer.Option(metavar="X,Y", help="A pixel of the CC in the first frame.")
    ] = None,
    cranial_side: Annotated[
        Literal["auto", "left", "right"] | None,
        typer.Option(help="The side of the head. With --cricoid, auto is left."),
    ] = None,
    params_file: cli.ParamsFile = None,
    calibration: cli.CalibrationPath = None,
    mm_per_px: cli.MmPerPx = None,
    roi: cli.Roi = None,
    model: cli.Model = None,
    device: cli.Device = None,
    fps: cli.Fps = None,
    topic: cli.Topic = None,
    pose_topic: cli.PoseTopic = None,
    as_recorded: cli.AsRecorded = False,
    video: cli.Video = None,
    keep_screen: cli.KeepScreen = False,
) -> None:
    """Find the cartilages, their numbers and the site throughout a recording."""
    from trachea_ros.offline import segment

    segment(source, out, video, cli.options(context))


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="A new folder for the clip, its masks and its scale.")],
    domain: Annotated[
        Literal["controlled", "wild", "disturbed"],
        typer.Option(help="Clean; as found on the web; that, with a lift, a jump and a stray."),
    ] = "controlled",
    seed: cli.Seed = 0,
    tissue: cli.Tissue = None,
    height: Annotated[int, typer.Option(min=128, max=1200, help="The picture's rows.")] = 400,
    fps: Annotated[float, typer.Option(min=1, max=240)] = 30.0,
    format: cli.Format = "mp4",
) -> None:
    """Write a simulated sweep with its true masks. No training run has seen it."""
    from sono_ros.simulation.stills import load_stills, split_rng
    from trachea_ros.simulation.export import export_clip
    from trachea_ros.simulation.sweep import Sweep

    sweep = Sweep(split_rng("test", seed), domain, height, load_stills(tissue, "test"))
    export_clip(sweep, out, fps, format)
    typer.echo(f"Wrote {out}: {sweep.neck.mm_per_px:.4f} mm/px.")


@app.command()
def label(
    context: typer.Context,
    source: cli.Input,
    out: cli.DataSetOut,
    annotations: Annotated[
        Path | None, typer.Option(help="LabelMe, COCO, YOLO or mask images: a file or a folder.")
    ] = None,
    share: Annotated[
        float, typer.Option(min=0, max=1, help="Of the frames, how many to pick for annotation.")
    ] = 0.075,
    spread: Annotated[bool, typer.Option(help="Label the frames between with SAM2.")] = True,
    name: cli.ClipName = None,
    split: cli.NewSplit = None,
    keep_screen: cli.KeepScreen = False,
    params_file: cli.ParamsFile = None,
    calibration: cli.CalibrationPath = None,
    mm_per_px: cli.MmPerPx = None,
    roi: cli.Roi = None,
    device: cli.Device = None,
    threads: cli.Threads = 2,
    fps: cli.Fps = None,
    topic: cli.Topic = None,
) -> None:
    """Add a recording to a data set and pick its key frames, or read their annotations."""
    from trachea_ros.labelling.clip import label_recording
    from trachea_ros.params import Params

    params = Params.load("trachea", params_file, **cli.given(context, Params.model_fields))
    typer.echo("\n".join(label_recording(source, out, params, cli.options(context))))


@app.command()
def train(
    out: cli.ModelOut,
    data: cli.Data = None,
    recipe: Annotated[
        str, typer.Option(help="tune; slim or yolov8n, from scratch; or a recipe's YAML.")
    ] = "tune",
    tissue: cli.Tissue = None,
    start_from: cli.StartFrom = None,
    real_share: cli.RealShare = None,
    steps: cli.FromRecipe = None,
    seed: cli.FromRecipe = None,
    device: cli.Device = "auto",
    threads: cli.Threads = 1,
    workers: cli.Workers = 1,
) -> None:
    """Fine-tune the shipped model on labelled clips and simulation, or train a new one."""
    from sono_ros.training.loop import Machine
    from trachea_ros.evaluation.command import validate
    from trachea_ros.training.recipe import Recipe

    chosen, parent = Recipe.load(recipe, start_from, steps=steps, seed=seed, real_share=real_share)
    machine = Machine(device or "auto", threads, workers)
    chosen.train(out, machine, parent, tissue, data or (), validate)


@app.command()
def evaluate(
    context: typer.Context,
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CLIPS]",
            help="A data set, a recording with masks/, a folder of those, or pictures with "
            "cartilages.csv.",
        ),
    ] = None,
    simulated: Annotated[
        int, typer.Option(min=0, help="In place of CLIPS, this many test sweeps of each domain.")
    ] = 0,
    tissue: cli.Tissue = None,
    split: cli.ScoredSplit = "test",
    tolerance: Annotated[
        float,
        typer.Option(min=1, help="How far along the neck a ring may be from its point, in px."),
    ] = 20.0,
    against: cli.Against = None,
    require: cli.Require = None,
    out: cli.Report = None,
    html: cli.Html = None,
    keep_screen: cli.KeepScreen = False,
    segmenter: Segmenter = None,
    site: Site = None,
    params_file: cli.ParamsFile = None,
    calibration: cli.CalibrationPath = None,
    mm_per_px: cli.MmPerPx = None,
    roi: cli.Roi = None,
    model: cli.Model = None,
    device: cli.Device = None,
    fps: cli.Fps = None,
    topic: cli.Topic = None,
) -> None:
    """Score masks or points, numbers and sites, beside the paper's rule or another model."""
    from trachea_ros.evaluation import command
    from trachea_ros.params import Params

    params = Params.load("trachea", params_file, **cli.given(context, Params.model_fields))
    command.evaluate(params, cli.options(context))


@app.command()
def compare(
    work: cli.Work,
    steps: Annotated[int, typer.Option(min=1, help="For each network, of 8 pictures.")] = 250,
    sweeps: Annotated[int, typer.Option(min=2, help="Test sweeps of each domain.")] = 15,
    tissue: cli.Tissue = None,
    device: cli.Device = "auto",
    out: cli.Report = None,
) -> None:
    """Repeat the paper's tables on simulation, at one training budget."""
    from sono_ros.reports import report
    from trachea_ros.evaluation.comparison import compare_all

    title = f"Simulated test seeds: Dice, after {steps} steps"
    report(title, compare_all(work, steps, sweeps, tissue, device or "auto"), out)


cli.add_bench(app, "trachea")


def main() -> None:
    cli.run(app)


if __name__ == "__main__":
    main()
