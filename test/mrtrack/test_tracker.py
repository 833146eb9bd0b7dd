import math

import cv2
import numpy as np
import pytest

from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.frames import Frame
from sono_ros.geometry import rigid
from sono_ros.poses import Placed
from sono_ros.simulation.screen import Screen


@pytest.fixture
def tracker(engine, clip):
    return Tracker(Params(initial_tip=tuple(clip.tips[0]), mm_per_px=clip.mm_per_px), engine)


def feed(tracker, images, first=0):
    return [tracker.update(Frame(image, number / 30)) for number, image in enumerate(images, first)]


def test_it_follows_the_tip_in_pixels_and_metres(tracker, clip):
    estimates = feed(tracker, clip.images)
    measured = [(e, tip) for e, tip in zip(estimates, clip.tips, strict=True) if e.is_measurement]
    assert len(measured) >= 85
    errors = [math.dist(e.metric.position * 1000, tip * clip.mm_per_px) for e, tip in measured]
    assert np.mean(errors) < 1
    last = measured[-1][0]
    np.testing.assert_allclose(last.metric.position, last.pixel.position * clip.mm_per_px / 1000)
    assert math.cos(last.metric.heading - clip.scene.truth(3).heading) > math.cos(math.radians(10))
    assert np.all(np.linalg.eigvalsh(last.metric.covariance) > 0)


def test_pixels_are_the_whole_screens_when_a_roi_is_set(engine, clip):
    screen = Screen(clip.scene.probe)
    tracker = Tracker(Params(roi=screen.roi, initial_tip=tuple(screen.place(clip.tips[0]))), engine)
    last = feed(tracker, map(screen.show, clip.images[:40]))[-1]
    assert math.dist(last.pixel.position, screen.place(clip.tips[39])) * screen.mm_per_px < 2
    assert last.metric is None
    assert "no scale" in last.reason


def test_without_a_tip_it_waits_for_one(engine, clip):
    tracker = Tracker(Params(), engine)
    assert {(e.state, e.pixel) for e in feed(tracker, clip.images[:10])} == {("searching", None)}
    tracker.select_tip(tuple(clip.tips[10]))
    assert feed(tracker, clip.images[10:20], 10)[-1].state == "tracking"


def test_a_repeated_image_is_no_measurement(tracker, clip):
    *_, fresh, repeat, following = feed(tracker, [*clip.images[:10], *clip.images[9:11]])
    assert [e.is_measurement for e in (fresh, repeat, following)] == [True, False, True]
    assert repeat.state == "tracking"


def test_the_caller_may_reuse_its_buffer(engine, tracker, clip):
    buffer = np.empty_like(clip.images[0])
    reused = feed(tracker, (np.copyto(buffer, image) or buffer for image in clip.images[:20]))
    separate = feed(Tracker(tracker.params, engine), clip.images[:20])
    np.testing.assert_array_equal(reused[-1].pixel.position, separate[-1].pixel.position)


def test_a_black_screen_coasts_then_is_lost_and_recovery_is_a_new_track(tracker, clip):
    before = feed(tracker, clip.images[:20])[-1]
    dark = feed(tracker, [np.zeros_like(clip.images[0])] * 45, 20)
    assert (dark[0].state, dark[-1].state, dark[-1].pixel) == ("coasting", "lost", None)
    assert not any(e.is_measurement for e in dark)
    after = feed(tracker, clip.images[20:35], 65)[-1]
    assert (after.state, after.track_id) == ("tracking", before.track_id + 1)
    assert math.dist(after.pixel.position, clip.tips[34]) * clip.mm_per_px < 3


def test_a_needle_that_vanishes_gives_no_more_results(tracker, clip):
    feed(tracker, clip.images[:30])
    empty = feed(tracker, [clip.scene.render(n / 30, needle=False) for n in range(30, 90)], 30)
    assert sum(e.is_measurement for e in empty) == 0
    assert empty[-1].state == "lost"


def test_the_initial_tip_holds_only_for_its_own_picture(tracker, clip):
    first = feed(tracker, clip.images[:30])
    tracker.reset()
    assert {e.state for e in feed(tracker, clip.images[30:40], 30)} == {"searching"}
    for _ in range(2):
        again = feed(tracker, clip.images[:30])
        np.testing.assert_array_equal(again[-1].pixel.position, first[-1].pixel.position)


def test_a_new_size_or_a_step_back_in_time_drops_the_needle(tracker, clip):
    feed(tracker, clip.images[:10])
    resized = feed(tracker, [cv2.resize(clip.images[10], (640, 480))], 10)[0]
    assert (resized.state, resized.reason[:24]) == ("searching", "the image's size changed")
    tracker.select_tip(tuple(clip.tips[10]))
    feed(tracker, clip.images[10:15], 10)
    assert "time went backward" in feed(tracker, clip.images[15:16], 2)[0].reason


def test_bad_input_is_named(engine, tracker, clip):
    tracker.select_tip((5000, 10))
    with pytest.raises(BadFrameError, match="outside the 435x300 image"):
        feed(tracker, clip.images[:1])
    with pytest.raises(SonoError, match="not a pair of numbers"):
        tracker.select_tip((math.nan, 1))
    with pytest.raises(BadFrameError, match="reaches outside"):
        feed(Tracker(Params(roi=(100, 0, 400, 300)), engine), clip.images[:1])
    with pytest.raises(BadFrameError, match="uint8"):
        Frame(clip.images[0] / 255, 0)


def test_needle_pose_starts_the_search_and_vetoes_a_far_result(engine, clip):
    tracker = Tracker(Params(mm_per_px=clip.mm_per_px), engine)

    def update(number, off_m=(0, 0, 0)):
        tip = np.append(clip.tips[number] * clip.mm_per_px / 1000, 0) + off_m
        needle = Placed("ultrasound_image", rigid(np.eye(3), tip))
        return tracker.update(Frame(clip.images[number], number / 30, needle=needle))

    assert update(0, (0, 0, 0.02)).state == "searching"
    assert [update(number, (0.001, 0, 0)).state for number in range(1, 10)][-1] == "tracking"
    vetoed = update(10, (0, 0, 0.012))
    assert (vetoed.state, vetoed.pixel, vetoed.reason[-22:]) == (
        "lost",
        None,
        "12 mm from needle_pose",
    )
    assert not any(update(number, (0, 0.02, 0)).is_measurement for number in range(11, 40))
