import math
from itertools import groupby

import numpy as np
import pytest

from mrtrack_ros.simulation.motion import plan_insertion
from mrtrack_ros.simulation.scene import Scene
from sono_ros.simulation.screen import Screen
from sono_ros.simulation.stills import load_stills, split_rng


def test_the_robotic_protocol_is_the_papers():
    insertion = plan_insertion(split_rng("test", 0), "ips", 50, 60, False)
    assert insertion(0) - insertion(1) == pytest.approx(20)
    assert [insertion(2.5 + n / 2) for n in range(11)] == pytest.approx([0, 15] * 5 + [0])
    assert insertion(2.6) == pytest.approx(3)
    assert insertion.duration == pytest.approx(7.5)


def test_a_hand_strokes_two_to_three_times_a_second():
    turns = plan_insertion(split_rng("test", 0), "manual", 40, 60, False).seconds[1::2]
    assert np.all((np.diff(turns) >= 1 / 3) & (np.diff(turns) <= 1 / 2))


def test_a_pause_lasts_ten_seconds():
    scene = Scene(split_rng("test", 0), "pause", 128)
    resting = [scene.speed(time) == 0 for time in np.arange(0, scene.duration, 0.1) + 0.013]
    assert sum(resting) == pytest.approx(100, abs=2)


@pytest.mark.parametrize("angle", [5, 40, 75])
@pytest.mark.parametrize("depth_mm", [12, 45, 100, 160])
def test_the_needle_is_drawn_at_its_true_tip(angle, depth_mm):
    scene = Scene(split_rng("test", angle, depth_mm), "ips", 200, (), depth_mm, angle)
    truth = scene.truth(0.3)
    assert math.degrees(math.asin(math.sin(truth.heading))) == pytest.approx(angle, abs=1)
    echo = scene.render(0.3).astype(int) - scene.render(0.3, needle=False)
    rows, columns = np.nonzero(echo > 0.15 * echo.max())
    offsets = np.column_stack([columns, rows]) - truth.tip
    assert np.hypot(*offsets.T).min() < 15
    assert (offsets @ (math.cos(truth.heading), math.sin(truth.heading))).max() < 25


def test_frames_depend_on_seed_split_and_time_only():
    first, again, other = (Scene(split_rng(s, 1), "free", 128) for s in ("test", "test", "train"))
    first.render(2.0)
    assert np.array_equal(first.render(1.0), again.render(1.0))
    assert not np.array_equal(first.render(1.0), other.render(1.0))


def test_a_screen_shows_each_pixel_where_it_says(clip):
    screen, picture = Screen(clip.scene.probe), np.zeros_like(clip.images[0])
    picture[200, 400] = 255
    x, y, width, height = screen.roi
    weights = screen.show(picture)[y : y + height, x : x + width, 0].astype(float)
    rows, columns = np.indices(weights.shape)
    centre = np.array([(weights * columns).sum(), (weights * rows).sum()]) / weights.sum() + (x, y)
    np.testing.assert_allclose(centre, screen.place(np.array([400, 200])), atol=0.15)


def test_no_still_is_in_two_splits(real_data):
    splits = [load_stills(real_data / "tissue", split) for split in ("train", "validation", "test")]
    train, validation, test = ({still.tobytes() for still in split} for split in splits)
    assert sum(map(len, splits)) == 370
    assert not train & (validation | test)


def test_a_tip_that_leaves_the_plane_leaves_a_shaft_that_ends_short():
    scene = Scene(split_rng("test", 1), "astray", 200)
    times = np.arange(0, scene.duration, 0.05)
    time = max(times, key=lambda t: math.dist(scene.truth(t).tip, scene.truth(t).seen_end))
    truth, echo = scene.truth(time), scene.render(time).astype(int) - scene.render(time, False)
    rows, columns = np.nonzero(echo > 2)
    assert not truth.in_view
    assert np.hypot(*(np.column_stack([columns, rows]) - truth.tip).T).min() > 10


def test_a_needle_is_withdrawn_before_the_next_enters():
    scene = Scene(split_rng("test", 1), "exchange", 200)
    truths = [scene.truth(time) for time in np.arange(0, scene.duration, 0.1)]
    runs = [(seen, len(list(run))) for seen, run in groupby(t.in_view for t in truths)]
    assert [seen for seen, _ in runs] == [True, False, True]
    assert runs[1][1] >= 10
