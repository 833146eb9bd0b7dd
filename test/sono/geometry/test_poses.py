import math

import numpy as np
import pytest

from sono_ros.geometry.poses import PoseHistory
from sono_ros.geometry.transforms import in_plane, to_pose


def history(*stamps, frame="base"):
    poses = PoseHistory("probe_pose")
    for stamp in stamps:
        poses.add(stamp, frame, to_pose(in_plane(np.array([stamp, 0]), stamp)))
    return poses


def test_position_and_rotation_are_interpolated():
    np.testing.assert_allclose(
        history(1.0, 1.1 - 1e-9).at(1.025).transform,
        in_plane(np.array([1.025, 0]), 1.025),
        atol=1e-9,
    )


@pytest.mark.parametrize(("stamp", "reason"), [(0.9, "+100 ms"), (1.3, "gap"), (1.6, "-100 ms")])
def test_nothing_is_guessed_outside_the_poses_or_across_a_gap(stamp, reason):
    poses = history(1.0, 1.05, 1.5)
    assert poses.at(stamp) is None
    assert reason in poses.why_none(stamp)


@pytest.mark.parametrize("pose", [(math.nan, 0, 0, 0, 0, 0, 1), (0,) * 7])
def test_a_pose_that_is_none_is_not_used(pose):
    poses = history(1.0)
    poses.add(1.05, "base", pose)
    assert poses.at(1.02) is None
    assert "finite" in poses.why_none(1.02)


def test_poses_in_two_frames_are_never_mixed():
    poses = history(1.0)
    poses.add(1.05, "tracker", (0, 0, 0, 0, 0, 0, 1))
    assert poses.at(1.02) is None
