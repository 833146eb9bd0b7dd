import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from calibrations import chain

from sono_ros.calibration.model import Calibration
from sono_ros.geometry.poses import FramedTransform
from sono_ros.geometry.transforms import in_plane
from sono_ros.imaging.frames import Frame
from sono_ros.simulation.probe import Probe
from sono_ros.simulation.screen import Screen
from sono_ros.simulation.stills import load_stills, split_rng
from trachea_ros.evaluation.clips import simulated_clips
from trachea_ros.evaluation.scores import dice, is_misnumbered, measure_all, score
from trachea_ros.labels import CC, TC, UNKNOWN
from trachea_ros.params import Params
from trachea_ros.simulation.sweep import Sweep, in_air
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
    return neck.sweep.render_view(view, number / 30)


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
    assert (lifted.state, lifted.landmarks, lifted.mask.any()) == ("fault", [], False)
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
    plain = feed(make(roi=(0, 0, columns, rows)), neck.images[:1])[0]
    framed, again = feed(make(roi=(70, 40, columns, rows), mm_per_px=0), [screen, screen])
    assert np.array_equal(framed.mask, np.pad(plain.mask, ((40, 9), (70, 30))))
    assert (
        math.dist(framed.landmarks[1].pixel, plain.landmarks[1].pixel + np.array([70, 40])) < 1e-6
    )
    assert (framed.landmarks[1].position, framed.repeated, again.repeated) == (None, False, True)


def test_simulated_test_seeds_and_real_tissue(real_data):
    clips = simulated_clips(2, real_data / "tissue", "T2-T3")
    rows = {
        row["clips"]: row for row in score(measure_all(clips, {"unet": Params(segmenter="unet")}))
    }
    assert max(rows[domain]["wrong_%"] for domain in ("controlled", "wild", "disturbed")) <= 0.1
    assert rows["no trachea"]["wrong_%"] <= 2
    assert rows["no trachea"]["sites"] == 0


@pytest.mark.parametrize(("domain", "least"), [("controlled", 0.85), ("wild", 0.8)])
def test_masks_fit_over_many_simulated_test_necks(make, real_data, domain, least):
    stills, scores = load_stills(real_data / "tissue", "test"), []
    for seed in range(40):
        sweep = Sweep(split_rng("test", seed), domain, 400, stills)
        for time in np.linspace(0, sweep.duration / 2, 3):
            estimate = make(mm_per_px=sweep.neck.mm_per_px).update(Frame(sweep.render(time), 0))
            scores.append(dice(estimate.mask, sweep.mask(time)))
    assert np.mean(scores) >= least


def test_a_probe_that_moved_a_ring_further_than_its_picture_drops_the_numbers(trachea_engine, neck):
    calibration, states = Calibration(chain(neck.mm_per_px, "tcp"), 0.0), []
    tracker = Tracker(Params(segmenter="unet"), trachea_engine, calibration=calibration)
    number = down_to_the_site(tracker, neck)
    for step, x in enumerate((0, 0, 0, 0.0055), number + 1):
        carrier = FramedTransform("base", in_plane(np.array([x, 0]), 0))
        states.append(tracker.update(Frame(neck.images[step], step / 30, carrier)).state)
    assert states == ["carried"] * 3 + ["unanchored"]


def past_the_tc(neck):
    """The first frame in which the CC is whole and the TC is gone, and the CC's pixel there."""
    number = next(n for n, mask in enumerate(neck.masks) if not (mask == TC).any())
    rows, columns = np.nonzero(neck.sweep.mask(number / 30, with_shadows=False) == CC)
    return number, (columns.mean(), rows.mean())


def cranial_side(neck):
    return "right" if neck.sweep.view(0).mirrored else "left"


def test_a_selected_cricoid_starts_the_count_and_is_carried_out_of_view(make, neck):
    (first, pixel), tracker = past_the_tc(neck), make(cranial_side=cranial_side(neck))
    assert not feed(tracker, neck.images[first : first + 1], first)[0].numbered
    tracker.select_cricoid(pixel)
    middle = len(neck.images) // 2
    estimates = feed(tracker, neck.images[first + 1 : middle], first + 1)
    assert estimates[0].order.startswith("CC T1 T2")
    assert (estimates[0].state, estimates[-1].state) == ("anchored", "carried")
    assert all(e.site.confidence >= 0.98 for e in estimates if e.site)
    assert any(e.site for e in estimates)
    for estimate, truth in zip(estimates, neck.masks[first + 1 :], strict=False):
        assert not any(is_misnumbered(point, truth) for point in estimate.landmarks)


def test_a_selection_does_not_outlive_a_jump_or_a_reset(make, neck):
    first, pixel = past_the_tc(neck)
    pitch = np.median(np.diff([part.middle for part in neck.sweep.neck.airway.cartilages[2:]]))
    elsewhere = view_image(neck, first, at_mm=neck.sweep.view(first / 30).at_mm + 2 * pitch)
    tracker = make(cranial_side=cranial_side(neck))
    feed(tracker, [neck.images[first]], first)
    tracker.select_cricoid(pixel)
    assert not feed(tracker, [elsewhere], first + 1)[0].numbered
    tracker = make(cranial_side=cranial_side(neck), initial_cricoid=pixel)
    assert feed(tracker, [neck.images[first]])[0].numbered
    tracker.reset()
    assert not feed(tracker, [neck.images[first]])[0].numbered


def test_a_selection_beside_every_cartilage_says_so(make, neck):
    first, (x, _) = past_the_tc(neck)
    for pixel in ((x, len(neck.images[0]) + 500), (-900, 20)):
        (estimate,) = feed(make(initial_cricoid=pixel), [neck.images[first]])
        assert not estimate.numbered
        assert "no cartilage was found at the selected cricoid" in estimate.reason


def test_the_air_line_and_its_depth_are_where_the_anatomy_has_them(make, neck):
    drawn, tracker = neck.sweep.neck, make()
    number = down_to_the_site(tracker, neck) + 1
    (estimate,), view = feed(tracker, [neck.images[number]], number), neck.sweep.view(number / 30)
    true = view.to_pixel(np.column_stack([drawn.strip.x[0], drawn.air_depth[0]]))
    true, line = true[true[:, 0].argsort()], estimate.airway.pixels
    assert len(line) > 10
    assert np.all(np.diff(line[:, 0]) > 0)
    assert np.abs(np.interp(line[:, 0], *true.T) - line[:, 1]).mean() * neck.mm_per_px < 0.3
    depth_mm = np.interp(estimate.site.pixel[0], *true.T) * neck.mm_per_px
    assert 1000 * estimate.site.airway_depth == pytest.approx(depth_mm, abs=0.3)


def test_the_picture_is_found_on_a_screen_without_a_roi(make, neck):
    screen = Screen(Probe(*neck.images[0].shape[::-1], neck.mm_per_px))
    tracker, sites = make(mm_per_px=screen.mm_per_px), 0
    for number, image in enumerate(neck.images[: len(neck.images) // 2]):
        estimate = tracker.update(Frame(screen.show(image), number / 30))
        if estimate.site:
            true = screen.place(neck.site(number, "T2-T3"))
            assert math.dist(estimate.site.pixel, true) * screen.mm_per_px < 1
            skin = estimate.site.air_pixel[1] - 1000 * estimate.site.airway_depth / screen.mm_per_px
            assert abs(skin - screen.roi[1]) * screen.mm_per_px < 1
            sites += 1
    assert sites > 15
