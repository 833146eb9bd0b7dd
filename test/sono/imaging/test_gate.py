import math
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from ros_client import send, status_of
from std_msgs.msg import Header

from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from rig_ros.ros.harness import Harness
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import rigid
from sono_ros.imaging.frames import Frame, back_and_forth
from sono_ros.imaging.gate import FrameGate
from sono_ros.recordings.images import write_png
from sono_ros.recordings.inputs import open_recording
from sono_ros.ros.messages import image_message, to_stamp


def faults(frames, **options):
    gate = FrameGate(())
    return [gate.judge(frame, None, **options).fault for frame in frames]


def grabbed(image, count, jpeg=False, streaks=0.0):
    """One picture, again and again through an analogue grabber."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        noise = rng.normal(0, 2.5, image.shape) + rng.normal(0, 1, (len(image), 1))
        noise += streaks * cv2.blur(rng.normal(0, 1, image.shape), (9, 5))
        noisy = (image + noise).clip(0, 255).astype(np.uint8)
        yield cv2.imdecode(cv2.imencode(".jpg", noisy)[1], 0) if jpeg else noisy


def at_30_hz(images, first=0):
    return [Frame(image, number / 30) for number, image in enumerate(images, first)]


def test_real_scanners_pass_with_their_repeats_and_resting_needles(real_data):
    clips = [*real_data.glob("no_needle/*.mp4"), *sorted(real_data.glob("needle/faint/*"))[::3]]
    for path in (
        real_data / "needle/faint_needle.mp4",
        real_data / "needle/clover60_screen.png",
        *clips,
    ):
        assert set(faults(shot.frame() for shot in open_recording(path).shots())) == {""}, path


@pytest.mark.parametrize("jpeg", [False, True])
def test_a_freeze_behind_a_noisy_grabber_stops_the_poses(engine, clip, jpeg):
    tracker = Tracker(Params(initial_tip=tuple(clip.tips[0])), engine)
    images = [*clip.images[:20], *grabbed(clip.images[19], 40, jpeg), *clip.images[20:60]]
    estimates = [tracker.update(frame) for frame in at_30_hz(images)]
    assert {(e.state, e.pixel) for e in estimates[34:60]} == {("fault", None)}
    assert "frozen" in estimates[59].reason
    assert estimates[-1].is_measurement


@pytest.mark.parametrize("moving", ["carrier", "needle"])
def test_a_pose_that_moves_under_a_still_picture_is_a_fault(clip, moving):
    frames = at_30_hz(grabbed(clip.images[0], 45, streaks=12))
    assert set(faults(frames)) == {""}
    places = (rigid(np.eye(3), np.array([0.02 * min(f.stamp, 0.6), 0, 0])) for f in frames)
    posed = [
        replace(f, **{moving: FramedTransform("a", at)})
        for f, at in zip(frames, places, strict=True)
    ]
    assert all("_pose moved" in fault for fault in faults(posed, needle_in_view=True)[14:])
    live = [replace(frame, image=image) for frame, image in zip(posed, clip.images, strict=False)]
    assert set(faults(live, needle_in_view=True)) == {""}


def test_a_click_on_a_frozen_image_gives_no_pose(engine, clip):
    tracker, estimates = Tracker(Params(), engine), []
    for number, frame in enumerate(at_30_hz([clip.images[5]] * 25 + clip.images[60:62])):
        if number in (3, 20):
            tracker.select_tip(tuple(clip.tips[5]))
        estimates.append(tracker.update(frame))
    assert not any(estimate.is_measurement for estimate in estimates)


@pytest.mark.parametrize("skipped", [13, 30])
def test_after_a_gap_the_tip_must_prove_itself_again(engine, clip, skipped):
    tracker = Tracker(Params(initial_tip=tuple(clip.tips[0])), engine)
    frames = at_30_hz(clip.images)
    before = [tracker.update(frame) for frame in frames[:20]][-1]
    after = [tracker.update(frame) for frame in frames[20 + skipped :]]
    assert "no usable frame came for" in after[0].reason
    assert not any(estimate.is_measurement for estimate in after[:4])
    assert (after[-1].state, after[-1].track_id) == ("tracking", before.track_id + 1)
    for estimate, tip in zip(after, clip.tips[20 + skipped :], strict=True):
        if estimate.is_measurement:
            assert math.dist(estimate.pixel.position, tip) * clip.mm_per_px < 3


def test_a_ticking_clock_on_a_frozen_screen_gives_one_site(command, trachea_engine, neck, tmp_path):
    for number in range(20):
        screen = neck.images[0].copy()
        screen[:10, :40] = 50 * (number // 4)
        write_png(tmp_path / f"clip/{number}.png", screen)
    options = ["--site", "TC-CC", "--segmenter", "box", "--out", tmp_path / "out"]
    assert "frozen" in command("trachea", "segment", tmp_path / "clip", *options)
    sites, frames = (
        (tmp_path / f"out/{n}.csv").read_text().splitlines() for n in ("sites", "frames")
    )
    assert len(sites) == 2
    assert [row.split(",")[2] for row in frames[14:]] == ["fault"] * 7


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
    images = cycle(
        scene.images[n] for n in back_and_forth(*((90, 178) if scene is clip else (4, 6)))
    )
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
            assert any(paced()["state"] == good for _ in range(90))
