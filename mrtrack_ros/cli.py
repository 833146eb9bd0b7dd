"""The `mrtrack` command. Each subcommand imports what it needs, so `--help` answers at once."""

from pathlib import Path
from typing import Annotated

import typer

from mrtrack_ros import options as mrtrack
from sono_ros.commands.application import application, command, run
from sono_ros.commands.options import BenchOptions

app = application("Track a biopsy needle's tip in ultrasound.")


@command(app)
def track(options: mrtrack.TrackOptions) -> None:
    """Follow the tip through a recording."""
    from mrtrack_ros.output.offline import track

    track(options)


@command(app)
def simulate(options: mrtrack.SimulateOptions) -> None:
    """Write a simulated aspiration with its true tips. No training run has seen it."""
    from mrtrack_ros.simulation.export import export_clip, export_rig
    from mrtrack_ros.simulation.scene import Scene
    from sono_ros.simulation.stills import load_stills, split_rng

    depth_mm = options.mm_per_px and options.mm_per_px * options.height
    rng, stills = split_rng("test", options.seed), load_stills(options.tissue, "test")
    scene = Scene(rng, options.protocol, options.height, stills, depth_mm, options.angle)
    if options.format == "rig":
        export_rig(scene, options.out, options.fps)
    else:
        export_clip(scene, options.out, options.fps, options.format)
    x, y = scene.truth(0).tip
    print(f"Wrote {options.out}: {scene.probe.mm_per_px:.4f} mm/px, first tip {x:.1f},{y:.1f}.")


@command(app)
def label(options: mrtrack.LabelOptions) -> None:
    """Add a recording to a data set, with the tips that the optical tracker saw."""
    from mrtrack_ros.evaluation.command import second_opinion
    from mrtrack_ros.labelling.clip import label_recording

    print("\n".join(label_recording(options, second_opinion)))


@command(app)
def train(options: mrtrack.TrainOptions) -> None:
    """Fine-tune the shipped model on labelled clips and simulation, or train a new one."""
    from mrtrack_ros.evaluation.command import validate
    from mrtrack_ros.training.recipe import Recipe

    Recipe.run(options, validate)


@command(app)
def evaluate(options: mrtrack.EvaluateOptions) -> None:
    """Score the tracker: its error, how far it can be trusted, and its speed."""
    from mrtrack_ros.evaluation.command import evaluate

    evaluate(options)


@app.command("import")
def import_(
    checkpoint: Annotated[Path, typer.Argument(help="The MrTrack authors' .pth file.")],
    out: Annotated[Path, typer.Option(help="A new model folder.")],
) -> None:
    """Turn the authors' released checkpoint into a model folder."""
    from mrtrack_ros.network.released_checkpoint import import_checkpoint

    import_checkpoint(checkpoint, out)
    print(f"Wrote {out}. Give it as --model, or as the node's `model`.")


@command(app)
def ablate(options: mrtrack.AblateOptions) -> None:
    """Repeat the paper's ablations on simulation, at one training budget."""
    from mrtrack_ros.evaluation.ablation import ablate

    ablate(options)


@command(app)
def bench(options: BenchOptions) -> None:
    """Time the tracker through each interface, beside its peers."""
    options.run("mrtrack")


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
