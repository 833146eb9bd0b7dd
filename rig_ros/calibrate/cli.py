"""`sono calibrate`: each step adds to one file."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sono_ros.commands import options
from sono_ros.commands.application import application
from sono_ros.errors import SonoError

if TYPE_CHECKING:
    from rig_ros.calibrate.steps import CalibrationDraft

app = application("Calibrate the rig. Each step adds to the file --out.")

Out = Annotated[Path, typer.Option(help="The calibration file to make or add to.")]
Name = Annotated[str, typer.Option(help="The scanner's depth setting, such as 12cm.")]
RulerRegion = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="The screen's ruler, or none. Else you mark it."),
]
Face = Annotated[str | None, typer.Option(metavar="X,Y", help="The centre of the probe's face.")]
PoseTopic = Annotated[str | None, typer.Option(help="The poses' topic, if a bag has several.")]
_DEFAULT = Path("calibration.yaml")


def _draft(out: Path) -> "CalibrationDraft":
    from rig_ros.calibrate.steps import CalibrationDraft

    return CalibrationDraft(out)


def _values(text: str, count: int, option: str) -> Any:
    import numpy as np

    try:
        values = np.array(options.numbers(text), float).reshape(count)
    except ValueError:
        values = np.array([np.nan])
    if not (np.isfinite(values).all() and np.abs(values).max() < 1e5):
        raise SonoError(f"{option} takes {count} numbers with commas between them, not {text!r}.")
    return values


def _region(text: str | None, option: str) -> tuple[int, ...] | None:
    if text is None or text == "none":
        return () if text else None
    region = tuple(_values(text, 4, option).astype(int).tolist())
    if min(region) < 0 or min(region[2:]) < 4:
        raise SonoError(f"{option} is x, y, width and height within the picture, not {text!r}.")
    return region


def _screen(
    draft: "CalibrationDraft",
    name: str,
    source: Path,
    topic: str | None,
    ruler: str | None,
    face: str | None,
) -> dict[str, Any]:
    from rig_ros.calibrate.sources import read_frames

    at = _values(face, 2, "--face") if face else None
    return draft.screen(
        name, partial(read_frames, source, topic, None), _region(ruler, "--ruler"), at
    )


@app.command()
def scale(
    source: options.Input,
    mm: Annotated[
        float | None, options.positive("The distance between two marks on the ruler.")
    ] = None,
    points: Annotated[
        str | None, typer.Option(metavar="X,Y,X,Y", help="Those marks. Else you click them.")
    ] = None,
    depth_mm: Annotated[
        float | None, options.positive("Or the depth setting, which the height of --roi shows.")
    ] = None,
    roi: options.Roi = None,
    name: Name = "default",
    ruler: RulerRegion = None,
    face: Face = None,
    topic: options.Topic = None,
    out: Out = _DEFAULT,
) -> None:
    """The size of a pixel, from the ruler or from the depth setting."""
    import numpy as np

    from rig_ros.calibrate.fitting import require
    from rig_ros.calibrate.picking import pick
    from rig_ros.calibrate.sources import read_frames

    region = _region(roi, "--roi")
    if bool(mm) == bool(depth_mm) or bool(depth_mm) != bool(region):
        raise SonoError("Give either --mm, or --depth-mm with --roi.")
    draft, first = _draft(out), next(read_frames(source, topic, None))
    if region:
        marks = np.array([(0, 0), (0, len(first.area(region)[0]))])
    elif points:
        marks = _values(points, 4, "--points").reshape(2, 2)
    else:
        marks = pick(first.image, 2, f"Click two marks {mm:g} mm apart on the ruler.", "--points")
    require(
        len(marks) == 2 and (marks >= 0).all() and (marks <= first.size).all(),
        "two points in the picture are needed.",
    )
    screen = _screen(draft, name, source, topic, ruler, face)
    typer.echo(draft.scale(name, marks, mm or depth_mm or 0, screen))


@app.command()
def pivot(
    source: Annotated[Path, typer.Argument(help="A bag, or rows of x y z qx qy qz qw in mm.")],
    pose_topic: PoseTopic = None,
    out: Out = _DEFAULT,
) -> None:
    """The needle's tip on its marker. Hold the tip still, and swing the needle in a cone."""
    from rig_ros.calibrate.sources import read_poses

    typer.echo(_draft(out).pivot(read_poses(source, pose_topic, "--pose-topic", stamped=False)))


