"""The shipped code path, in the form that the scores take."""

from mrtrack_ros.evaluation.traces import Follow, Start
from mrtrack_ros.network.engine import Engine
from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.arrays import Array
from sono_ros.calibration.model import Calibration
from sono_ros.imaging.frames import Frame


def tracker_follower(params: Params, unaided: bool = False) -> Start:
    """An `unaided` tracker is not told the first tip."""
    engine = Engine(params)

    def start(first: Frame, tip: Array, calibration: Calibration) -> Follow:
        tracker = Tracker(params.model_copy(update={"initial_tip": ()}), engine, calibration)
        if not unaided:
            tracker.select_tip((tip[0], tip[1]))
        tracker.update(first)
        return tracker.update

    return start
