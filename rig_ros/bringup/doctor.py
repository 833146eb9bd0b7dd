"""What is wrong with a rig, and what to change, from its files and from what its topics carried."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Literal, NamedTuple

import numpy as np

from rig_ros.bringup.live import bringup
from rig_ros.bringup.rig_file import Rig
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import LONGEST_GAP_S, PoseHistory
from sono_ros.imaging.encodings import decode_message
from sono_ros.imaging.frames import Frame
from sono_ros.models.folder import ModelFolder
from sono_ros.system.process_tuning import LOST_FRAMES_ADVICE

_MOST_LOST = 0.2


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str


@dataclass
class TopicSample:
    """One topic, over `seconds`."""

    topic: str
    seconds: float
    silence: str = ""
    """Why nothing came, if nothing did."""
    best_effort: bool = False
    ages_s: list[float] = field(default_factory=list)
    """Each message's arrival less its stamp."""
    stamps: list[float] = field(default_factory=list)
    """Of images only: a hidden marker leaves gaps among poses."""
    last: Any = None

    def lost_share(self) -> float:
        """The share of messages lost, from gaps in the stamps. A steady 50% goes unseen."""
        steps = np.diff(np.unique(self.stamps))
        if len(steps) < 5:
            return 0.0
        period = np.median(steps[steps < 1.5 * np.percentile(steps, 15)])
        return float(1 - len(steps) / np.maximum(np.rint(steps / period), 1).sum())


def check_files(rig: Rig, namespace: str) -> Iterator[Finding]:
    try:
        real = rig.arm and rig.arm.mode == "real"
        plan = bringup(rig, namespace, "unused" if real else "", False, False, "")
        yield from (Finding("warning", "rig", note) for note in plan.notes)
        plan.check_packages()
        yield Finding("ok", "rig", "the file is whole, and its packages are installed")
    except SonoError as error:
        yield Finding("problem", "rig", str(error))
    for node in rig.nodes:
        try:
            params = rig.node_params(node)
            card = ModelFolder.open(params.model, node).card
            if getattr(params, "segmenter", "") == "sam2":
                from trachea_ros.segmentation.sam2 import Sam2

                Sam2(params)  # type: ignore[arg-type]
            yield Finding("ok", f"{node} model", f"checksum {card.sha256[:12]}")
        except SonoError as error:
            yield Finding("problem", f"{node} model", str(error))


def check_stream(
    subject: str, heard: TopicSample, least_hz: float, oldest_s: float
) -> Iterator[Finding]:
    if not heard.ages_s:
        yield Finding("problem", subject, heard.silence or f"nothing arrives on {heard.topic}")
        return
    rate, age = len(heard.ages_s) / heard.seconds, median(heard.ages_s)
    reliability = "best effort" if heard.best_effort else "reliable"
    if heard.best_effort and (lost := heard.lost_share()) > _MOST_LOST:
        problem = f"{heard.topic}: about {lost:.0%} of its messages are lost"
        yield Finding("problem", subject, f"{problem}. {LOST_FRAMES_ADVICE}.")
    elif rate >= least_hz:
        yield Finding("ok", subject, f"{heard.topic}: {rate:.0f} Hz, {reliability}")
    else:
        advice = "Raise its rate. For large images, give its publisher config/fastdds.xml."
        yield Finding("problem", subject, f"{heard.topic}: {rate:.1f} Hz, {reliability}. {advice}")
    if -0.02 <= age <= oldest_s:
        yield Finding("ok", f"{subject} stamps", f"{1000 * age:.0f} ms old on arrival")
    else:
        advice = (
            "Synchronise its machine's clock with this one, and make the driver stamp its messages."
        )
        yield Finding("problem", f"{subject} stamps", f"{age:+.3f} s old on arrival. {advice}")


def check_images(heard: TopicSample, rig: Rig, calibration: Calibration) -> Iterator[Finding]:
    yield from check_stream("image", heard, 10, 0.25)
    if not heard.last:
        return
    try:
        frame = Frame(decode_message(heard.last), 0)
        frame.area(rig.scanner.roi)
    except SonoError as error:
        yield Finding("problem", "encoding", str(error))
        return
    kind = getattr(heard.last, "encoding", None) or heard.last.format
    yield Finding("ok", "encoding", "{} at {}x{}".format(kind, *frame.size))
    scale, reason = calibration.scale_of(frame)
    if not scale:
        yield Finding(
            "problem", "calibration", f"{reason}. Set a calibrated depth, or run sono calibrate."
        )
        return
    yield Finding("ok", "calibration", f"{scale.mm_per_px:.4f} mm/px")
    if not all(depth.ruler for depth in calibration.file.depths.values()):
        yield Finding(
            "warning", "calibration", "it has no ruler, so a change of depth goes unnoticed"
        )
    if reason := calibration.why_no_world(scale):
        yield Finding(
            "problem" if rig.arm or rig.tracker is not None else "warning", "world", reason
        )


def check_poses(heard: TopicSample, calibration: Calibration) -> Iterator[Finding]:
    yield from check_stream("probe_pose", heard, 1 / LONGEST_GAP_S, 0.1)
    if heard.last:
        poses = PoseHistory("probe_pose")
        poses.add_message(heard.last)
        if reason := calibration.why_wrong_frame(poses.frame_id):
            yield Finding("problem", "probe_pose", reason)
        elif not poses.at(poses.stamps[0]):
            yield Finding("problem", "probe_pose", poses.why_none(poses.stamps[0]))


def check_status(
    node: str, status: dict[str, str] | None, tools: tuple[str, ...] = ()
) -> Iterator[Finding]:
    if not status:
        yield Finding(
            "problem", node, "it is not running, or not active. Start bringup.launch.py first."
        )
    elif status["state"] == "fault":
        yield Finding("problem", node, status["reason"])
    else:
        yield Finding("ok", node, status["state"])
        for tool in tools:
            if (state := status.get(tool.lower(), "unknown")) == "visible":
                yield Finding("ok", f"{tool} marker", state)
            else:
                yield Finding("problem", f"{tool} marker", f"{state}. Turn it toward the camera.")