@app.command()
def probe(
    source: Annotated[
        Path,
        typer.Argument(
            help="Rows of x_px y_px x_mm y_mm z_mm; a Plus XML; or a bag with a tracked needle."
        ),
    ],
    screen: Annotated[
        Path | None, typer.Option(help="For a table or XML: a grab of the screen, for its ruler.")
    ] = None,
    tips: Annotated[
        Path | None, typer.Option(help="For a bag: the tips in its frames. Else you click them.")
    ] = None,
    carrier: Annotated[
        Literal["marker", "tcp"],
        typer.Option(help="For a table: what its positions are relative to."),
    ] = "marker",
    name: Name = "default",
    ruler: RulerRegion = None,
    face: Face = None,
    topic: options.Topic = None,
    pose_topic: Annotated[
        str | None, typer.Option(help="The probe's marker, or the arm's TCP.")
    ] = None,
    needle_topic: Annotated[str | None, typer.Option(help="The needle's marker.")] = None,
    out: Out = _DEFAULT,
) -> None:
    """Where the image is on the probe's carrier, and its scale."""
    import numpy as np

    from rig_ros.calibrate.pairs import pairs_from_needle, pairs_in_file
    from sono_ros.calibration.model import Calibration
    from sono_ros.calibration.plus import read_plus
    from sono_ros.recordings.bag_files import is_bag

    draft = _draft(out)
    if source.exists() and is_bag(source):
        pairs, world = pairs_from_needle(
            source, draft.file, tips, (topic, pose_topic, needle_topic)
        )
        carrier, screen = "tcp" if world == Calibration(draft.file).arm_frame else carrier, source
    else:
        pairs, world = pairs_in_file(source), ""
    if not screen and (face or ruler not in (None, "none")):
        raise SonoError("--ruler and --face need the picture: give --screen.")
    old = draft.file.depths.get(name)
    entries = _screen(draft, name, screen, topic, ruler, face) if screen else {}
    if source.suffix.lower() == ".xml" and not len(pairs):
        (depth,) = read_plus(source).depths.values()
        entries["origin_px"] = depth.origin_px
        matrix = np.array(depth.image_to_marker)
        typer.echo(draft.probe_matrix(name, "marker", matrix, depth.residual_mm, entries))
    else:
        typer.echo(draft.probe(name, carrier, pairs, entries, world))
    if "ruler" not in entries and not (old and old.ruler):
        typer.echo(
            "Note: without a ruler, a change of the scanner's depth goes unnoticed.", err=True
        )


@app.command()
def delay(
    source: Annotated[Path, typer.Argument(help="A bag, a video, or a Plus sequence (.mha).")],
    poses: Annotated[
        Path | None,
        typer.Argument(help="A Plus sequence, or rows of stamp x y z qx qy qz qw. Else the first."),
    ] = None,
    roi: options.Roi = None,
    fps: options.Fps = None,
    topic: options.Topic = None,
    pose_topic: PoseTopic = None,
    out: Out = _DEFAULT,
) -> None:
    """How late the video is. Move the probe up and down, unevenly, over a water tank's floor."""
    from rig_ros.calibrate.sources import read_frames, read_poses

    history = read_poses(poses or source, pose_topic, "--pose-topic")
    typer.echo(
        _draft(out).delay(read_frames(source, topic, fps), _region(roi, "--roi") or (), history)
    )


@app.command()
def hand_eye(
    source: Annotated[
        Path, typer.Argument(help="A bag, or the TCP's rows of x y z qx qy qz qw in mm.")
    ],
    marker: Annotated[
        Path | None, typer.Argument(help="With a table: the marker's rows, one for one.")
    ] = None,
    arm_topic: Annotated[str, typer.Option()] = "/tcp_pose_broadcaster/pose",
    pose_topic: Annotated[str | None, typer.Option(help="The probe's marker.")] = None,
    out: Out = _DEFAULT,
) -> None:
    """The marker on the arm, and the tracker in its base. Pause in ten poses, well turned."""
    from rig_ros.calibrate.sources import read_poses

    arm = read_poses(source, arm_topic, "--arm-topic", stamped=False)
    if not (marker or arm.frame_id):
        raise SonoError("Give the marker's poses as a second file.")
    seen = read_poses(marker or source, pose_topic, "--pose-topic", stamped=False)
    typer.echo(_draft(out).hand_eye(arm, seen, recorded=not marker))
