"""Training sequences, cut from simulated scenes the way the tracker will cut them."""

import math
from collections.abc import Sequence

import numpy as np

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.cues import SearchWindow
from mrtrack_ros.simulation.motion import Protocol
from mrtrack_ros.simulation.scene import Scene
from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform
from sono_ros.simulation.stills import split_rng
from sono_ros.training.takes import Takes

_PROTOCOLS: tuple[Protocol, ...] = ("free", "manual") * 4 + ("ips", "ipm", "pause", "pause")


class Sequences:
    """Batches that depend only on the seed, the step and the process's rank."""

    def __init__(
        self, size: Architecture, stills: Sequence[Array], seed: int, batch: int, frames: int
    ):
        self._size, self._stills, self._seed = size, stills, seed
        self._batch, self._frames = batch, frames
        self._scene = Takes(self._build_scene, seed)

    def __call__(self, step: int, rank: int) -> dict[str, Array]:
        sequences = [
            self._film(
                split_rng("train", self._seed, rank, slot, step, 1),
                self._scene(step, rank, slot),
            )
            for slot in range(self._batch)
        ]
        return {key: np.stack([sequence[key] for sequence in sequences]) for key in sequences[0]}

    def _build_scene(self, rng: np.random.Generator) -> Scene:
        height = round(min(self._size.search_px, 240) * rng.uniform(1.9, 2.4))
        return Scene(rng, _PROTOCOLS[rng.integers(len(_PROTOCOLS))], height, self._stills)

    def _film(self, rng: np.random.Generator, scene: Scene) -> dict[str, Array]:
        side = scene.probe.height * 0.5 * log_uniform(rng, 0.72, 1.25)
        interval = 1 / 30 if rng.random() < 0.5 else log_uniform(rng, 1 / 60, 1 / 8)
        sparse = rng.random() < 0.15
        needle_until = int(rng.integers(-1, self._frames)) if rng.random() < 0.13 else self._frames
        now = rng.uniform(0, scene.duration)
        pace = 1 if rng.random() < 0.7 else -1
        mirror = np.array([rng.choice((-1, 1)), 1])

        click = scene.truth(now).tip + rng.normal(0, side * log_uniform(rng, 0.002, 0.016), 2)
        window = SearchWindow(self._size, scene.render(now, needle_until >= 0), click, side)
        stray, rows = _Stray(rng, scene, side), []
        for index in range(self._frames):
            needle, skipped = index < needle_until, 0.0
            leap = index == 0 and rng.random() < 0.65
            for gap in self._gaps(rng, scene, now, pace) if leap else self._hop(rng, index):
                now, skipped = now + pace * gap, skipped + abs(gap)
                image = scene.render(now, needle)
                window.observe(image)
                window.follow(image, stray(now), abs(gap))
            gap = log_uniform(rng, 0.1, 0.7) if sparse else interval
            # The tracker also reads the frame that was clicked on, and near repeats.
            gap *= rng.random() > (0.25 if index == 0 and not leap else 0.02)
            now += pace * gap
            image, truth = scene.render(now, needle), scene.truth(now)
            search = window.observe(image)
            tip = (truth.tip - window.centre) / side
            located = needle and np.abs(tip).max() < 0.48
            most = (self._size.bank_length or 1000) / self._frames
            rows.append(
                {
                    "searches": search[..., :: mirror[0]],
                    "tip": tip * mirror,
                    "direction": mirror * (math.cos(truth.heading), math.sin(truth.heading)),
                    "located": located,
                    "visible": located and truth.visible,
                    "repeats": min(1 + round(skipped / interval), max(most, 1)),
                }
            )
            window.follow(image, stray(now), gap)
        sequence = {key: np.array([row[key] for row in rows], np.float32) for key in rows[0]}
        return sequence | {"template": window.template[..., :: mirror[0]]}

    @staticmethod
    def _gaps(rng: np.random.Generator, scene: Scene, now: float, pace: int) -> list[float]:
        """Leap to anywhere in the scene, so that the template is old, and settle there."""
        return [pace * (rng.uniform(0, scene.duration) - now), rng.uniform(0.1, 0.5)]

    @staticmethod
    def _hop(rng: np.random.Generator, index: int) -> list[float]:
        """Skip a little before every other frame: neighbours teach almost the same thing."""
        return [rng.uniform(0.05, 0.3)] if index and index % 2 == 0 else []


class _Stray:
    """Where a tracker might believe the tip to be: mostly close, and worst along the shaft."""

    def __init__(self, rng: np.random.Generator, scene: Scene, side_px: float):
        self._rng, self._scene, self._side_px = rng, scene, side_px
        self._miss = np.zeros(2)
        self._fooled = rng.random() < 0.15

    def __call__(self, seconds: float) -> Array:
        rng, truth = self._rng, self._scene.truth(seconds)
        moving = self._scene.speed(seconds) > 0
        if self._fooled and moving:
            for decoy in self._scene.decoys(seconds):
                if np.abs(decoy - truth.tip).max() < 0.42 * self._side_px:
                    return decoy
        if self._miss.any() and rng.random() < 0.4:
            self._miss = self._miss + rng.normal(0, 0.003, 2)
        else:
            # A resting needle was found while it moved. Only movement justifies a leap.
            far = rng.random() < (0.2 if moving else 0.08)
            scale = log_uniform(rng, 0.03, 0.22) if far else log_uniform(rng, 0.004, 0.025)
            along = np.array([math.cos(truth.heading), math.sin(truth.heading)])
            self._miss = scale * (along * rng.normal() + rng.normal(0, 0.45, 2))
        return truth.tip + self._miss * self._side_px
