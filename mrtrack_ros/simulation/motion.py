"""How far the needle is inserted at each moment, for each protocol."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform

Protocol = Literal["ips", "ipm", "manual", "pause", "free"]
"""Robotic with the probe still or moving; by hand; robotic with a ten-second rest; anything."""

INSERTION_MM_S = 20.0
STROKE_MM_S = 30.0
STROKE_MM = 15.0
STROKES = 5
PAUSE_S = 10.0


@dataclass(frozen=True)
class Insertion:
    """The tip's distance short of its target, in mm, through a list of turning points."""

    seconds: Array
    short_mm: Array
    eased: bool
    """A hand slows into each turn. A linear stage does not."""

    @property
    def duration(self) -> float:
        return float(self.seconds[-1])

    def __call__(self, seconds: float) -> float:
        knots = np.arange(len(self.seconds))
        leg, part = divmod(float(np.interp(seconds, self.seconds, knots)), 1)
        if self.eased:
            part = (1 - math.cos(math.pi * part)) / 2
        return float(np.interp(leg + part, knots, self.short_mm))


def plan_insertion(rng: np.random.Generator, protocol: Protocol, travel_mm: float) -> Insertion:
    """Start `travel_mm` short of the target, go in, and aspirate."""
    legs = [(0.0, travel_mm), (travel_mm / INSERTION_MM_S, 0.0)]
    if protocol == "manual":
        for _ in range(12):
            half = 0.5 / rng.uniform(2, 3)
            legs += [(half, min(rng.uniform(10, 20), travel_mm)), (half, rng.uniform(0, 2))]
    elif protocol == "free":
        for _ in range(12):
            here = legs[-1][1]
            there = float(np.clip(here + rng.normal(0, 0.3 * travel_mm), 0, travel_mm))
            legs.append((abs(there - here) / log_uniform(rng, 5, 90) + 0.05, there))
            if rng.random() < 0.3:
                legs.append((rng.uniform(0.2, 2.0), there))
    else:
        stroke = min(STROKE_MM, travel_mm)
        legs += [(stroke / STROKE_MM_S, stroke), (stroke / STROKE_MM_S, 0.0)] * STROKES
        if protocol == "pause":
            turn = int(rng.integers(2, 6))
            legs.insert(turn, (PAUSE_S, legs[turn - 1][1]))
    durations, short_mm = np.array(legs).T
    return Insertion(np.cumsum(durations), short_mm, eased=protocol in ("manual", "free"))
