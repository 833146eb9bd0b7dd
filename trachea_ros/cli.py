"""The `trachea` command. Each subcommand imports what it needs, so `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sono_ros import cli
from sono_ros.errors import SonoError

app = cli.application("Outline and number the tracheal cartilages in ultrasound.")

Segmenter = Annotated[Literal["sam2", "unet", "box"] | None, typer.Option(help="Default: sam2.")]
Site = Annotated[str | None, typer.Option(help="The gap to report. Default: T2-T3.")]


@app.command()
def segment(
    context: typer.Context,
    source: cli.Input,
    out: Annotated[Path, typer.Option(help="A new folder for the tables and the masks.")],
    segmenter: Segmenter = None,
    site: Site = None,
    cranial_side: Annotated[Literal["auto", "left", "right"] | None, typer.Option()] = None,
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
    """Find the cartilages, their numbers and the site throughout a recording."""
    from sono_ros.offline import Run
    from trachea_ros.offline import segment_recording
    from trachea_ros.params import Params

    run = Run("trachea", Params, source, cli.options(context))
    segment_recording(run, out, video)
    cli.summarise(out, run.states, run.notes)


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
def train(
    out: cli.ModelOut,
    recipe: Annotated[str, typer.Option(help="yolov8n, or a recipe's YAML.")] = "yolov8n",
    tissue: cli.Tissue = None,
    start_from: cli.StartFrom = None,
    steps: cli.FromRecipe = None,
    seed: cli.FromRecipe = None,
    device: cli.Device = "auto",
    threads: cli.Threads = 1,
    workers: cli.Workers = 1,
) -> None:
    """Train the detector and the U-Net on simulated necks."""
    from sono_ros.training.loop import Machine
    from trachea_ros.training.recipe import Recipe

    chosen = Recipe.load(recipe, steps=steps, seed=seed)
    chosen.train(out, tissue, start_from, Machine(device or "auto", threads, workers))
    typer.echo(f"Trained {out}.")


@app.command()
def evaluate(
    context: typer.Context,
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CLIPS]", help="A folder with a recording and masks/, or a folder of those."
        ),
    ] = None,
    simulated: Annotated[
        int, typer.Option(min=0, help="In place of CLIPS, this many test sweeps of each domain.")
    ] = 0,
    tissue: cli.Tissue = None,
    out: cli.Report = None,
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
    """Score masks, numbers and sites, beside the paper's rule with filled boxes."""
    from sono_ros.reports import report
    from trachea_ros.engine import Engine
    from trachea_ros.evaluation.clips import labelled_clips, simulated_clips
    from trachea_ros.evaluation.scores import score
    from trachea_ros.params import Params
    from trachea_ros.tracker import Tracker

    if bool(source) == bool(simulated):
        raise SonoError("Give either a folder of labelled clips or --simulated N.")
    params = Params.load("trachea", params_file, **cli.given(context, Params.model_fields))
    if source:
        title, clips = f"Labelled clips in {source}", labelled_clips(source, params, topic, fps)
    else:
        title = f"Simulated test seeds over {'real' if tissue else 'generated'} tissue"
        clips = simulated_clips(simulated, tissue, params.site)
    engine, plain = (
        Engine(params),
        params.model_copy(update={"ordering": "paper", "segmenter": "box"}),
    )
    trackers = {f"{p.ordering}, {p.segmenter}": Tracker(p, engine) for p in (params, plain)}
    report(title, score(clips, trackers), out)


@app.command()
def bench(
    paper_frames: Annotated[int, typer.Option(min=1, max=60, help="Each takes many seconds.")] = 8,
    model: cli.Model = None,
    out: cli.Report = None,
) -> None:
    """Time the pipeline on two cores, beside SAM2 at 1024 px with memory on every frame."""
    from sono_ros.reports import report
    from trachea_ros.evaluation.speed import compare_speeds
    from trachea_ros.params import Params

    params = Params.load("trachea", None, model=model, device="cpu")
    report("A simulated controlled sweep", compare_speeds(params, paper_frames), out)


def main() -> None:
    cli.run(app)


if __name__ == "__main__":
    main()
