"""Labels from the rig: the tracked tip, projected into each frame."""

from collections import Counter
from dataclasses import replace

import numpy as np

from mrtrack_ros.params import Params
from mrtrack_ros.tracking.needle_pose import needle_in_plane, needle_tip
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import SAME_MOMENT_S, FramedTransform
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import STRING, Bag
from sono_ros.recordings.journal import Journal
from sono_ros.recordings.recording import Recording
from sono_ros.recordings.rig_poses import RigPoses

IN_PLANE_MM = 2.5


class Projection:
    """A `needle_topic` is the needle's marker, to which the calibration adds the tip's offset.

    Without a calibration in `params`, it takes the one that `bringup` recorded.
    """

    def __init__(
        self,
        recording: Recording,
        params: Params,
        pose_topic: str | None = None,
        needle_topic: str | None = None,
    ):
        if not recording.topic:
            raise SonoError(f"{recording.path} is not a bag, so it needs its tips as a CSV.")
        bag, self._roi, self._from_marker = Bag(recording.path), params.roi, bool(needle_topic)
        self.calibration = calibration = Calibration.for_clip(recording.path, params)
        if not calibration.scales and bag.find_topic("mrtrack/setup", STRING):
            self.calibration = calibration = Journal.read(bag, Params).calibration
        self._poses = RigPoses(recording, calibration, pose_topic, needle_topic)
        self.left_out: Counter[str] = Counter()
        """Why frames have no label."""
        if problem := self._why_impossible():
            raise SonoError(f"{recording.path} cannot be labelled: {problem}.")

    def tip(self, frame: Frame) -> Array | None:
        frame = self._poses.attach(frame, SAME_MOMENT_S)
        scale, unscaled = self.calibration.scale_of(frame)
        if self._from_marker and frame.needle:
            frame = replace(frame, needle=needle_tip(self.calibration, frame.needle))
        position = needle_in_plane(self.calibration, frame, scale)
        if position is None or not scale:
            reason = "a marker was hidden" if scale else unscaled.partition(", so")[0]
        elif abs(position[2]) > IN_PLANE_MM / 1000:
            reason = f"the tip was over {IN_PLANE_MM} mm out of the plane"
        else:
            (area, corner), pixel = frame.area(self._roi), scale.to_pixel(position)
            if (pixel >= corner).all() and (pixel <= corner + area.shape[1::-1] - 1).all():
                return pixel
            reason = "the tip was outside the picture"
        self.left_out[reason] += 1
        return None

    def trust(self) -> str:
        """A sentence on how accurate the labels can be, from the calibration's residuals."""
        file = self.calibration.file
        parts = {
            "pivot": file.residuals.get("pivot_mm"),
            "image to probe": 1000 * max(s.residual_m for s in self.calibration.scales.values()),
        }
        text = ", ".join(
            f"{name} {f'{mm:.2f} mm' if mm else 'not known'}" for name, mm in parts.items()
        )
        total = np.linalg.norm([mm or 0 for mm in parts.values()])
        bound = "about" if all(parts.values()) else "no better than"
        return f"The calibration's residuals ({text}) make labels good to {bound} {total:.1f} mm."

    def _why_impossible(self) -> str:
        calibration, poses = self.calibration, self._poses
        scale = next(iter(calibration.scales.values()), None)
        if not poses.needle.stamps:
            return "it has no needle_pose. Name the marker's with --needle-topic, or give --tips"
        if not scale:
            return "there is no --calibration"
        if self._from_marker and not calibration.file.needle_tip_mm:
            return "the needle's tip is not known. Run `sono calibrate pivot`"
        if poses.needle.frame_id == scale.frame_id:
            return "video_delay is not known" if calibration.video_delay is None else ""
        if not poses.carrier.stamps:
            return "it has no probe_pose. Name that with --pose-topic"
        world = FramedTransform(poses.needle.frame_id, np.eye(4))
        world = (needle_tip(calibration, world) if self._from_marker else None) or world
        if world.frame_id != poses.carrier.frame_id:
            return f"the needle is in {world.frame_id}, and the probe in {poses.carrier.frame_id}"
        return calibration.why_no_world(scale) or calibration.why_wrong_frame(world.frame_id)
