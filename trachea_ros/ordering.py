"""Give cartilages their anatomical numbers, or none.

All tests are ratios of lengths along the neck, so they need no scale. In an adult the membrane
is 7 to 17 mm long, the CC about 7, the gap after it 3, a ring 4 and a gap between rings 1.5.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

from trachea_ros.labels import CC, TC

_RING_PER_CC, _FIRST_GAP_PER_CC, _GAP_PER_RING = 0.54, 0.42, 0.38
_SINGLE, _FUSED = (0.58, 1.42), (1.62, 2.5)
"""Widths of one ring and of two joined, in ring widths. Between them nothing can be counted."""
_SINGLE_SO_FAR = 1.15
"""A ring whose far end is out of view can only grow."""


class Part(NamedTuple):
    start: float
    end: float
    is_tc: bool = False
    whole: bool = True
    """Both its ends have been seen."""

    @property
    def width(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Numbering:
    labels: dict[int, int] = field(default_factory=dict)
    """Labels by place in the parts given. The halves of a forked ring share one."""
    cranial_left: bool = True
    reason: str = ""


def number(parts: Sequence[Part], cranial_side: str = "auto") -> Numbering:
    """`parts` run from left to right. Counting stops at the first thing that is in doubt."""
    mirrored = [part._replace(start=-part.end, end=-part.start) for part in reversed(parts)]
    readings = []
    for left, row in ((True, parts), (False, mirrored)):
        # One thing may lie beyond the TC: the hyoid bone.
        for first, part in enumerate(row[:2]):
            if part.is_tc and (labels := _count(row[first:])):
                places = range(len(row))[:: 1 if left else -1][first:]
                readings.append(Numbering({places[n]: label for n, label in labels.items()}, left))
    if not any(part.is_tc for part in parts):
        reason = "the TC has not been seen since the probe was put down or jumped"
    elif not readings:
        reason = "what follows the TC does not look like a membrane and a CC"
    elif len(readings) > 1:
        reason = "there is more than one way to count from a TC"
    elif cranial_side not in ("auto", "left" if readings[0].cranial_left else "right"):
        reason = f"the TC contradicts cranial_side: {cranial_side}"
    else:
        return readings[0]
    return Numbering({}, cranial_side != "right", reason)


def number_as_the_paper(parts: Sequence[Part]) -> Numbering:
    """The TC's half of the picture is cranial. Without a TC, the leftmost cartilage is T1."""
    anchors = [place for place, part in enumerate(parts) if part.is_tc]
    rings = [place for place, part in enumerate(parts) if not part.is_tc]
    if not anchors:
        return Numbering({place: label for label, place in enumerate(rings, CC + 1)})
    anchor = max(anchors, key=lambda place: parts[place].width)
    left = parts[anchor].start + parts[anchor].end < 1
    order = [anchor, *(rings if left else reversed(rings))]
    return Numbering({place: label for label, place in enumerate(order, TC)}, left)


def _count(row: Sequence[Part]) -> dict[int, int]:
    """Labels for a row that runs caudally from a TC. Empty unless a CC follows it."""
    if len(row) < 2 or row[1].is_tc:
        return {}
    tc, cc, *rings = row
    membrane = cc.start - tc.end
    if not 0.8 < membrane / cc.width < 3.1 or (tc.whole and tc.width < 1.15 * cc.width):
        return {}
    labels = {0: TC, 1: CC}
    guess = _RING_PER_CC * cc.width
    broad = [part.width for part in rings if part.whole and part.width > 0.6 * guess]
    units = _join_forks(rings, median([*broad, guess]))
    widths = {
        n: part.width for n, (_, part) in enumerate(units) if part.whole and part.width > guess / 2
    }
    if not (widths and cc.whole):
        return labels
    ring = median([*widths.values(), guess])
    if membrane > 5.5 * ring or (len(widths) > 1 and cc.width < 1.15 * median_low(widths.values())):
        return {}
    gaps = [b.start - a.end for (_, a), (_, b) in pairwise(units)]
    gap = median([*gaps, *[_GAP_PER_RING * ring] * 2])
    label, end, expected_gap, stray = CC, cc.end, _FIRST_GAP_PER_CC * cc.width, False
    for index, (places, part) in enumerate(units):
        # Against the others only: among few, a fused pair would pass by raising the median.
        others = [width for n, width in widths.items() if n != index]
        size = part.width / median([*others, guess])
        if part.whole and size < _SINGLE[0]:
            stray = True
            continue
        missed = (part.start - end - expected_gap) / (ring + gap)
        if abs(missed - 1) < 0.28 and (label > CC or part.start - end > cc.width):
            label += 1
        elif missed > (0.45 if label == CC else 0.33) or stray:
            break
        if size <= (_SINGLE[1] if part.whole else _SINGLE_SO_FAR):
            label += 1
            labels |= {place + 2: label for place in places}
        elif _FUSED[0] < size < _FUSED[1] and len(others) > 1:
            label += 2
        else:
            break
        if not part.whole:
            break
        end, expected_gap, stray = part.end, gap, False
    return labels


def _join_forks(rings: Sequence[Part], ring: float) -> list[tuple[list[int], Part]]:
    """Two narrow neighbours that together are one ring wide are one ring."""
    units: list[tuple[list[int], Part]] = []
    for place, part in enumerate(rings):
        last = units[-1][1] if units else None
        narrow = last and max(last.width, part.width) < 0.65 * ring
        if last and narrow and part.whole and part.end - last.start < _SINGLE[1] * ring:
            units[-1] = ([*units[-1][0], place], last._replace(end=part.end))
        else:
            units.append(([place], part))
    return units
