"""The posterior probability of each cartilage's number.

A reading of the detected parts is a chain that runs caudally. Each link steps over a gap, which
may hide rings, to a part that is one ring, several fused, half of a forked one, or unexplained. A
part that the chain leaves out is false. A reading's weight is the product of its parts' odds of
being real and of how well their lengths and gaps fit `priors.py`. All readings are summed, in
both directions and for every ring size, by the forward-backward algorithm. Readings that lack
a CC, or have an unexplained link, give no number, and so count against every number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.labels import CC, TC
from trachea_ros.numbering import priors
from trachea_ros.numbering.priors import RingSizes, longer_than, normal

LEAST_POSTERIOR, LEAST_POSTERIOR_TO_SHOW = 0.995, 0.98
"""From which a number is given. The second is enough where no pose can follow: for the TC, since a
site also needs the CC, and after an operator's click without a scale."""
_LAST_LABEL = CC + 20
_MOST_MISSED, _MOST_FUSED, _MOST_LINKS = 2, 3, 8
_OVERLAP = 0.3
"""Of the narrower of two neighbours, the most that the detector lets them share."""
_ANY_WIDTH = 0.6
"""The density of a width's logarithm, when nothing is known of the part."""
_CLASS_DOUBT, _LIKELY_TC, _EACH_WAY = 0.01, 0.6, 0.5
_HYOID, _WRONG_CLICK = 0.02, 1e-4
_FUSED_THOUGH_SELECTED = 0.02
"""What the operator's word, that a part is the CC, leaves of the chance that it holds T1 too. It
counts only where the picture cuts the part off. Otherwise its length says more."""


class Part(NamedTuple):
    """Something detected along the neck, from `start` to `end` in px."""

    start: float
    end: float
    tc_share: float = 0.0
    odds: float = 1000.0
    """That it is a real cartilage."""
    start_seen: bool = True
    end_seen: bool = True
    """False where it runs out of the picture, and may be longer."""
    score: float = 0.8
    """The detector's. It also says how well the edges were placed."""

    def mirrored(self) -> "Part":
        return self._replace(
            start=-self.end, end=-self.start, start_seen=self.end_seen, end_seen=self.start_seen
        )


@dataclass(frozen=True)
class Numbering:
    labels: dict[int, int] = field(default_factory=dict)
    """Labels by place in the parts given. The halves of a forked ring share one."""
    posteriors: dict[int, float] = field(default_factory=dict)
    cranial_left: bool = True
    reason: str = ""


def number(
    parts: Sequence[Part],
    cranial_side: str = "auto",
    px_per_mm: float | None = None,
    cricoid_at: float | None = None,
) -> Numbering:
    """Count from a TC, or from the operator's place `cricoid_at`. Parts may overlap."""
    selected = cricoid_at is not None
    if not parts or not (selected or any(part.tc_share > 0.5 for part in parts)):
        reason = (
            "no TC has been seen, nor a cricoid selected, since the probe was put down or jumped"
        )
        return Numbering(cranial_left=cranial_side != "right", reason=reason)
    sizes = RingSizes.around(float(np.median([p.end - p.start for p in parts])), px_per_mm)
    chains = {True: _Chains(parts, sizes), False: _Chains([p.mirrored() for p in parts], sizes)}
    total = sum(
        chain.weight(chain.after_tc) + _EACH_WAY * chain.unanchored for chain in chains.values()
    )
    if cricoid_at is not None:
        left = cranial_side != "right"
        entry = chains[left].after_click(cricoid_at if left else -cricoid_at)
        total = _WRONG_CLICK * total + chains[left].weight(entry)
    else:
        left = max(chains, key=lambda side: chains[side].weight(chains[side].after_tc))
        entry = chains[left].after_tc
        # A faint TC need only be likely: readings that take it for false can have the same CC.
        if chains[left].weight(entry) > _LIKELY_TC * total:
            entry = entry._replace(alone=_EACH_WAY)
    posteriors = chains[left].label_weights(entry) / total
    only_shown = (np.arange(posteriors.shape[1]) == TC) | (selected and not px_per_mm)
    least = np.where(only_shown, LEAST_POSTERIOR_TO_SHOW, LEAST_POSTERIOR)
    sure = {int(n): int(label) for n, label in np.argwhere(posteriors >= least)}
    if not sure and selected:
        reason = "what lies around the selected cricoid does not fit a CC. Check cranial_side"
    elif not sure:
        reason = "what follows the TC does not look like a membrane and a CC"
    elif cranial_side not in ("auto", "left" if left else "right"):
        reason = f"the TC contradicts cranial_side: {cranial_side}"
    else:
        chances = {place: min(float(posteriors[place, label]), 1) for place, label in sure.items()}
        return Numbering(sure, chances, left)
    return Numbering(cranial_left=cranial_side != "right", reason=reason)


