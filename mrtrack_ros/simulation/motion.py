"""How far the needle is inserted at each moment, for each protocol."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform

Protocol = Literal["ips", "ipm", "manual", "pause", "astray", "exchange", "free"]
"""Robotic with the probe still or moving; by hand; robotic with a ten-second rest; robotic with a
tip that leaves the plane; by hand, withdrawn and followed by a new needle; anything."""
BY_HAND = ("manual", "exchange", "free")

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


def plan_insertion(
    rng: Generator, protocol: Protocol, travel_mm: float, exit_mm: float, enters: bool
) -> Insertion:
    """Go in and aspirate, from `travel_mm` short of the target.

    At `exit_mm` the needle is out of the picture. One that `enters` starts there.
    """
    start_mm = exit_mm if enters else travel_mm
    legs = [(0.0, start_mm), (start_mm / INSERTION_MM_S, 0.0)]
    if protocol in ("manual", "exchange"):
        for _ in range(4 if enters or protocol == "exchange" else 12):
            half = 0.5 / rng.uniform(2, 3)
            legs += [(half, min(rng.uniform(10, 20), travel_mm)), (half, rng.uniform(0, 2))]
        if protocol == "exchange":
            legs += [(exit_mm / rng.uniform(30, 80), exit_mm), (rng.uniform(1, 2), exit_mm)]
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
    return Insertion(np.cumsum(durations), short_mm, eased=protocol in BY_HAND)


def plan_tilts(rng: Generator, protocol: Protocol, duration: float) -> Array:
    """Seconds and, from 0 to 1, how far the needle is then tilted out of the image plane."""
    knots = [(0.0, 0.0)]
    tilts = protocol == "astray" or (protocol == "free" and rng.random() < 0.35)
    while tilts and knots[-1][0] < duration:
        for shortest, longest, tilt in ((1, 2.5, 0), (0.1, 0.6, 1), (0.5, 2, 1), (0.1, 0.6, 0)):
            knots.append((knots[-1][0] + rng.uniform(shortest, longest), tilt))
    return np.array(knots).T
