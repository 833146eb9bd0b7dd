"""Rigid transforms as 4x4 arrays. `a_to_b` takes points from frame a to frame b."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from sono_ros.arrays import Array


def rigid(rotation: Array, translation: Array | Sequence[float]) -> Array:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = rotation, translation
    return transform


def from_pose(values: Sequence[float]) -> Array | None:
    """From x, y, z, qx, qy, qz, qw. None unless they are finite, with a unit quaternion."""
    if not np.isfinite(values).all() or abs(np.linalg.norm(values[3:]) - 1) > 0.01:
        return None
    return rigid(Rotation.from_quat(values[3:]).as_matrix(), values[:3])


def to_pose(transform: Array) -> list[float]:
    return [*transform[:3, 3].tolist(), *Rotation.from_matrix(transform[:3, :3]).as_quat().tolist()]


def is_rigid(transform: Array) -> bool:
    """Within what a few printed digits or float32 would spoil."""
    if not np.isfinite(transform).all() or transform[3].tolist() != [0, 0, 0, 1]:
        return False
    rotation = transform[:3, :3]
    return bool(
        np.abs(rotation.T @ rotation - np.eye(3)).max() < 0.01 and np.linalg.det(rotation) > 0
    )


def in_plane(position: Array, heading: float) -> Array:
    """A pose in the image plane, turned by `heading` about z."""
    cos, sin = np.cos(heading), np.sin(heading)
    return rigid(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), (*position, 0))


def apply(transform: Array, point: Array) -> Array:
    """A point without z lies in the plane z = 0."""
    return transform[:3, : len(point)] @ point + transform[:3, 3]


def rescaled(transform: Array, factor: float) -> Array:
    """A rigid transform in another unit of length."""
    return rigid(transform[:3, :3], factor * transform[:3, 3])


def between(first: Array, second: Array, share: float) -> Array:
    turn = Rotation.from_matrix(first[:3, :3].T @ second[:3, :3]).as_rotvec()
    rotation = first[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
    return rigid(rotation, first[:3, 3] + share * (second[:3, 3] - first[:3, 3]))


def unit(angle: float) -> Array:
    """The direction at an angle from x toward y."""
    return np.array([math.cos(angle), math.sin(angle)])
