import numpy as np
import pytest

from sono_ros.simulation.stills import split_rng
from trachea_ros.labels import TC, name_of
from trachea_ros.ordering import Part, number, number_as_the_paper
from trachea_ros.simulation.anatomy import Airway

THYROID, CRICOID = Part(0, 17, is_tc=True), Part(27.5, 34.5)
T1, T2, T3, T4, T5 = (Part(37.5 + 5.5 * n, 41.5 + 5.5 * n) for n in range(5))


def mirror(parts):
    return [part._replace(start=100 - part.end, end=100 - part.start) for part in parts[::-1]]


def names(parts, rule=number, **options):
    labels = rule(parts, **options).labels
    return " ".join(name_of(labels[n]) if n in labels else "?" for n in range(len(parts)))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        pytest.param([THYROID, CRICOID, T1, T2, T3], "TC CC T1 T2 T3", id="plain"),
        pytest.param([CRICOID, T1, T2, T3], "? ? ? ?", id="no TC"),
        pytest.param([THYROID], "?", id="a TC alone"),
        pytest.param([THYROID, CRICOID, T1, T3, T4], "TC CC T1 T3 T4", id="missed ring"),
        pytest.param([THYROID, CRICOID, T2, T3, T4], "TC CC T2 T3 T4", id="missed T1"),
        pytest.param([THYROID, CRICOID, T1, T4, T5], "TC CC T1 ? ?", id="two missed"),
        pytest.param([THYROID, T1, T2, T3], "? ? ? ?", id="missed CC"),
        pytest.param([THYROID, CRICOID, T1, Part(43, 52.5), T4], "TC CC T1 ? T4", id="fused"),
        pytest.param(
            [THYROID, Part(27.5, 33.5), Part(36.5, 42), Part(43, 47, whole=False)],
            "TC CC ? ?",
            id="a wide T1 or a fused one",
        ),
        pytest.param(
            [THYROID, CRICOID, T1, Part(43, 44.5), Part(45.5, 47), T3, T4],
            "TC CC T1 T2 T2 T3 T4",
            id="doubled",
        ),
        pytest.param(
            [THYROID, CRICOID, T1, Part(43, 49), Part(50.5, 54.5)],
            "TC CC T1 ? ?",
            id="one ring or two",
        ),
        pytest.param(
            [CRICOID._replace(is_tc=True), T1, T2, T3], "? ? ? ?", id="CC taken for the TC"
        ),
        pytest.param([Part(-15, -9), THYROID, CRICOID, T1], "? TC CC T1", id="hyoid"),
        pytest.param([THYROID, CRICOID, Part(45, 62, is_tc=True)], "? ? ?", id="two TCs"),
    ],
)
def test_numbers_are_right_or_absent_either_way_round(parts, expected):
    assert names(parts) == expected
    assert names(mirror(parts)).split() == expected.split()[::-1]


def test_a_tc_on_the_wrong_side_drops_the_numbers():
    parts = [THYROID, CRICOID, T1]
    assert names(parts, cranial_side="left") == "TC CC T1"
    assert names(parts, cranial_side="right") == "? ? ?"
    assert "contradicts" in number(parts, "right").reason


def test_the_papers_rule_and_its_failures():
    def paper(parts, origin):
        seen = [p._replace(start=(p.start - origin) / 60, end=(p.end - origin) / 60) for p in parts]
        return names(seen, number_as_the_paper)

    assert paper([THYROID, CRICOID, T1], 0) == "TC CC T1"
    assert paper([CRICOID, T1, T2], 20) == "T1 T2 T3"
    assert paper([THYROID, CRICOID, T1], -25) == "TC T1 CC"


def test_random_necks_with_random_misses_are_almost_never_misnumbered():
    wrong = given = 0
    for seed in range(1500):
        rng = split_rng("validation", seed)
        parts, truth = [], []
        for found in Airway.draw(rng).cartilages[:9]:
            if rng.random() < 0.05:
                continue
            start, end = np.array([found.start, found.end]) + rng.normal(0, 0.1, 2)
            if parts and found.start - parts[-1].end < 0.3:
                parts[-1], truth[-1] = parts[-1]._replace(end=end), None
            else:
                parts.append(Part(start, end, found.label == TC))
                truth.append(found.label)
        labels = number(parts).labels
        given += len(labels)
        wrong += any(truth[place] != label for place, label in labels.items())
    assert wrong <= 7
    assert given > 1500 * 5.5
