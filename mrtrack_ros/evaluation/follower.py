"""The shipped code path, in the form that the scores take."""

from mrtrack_ros.engine import Engine
from mrtrack_ros.evaluation.scores import Follow, Start
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.frames import Frame


def tracker_follower(params: Params) -> Start:
    engine = Engine(params)

    def start(first: Frame, tip: Array, calibration: Calibration) -> Follow:
        tracker = Tracker(params, engine)
        tracker.calibration = calibration
        tracker.select_tip((tip[0], tip[1]))
        tracker.update(first)

        def follow(frame: Frame) -> tuple[Array | None, bool]:
            estimate = tracker.update(frame)
            return estimate.pixel.position if estimate.pixel else None, estimate.state == "tracking"

        return follow

    return start
