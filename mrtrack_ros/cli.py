"""The `mrtrack` command. Each subcommand imports what it needs, so `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sono_ros import cli

app = cli.application("Track a biopsy needle's tip in ultrasound.")


@app.command()
def track(
    context: typer.Context,
    source: cli.Inputs,
    out: Annotated[Path, typer.Option(help="The CSV to write. For several recordings, a folder.")],
    tip: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The tip in the first frame.")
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
    """Follow the tip through a recording."""
    from mrtrack_ros.offline import track

    track(source, out, video, cli.options(context))


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="A new folder for the clip, its tips and its scale.")],
    protocol: Annotated[
        Literal["ips", "ipm", "manual", "pause", "astray", "exchange", "free"],
        typer.Option(
            help="Robotic with the probe still or moving; by hand; with a rest; with a tip that "
            "leaves the plane; with a change of needle; anything."
        ),
    ] = "ips",
    seed: cli.Seed = 0,
    tissue: cli.Tissue = None,
    height: Annotated[int, typer.Option(min=128, max=1200, help="The picture's rows.")] = 400,
    mm_per_px: Annotated[float | None, typer.Option(min=0.03, max=0.4, help="Else drawn.")] = None,
    angle: Annotated[float | None, typer.Option(min=5, max=75, help="Degrees. Else drawn.")] = None,
    fps: Annotated[float, typer.Option(min=1, max=240)] = 30.0,
    format: Annotated[
        Literal["mp4", "png", "mcap", "rig"],
        typer.Option(help="rig is a bag with the markers' poses, in place of tips."),
    ] = "mp4",
) -> None:
    """Write a simulated aspiration with its true tips. No training run has seen it."""
    from mrtrack_ros.simulation.export import export_clip, export_rig
    from mrtrack_ros.simulation.scene import Scene
    from sono_ros.simulation.stills import load_stills, split_rng

    depth_mm = mm_per_px and mm_per_px * height
    stills = load_stills(tissue, "test")
    scene = Scene(split_rng("test", seed), protocol, height, stills, depth_mm, angle)
    if format == "rig":
        export_rig(scene, out, fps)
    else:
        export_clip(scene, out, fps, format)
    x, y = scene.truth(0).tip
    typer.echo(f"Wrote {out}: {scene.probe.mm_per_px:.4f} mm/px, first tip {x:.1f},{y:.1f}.")


@app.command()
def label(
    context: typer.Context,
    source: cli.Input,
    out: cli.DataSetOut,
    tips: Annotated[
        Path | None, typer.Option(help="A CSV of frame,x_px,y_px, in place of the bag's poses.")
    ] = None,
    needle_topic: Annotated[
        str | None,
        typer.Option(help="The pose of the needle's marker, if there is no needle_pose."),
    ] = None,
    name: cli.ClipName = None,
    split: cli.NewSplit = None,
    keep_screen: cli.KeepScreen = False,
    params_file: cli.ParamsFile = None,
    calibration: cli.CalibrationPath = None,
    mm_per_px: cli.MmPerPx = None,
    roi: cli.Roi = None,
    fps: cli.Fps = None,
    topic: cli.Topic = None,
    pose_topic: cli.PoseTopic = None,
) -> None:
    """Add a recording to a data set, with the tips that the optical tracker saw."""
    from mrtrack_ros.labelling import label_recording
    from mrtrack_ros.params import Params

    params = Params.load("mrtrack", params_file, **cli.given(context, Params.model_fields))
    typer.echo("\n".join(label_recording(source, out, params, cli.options(context))))


@app.command()
def train(
    out: cli.ModelOut,
    data: cli.Data = None,
    recipe: Annotated[
        str, typer.Option(help="tune; compact or paper, from scratch; or a recipe's YAML.")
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
    from mrtrack_ros.evaluation.command import validate
    from mrtrack_ros.training.recipe import Recipe
    from sono_ros.training.loop import Machine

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
            help="A data set, a labelled clip or a rig's bag, or a folder of them.",
        ),
    ] = None,
    simulated: Annotated[
        int, typer.Option(min=0, help="In place of CLIPS, this many test scenes of each protocol.")
    ] = 0,
    tissue: cli.Tissue = None,
    split: cli.ScoredSplit = "test",
    unaided: Annotated[bool, typer.Option("--unaided", help="Do not give the first tip.")] = False,
    pairs: Annotated[
        float | None, cli.positive("For sparse clips: score neighbours at most this many px apart.")
    ] = None,
    jitter: Annotated[
        int, typer.Option(min=0, help="Start this many times, 2 px from the true tip.")
    ] = 0,
    against: cli.Against = None,
    require: cli.Require = None,
    out: cli.Report = None,
    html: cli.Html = None,
    keep_screen: cli.KeepScreen = False,
    params_file: cli.ParamsFile = None,
    calibration: cli.CalibrationPath = None,
    mm_per_px: cli.MmPerPx = None,
    roi: cli.Roi = None,
    model: cli.Model = None,
    device: cli.Device = None,
    fps: cli.Fps = None,
    topic: cli.Topic = None,
) -> None:
    """Score the tracker: its error, how far it can be trusted, and its speed."""
    from mrtrack_ros.evaluation import command
    from mrtrack_ros.params import Params

    params = Params.load("mrtrack", params_file, **cli.given(context, Params.model_fields))
    command.evaluate(params, cli.options(context))


@app.command("import")
def import_(
    checkpoint: Annotated[Path, typer.Argument(help="The MrTrack authors' .pth file.")],
    out: Annotated[Path, typer.Option(help="A new model folder.")],
) -> None:
    """Turn the authors' released checkpoint into a model folder."""
    from mrtrack_ros.released.checkpoint import import_checkpoint

    import_checkpoint(checkpoint, out)
    typer.echo(f"Wrote {out}. Give it as --model, or as the node's `model`.")


@app.command()
def ablate(
    work: cli.Work,
    steps: Annotated[int, typer.Option(min=1, help="For each variant and seed.")] = 150,
    seeds: Annotated[int, typer.Option(min=1)] = 2,
    scenes: Annotated[int, typer.Option(min=2, help="Test scenes of each protocol.")] = 5,
    tissue: cli.Tissue = None,
    device: cli.Device = "auto",
    out: cli.Report = None,
) -> None:
    """Repeat the paper's ablations on simulation, at one training budget."""
    from mrtrack_ros.evaluation.ablation import ablate_all
    from sono_ros.reports import report

    title = f"Simulated test seeds: error in mm, after {steps} steps with each of {seeds} seeds"
    report(title, ablate_all(work, steps, seeds, scenes, tissue, device or "auto"), out)


cli.add_bench(app, "mrtrack")


def main() -> None:
    cli.run(app)


if __name__ == "__main__":
    main()
