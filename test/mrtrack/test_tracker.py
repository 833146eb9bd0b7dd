import math

import cv2
import numpy as np
import pytest

from mrtrack_ros.network.engine import Memory
from mrtrack_ros.params import Params
from mrtrack_ros.simulation.scene import Scene
from mrtrack_ros.tracker import Tracker
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import rigid
from sono_ros.imaging.area import find_area
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.inputs import open_recording
from sono_ros.simulation.noise import smooth_field
from sono_ros.simulation.screen import Screen
from sono_ros.simulation.stills import split_rng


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


def test_without_auto_start_it_waits_for_the_operator(engine, clip):
    tracker = Tracker(Params(auto_start=False), engine)
    assert {(e.state, e.pixel) for e in feed(tracker, clip.images[:40])} == {("searching", None)}
    tracker.select_tip(tuple(clip.tips[40]))
    assert feed(tracker, clip.images[40:50], 40)[-1].state == "tracking"


def test_it_finds_the_needle_unaided_on_a_whole_screen(engine, clip):
    screen = Screen(clip.scene.probe)
    estimates = feed(Tracker(Params(), engine), map(screen.show, clip.images[:40]))
    assert [estimates[n].state for n in (0, 30, 39)] == ["searching", "tracking", "tracking"]
    for estimate, tip in zip(estimates, clip.tips, strict=False):
        if estimate.pixel:
            assert math.dist(estimate.pixel.position, screen.place(tip)) * screen.mm_per_px < 3


def test_the_picture_is_found_between_a_screens_text_and_ruler(clip, real_data):
    screen = Screen(clip.scene.probe)
    left, top, width, height = screen.roi
    found = find_area(screen.show(clip.images[0]))
    assert found == pytest.approx((left, top, left + width, top + height), abs=0.12 * height)
    window = next(open_recording(real_data / "no_needle/moving_muscle_0.mp4").shots()).frame()
    assert find_area(window.image) == pytest.approx((210, 40, 935, 624), abs=60)


def test_a_click_wins_over_a_needle_that_was_found(engine, clip):
    tracker = Tracker(Params(), engine)
    found = feed(tracker, clip.images[:30])[-1]
    tracker.select_tip(tuple(clip.tips[30] + (60, 60)))
    clicked = feed(tracker, clip.images[30:31], 30)[0]
    assert clicked.track_id == found.track_id + 1 == 2
    assert math.dist(clicked.pixel.position, clip.tips[30] + (60, 60)) < 20


@pytest.mark.parametrize("protocol", ["astray", "exchange"])
def test_a_tip_that_is_gone_gives_nothing_until_one_is_back(engine, protocol):
    scene = Scene(split_rng("validation", 3), protocol, 300, depth_mm=90)
    truths = [scene.truth(time) for time in np.arange(0, scene.duration, 1 / 30)]
    tracker = Tracker(Params(initial_tip=tuple(truths[0].tip)), engine)
    estimates = feed(tracker, (scene.render(n / 30) for n in range(len(truths))))
    pairs = [(e, t) for e, t in zip(estimates, truths, strict=True) if e.is_measurement]
    assert max(math.dist(e.pixel.position, t.tip) for e, t in pairs) * scene.probe.mm_per_px < 3
    assert "lost" in {e.state for e in estimates}
    assert len(pairs) > 0.85 * sum(t.visible for t in truths)


@pytest.mark.parametrize("rate", [10, 60])
def test_rate_dropped_frames_repeats_and_gain_do_not_break_it(tracker, clip, rate):
    rng, errors = np.random.default_rng(0), []
    for time in np.arange(0, 3, 1 / rate):
        if time and rng.random() < 0.2:
            continue
        image = cv2.convertScaleAbs(clip.scene.render(time), alpha=(1, 1.5, 0.7)[int(time)])
        estimate = tracker.update(Frame(image, time))
        assert tracker.update(Frame(image, time + 0.002)).repeated
        tip = clip.scene.truth(time).tip
        errors.append(
            math.dist(estimate.pixel.position, tip) if estimate.is_measurement else np.nan
        )
    assert np.isnan(errors).mean() < 0.1
    assert np.nanmax(errors) * clip.mm_per_px < 3


def test_the_template_is_renewed_only_while_the_needle_moves(tracker, clip, monkeypatch):
    renewed = []
    monkeypatch.setattr(Memory, "replace_template", lambda _, template: renewed.append(template))
    feed(tracker, clip.images[:50])
    assert len(renewed) == 1
    rng = np.random.default_rng(0)
    # Live speckle changes in patches.
    noise = np.array([2 * smooth_field(rng, clip.images[0].shape, 6, 4) for _ in range(90)])
    resting = feed(tracker, (clip.images[49] + noise).clip(0, 255).astype("u1"), 50)
    assert resting[-1].state == "tracking"
    assert len(renewed) == 1


def test_a_repeated_image_is_no_measurement(tracker, clip):
    *_, fresh, repeat, following = feed(tracker, [*clip.images[:10], *clip.images[9:11]])
    assert [e.is_measurement for e in (fresh, repeat, following)] == [True, False, True]
    assert repeat.state == "tracking"


def test_the_caller_may_reuse_its_buffer(engine, tracker, clip):
    buffer = np.empty_like(clip.images[0])
    reused = feed(tracker, (np.copyto(buffer, image) or buffer for image in clip.images[:20]))
    separate = feed(Tracker(tracker.params, engine), clip.images[:20])
    np.testing.assert_array_equal(reused[-1].pixel.position, separate[-1].pixel.position)


def test_a_black_screen_is_a_fault_and_recovery_is_a_new_track(tracker, clip):
    before = feed(tracker, clip.images[:20])[-1]
    dark = feed(tracker, [np.zeros_like(clip.images[0])] * 45, 20)
    assert {(e.state, e.pixel) for e in dark} == {("fault", None)}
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
    assert {e.state for e in feed(tracker, clip.images[30:33], 30)} == {"searching"}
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
        needle = FramedTransform("ultrasound_image", rigid(np.eye(3), tip))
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
    # A marker that is hidden for a moment does not lift the veto.
    assert not any(e.is_measurement for e in feed(tracker, clip.images[40:70], 40))
    assert any(update(number).is_measurement for number in range(70, 80))
