import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from sono_ros.geometry.transforms import between, from_pose, to_pose

HALF_TURNS = Rotation.from_rotvec(np.pi * np.array([*np.eye(3), (0.6, 0, -0.8)]))
TURNS = [Rotation.identity(), *HALF_TURNS, *Rotation.random(200, random_state=0)]


def test_poses_and_transforms_agree_with_scipy():
    for turn in TURNS:
        transform = from_pose([1, 2, 3, *(-1.005 * turn.as_quat())])
        np.testing.assert_allclose(transform[:3, :3], turn.as_matrix(), atol=1e-12)
        pose = to_pose(transform)
        assert pose[:3] == [1, 2, 3]
        assert abs(turn.as_quat() @ pose[3:]) == pytest.approx(1, abs=1e-12)


def test_interpolation_agrees_with_scipy():
    for first, step in zip(TURNS, TURNS[5:], strict=False):
        both = Rotation.concatenate([first, first * step**0.2])
        found = between(*(from_pose([0, 0, 0, *turn.as_quat()]) for turn in both), 0.3)
        np.testing.assert_allclose(found[:3, :3], Slerp([0, 1], both)(0.3).as_matrix(), atol=1e-9)
