"""A simulated aspiration, streamed over DDS to the real `mrtrack` node."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped

from mrtrack_ros.estimate import Estimate, Tip
from mrtrack_ros.evaluation.scores import WRONG_MM
from mrtrack_ros.output.overlay import draw
from mrtrack_ros.simulation.scene import Scene
from rig_ros.ros.demo import Demo, figures
from rig_ros.ros.harness import Harness
from sono_ros.arrays import Array
from sono_ros.recordings.video import video_writer
from sono_ros.simulation.screen import Screen
from sono_ros.simulation.stills import load_stills, split_rng


def needle_demo(demo: Demo, video: Path) -> dict[str, Any]:
    scene = Scene(
        split_rng("test", demo.seed), "ipm", 400, load_stills(demo.tissue, "test"), depth_mm=100
    )
    screen = Screen(scene.probe)
    times = np.arange(0, min(scene.duration, demo.seconds), 1 / demo.fps).tolist()
    tips = [screen.place(scene.truth(time).tip) for time in times]
    params = {"mm_per_px": screen.mm_per_px, "roi": screen.roi, "initial_tip": tips[0].tolist()}
    with Harness("mrtrack", params) as harness:
        heard = harness.listen(PoseStamped, "tip")
        pictures = [scene.render(time) for time in times]
        numbers, run = demo.play(harness, screen, pictures)

    received = [pose and _in_pixels(pose, screen.mm_per_px) for pose in run.answers(heard)]
    with video_writer(video, demo.fps) as append:
        for picture, tip, status in zip(pictures, received, run.statuses, strict=False):
            status = status or {"state": "fault", "reason": "no answer"}
            confidence = float(status.get("confidence") or 0)
            estimate = Estimate(status["state"], status["reason"], confidence, pixel=tip)  # type: ignore[arg-type]
            append(draw(screen.show(picture), estimate))
    pairs = zip(received, numbers, strict=True)
    errors_px = [math.dist(tip.position, tips[number]) for tip, number in pairs if tip]
    errors_mm = np.array(errors_px) * screen.mm_per_px
    wrong = int((errors_mm > WRONG_MM).sum())
    return figures(run, heard) | {
        "frames with a pose within 3 mm, %": 100 * (len(errors_mm) - wrong) / len(numbers),
        "poses more than 3 mm off": wrong,
        "mean error, mm": float(errors_mm.mean()) if len(errors_mm) else None,
    }


def _in_pixels(message: PoseStamped, mm_per_px: float) -> Tip:
    position, turn = message.pose.position, message.pose.orientation
    pixel: Array = np.array([position.x, position.y]) * 1000 / mm_per_px
    return Tip(pixel, np.zeros((2, 2)), 2 * math.atan2(turn.z, turn.w), 0.0)
