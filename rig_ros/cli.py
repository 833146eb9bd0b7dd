"""The `sono` command. Each subcommand imports ROS only when it runs."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from rig_ros.calibrate.cli import app as calibrate
from sono_ros.commands import options
from sono_ros.commands.application import application, run
from sono_ros.errors import SonoError

app = application("Tools around the perception nodes.")
app.add_typer(calibrate, name="calibrate")


def _require_ros() -> None:
    if not find_spec("rclpy"):
        raise SonoError("This command needs ROS 2. Source one, or install the extra `kilted`.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def play(
    context: typer.Context,
    source: options.Input,
    topic: Annotated[
        str | None, typer.Option(help="Publish here, not on `image`. Of a bag, play this topic.")
    ] = None,
    pose_topic: options.PoseTopic = None,
    namespace: Annotated[str, typer.Option(help="The namespace of the nodes to feed.")] = "",
    rate: Annotated[float, options.positive("Speed, as a multiple of real time.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Play until stopped.")] = False,
    clock: Annotated[
        bool, typer.Option("--clock", help="Keep the recorded stamps, and publish /clock.")
    ] = False,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a subscriber.")] = 30.0,
    subscribers: Annotated[int, typer.Option(min=1, help="How many to wait for.")] = 1,
    fps: options.Fps = None,
) -> None:
    """Publish a recording on the nodes' input topics. Of a bag, nothing else is played."""
    _require_ros()
    if context.args[:1] not in ([], ["--ros-args"]):
        raise SonoError(f"Unknown argument {context.args[0]}. See `sono play --help`.")
    from rig_ros.ros.play import Player, schedule
    from sono_ros.ros.process import ros_process

    playlist = schedule(source, topic, pose_topic, fps)
    with ros_process(["sono", *context.args]) as running:
        player = Player(playlist, namespace, clock, running)
        player.wait_for_listeners(subscribers, wait)
        typer.echo(f"Published {player.play(rate, loop)} messages.")


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="A folder for the videos and the figures.")] = Path(
        "out"
    ),
    seconds: Annotated[float, typer.Option(min=1, max=3600)] = 10.0,
    fps: Annotated[float, typer.Option(min=5, max=120)] = 30.0,
    node: Annotated[Literal["both", "mrtrack", "trachea"], typer.Option()] = "both",
    segmenter: Annotated[Literal["sam2", "unet", "box"], typer.Option()] = "sam2",
    seed: options.Seed = 0,
    tissue: options.Tissue = None,
) -> None:
    """Stream a simulated 1080p screen to each real node, and report what a subscriber received."""
    _require_ros()
    from rig_ros.ros.demo import Demo
    from rig_ros.ros.needle_demo import needle_demo
    from rig_ros.ros.trachea_demo import trachea_demo
    from sono_ros.ros.process import keep_on_this_machine, ros_process
    from sono_ros.system.reports import report

    keep_on_this_machine()
    with ros_process([]) as running:
        plan = Demo(seconds, fps, seed, tissue, running)
        for name in ("mrtrack", "trachea") if node == "both" else (node,):
            video = out / f"{name}.mp4"
            if name == "mrtrack":
                figures = needle_demo(plan, video)
            else:
                figures = trachea_demo(plan, video, segmenter)
            rows = [{"measure": measure, "value": value} for measure, value in figures.items()]
            report(f"{name}, simulated, 1920x1080 bgr8 at {fps:g} Hz", rows, out / f"{name}.json")
            typer.echo(f"Overlay: {video}")


@app.command()
def doctor(
    rig: Annotated[Path, typer.Argument(help="The rig file.")],
    namespace: Annotated[str, typer.Option(help="As given to bringup.")] = "",
    seconds: Annotated[float, typer.Option(min=1, max=60, help="How long to listen.")] = 3.0,
) -> None:
    """Check a running rig before a procedure. Exits with 1 if it finds a problem."""
    _require_ros()
    from rig_ros.bringup.doctor import check_files
    from rig_ros.bringup.rig_file import Rig
    from rig_ros.ros.doctor import examine
    from sono_ros.ros.process import ros_process

    described = Rig.read(rig)
    with ros_process([]):
        findings = [*examine(described, namespace, seconds), *check_files(described, namespace)]
    for level, subject, text in findings:
        typer.echo(f"{level:<8} {subject}: {text}")
    raise typer.Exit(any(finding.level == "problem" for finding in findings))


@app.command(hidden=True)
def plan(kind: Literal["bringup", "replay", "demo"], arguments: str) -> None:
    """Print what a launch file should start, given its arguments as JSON."""
    from rig_ros.bringup import live, playback
    from rig_ros.bringup.rig_file import Rig

    given = json.loads(arguments)
    rig = Rig.read(Path(given["rig"]).expanduser()) if given.get("rig") else None
    namespace, view = given["namespace"], given["view"] == "true"
    if kind == "demo":
        made = playback.demo(namespace, view)
    elif kind == "replay":
        player = {
            f"--{key.replace('_', '-')}": given[key]
            for key in ("topic", "pose_topic", "rate")
            if given[key]
        }
        player |= {"--loop": ""} if given["loop"] == "true" else {}
        made = playback.replay(Path(given["bag"]).expanduser(), rig, namespace, view, player)
    elif rig:
        made = live.bringup(
            rig, namespace, given["robot_ip"], given["rviz"] == "true", view, given["record"]
        )
    else:
        raise SonoError("Give rig:=FILE.")
    made.check_packages()
    typer.echo(json.dumps(vars(made), default=sorted))


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
