"""The `mrtrack` command. Each subcommand imports what it needs, so `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sono_ros import cli
from sono_ros.errors import SonoError

app = cli.application("Track a biopsy needle's tip in ultrasound.")


@app.command()
def track(
    context: typer.Context,
    source: cli.Input,
    out: Annotated[Path, typer.Option(help="The CSV to write, one row a frame.")],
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
) -> None:
    """Follow the tip through a recording."""
    from mrtrack_ros.offline import track_recording
    from mrtrack_ros.params import Params
    from sono_ros.offline import Run

    run = Run("mrtrack", Params, source, cli.options(context))
    track_recording(run, out, video)
    cli.summarise(out, run.states, run.notes)


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="A new folder for the clip, its tips and its scale.")],
    protocol: Annotated[
        Literal["ips", "ipm", "manual", "pause", "free"],
        typer.Option(
            help="Robotic with the probe still or moving; by hand; with a rest; anything."
        ),
    ] = "ips",
    seed: cli.Seed = 0,
    tissue: cli.Tissue = None,
    height: Annotated[int, typer.Option(min=128, max=1200, help="The picture's rows.")] = 400,
    mm_per_px: Annotated[float | None, typer.Option(min=0.03, max=0.4, help="Else drawn.")] = None,
    angle: Annotated[float | None, typer.Option(min=5, max=75, help="Degrees. Else drawn.")] = None,
    fps: Annotated[float, typer.Option(min=1, max=240)] = 30.0,
    format: cli.Format = "mp4",
) -> None:
    """Write a simulated aspiration with its true tips. No training run has seen it."""
    from mrtrack_ros.simulation.export import export_clip
    from mrtrack_ros.simulation.scene import Scene
    from sono_ros.simulation.stills import load_stills, split_rng

    depth_mm = mm_per_px and mm_per_px * height
    stills = load_stills(tissue, "test")
    scene = Scene(split_rng("test", seed), protocol, height, stills, depth_mm, angle)
    export_clip(scene, out, fps, format)
    x, y = scene.truth(0).tip
    typer.echo(f"Wrote {out}: {scene.probe.mm_per_px:.4f} mm/px, first tip {x:.1f},{y:.1f}.")


@app.command()
def train(
    out: cli.ModelOut,
    recipe: Annotated[str, typer.Option(help="compact, paper, or a recipe's YAML.")] = "compact",
    tissue: cli.Tissue = None,
    start_from: cli.StartFrom = None,
    steps: cli.FromRecipe = None,
    seed: cli.FromRecipe = None,
    device: cli.Device = "auto",
    threads: cli.Threads = 1,
    workers: cli.Workers = 1,
) -> None:
    """Train on simulated sequences."""
    from mrtrack_ros.training.recipe import Recipe
    from sono_ros.training.loop import Machine

    chosen = Recipe.load(recipe, steps=steps, seed=seed)
    chosen.train(out, tissue, start_from, Machine(device or "auto", threads, workers))
    typer.echo(f"Trained {out}.")


@app.command()
def evaluate(
    context: typer.Context,
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CLIPS]", help="A folder with a recording and tips.csv, or a folder of those."
        ),
    ] = None,
    simulated: Annotated[
        int, typer.Option(min=0, help="In place of CLIPS, this many test scenes of each protocol.")
    ] = 0,
    tissue: cli.Tissue = None,
    pairs: Annotated[
        float | None, cli.positive("For sparse clips: score neighbours at most this many px apart.")
    ] = None,
    jitter: Annotated[
        int, typer.Option(min=0, help="Start this many times, 2 px from the true tip.")
    ] = 0,
    out: cli.Report = None,
    params_file: cli.ParamsFile = None,
    calibration: cli.CalibrationPath = None,
    mm_per_px: cli.MmPerPx = None,
    roi: cli.Roi = None,
    model: cli.Model = None,
    device: cli.Device = None,
    fps: cli.Fps = None,
    topic: cli.Topic = None,
) -> None:
    """Score the tracker: AUC, P, Err, SD and FPS."""
    from mrtrack_ros.evaluation.clips import labelled_clips
    from mrtrack_ros.evaluation.follower import tracker_follower
    from mrtrack_ros.evaluation.scores import score
    from mrtrack_ros.evaluation.simulated import simulated_clips
    from mrtrack_ros.params import Params
    from sono_ros.reports import report

    if bool(source) == bool(simulated):
        raise SonoError("Give either a folder of labelled clips or --simulated N.")
    params = Params.load("mrtrack", params_file, **cli.given(context, Params.model_fields))
    if source:
        title, clips = (
            f"Labelled clips in {source}",
            labelled_clips(source, params, topic, fps, pairs),
        )
    else:
        title = f"Simulated test seeds over {'real' if tissue else 'generated'} tissue"
        clips = simulated_clips(simulated, tissue)
    report(title, score(clips, tracker_follower(params), jitter), out)


@app.command()
def bench(model: cli.Model = None, out: cli.Report = None) -> None:
    """Time a whole `update` on one core, beside one pass of the paper's backbone."""
    from mrtrack_ros.evaluation.speed import time_updates
    from mrtrack_ros.params import Params
    from sono_ros.reports import report

    params = Params.load("mrtrack", None, model=model, device="cpu")
    report("Simulated manual aspiration, one thread", time_updates(params), out)


def main() -> None:
    cli.run(app)


if __name__ == "__main__":
    main()