class _Entry(NamedTuple):
    """The weight of all that comes before a unit that starts with the CC."""

    with_tc: Array
    """For each link from a TC."""
    alone: Array | float = 0.0
    """For each unit, without a TC."""
    fused: Array | float = 1.0
    """Multiplies the chance that the CC is fused with T1."""


class _Chains:
    """All readings from left to right.

    A unit is a part, or two that may be one forked ring. A link joins a unit to one that may come
    next. Arrays are (ring sizes, units) or (ring sizes, links).
    """

    def __init__(self, parts: Sequence[Part], sizes: RingSizes):
        self._sizes = sizes
        units, self._members = _units(parts)
        start, end, tc_share, odds, start_seen, end_seen, score = np.array(units, float).T
        self._start, self._end, self._width = start, end, end - start
        self._whole, single = start_seen * end_seen > 0, self._members.sum(1) == 1
        self._edge_error = error = priors.edge_error(score)
        tc_share = np.clip(tc_share, _CLASS_DOUBT, 1 - _CLASS_DOUBT)

        as_ring = odds * (1 - tc_share)
        self._rings = [as_ring * fit for fit in self._ring_fits(parts, single)]
        """By how many rings a unit holds, from one."""
        self._cricoids = [as_ring * single * fit for fit in self._cricoid_fits()]
        """By how many rings are fused to the CC, from none."""
        any_ring, unexplained = np.sum(self._rings, 0), priors.UNEXPLAINED * odds * single

        self._from, self._to = _links(start, end, self._members)
        self._leaving, self._arriving = (
            np.eye(len(units))[ends] for ends in (self._from, self._to)
        )
        # A gap's density counts against that of a part which may start anywhere within its width.
        gaps, widths = start[self._to] - end[self._from], self._width[self._to]
        # The fainter the parts that were found, the more will have been missed.
        missed = priors.missed(float(np.median([p.score for p in parts if p.odds > 1] or [0])))
        errors = np.hypot(error[self._from], error[self._to])
        misses = 1, missed, missed * max(missed, priors.MISSED_AGAIN)
        self._steps, self._first_steps = (
            [
                chance * widths * sizes.gap_density(gaps, errors, n, first)
                for n, chance in enumerate(misses)
            ]
            for first in (False, True)
        )
        any_gap = widths * np.exp(-np.abs(gaps) / (2 * sizes.pitch)) / (2 * sizes.pitch)
        lost = any_gap * (priors.UNEXPLAINED * any_ring + unexplained)[:, self._to]
        onward = sum(self._steps) * any_ring[:, self._to] + lost
        self._rest = rest = np.ones_like(any_ring)
        """The weight of all that can follow a unit that ends with a ring."""
        for unit in reversed(range(len(units))):
            own = slice(*np.searchsorted(self._from, (unit, unit + 1)))
            rest[:, unit] += (onward[:, own] * rest[:, self._to[own]]).sum(1)
        first = sum(self._first_steps) * any_ring[:, self._to] + lost
        self._rest_after_cc = 1 + (first * rest[:, self._to]) @ self._leaving

        hyoid = 1 + _HYOID * (odds * single)[self._from] @ self._arriving
        thyroid = hyoid * odds * tc_share * single * self._fit(*sizes.part(priors.TC_MM))
        (typical, spread), length = sizes.part(priors.MEMBRANE_MM), np.maximum(gaps, 1e-3)
        membrane = widths * normal(np.log(length / typical), 0, spread) / length
        self.after_tc = _Entry(thyroid[:, self._from] * membrane)
        without_cc = missed * (any_gap * (any_ring * rest)[:, self._to]) @ self._leaving
        starts = (any_ring + unexplained) * rest + sum(self._from_cricoid(1))
        self.unanchored = 1 + float((sizes.chance * (starts + thyroid * (1 + without_cc))).sum())
        """The weight of the readings that lack a TC, or the CC after it."""

    def after_click(self, place: float) -> _Entry:
        chosen = (self._start <= place) & (place <= self._end)
        with_tc = self.after_tc.with_tc * chosen[self._to]
        return _Entry(with_tc, 1.0 * chosen, np.where(self._whole, 1, _FUSED_THOUGH_SELECTED))

    def weight(self, entry: _Entry) -> float:
        return float((self._before(entry) * sum(self._from_cricoid(entry.fused))).sum())

    def label_weights(self, entry: _Entry) -> Array:
        """(parts, labels): the summed weight of the readings in which a part has a label."""
        before, onward = self._before(entry), self._from_cricoid(entry.fused)
        last_label = min(_LAST_LABEL, CC + len(self._width) + _MOST_FUSED)
        weights = np.zeros((len(self._width), last_label + 1))
        through_tc = self._sizes.chance * entry.with_tc * np.sum(onward, 0)[:, self._to]
        weights[:, TC] = through_tc.sum(0) @ self._leaving
        weights[:, CC] = (before * onward[0]).sum(0)
        # By label: the weight of the readings so far whose last unit ends with that cartilage.
        ending = np.zeros((last_label + _MOST_FUSED, *before.shape))
        for rings, fit in enumerate(self._cricoids):
            ending[CC + rings] = before * fit * (entry.fused if rings else 1)
        for label in range(CC + 1, last_label + 1):
            along_links = sum(
                ending[last][:, self._from] * (self._first_steps if last == CC else self._steps)[n]
                for n in range(_MOST_MISSED + 1)
                if (last := label - 1 - n) >= CC
            )
            arriving = np.asarray(along_links) @ self._arriving
            ending[label : label + _MOST_FUSED] += arriving * self._rings
            weights[:, label] = (arriving * self._rings[0] * self._rest).sum(0)
        return self._members.T @ weights

    def _before(self, entry: _Entry) -> Array:
        return self._sizes.chance * (entry.with_tc @ self._arriving + entry.alone)

    def _from_cricoid(self, fused: Array | float) -> list[Array]:
        alone, *with_rings = self._cricoids
        return [alone * self._rest_after_cc, *(fused * fit * self._rest for fit in with_rings)]

    def _ring_fits(self, parts: Sequence[Part], single: Array) -> list[Array]:
        sizes = self._sizes
        ring = sizes.ring, priors.RING_SPREAD
        one = self._fit(*ring)
        fused = [
            priors.FUSED**n * self._fit_fused(ring, n, sizes.gap) for n in range(1, _MOST_FUSED)
        ]
        alone = one + priors.HALF_SEEN * self._fit(0.45 * sizes.ring, 0.3)
        shares = np.array([part.end - part.start for part in parts]) / self._width[:, None]
        halves = np.where(self._members, normal(np.log(shares / 0.42), 0, 0.25) / _ANY_WIDTH, 1)
        forked = priors.FORKED * one * halves.prod(1)
        return [np.where(single, alone, forked), *(single * f for f in fused)]

    def _cricoid_fits(self) -> list[Array]:
        cricoid = self._sizes.part(priors.CC_MM)
        gap = priors.FIRST_GAP_MM[0] * self._sizes.px_per_mm
        with_t1 = priors.CC_FUSED * self._fit_fused(cricoid, 1, gap)
        with_t2 = priors.CC_FUSED * priors.FUSED * self._fit_fused(cricoid, 2, self._sizes.gap)
        return [self._fit(*cricoid), with_t1, with_t2]

    def _fit_fused(self, first: tuple[Array, float], rings: int, gap: Array) -> Array:
        closed, bridged = (self._fit(*self._sizes.joined(first, rings, n * gap)) for n in (0, 1))
        return (1 - priors.BRIDGED) * closed + priors.BRIDGED * bridged

    def _fit(self, typical: Array, spread: Array | float) -> Array:
        """How much likelier each unit's width is as this part than as anything."""
        spread = np.hypot(spread, 2**0.5 * self._edge_error * self._sizes.pitch / typical)
        fits = normal(np.log(self._width / typical), 0, spread) / _ANY_WIDTH
        cut = ~self._whole
        fits[:, cut] = 2 * longer_than(self._width[cut], typical, spread[:, cut])
        return fits


