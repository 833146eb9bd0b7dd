"""OpenCV's trackers, scored as `mrtrack evaluate` scores ours: make peers ARGS="CLIPS"."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from mrtrack_ros.evaluation.clips import labelled_clips
from mrtrack_ros.evaluation.scores import BOX_PX, score
from mrtrack_ros.params import Params
from sono_ros.encodings import to_gray
from sono_ros.reports import report


def template_match(first, tip, _):
    patch = cv2.getRectSubPix(to_gray(first.image), (BOX_PX + 1,) * 2, tuple(tip))

    def follow(frame):
        nonlocal tip
        window = cv2.getRectSubPix(to_gray(frame.image), (3 * BOX_PX + 1,) * 2, tuple(tip))
        best = cv2.minMaxLoc(cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED))[3]
        tip = tip + best - BOX_PX
        return tip, True

    return follow


def optical_flow(first, tip, _):
    previous, point = to_gray(first.image), np.float32([tip])

    def follow(frame):
        nonlocal previous, point
        gray = to_gray(frame.image)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, gray, point, None, winSize=(31, 31))
        previous, point = gray, moved if found.all() else point
        return point[0], bool(found.all())

    return follow


def csrt(first, tip, _):
    tracker = cv2.TrackerCSRT.create()
    tracker.init(first.image, (*np.rint(tip - BOX_PX / 2).astype(int).tolist(), BOX_PX, BOX_PX))

    def follow(frame):
        found, (x, y, width, height) = tracker.update(frame.image)
        return np.array([x + width / 2, y + height / 2]) if found else None, found

    return follow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--pairs", type=float)
    options = parser.parse_args()
    cv2.setNumThreads(0)
    rows = []
    for peer in (template_match, optical_flow, csrt):
        clips = labelled_clips(options.clips, Params(), None, None, options.pairs)
        rows.append(score(clips, peer)[-1] | {"clips": peer.__name__})
    report(f"Labelled clips in {options.clips}", rows)
