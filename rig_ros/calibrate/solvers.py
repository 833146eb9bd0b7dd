"""The needle's tip, the image on the probe, and the marker on the arm. Poses are (n, 4, 4)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from rig_ros.calibrate.fitting import fit_clipped, fit_robustly, least_turn_deg, require
from sono_ros.arrays import Array
from sono_ros.geometry.transforms import rigid

_LEAST_TURN_DEG, _WORST_RESIDUAL_MM = 3.0, 5.0


class Fit(NamedTuple):
    value: Array
    residual_mm: float
    used: int
    samples: int


def pivot(poses: Array) -> Fit:
    """The point in the marker's frame that stayed still while the marker swung about it."""
    require(len(poses) >= 10, f"there are {len(poses)} poses, and 10 are needed.")
    rotations = poses[:, :3, :3]
    design = np.concatenate([rotations, np.broadcast_to(-np.eye(3), rotations.shape)], axis=2)
    solution, kept, residual = fit_robustly(design, -poses[:, :3, 3], 4)
    turn = least_turn_deg(rotations[kept])
    require(
        turn >= _LEAST_TURN_DEG,
        f"swing the needle in a cone. About one axis it turned {turn:.1f} degrees.",
    )
    require(
        residual <= _WORST_RESIDUAL_MM,
        f"the tip did not stay still: it strays by {residual:.1f} mm.",
    )
    require(np.linalg.norm(solution[:3]) > 2, "the tip is at the marker. Are the positions in mm?")
    return Fit(solution[:3], residual, int(kept.sum()), len(poses))


def image_to_probe(pixels: Array, points: Array) -> Fit:
    """The 4x4 matrix from (u, v, 0, 1) to mm, with unequal axes and shear, as Plus has it."""
    require(len(pixels) >= 8, f"there are {len(pixels)} points, and 8 are needed.")
    design = np.stack([np.kron(np.eye(3), [u, v, 1]) for u, v in pixels])
    _, kept, residual = fit_robustly(design, points, 4)
    # Each axis has errors of its own size, so each drops its own outliers, as in Plus.
    right, down, origin = np.column_stack(
        [fit_clipped(design[kept, 0, :3], axis) for axis in points[kept].T]
    )
    spread_px = (
        np.linalg.svd(pixels[kept] - pixels[kept].mean(0), compute_uv=False) / kept.sum() ** 0.5
    )
    require(
        spread_px[1] >= max(10, 0.1 * spread_px[0]),
        "the points lie on one line. Spread them over the image.",
    )
    scales = np.linalg.svd(np.column_stack([right, down]), compute_uv=False)
    require(
        scales[1] > 0.005, f"the scale would be {scales[1]:.2g} mm/px. Are the positions in mm?"
    )
    require(
        residual <= min(_WORST_RESIDUAL_MM, 0.3 * spread_px[1] * scales[1]),
        f"the points miss the best plane by {residual:.1f} mm.",
    )
    require(
        scales[0] < 1.5 * scales[1],
        f"the pixels would be {scales[0] / scales[1]:.1f} times as long as wide.",
    )
    normal = np.cross(right, down)
    axes = np.column_stack([right, down, normal / np.linalg.norm(normal) * scales.mean()])
    return Fit(rigid(axes, origin), residual, int(kept.sum()), len(pixels))


def hand_eye(tcp_to_base: Array, marker_to_tracker: Array) -> Fit:
    """marker_to_tcp and tracker_to_base, X and Y in A X = Y B, as (2, 4, 4)."""
    count = len(tcp_to_base)
    require(count >= 6, f"there are {count} pairs of poses, and 6 are needed.")
    arm, marker = tcp_to_base[:, :3, :3], marker_to_tracker[:, :3, :3]
    turn = least_turn_deg(arm)
    require(
        turn >= _LEAST_TURN_DEG,
        f"turn the arm about two axes or more. It turned {turn:.1f} degrees.",
    )
    # A X = Y B makes the sum of the Kronecker products take X's entries to Y's.
    left, _, right = np.linalg.svd(np.einsum("nij,nkl->ikjl", arm, marker).reshape(9, 9))
    guesses = [part.reshape(3, 3) for part in (right[0], left[:, 0])]
    nearest = [np.matmul(*np.linalg.svd(g * np.sign(np.linalg.det(g)))[::2]) for g in guesses]
    start = np.concatenate([[*Rotation.from_matrix(part).as_rotvec(), 0, 0, 0] for part in nearest])

    def transforms(values: Array) -> Array:
        return np.array(
            [rigid(Rotation.from_rotvec(v[:3]).as_matrix(), v[3:]) for v in values.reshape(2, 6)]
        )

    # Judged at the marker and 100 mm along each of its axes, where an image might be.
    points = np.vstack([100 * np.eye(3, 4), np.ones(4)])

    def misses(values: Array) -> Array:
        on_arm, to_base = transforms(values)
        return ((tcp_to_base @ on_arm - to_base @ marker_to_tracker) @ points)[:, :3]

    for loss in ("soft_l1", "cauchy"):
        start = least_squares(
            lambda values: misses(values).ravel(), start, loss=loss, x_scale="jac"
        ).x
    distances = np.linalg.norm(misses(start), axis=1).mean(1)
    kept = distances <= max(4 * float(np.median(distances)), 0.2)
    residual = float(np.sqrt(np.mean(distances[kept] ** 2)))
    require(
        residual <= _WORST_RESIDUAL_MM,
        f"the marker does not follow the arm: {residual:.1f} mm apart.",
    )
    require(
        np.linalg.norm(marker_to_tracker[:, :3, 3], axis=1).max() > 10, "are the positions in mm?"
    )
    return Fit(transforms(start), residual, int(kept.sum()), count)
