"""How late the video is: move the probe up and down over a flat reflector, and compare."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy.stats import siegelslopes

from rig_ros.calibrate.fitting import require
from sono_ros.arrays import Array
from sono_ros.geometry.poses import LONGEST_GAP_S
from sono_ros.imaging.encodings import to_gray
from sono_ros.imaging.frames import Frame

_LATEST_S, _EARLIEST_S, _STEP_S = 0.8, -0.5, 0.001
_BANDS = 15


def reflector_depths(frames: Iterable[Frame], roi: tuple[int, ...]) -> tuple[Array, Array]:
    """The stamps of the distinct frames, and the row of the brightest moving line in each."""
    stamps: list[float] = []
    profiles: list[Array] = []
    for frame in frames:
        gray = to_gray(frame.area(roi)[0])
        middle = gray[:, gray.shape[1] // 3 : -gray.shape[1] // 3].astype(np.float32)
        bands = cv2.resize(middle, (_BANDS, len(gray)), interpolation=cv2.INTER_AREA)
        profile = cv2.GaussianBlur(bands, (1, 0), 0, sigmaY=2)
        if not profiles or not np.array_equal(profile, profiles[-1]):
            stamps.append(frame.stamp)
            profiles.append(profile)
    require(
        len(stamps) >= 30 and len({len(p) for p in profiles}) == 1,
        "30 distinct frames of one size are needed.",
    )
    # What is bright in most frames is the probe's own ringing, or the screen's text.
    moving = np.array(profiles) - np.quantile(profiles, 0.25, axis=0)
    # The line is rarely level. Each band finds it, and a robust line through them gives the middle.
    across = np.linspace(-1, 1, _BANDS)
    return np.array(stamps), np.array([siegelslopes(rows, across)[1] for rows in moving.argmax(1)])


def video_delay(
    frame_stamps: Array, depths: Array, pose_stamps: Array, positions: Array
) -> tuple[float, float]:
    """Seconds by which image stamps are late, and the RMS misfit in mm."""
    reach = (pose_stamps > frame_stamps[0] - _LATEST_S) & (
        pose_stamps < frame_stamps[-1] - _EARLIEST_S
    )
    require(reach.sum() >= 30, "the poses and the video do not cover the same time.")
    pose_stamps, centred = pose_stamps[reach], positions[reach] - positions[reach].mean(0)
    travel = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    require(travel.std() > 1.5 and depths.std() > 3, "move the probe up and down by 10 mm or more.")

    def misfit(delay: float) -> float:
        taken = frame_stamps - delay
        after = np.clip(np.searchsorted(pose_stamps, taken), 1, len(pose_stamps) - 1)
        begin, end = pose_stamps[after - 1], pose_stamps[after]
        known = (begin <= taken) & (taken <= end) & (end - begin <= LONGEST_GAP_S)
        if known.sum() < max(30, len(taken) // 2):
            return np.inf
        rows, moved = depths[known], np.interp(taken[known], pose_stamps, travel)
        kept = np.ones(len(rows), bool)
        for _ in range(3):
            # Some frames catch a reverberation in place of the reflector.
            misses = np.abs(np.polyval(np.polyfit(moved[kept], rows[kept], 1), moved) - rows)
            kept = misses <= np.quantile(misses, 0.85)
        return float(np.sqrt(1 - np.corrcoef(moved[kept], rows[kept])[0, 1] ** 2))

    delays = np.arange(_EARLIEST_S, _LATEST_S, _STEP_S)
    misfits = np.nan_to_num([misfit(delay) for delay in delays], nan=np.inf, posinf=np.inf)
    best = int(misfits.argmin())
    require(misfits[best] < 0.25, "the brightest line does not follow the probe. Check --roi.")
    rival = misfits[np.abs(delays - delays[best]) > 0.15].min()
    require(
        rival > 1.5 * misfits[best] + 0.01,
        "the movement fits two delays. Vary its pace and its reach.",
    )
    return float(delays[best]), float(misfits[best] * travel.std())
