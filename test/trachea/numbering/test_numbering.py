import numpy as np
import pytest

from sono_ros.simulation.stills import split_rng
from trachea_ros.labels import TC, name_of
from trachea_ros.numbering.paper import number_as_the_paper
from trachea_ros.numbering.sequence import LEAST_POSTERIOR, Part, number
from trachea_ros.simulation.anatomy import Airway

THYROID, CRICOID = Part(0, 17, tc_share=1), Part(27.5, 34.5)
T1, T2, T3, T4, T5 = (Part(37.5 + 5.5 * n, 41.5 + 5.5 * n) for n in range(5))


def mirror(parts):
    return [part.mirrored() for part in parts[::-1]]


def names(parts, rule=number, **options):
    labels = rule(parts, **options).labels
    return " ".join(name_of(labels[n]) if n in labels else "?" for n in range(len(parts)))


@pytest.mark.parametrize("px_per_mm", [1, None])
@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        pytest.param([THYROID, CRICOID, T1, T2, T3], "TC CC T1 T2 T3", id="plain"),
        pytest.param([CRICOID, T1, T2, T3], "? ? ? ?", id="no TC"),
        pytest.param([THYROID], "?", id="a TC alone"),
        pytest.param([THYROID, CRICOID, T1, T3, T4], "TC CC T1 ? ?", id="missed ring"),
        pytest.param([THYROID, CRICOID, T2, T3, T4], "TC CC ? ? ?", id="missed T1, or T1 and T2"),
        pytest.param([THYROID, CRICOID, T1, T4, T5], "TC CC T1 ? ?", id="two missed"),
        pytest.param([THYROID, T1, T2, T3], "? ? ? ?", id="missed CC"),
        pytest.param([THYROID, CRICOID, T1, Part(43, 52.5), T4, T5], "TC CC T1 ? ? ?", id="fused"),
        pytest.param(
            [THYROID, CRICOID, T1, Part(43, 44.5), Part(45.5, 47), T3, T4],
            "TC CC T1 T2 T2 T3 T4",
            id="forked",
        ),
        pytest.param(
            [THYROID, CRICOID, T1, Part(43, 49), Part(50.5, 54.5)],
            "TC CC T1 ? ?",
            id="one ring or two",
        ),
        pytest.param(
            [THYROID, Part(20, 23, odds=1), CRICOID, T1, T2], "TC ? CC T1 T2", id="a false one"
        ),
        pytest.param(
            [THYROID, CRICOID, T1, Part(37.5, 47, odds=0.3), T2, T3],
            "TC CC T1 ? T2 T3",
            id="two rings once taken for one",
        ),
        pytest.param(
            [CRICOID._replace(tc_share=1), T1, T2, T3], "? ? ? ?", id="CC taken for the TC"
        ),
        pytest.param([Part(-15, -9), THYROID, CRICOID, T1], "? TC CC T1", id="hyoid"),
        pytest.param([THYROID, CRICOID, Part(45, 62, tc_share=1)], "? ? ?", id="two TCs"),
    ],
)
def test_numbers_are_right_or_absent_either_way_round(parts, expected, px_per_mm):
    assert names(parts, px_per_mm=px_per_mm) == expected
    assert names(mirror(parts), px_per_mm=px_per_mm).split() == expected.split()[::-1]


@pytest.mark.parametrize("px_per_mm", [1, None])
@pytest.mark.parametrize("length", np.arange(9.5, 15))
def test_a_cricoid_that_is_fused_with_t1_never_shifts_the_count(length, px_per_mm):
    end = CRICOID.start + length
    rings = [Part(end + 1.5 + 5.5 * n, end + 5.5 + 5.5 * n) for n in range(4)]
    given = names([THYROID, CRICOID._replace(end=end), *rings], px_per_mm=px_per_mm).split()
    assert given[:2] == ["TC", "?"]
    assert all(name in ("?", f"T{n}") for n, name in enumerate(given[2:], 2))


