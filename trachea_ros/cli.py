"""The `trachea` command. Each subcommand imports what it needs, so `--help` answers at once."""

from sono_ros.commands.application import application, command, run
from sono_ros.commands.options import BenchOptions
from trachea_ros import options as trachea

app = application("Outline and number the tracheal cartilages in ultrasound.")


@command(app)
def segment(options: trachea.SegmentOptions) -> None:
    """Find the cartilages, their numbers and the site throughout a recording."""
    from trachea_ros.output.offline import segment

    segment(options)


@command(app)
def simulate(options: trachea.SimulateOptions) -> None:
    """Write a simulated sweep with its true masks. No training run has seen it."""
    from sono_ros.simulation.stills import load_stills, split_rng
    from trachea_ros.simulation.export import export_clip
    from trachea_ros.simulation.sweep import Sweep

    stills = load_stills(options.tissue, "test")
    sweep = Sweep(split_rng("test", options.seed), options.domain, options.height, stills)
    export_clip(sweep, options.out, options.fps, options.format)
    print(f"Wrote {options.out}: {sweep.neck.mm_per_px:.4f} mm/px.")


@command(app)
def label(options: trachea.LabelOptions) -> None:
    """Add a recording to a data set and pick its key frames, or read their annotations."""
    from trachea_ros.labelling.clip import label_recording

    print("\n".join(label_recording(options)))


@command(app)
def train(options: trachea.TrainOptions) -> None:
    """Fine-tune the shipped model on labelled clips and simulation, or train a new one."""
    from trachea_ros.evaluation.command import validate
    from trachea_ros.training.recipe import Recipe

    Recipe.run(options, validate)


@command(app)
def evaluate(options: trachea.EvaluateOptions) -> None:
    """Score masks or points, numbers and sites, beside the paper's rule or another model."""
    from trachea_ros.evaluation.command import evaluate

    evaluate(options)


@command(app)
def compare(options: trachea.CompareOptions) -> None:
    """Repeat the paper's tables on simulation, at one training budget."""
    from trachea_ros.evaluation.comparison import compare

    compare(options)


@command(app)
def bench(options: BenchOptions) -> None:
    """Time the tracker through each interface, beside its peers."""
    options.run("trachea")


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
