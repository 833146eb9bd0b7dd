"""Run a tracker over a recording: in order, with progress, poses and an overlay video."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Generic, TypeVar

from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration, Scale
from sono_ros.commands.options import OfflineOptions
from sono_ros.commands.outputs import VIDEO_MARK
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import apply
from sono_ros.imaging.frames import Frame
from sono_ros.imaging.privacy import ScreenBlanker
from sono_ros.params import PerceptionParams
from sono_ros.recordings.bag import Bag
from sono_ros.recordings.bag_files import is_bag
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.journal import Journal, Tracker
from sono_ros.recordings.rig_poses import RigPoses
from sono_ros.recordings.video import video_writer
from sono_ros.system.background import background_writer
from sono_ros.system.process_tuning import reuse_large_buffers
from sono_ros.system.progress import progress

P = TypeVar("P", bound=PerceptionParams)

WORLD_COLUMNS = ("world_x_m", "world_y_m", "world_z_m", "world_frame_id")


class Run(Generic[P]):
    """A recording, and the settings that a command's `options` give for it."""

    def __init__(self, settings: type[P], options: OfflineOptions, quiet: bool):
        topic, pose_topic = options.topic, options.pose_topic
        self._journal: Journal[P] | None = None
        if options.as_recorded:
            source, given = options.source, options.given_params(settings)
            changed = given.keys() - {"model", "device"} or options.params_file
            if changed or not (source.exists() and is_bag(source)):
                raise SonoError(
                    "--as-recorded takes a bag, and no settings but --model and --device."
                )
            bag = Bag(source)
            self._journal = journal = Journal.read(bag, settings)
            self.params = journal.params.model_copy(update=given | {"calibration": ""})
            self.calibration = journal.calibration
            topic = topic or journal.topics["image"]
            if bag.has(journal.topics["probe_pose"]):
                pose_topic = pose_topic or journal.topics["probe_pose"]
        else:
            self.params = options.params(settings)
            self.calibration = Calibration.from_params(self.params)
        self.recording = open_recording(options.source, topic, options.fps)
        self._poses = RigPoses(self.recording, self.calibration, pose_topic)
        self._quiet, self._keep_screen = quiet, options.keep_screen
        self._first_fault = ""
        self.states: Counter[str] = Counter()
        self.notes: set[str] = set()
        """Why results were withheld."""

    def replay(
        self, tracker: Tracker[Any], draw: Callable[[Array, Any], Array], video: Path | None
    ) -> Iterator[tuple[dict[str, Any], Any, FramedTransform | None]]:
        """Yield each frame's number and stamp, its estimate, and its image-to-world transform.

        A frame that cannot be decoded has no estimate.
        """
        reuse_large_buffers()
        journal, recording = self._journal, self.recording
        if journal and tracker.checksum != journal.checksum:
            raise SonoError(f"Give its model as --model: checksum {journal.checksum}.")
        with ExitStack() as stack:
            append = video and stack.enter_context(
                video_writer(video, recording.fps, comment=VIDEO_MARK)
            )
            blank = ScreenBlanker(self.params.roi, self._keep_screen)
            later = stack.enter_context(background_writer())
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
                yield cells, estimate, self._locate(frame, estimate)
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

    def _locate(self, frame: Frame, estimate: Any) -> FramedTransform | None:
        if estimate.state == "fault":
            return None
        plane, reason = self.calibration.locate(estimate.scale, self._poses.carrier, frame.stamp)
        if not estimate.scale:
            self.notes.add(self.calibration.scale_of(frame)[1])
        elif reason and self._poses.carrier.stamps:
            chain = self.calibration.why_no_world(estimate.scale)
            self.notes.add(
                f"no world position for some frames: {chain or 'no usable probe_pose then'}"
            )
        return plane


def position_cells(
    pixel: Array, metres: Array | None, scale: Scale | None, plane: FramedTransform | None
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
