"""The probe's and the needle's poses that were recorded beside the images."""

from dataclasses import replace

from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.poses import RECENT_S, PoseHistory
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import POSE, Bag
from sono_ros.recordings.recording import Recording

CARRIER_TOPICS = {"marker": "microntracker/probe", "tcp": "tcp_pose_broadcaster/pose"}
NEEDLE_TOPICS = ("needle_pose", "microntracker/needle_tip")


class RigPoses:
    """Topics that are not named are those of the nodes' inputs, or else `bringup`'s."""

    def __init__(
        self,
        recording: Recording,
        calibration: Calibration,
        pose_topic: str | None = None,
        needle_topic: str | None = None,
    ):
        self._calibration = calibration
        self.carrier, self.needle = PoseHistory("probe_pose"), PoseHistory("needle_pose")
        if not recording.topic:
            if pose_topic or needle_topic:
                raise SonoError(f"{recording.path} is not a bag, so it has no pose topics.")
            return
        bag, usual = Bag(recording.path), CARRIER_TOPICS.get(calibration.file.carrier or "")
        self.carrier, self.needle = (
            bag.poses(
                bag.choose_topic(given, [POSE], option)
                if given
                else next((t for end in ends if end and (t := bag.find_topic(end, POSE))), None),
                ends[0],
            )
            for given, option, ends in (
                (pose_topic, "--pose-topic", ("probe_pose", usual)),
                (needle_topic, "--needle-topic", NEEDLE_TOPICS),
            )
        )

    def attach(self, frame: Frame, within_s: float = RECENT_S) -> Frame:
        """The frame, with the poses of the moment when it was taken."""
        taken = self._calibration.taken_at(frame.stamp)
        carrier, needle = (poses.at(taken, within_s) for poses in (self.carrier, self.needle))
        return replace(frame, carrier=carrier, needle=needle)