def _units(parts: Sequence[Part]) -> tuple[list[Part], Array]:
    """The units from left to right, and (units, parts): 1 where a unit holds a part."""
    units = [(part, [place]) for place, part in enumerate(parts)]
    widest_fork = 2 * np.percentile([part.end - part.start for part in parts], 70)
    for (first, a), (second, b) in permutations(enumerate(parts), 2):
        narrower = min(a.end - a.start, b.end - b.start)
        if (
            -_OVERLAP * narrower < b.start - a.end < 1.2 * narrower
            and b.end - a.start < widest_fork
        ):
            tc_share, score = max(a.tc_share, b.tc_share), min(a.score, b.score)
            both = Part(a.start, b.end, tc_share, a.odds * b.odds, a.start_seen, b.end_seen, score)
            units.append((both, [first, second]))
    units.sort(key=lambda unit: unit[0].start)
    members = np.zeros((len(units), len(parts)))
    for row, (_, places) in zip(members, units, strict=True):
        row[places] = 1
    return [unit for unit, _ in units], members


def _links(start: Array, end: Array, members: Array) -> tuple[Array, ...]:
    """The first and the second unit of each link, in the order of the first."""
    narrower = np.minimum(end - start, (end - start)[:, None])
    follows = np.triu((start - end[:, None] > -_OVERLAP * narrower) & (members @ members.T == 0), 1)
    return np.nonzero(follows & (follows.cumsum(1) <= _MOST_LINKS))
