"""Rigid transforms as 4x4 arrays. `a_to_b` takes points from frame a to frame b.

Without SciPy, whose import would double a command's start, and whose calls are on a result's path.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from sono_ros.arrays import Array


def rigid(rotation: Array, translation: Array | Sequence[float]) -> Array:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = rotation, translation
    return transform


def from_pose(values: Sequence[float]) -> Array | None:
    """From x, y, z, qx, qy, qz, qw. None unless they are finite, with a unit quaternion."""
    if not np.isfinite(values).all() or abs(np.linalg.norm(values[3:]) - 1) > 0.01:
        return None
    x, y, z, w = np.divide(values[3:], math.hypot(*values[3:])).tolist()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return rigid(np.eye(3) + 2 * (w * cross + cross @ cross), values[:3])


def to_pose(transform: Array) -> list[float]:
    """A 4x4 transform as x, y, z, qx, qy, qz, qw. Bar-Itzhack's method is exact at any angle."""
    r = transform[:3, :3]
    lower = np.zeros((4, 4))
    lower[:3, :3] = r + r.T - r.trace() * np.eye(3)
    lower[3] = r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1], r.trace()
    turn = np.linalg.eigh(lower)[1][:, -1]
    return [*transform[:3, 3].tolist(), *(math.copysign(1, turn[3]) * turn + 0.0).tolist()]


def is_rigid(transform: Array) -> bool:
    """True if a 4x4 matrix is a rotation and a shift, allowing for rounded digits."""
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
    """Transform (x, y, z), or (x, y) with z = 0. Returns (3,)."""
    return transform[:3, : len(point)] @ point + transform[:3, 3]


def rescaled(transform: Array, factor: float) -> Array:
    """A rigid transform in another unit of length."""
    return rigid(transform[:3, :3], factor * transform[:3, 3])


def between(first: Array, second: Array, share: float) -> Array:
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    rotation = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return rigid(rotation, first[:3, 3] + share * (second[:3, 3] - first[:3, 3]))


def unit(angle: float) -> Array:
    """The direction at an angle from x toward y."""
    return np.array([math.cos(angle), math.sin(angle)])
