"""OpenCV's trackers and ours, scored in one run: make peers ARGS="CLIPS"."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from mrtrack_ros.estimate import Estimate, Tip
from mrtrack_ros.evaluation.clips import in_pairs, labelled_clips
from mrtrack_ros.evaluation.scores import BOX_PX, score
from mrtrack_ros.evaluation.simulated import simulated_clips
from mrtrack_ros.evaluation.traces import trace, tracker_follower
from mrtrack_ros.params import Params
from sono_ros.imaging.encodings import to_gray
from sono_ros.system.process_tuning import reuse_large_buffers
from sono_ros.system.reports import report


def template_match(first, tip, _):
    patch = cv2.getRectSubPix(to_gray(first.image), (BOX_PX + 1,) * 2, tuple(tip))

    def follow(frame):
        nonlocal tip
        window = cv2.getRectSubPix(to_gray(frame.image), (3 * BOX_PX + 1,) * 2, tuple(tip))
        best = cv2.minMaxLoc(cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED))[3]
        tip = tip + best - BOX_PX
        return answer(tip)

    return follow


def optical_flow(first, tip, _):
    previous, point = to_gray(first.image), np.float32([tip])

    def follow(frame):
        nonlocal previous, point
        gray = to_gray(frame.image)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, gray, point, None, winSize=(31, 31))
        previous, point = gray, moved if found.all() else point
        return answer(point[0], found.all())

    return follow


def csrt(first, tip, _):
    tracker = cv2.TrackerCSRT.create()
    tracker.init(first.image, (*np.rint(tip - BOX_PX / 2).astype(int).tolist(), BOX_PX, BOX_PX))

    def follow(frame):
        found, (x, y, width, height) = tracker.update(frame.image)
        return answer((x + width / 2, y + height / 2), found)

    return follow


def answer(position, found=True):
    if not found:
        return Estimate("lost")
    return Estimate("tracking", pixel=Tip(np.asarray(position, float), np.eye(2), 0.0, 0.0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="Labelled clips, or with --simulated the stills.")
    parser.add_argument("--pairs", type=float)
    parser.add_argument("--jitter", type=int, default=0)
    parser.add_argument("--simulated", type=int)
    options = parser.parse_args()
    cv2.setNumThreads(0)
    reuse_large_buffers()
    if options.simulated:
        title, clips = "Simulated test seeds", simulated_clips(options.simulated, options.clips)
    else:
        title, clips = f"Labelled clips in {options.clips}", labelled_clips(options.clips, Params())
    methods = {peer.__name__: peer for peer in (template_match, optical_flow, csrt)}
    methods["ours"] = tracker_follower(Params())
    clips = in_pairs(clips, options.pairs) if options.pairs else clips
    report(title, score(trace(clips, methods, options.jitter))[-len(methods) :])
