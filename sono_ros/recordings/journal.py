"""What a node was set to and which frames and commands reached it, as JSON for a bag.

`~/setup` is latched. `~/journal` has one entry for each frame, click and reset, in order.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from sono_ros.calibration.file import CalibrationFile
from sono_ros.calibration.model import BASE_FRAME, TRACKER_FRAME, Calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import FramedTransform
from sono_ros.imaging.frames import Frame
from sono_ros.params import PerceptionParams
from sono_ros.recordings.bag import STRING, Bag

E = TypeVar("E", covariant=True)
P = TypeVar("P", bound=PerceptionParams)
VIEWER_CLICK = "overlay_mouse_left"
"""Where rqt_image_view publishes a click on the overlay. It cannot be remapped."""


class Tracker(Protocol[E]):
    calibration: Calibration
    checksum: str

    def update(self, frame: Frame) -> E: ...

    def reset(self) -> None: ...


def setup_entry(params: PerceptionParams, tracker: Tracker[Any], topics: dict[str, str]) -> str:
    return json.dumps(
        {
            "format": 1,
            "parameters": params.model_dump(mode="json"),
            "calibration": tracker.calibration.file.plain(),
            "model_sha256": tracker.checksum,
            "topics": topics,
        }
    )


def frame_entry(frame: Frame) -> str:
    poses = {"carrier": frame.carrier, "needle": frame.needle}
    given = {key: [pose.frame_id, pose.transform.tolist()] for key, pose in poses.items() if pose}
    return json.dumps({"event": "frame", "stamp": frame.stamp} | given)


def command_entry(event: str, *arguments: Any) -> str:
    return json.dumps({"event": event, "arguments": arguments})


@dataclass(frozen=True)
class Step:
    commands: list[dict[str, Any]]
    frame: dict[str, Any]

    def prepare(self, tracker: Any, frame: Frame) -> Frame:
        """Give the commands that came before this frame, and return it as the node saw it."""
        for command in self.commands:
            getattr(tracker, command["event"])(*command["arguments"])
        poses = {key: self.frame.get(key) for key in ("carrier", "needle")}
        carrier, needle = (p and FramedTransform(p[0], np.array(p[1])) for p in poses.values())
        return replace(frame, carrier=carrier, needle=needle)


@dataclass(frozen=True)
class Journal(Generic[P]):
    params: P
    calibration: Calibration
    checksum: str
    topics: dict[str, str]
    steps: dict[float, Step]
    """By the image's stamp."""

    @classmethod
    def read(cls, bag: Bag, settings: type[P]) -> "Journal[P]":
        node = settings.node

        def entries(name: str) -> Iterator[dict[str, Any]]:
            topic = bag.find_topic(f"{node}/{name}", STRING)
            if not topic:
                raise SonoError(
                    f"{bag.path} has no {node}/{name}. Record with bringup's record:=DIR."
                )
            return (json.loads(message.data) for message in bag.decoded(topic))

        setup, *later = entries("setup")
        if setup["format"] != 1 or any(entry != setup for entry in later):
            raise SonoError(f"In {bag.path}, {node} was configured anew, or by a later release.")
        steps: dict[float, Step] = {}
        commands: list[dict[str, Any]] = []
        for entry in entries("journal"):
            if entry["event"] == "frame":
                # A second frame with the same stamp was refused.
                if entry["stamp"] not in steps:
                    steps[entry["stamp"]], commands = Step(commands, entry), []
            elif entry["event"] in ("reset", settings.click):
                commands.append(entry)
        params = settings.parse(setup["parameters"], bag.path)
        if "pose_frame" not in setup["parameters"]:
            # The node that recorded this took a pose in any frame but the other carrier's.
            frames = (
                step.frame["carrier"][0] for step in steps.values() if "carrier" in step.frame
            )
            named = next((name for name in frames if name not in (BASE_FRAME, TRACKER_FRAME)), "")
            params = params.model_copy(update={"pose_frame": named})
        file = CalibrationFile.parse(setup["calibration"], bag.path)
        calibration = Calibration(file, params.video_delay, params.pose_frame)
        return cls(params, calibration, setup["model_sha256"], setup["topics"], steps)
