"""A simulated sweep along a neck, streamed over DDS to the real `trachea` node."""

import math
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import lz4.frame
import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image, PointCloud2

from rig_ros.ros.demo import Demo, figures
from rig_ros.ros.harness import Harness
from sono_ros.arrays import Array
from sono_ros.recordings.video import video_writer
from sono_ros.simulation.probe import Probe
from sono_ros.simulation.screen import Screen
from sono_ros.simulation.stills import load_stills, split_rng
from trachea_ros.estimate import Estimate, Landmark, Site
from trachea_ros.evaluation.scores import dice, is_misnumbered
from trachea_ros.labels import GAPS, UNKNOWN
from trachea_ros.output.overlay import draw
from trachea_ros.params import Params
from trachea_ros.ros.node import POINT
from trachea_ros.simulation.sweep import Sweep


def trachea_demo(demo: Demo, video: Path, segmenter: str) -> dict[str, Any]:
    sweep = Sweep(split_rng("test", demo.seed), "controlled", 400, load_stills(demo.tissue, "test"))
    times = np.arange(0, min(sweep.duration, demo.seconds), 1 / demo.fps).tolist()
    rows, columns = sweep.mask(0).shape
    screen = Screen(Probe(columns, rows, sweep.neck.mm_per_px))
    params = {"mm_per_px": screen.mm_per_px, "roi": screen.roi, "segmenter": segmenter}
    with Harness("trachea", params) as harness:
        masks = harness.listen(Image, "mask", _packed)
        clouds = harness.listen(PointCloud2, "landmarks")
        sites = harness.listen(PoseStamped, "site")
        pictures = [sweep.render(time) for time in times]
        numbers, run = demo.play(harness, screen, pictures)

    scores: dict[str, list[Any]] = {"dice": [], "wrong": [], "numbered": [], "site": []}
    answers = zip(numbers, run.statuses, *map(run.answers, (masks, clouds, sites)), strict=True)
    with video_writer(video, demo.fps) as append:
        for count, (number, status, mask, cloud, pose) in enumerate(answers):
            if not (status and mask and cloud):
                continue
            estimate = _estimate(status, _unpacked(mask), cloud, pose, screen.mm_per_px)
            truth, view = screen.show_labels(sweep.mask(times[number])), sweep.view(times[number])
            scores["dice"].append(dice(estimate.mask, truth))
            scores["wrong"].append(
                any(is_misnumbered(point, truth) for point in estimate.landmarks)
            )
            scores["numbered"].append(any(point.label < UNKNOWN for point in estimate.landmarks))
            if estimate.site and view:
                true_site = screen.place(view.to_pixel(sweep.neck.airway.site(GAPS[Params().site])))
                scores["site"].append(math.dist(estimate.site.pixel, true_site) * screen.mm_per_px)
            if count < len(times):
                append(draw(screen.show(pictures[number]), estimate))
    ages = [
        float(status["mask_age_ms"]) for status in run.statuses if status and status["mask_age_ms"]
    ]
    return figures(run, masks) | {
        "frames with a mask, %": 100 * len(masks) / len(numbers),
        "frames with numbers, %": 100 * sum(scores["numbered"]) / len(numbers),
        "frames with a wrong number": sum(scores["wrong"]),
        "mean Dice": float(np.mean(scores["dice"])) if scores["dice"] else None,
        "mean site error, mm": float(np.mean(scores["site"])) if scores["site"] else None,
        "oldest key frame in use, ms": max(ages, default=None),
    }


def _packed(mask: Image) -> Any:
    """Thousands of 2 MB masks would not fit in memory."""
    return SimpleNamespace(
        header=mask.header, shape=(mask.height, mask.width), data=lz4.frame.compress(mask.data)
    )


def _unpacked(mask: Any) -> Array:
    return np.frombuffer(lz4.frame.decompress(mask.data), np.uint8).reshape(mask.shape)


def _estimate(
    status: dict[str, Any],
    mask: Array,
    cloud: PointCloud2,
    pose: PoseStamped | None,
    mm_per_px: float,
) -> Estimate:
    px_per_m = 1000 / mm_per_px
    landmarks = [
        Landmark(int(label), track, confidence, np.array([u, v]), width * px_per_m)
        for *_, u, v, label, track, confidence, width in np.frombuffer(cloud.data, POINT).tolist()
    ]
    site = pose and Site("", np.array([pose.pose.position.x, pose.pose.position.y]) * px_per_m)
    return Estimate(status["state"], mask, status["reason"], landmarks, site=site)