def test_a_missed_t1_that_touches_the_cricoid_does_not_shift_the_count():
    rings = [Part(CRICOID.end + 4.7 + 6 * n, CRICOID.end + 9.2 + 6 * n, odds=300) for n in range(4)]
    assert names([THYROID, CRICOID, *rings], px_per_mm=1) == "TC CC ? ? ? ?"


def test_weaker_evidence_gives_a_lower_posterior_and_then_no_number():
    def posterior(odds):
        parts = [THYROID._replace(odds=odds), CRICOID, T1, T2]
        return number(parts, px_per_mm=1).posteriors.get(3, 0)

    assert 1 > posterior(1000) > posterior(10) >= LEAST_POSTERIOR
    assert posterior(0.2) == 0


def test_a_tc_on_the_wrong_side_drops_the_numbers():
    parts = [THYROID, CRICOID, T1]
    assert names(parts, cranial_side="left") == "TC CC T1"
    assert names(parts, cranial_side="right") == "? ? ?"
    assert "contradicts" in number(parts, "right").reason


def test_a_selected_cricoid_counts_to_the_right_unless_the_head_is_there():
    parts = [CRICOID, T1, T2, T3]
    assert names(parts, cricoid_at=30) == "CC T1 T2 T3"
    assert names(mirror(parts), cricoid_at=-30, cranial_side="right") == "T3 T2 T1 CC"
    assert names(mirror(parts), cricoid_at=-30) == "? ? ? ?"
    assert names([THYROID, *parts], cricoid_at=30) == "TC CC T1 T2 T3"


@pytest.mark.parametrize("parts", [[THYROID, CRICOID, T1, T2, T3, T4], [CRICOID, T1, T2, T3, T4]])
@pytest.mark.parametrize("ring", [T1, T2])
def test_a_selected_ring_is_not_believed_to_be_the_cricoid(parts, ring):
    numbering = number(parts, px_per_mm=1, cricoid_at=ring.start + 2)
    assert not numbering.labels
    assert "does not fit a CC" in numbering.reason


def test_a_count_goes_on_past_a_missed_or_fused_ring_only_where_no_pose_can_follow():
    missed, fused = [CRICOID, T1, T3, T4], [CRICOID, T1, Part(43, 52.5), T4, T5]
    assert names(missed, cricoid_at=30) == "CC T1 T3 T4"
    assert names(fused, cricoid_at=30) == "CC T1 ? T4 T5"
    assert names(missed, cricoid_at=30, px_per_mm=1) == "CC T1 ? ?"


def test_a_click_does_not_make_a_cricoid_of_one_that_is_fused_with_t1():
    fused = Part(CRICOID.start + 4.5, T1.end)
    assert names([fused, T2, T3, T4], cricoid_at=35, px_per_mm=1) == "? ? ? ?"


def test_the_papers_rule_and_its_failures():
    def paper(parts, origin):
        seen = [p._replace(start=(p.start - origin) / 60, end=(p.end - origin) / 60) for p in parts]
        return names(seen, number_as_the_paper)

    assert paper([THYROID, CRICOID, T1], 0) == "TC CC T1"
    assert paper([CRICOID, T1, T2], 20) == "T1 T2 T3"
    assert paper([THYROID, CRICOID, T1], -25) == "TC T1 CC"


@pytest.mark.parametrize("px_per_mm", [1, None])
def test_random_necks_with_random_misses_are_almost_never_misnumbered(px_per_mm):
    wrong = given = 0
    for seed in range(750):
        rng = split_rng("validation", seed)
        airway, parts, truth = Airway.draw(rng), [], []
        for group in airway.visible_groups()[:9]:
            first, last = (airway.cartilages[group[n] - 1] for n in (0, -1))
            if rng.random() > 0.05:
                start, end = np.array([first.start, last.end]) + rng.normal(0, 0.1, 2)
                parts.append(Part(start, end, first.label == TC))
                truth.append(first.label if first.label == last.label else None)
        labels = number(parts, px_per_mm=px_per_mm).labels
        given += len(labels)
        wrong += any(truth[place] != label for place, label in labels.items())
    assert wrong <= 1
    assert given > 750 * (4 if px_per_mm else 3.5)
