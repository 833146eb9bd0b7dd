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
    """A bag's probe and needle poses. By default they are read from the topics of `bringup`."""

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
        self.carrier = _read(bag, pose_topic, "--pose-topic", ("probe_pose", usual or "probe_pose"))
        self.needle = _read(bag, needle_topic, "--needle-topic", NEEDLE_TOPICS)

    def attach(self, frame: Frame, within_s: float = RECENT_S) -> Frame:
        """The frame, with the poses of the moment when it was taken."""
        taken = self._calibration.taken_at(frame.stamp)
        carrier, needle = (poses.at(taken, within_s) for poses in (self.carrier, self.needle))
        return replace(frame, carrier=carrier, needle=needle)


def _read(bag: Bag, given: str | None, option: str, usual: tuple[str, ...]) -> PoseHistory:
    """The poses on the topic that `option` has `given`, or else on the first `usual` one."""
    found = filter(None, (bag.find_topic(name, POSE) for name in usual))
    topic = bag.choose_topic(given, [POSE], option) if given else next(found, None)
    return bag.poses(topic, usual[0])
