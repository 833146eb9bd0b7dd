import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sono_ros.calibration.file import CalibrationFile
from sono_ros.calibration.model import Calibration
from sono_ros.frames import Frame
from sono_ros.geometry import in_plane
from sono_ros.poses import Placed
from trachea_ros.evaluation.clips import simulated_clips
from trachea_ros.evaluation.scores import dice, is_misnumbered, measure_all, score
from trachea_ros.labels import UNKNOWN
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import in_air
from trachea_ros.tracker import Tracker


@pytest.fixture
def make(trachea_engine, neck):
    def make(**params):
        return Tracker(
            Params(**{"segmenter": "unet", "mm_per_px": neck.mm_per_px} | params), trachea_engine
        )

    return make


def feed(tracker, images, first=0):
    return [tracker.update(Frame(image, number / 30)) for number, image in enumerate(images, first)]


def down_to_the_site(tracker, neck):
    """Sweep until the TC is gone and the site is in view. Returns that frame's number."""
    for number, image in enumerate(neck.images):
        estimate = tracker.update(Frame(image, number / 30))
        if estimate.state == "carried" and estimate.site:
            return number
    pytest.fail("no site")


def view_image(neck, number, **changes):
    view = replace(neck.sweep.view(number / 30), **changes)
    return neck.sweep._scanner.display(
        np.random.default_rng(number), view.brightness(neck.sweep._speckle)
    )


@pytest.mark.parametrize("step", [1, -1], ids=["as simulated", "mirrored"])
def test_numbers_survive_a_sweep_down_and_back(make, neck, step):
    estimates = feed(make(), [image[:, ::step] for image in neck.images])
    states = [estimate.state for estimate in estimates]
    assert (states[0], states[len(states) // 2], states[-1]) == ("anchored", "carried", "anchored")
    assert estimates[0].order.startswith("TC CC")
    assert estimates[0].landmarks[1].track_id == estimates[-1].landmarks[1].track_id
    for estimate, truth in zip(estimates, neck.masks, strict=True):
        assert not any(is_misnumbered(point, truth[:, ::step]) for point in estimate.landmarks)
        assert set(np.unique(estimate.mask)) <= {0, *(point.label for point in estimate.landmarks)}
    assert (
        np.mean(
            [dice(e.mask, m[:, ::step].copy()) for e, m in zip(estimates, neck.masks, strict=True)]
        )
        > 0.85
    )


def test_the_site_and_the_gaps_are_where_the_anatomy_has_them(make, neck):
    estimates = feed(make(), neck.images)
    misses = [
        e.site.position * 1000 - neck.site(n, "T2-T3") * neck.mm_per_px
        for n, e in enumerate(estimates)
        if e.site
    ]
    assert len(misses) > 30
    assert np.all(np.abs(misses).mean(0) < (0.5, 1))
    tc, cc = neck.sweep.neck.airway.cartilages[:2]
    assert estimates[0].gaps_mm[0] == pytest.approx(cc.start - tc.end, abs=0.7)
    assert 1000 * estimates[0].landmarks[1].width == pytest.approx(cc.end - cc.start, abs=0.7)


def test_without_the_tc_rings_have_no_numbers_and_no_site(make, neck):
    first = down_to_the_site(make(), neck)
    for estimate in feed(make(), neck.images[first + 5 : first + 15]):
        assert (estimate.state, estimate.site) == ("unanchored", None)
        assert estimate.order.startswith("R1 R2 R3")


@pytest.mark.parametrize("rings", [1, -1, 2])
def test_a_jump_by_whole_rings_drops_the_numbers(make, neck, rings):
    tracker = make()
    number = down_to_the_site(tracker, neck) + 15
    tracker.reset()
    feed(tracker, neck.images[:number])
    pitch = np.median(np.diff([part.middle for part in neck.sweep.neck.airway.cartilages[2:]]))
    at_mm = neck.sweep.view(number / 30).at_mm + rings * pitch
    after = feed(tracker, [view_image(neck, number, at_mm=at_mm)], number)[0]
    assert (after.state, after.site) == ("unanchored", None)


def test_a_lifted_probe_drops_the_numbers(make, neck):
    tracker = make()
    number = down_to_the_site(tracker, neck) + 5
    air = cv2.convertScaleAbs(in_air(*neck.images[0].shape), alpha=255)
    lifted, *_, back = feed(tracker, [air, *neck.images[number : number + 5]], number)
    assert (lifted.state, lifted.landmarks, lifted.mask.any()) == ("searching", [], False)
    assert all(point.label > UNKNOWN for point in back.landmarks)


def test_there_is_no_site_off_the_midline(make, neck):
    tracker = make()
    number = down_to_the_site(tracker, neck)
    drift = feed(
        tracker, [view_image(neck, number, aside=a) for a in np.linspace(0.05, 1, 20)], number + 1
    )
    assert drift[0].site
    assert not any(estimate.site for estimate in drift[14:])


def test_a_roi_moves_nothing_and_a_repeat_says_so(make, neck):
    rows, columns = neck.images[0].shape
    screen = np.pad(neck.images[0], ((40, 9), (70, 30)), constant_values=90)
    plain = feed(make(), neck.images[:1])[0]
    framed, again = feed(make(roi=(70, 40, columns, rows), mm_per_px=0), [screen, screen])
    assert np.array_equal(framed.mask, np.pad(plain.mask, ((40, 9), (70, 30))))
    assert (
        math.dist(framed.landmarks[1].pixel, plain.landmarks[1].pixel + np.array([70, 40])) < 1e-6
    )
    assert (framed.landmarks[1].position, framed.repeated, again.repeated) == (None, False, True)


def test_simulated_test_seeds_and_real_tissue(make, real_data):
    clips = simulated_clips(2, real_data / "tissue", "T2-T3")
    rows = {row["clips"]: row for row in score(measure_all(clips, {"unet": make()}))}
    assert rows["controlled"]["dice"] >= 0.85
    assert rows["wild"]["dice"] >= 0.8
    assert max(rows[domain]["wrong_%"] for domain in ("controlled", "wild", "disturbed")) <= 0.1
    assert rows["no trachea"]["wrong_%"] <= 2
    assert rows["no trachea"]["sites"] == 0


def test_a_probe_that_moved_a_ring_further_than_its_picture_drops_the_numbers(make, neck):
    tracker, matrix = make(), np.diag([neck.mm_per_px] * 3 + [1]).tolist()
    number = down_to_the_site(tracker, neck)
    file = CalibrationFile.parse({"format": 1, "carrier": "tcp", "image_to_tcp": matrix}, "test")
    tracker.calibration, states = Calibration(file, 0.0), []
    for step, x in enumerate((0, 0, 0, 0.0055), number + 1):
        carrier = Placed("base", in_plane(np.array([x, 0]), 0))
        states.append(tracker.update(Frame(neck.images[step], step / 30, carrier)).state)
    assert states == ["carried"] * 3 + ["unanchored"]
