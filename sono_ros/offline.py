"""Run a tracker over a recording: in order, with progress, poses and an overlay video."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Generic, TypeVar

from sono_ros.arrays import Array
from sono_ros.background import behind
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.frames import Frame
from sono_ros.geometry import apply
from sono_ros.journal import Journal, Tracker
from sono_ros.memory import reuse_large_buffers
from sono_ros.outputs import VIDEO_MARK, check_replaceable
from sono_ros.params import PerceptionParams
from sono_ros.poses import Placed
from sono_ros.privacy import Blanker
from sono_ros.progress import progress
from sono_ros.recordings.bag import Bag
from sono_ros.recordings.bag_files import is_bag
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.rig_poses import RigPoses
from sono_ros.recordings.video import video_writer

P = TypeVar("P", bound=PerceptionParams)

WORLD_COLUMNS = ("world_x_m", "world_y_m", "world_z_m", "world_frame_id")


class Run(Generic[P]):
    """A recording, and the settings that a command's `options` give for it."""

    def __init__(self, node: str, settings: type[P], source: Path, options: dict[str, Any]):
        given = {name: options.get(name) for name in settings.model_fields}
        topic, pose_topic = options["topic"], options["pose_topic"]
        bag = Bag(source) if source.exists() and is_bag(source) else None
        self._journal: Journal[P] | None = None
        if options["as_recorded"]:
            changed = [
                name for name, value in given.items() if value and name not in ("model", "device")
            ]
            if not bag or changed or options["params_file"]:
                raise SonoError(
                    "--as-recorded takes a bag, and no settings but --model and --device."
                )
            self._journal = Journal.read(bag, node, settings)
            own = {name: given[name] for name in ("model", "device") if given[name]}
            self.params = self._journal.params.model_copy(update=own | {"calibration": ""})
            topic = topic or self._journal.topics["image"]
            if bag.has(self._journal.topics["probe_pose"]):
                pose_topic = pose_topic or self._journal.topics["probe_pose"]
        else:
            file = options["params_file"]
            self.params = settings.load(node, Path(file) if file else None, **given)
        self.recording = open_recording(source, topic, options["fps"])
        calibration = (
            self._journal.calibration if self._journal else Calibration.from_params(self.params)
        )
        self._poses = RigPoses(self.recording, calibration, pose_topic)
        self._quiet, self._keep_screen = (
            options.get(name, False) for name in ("quiet", "keep_screen")
        )
        self._first_fault = ""
        self.states: Counter[str] = Counter()
        self.notes: set[str] = set()
        """Why results were withheld."""

    def check_outputs(self, out: Path, video: Path | None) -> None:
        """Refuse to write over anything but an earlier result, or two results to one place."""
        taken = [self.recording.path.resolve()]
        for path in filter(None, (out, video)):
            if path.resolve() in taken:
                raise SonoError(f"{path} is already this command's input or output. Rename it.")
            taken.append(path.resolve())
        check_replaceable(out, "tips")
        check_replaceable(video, "video")

    def replay(
        self, tracker: Tracker[Any], draw: Callable[[Array, Any], Array], video: Path | None
    ) -> Iterator[tuple[dict[str, Any], Any, Placed | None]]:
        """Yield each frame's first cells, its estimate, and its plane in the world.

        A frame that cannot be decoded has no estimate.
        """
        reuse_large_buffers()
        journal, recording = self._journal, self.recording
        if journal:
            if tracker.checksum != journal.checksum:
                raise SonoError(f"Give its model as --model: checksum {journal.checksum}.")
            tracker.calibration = journal.calibration
        with ExitStack() as stack:
            append = video and stack.enter_context(
                video_writer(video, recording.fps, comment=VIDEO_MARK)
            )
            blank = Blanker(self.params.roi, self._keep_screen)
            later = stack.enter_context(behind())
            shots = progress(
                stack.enter_context(closing(recording.read_ahead())),
                recording.path.name,
                total=recording.length,
                disable=self._quiet,
            )
            for shot, number in zip(shots, recording.numbers(), strict=False):
                step = journal.steps.pop(shot.stamp, None) if journal else None
                if journal and not step:
                    continue
                cells = {"frame": number, "stamp": f"{shot.stamp:.6f}"}
                try:
                    frame = shot.frame()
                except BadFrameError as error:
                    shots.write(
                        f"{recording.path}: frame {number} is dropped: {error}.", sys.stderr
                    )
                    self.states["fault"] += 1
                    yield cells, None, None
                    continue
                try:
                    estimate = tracker.update(
                        step.prepare(tracker, frame) if step else self._poses.attach(frame)
                    )
                except BadFrameError as error:
                    if not journal:
                        raise SonoError(f"Frame {number} of {recording.path}: {error}.") from error
                    self.states["fault"] += 1
                    yield cells, None, None
                    continue
                self.states[estimate.state] += 1
                if estimate.state == "fault":
                    self._first_fault = self._first_fault or f"frame {number}: {estimate.reason}"
                if append:
                    later(
                        lambda image, shown: append(draw(blank(image), shown)),
                        frame.image,
                        estimate,
                    )
                yield cells, estimate, self._locate(frame, tracker, estimate)
            if self.states.keys() <= {"fault"}:
                raise SonoError(
                    f"{recording.path} has no usable frame. {self._first_fault}".strip()
                )
        if self._first_fault:
            self.notes.add(f"some frames were refused, first {self._first_fault}")
        if journal and journal.steps:
            self.notes.add(
                f"the bag lacks {len(journal.steps)} frames that the node saw: results may differ"
            )

    def _locate(self, frame: Frame, tracker: Tracker[Any], estimate: Any) -> Placed | None:
        if estimate.state == "fault":
            return None
        plane, reason = tracker.calibration.locate(estimate.scale, self._poses.carrier, frame.stamp)
        if not estimate.scale:
            self.notes.add(tracker.calibration.scale_of(frame)[1])
        elif reason and self._poses.carrier.stamps:
            chain = tracker.calibration.why_no_chain(estimate.scale)
            self.notes.add(
                f"no world position for some frames: {chain or 'no usable probe_pose then'}"
            )
        return plane


def position_cells(
    pixel: Array, metres: Array | None, scale: Scale | None, plane: Placed | None
) -> dict[str, str]:
    cells = {"x_px": f"{pixel[0]:.2f}", "y_px": f"{pixel[1]:.2f}"}
    if metres is not None and scale:
        cells |= {"x_m": f"{metres[0]:.6f}", "y_m": f"{metres[1]:.6f}", "frame_id": scale.frame_id}
        if plane:
            # The frame's name comes from the bag, and a spreadsheet must not take it for a formula.
            name = plane.frame_id if plane.frame_id[:1] not in "=+-@\t\r" else f"'{plane.frame_id}"
            world = [f"{value:.6f}" for value in apply(plane.transform, metres)]
            cells |= dict(zip(WORLD_COLUMNS, [*world, name], strict=True))
    return cells
