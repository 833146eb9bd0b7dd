from itertools import cycle

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from ros_client import send, status_of
from std_msgs.msg import Header

from sono_ros.frames import Frame
from sono_ros.health import Health
from sono_ros.recordings.inputs import open_recording
from sono_ros.ros.harness import Harness
from sono_ros.ros.messages import image_message, to_stamp


def test_real_scanners_with_their_repeats_are_healthy(real_data):
    for name in (
        "needle/faint_needle.mp4",
        "needle/clover60_screen.png",
        "no_needle/moving_muscle_1.mp4",
    ):
        health, shots = Health(()), open_recording(real_data / name).shots()
        assert {health.diagnose(shot.frame()) for shot in shots} == {""}


def test_a_clock_on_the_screen_does_not_hide_a_freeze(clip):
    health, image, said = Health(()), clip.images[0].copy(), []
    for number in range(15):
        image[:10, :40] = number
        said.append(health.diagnose(Frame(image, number / 30)))
    assert (said[11], said[14]) == ("", "the scanner has been frozen for 0.5 s")


@pytest.mark.usefixtures("ros", "engine", "trachea_engine")
@pytest.mark.parametrize("name", ["mrtrack", "trachea"])
def test_each_fault_is_named_gives_nothing_and_passes(name, clip, neck):
    scene, topic, good = (
        (clip, "tip", "tracking") if name == "mrtrack" else (neck, "site", "anchored")
    )
    own = (
        {"initial_tip": clip.tips[0].tolist()}
        if scene is clip
        else {"segmenter": "box", "site": "TC-CC"}
    )
    images = iter(scene.images) if scene is clip else cycle(scene.images[:3])
    in_air = scene.images[0] * (np.arange(len(scene.images[0])) < 50)[:, None]
    with Harness(name, own | {"mm_per_px": scene.mm_per_px}) as node:
        poses = node.listen(PoseStamped, topic)
        node.connect()

        def restamped(by_s):
            last = int(send(node, [next(images)])[0]["image_stamp"].replace(".", ""))
            node.spin_for(0.05)
            node.statuses.clear(), poses.clear()
            header = Header(stamp=to_stamp(last + round(by_s * 1e9)))
            node.scanner.publish(image_message(next(images), header))
            return status_of(node, header)

        def paced():
            node.spin_for(0.03)
            return send(node, [next(images)])[0]

        def held(image):
            send(node, [image])
            node.spin_for(0.2)
            poses.clear()
            send(node, [image])
            node.spin_for(0.25)
            return send(node, [image])[0]

        for fault, cause in (
            (lambda: restamped(0), "the last one again"),
            (lambda: restamped(-0.1), "100 ms before"),
            (lambda: restamped(60), "in the future"),
            (lambda: held(next(images)), "frozen"),
            (lambda: held(0 * in_air), "blank"),
            (lambda: held(in_air), "in air"),
        ):
            status = fault()
            node.spin_for(0.05)
            assert (status["state"], poses) == ("fault", [])
            assert cause in status["reason"]
            assert any(paced()["state"] == good for _ in range(35))
