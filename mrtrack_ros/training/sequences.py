"""Training sequences, cut from scenes and labelled clips the way the tracker will cut them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mrtrack_ros.architecture import Architecture
from mrtrack_ros.features.overview import Overview
from mrtrack_ros.features.search_window import SearchWindow
from mrtrack_ros.simulation.motion import Protocol
from mrtrack_ros.simulation.needle import Truth
from mrtrack_ros.simulation.scene import Scene
from mrtrack_ros.training.labelled_sequence import LabelledSequence
from sono_ros.arrays import Array
from sono_ros.geometry.transforms import unit
from sono_ros.simulation.noise import log_uniform
from sono_ros.simulation.stills import split_rng
from sono_ros.training.scene_cache import SceneCache

_PROTOCOLS: tuple[Protocol, ...] = (
    *("free", "astray") * 4,
    *("manual", "pause") * 2,
    *("ips", "ipm", "exchange"),
)
_FINDER_CROP = np.array([128, 96])

Row = dict[str, Array | float]


class Sequences:
    """Batches that depend only on the seed, the step and the process's rank."""

    def __init__(
        self,
        architecture: Architecture,
        stills: Sequence[Array],
        seed: int,
        batch: int,
        frames: int,
        labelled: Sequence[LabelledSequence] = (),
        real_share: float = 0.0,
    ):
        self._architecture, self._stills, self._seed = architecture, stills, seed
        self._batch, self._frames = batch, frames
        self._labelled, self._real_share = labelled, real_share
        self._scene = SceneCache(self._build_scene, seed)

    def __call__(self, step: int, rank: int) -> dict[str, Array]:
        sequences = []
        for slot in range(self._batch):
            rng = split_rng("train", self._seed, rank, slot, step, 1)
            scene: Scene | LabelledSequence
            if self._labelled and rng.random() < self._real_share:
                scene = self._labelled[int(rng.integers(len(self._labelled)))]
            else:
                scene = self._scene(step, rank, slot)
            sequences.append(_SequenceBuilder(rng, scene, self._architecture, self._frames).build())
        return {key: np.stack([sequence[key] for sequence in sequences]) for key in sequences[0]}

    def _build_scene(self, rng: Generator) -> Scene:
        height = round(min(self._architecture.search_px, 240) * rng.uniform(1.9, 2.4))
        return Scene(rng, _PROTOCOLS[rng.integers(len(_PROTOCOLS))], height, self._stills)


class _SequenceBuilder:
    """One sequence: a click, perhaps a leap to much later, and then the scored frames."""

    def __init__(
        self,
        rng: Generator,
        scene: Scene | LabelledSequence,
        architecture: Architecture,
        frames: int,
    ):
        self._rng, self._scene, self._architecture, self._frames = rng, scene, architecture, frames
        self._side = scene.window_px * log_uniform(rng, 0.72, 1.25)
        self._interval = 1 / 30 if rng.random() < 0.5 else log_uniform(rng, 1 / 60, 1 / 8)
        real = isinstance(scene, LabelledSequence)
        vanishes = rng.random() < 0.12 and not real
        self._needle_until = int(rng.integers(-1, frames)) if vanishes else frames
        self._blur_px = rng.uniform(0.3, 1.3) if real and rng.random() < 0.3 else 0
        self._pace = 1 if rng.random() < 0.7 else -1
        self._mirror = np.array([rng.choice((-1, 1)), 1])
        self._gain_from = int(rng.integers(frames)) if rng.random() < 0.08 else frames
        self._gain = log_uniform(rng, 0.55, 1.7), rng.uniform(-15, 15)
        self._believed_tip = _TrackerError(rng, scene, self._side)
        moments = [scene.approach(at, 0)[-1] for at in rng.uniform(0, scene.duration, 20).tolist()]
        self._now = next((at for at in moments if scene.truth(at).visible), 0.0)

        image, slip = self._picture(-1), rng.normal(0, 1, 2)
        # A tip that the finder gave is further off than an operator's.
        slip *= log_uniform(rng, 0.002, 0.012) if rng.random() < 0.85 else 0.02
        click = scene.truth(self._now).tip + slip * self._side
        self._window = SearchWindow(architecture, image, click, self._side)
        self._template = self._window.template()
        self._overview = Overview(image.shape, rng.uniform(0.8, 1.2))
        self._overview.add(image, 0)

    def build(self) -> dict[str, Array]:
        rng, rows, views = self._rng, [], []
        sparse = rng.random() < 0.12
        most = max((self._architecture.bank_length or 1000) / self._frames, 1)
        for index in range(self._frames):
            leap = index == 0 and rng.random() < 0.7
            gaps = self._leap() if leap else self._hop(index)
            for gap in gaps:
                truth, _ = self._advance(index, gap)
                self._follow()
            if leap and rng.random() < 0.5 and truth.visible and self._believed_tip.is_close:
                self._template = self._window.template()
            gap = log_uniform(rng, 0.1, 0.7) if sparse else self._interval
            # The tracker also reads the frame that was clicked on, and near repeats.
            gap *= rng.random() > (0.25 if index == 0 and not leap else 0.02)
            truth, search = self._advance(index, gap)
            repeats = min(1 + round(np.abs(gaps).sum() / self._interval), most)
            rows.append(self._score(index, truth, search) | {"repeats": repeats})
            if self._architecture.finder and index % 2:
                views.append(self._view(index, truth))
            self._follow()
        sequence = {"template": self._template[..., :: self._mirror[0]]}
        for part in filter(None, (rows, views)):
            sequence |= {key: np.array([row[key] for row in part], np.float32) for key in part[0]}
        return sequence

    def _advance(self, index: int, gap: float) -> tuple[Truth, Array]:
        for count, moment in enumerate(self._scene.approach(self._now, self._pace * gap)):
            if count:
                self._follow()
            self._elapsed, self._now = abs(moment - self._now), moment
            self._image = self._picture(index)
            if self._architecture.finder:
                self._overview.add(self._image, self._elapsed)
            self._window.crop(self._image)
            search = self._window.features(self._image)
        return self._scene.truth(self._now), search

    def _follow(self) -> None:
        tip = np.clip(self._believed_tip(self._now), 0, self._image.shape[::-1])
        self._window.recentre(self._image, tip, self._elapsed)

    def _picture(self, index: int) -> Array:
        image = self._scene.render(self._now, index < self._needle_until)
        if self._blur_px:
            image = cv2.GaussianBlur(image, (0, 0), self._blur_px)
        if index >= self._gain_from:
            image = cv2.addWeighted(image, self._gain[0], image, 0, self._gain[1])
        return image

    def _score(self, index: int, truth: Truth, search: Array) -> Row:
        tip = (truth.tip - self._window.centre) / self._side
        located = index < self._needle_until and truth.in_view and np.abs(tip).max() < 0.48
        return {
            "searches": search[..., :: self._mirror[0]],
            "tip": tip * self._mirror,
            "direction": self._direction(truth),
            # Where a hidden tip is can only be guessed, so it counts for less.
            "located": located * (1 if truth.visible else 0.2),
            "visible": located and truth.visible,
        }

    def _view(self, index: int, truth: Truth) -> Row:
        """A part of the overview, mostly with the needle's end in it."""
        rng, cues = self._rng, self._overview.cues()
        size = np.array(cues.shape[:0:-1])
        aim = (
            self._overview.from_area(truth.seen_end)
            if rng.random() < 0.85
            else rng.random(2) * size
        )
        corner = np.clip(aim - rng.uniform(0.1, 0.9, 2) * _FINDER_CROP, 0, size - _FINDER_CROP)
        left, top = corner = corner.clip(0).astype(int)
        part = cues[:, top : top + _FINDER_CROP[1], left : left + _FINDER_CROP[0]]
        crop = np.zeros((len(cues), *_FINDER_CROP[::-1]), np.float32)
        crop[:, : part.shape[1], : part.shape[2]] = part
        tip = self._overview.from_area(truth.tip) - corner
        inside = (tip > -1).all() and (tip < _FINDER_CROP).all()
        middle = (_FINDER_CROP - 1) / 2
        return {
            "overviews": crop[..., :: self._mirror[0]],
            "overview_tip": middle + (tip - middle) * self._mirror,
            "overview_direction": self._direction(truth),
            "overview_visible": inside and truth.visible and index < self._needle_until,
        }

    def _direction(self, truth: Truth) -> Array:
        """Zero where it is not known."""
        return self._mirror * np.nan_to_num(unit(truth.heading))

    def _leap(self) -> list[float]:
        """Leap to anywhere in the scene, so that the template is old, and settle there."""
        there = self._rng.uniform(0, self._scene.duration)
        return [self._pace * (there - self._now), self._rng.uniform(0.15, 0.5)]

    def _hop(self, index: int) -> list[float]:
        """Skip a little before every other frame: neighbours teach almost the same thing."""
        return [self._rng.uniform(0.05, 0.3)] if index and index % 2 == 0 else []


class _TrackerError:
    """Where a tracker might believe the tip to be: mostly close, and worst along the shaft."""

    def __init__(self, rng: Generator, scene: Scene | LabelledSequence, side_px: float):
        self._rng, self._scene, self._side_px = rng, scene, side_px
        self._miss = np.zeros(2)
        self._fooled = rng.random() < 0.15
        self._follows_shaft = rng.random() < 0.7
        self._up_the_shaft = max(rng.uniform(-0.05, 0.12), 0)
        self.is_close = True

    def __call__(self, seconds: float) -> Array:
        rng, truth = self._rng, self._scene.truth(seconds)
        moving, self.is_close = self._scene.speed(seconds) > 0, False
        if self._fooled and moving:
            for decoy in self._scene.decoys(seconds):
                if np.abs(decoy - truth.tip).max() < 0.42 * self._side_px:
                    return decoy
        if self._miss.any() and rng.random() < 0.4:
            self._miss = self._miss + rng.normal(0, 0.003, 2)
        else:
            # A resting needle was found while it moved. Only movement justifies a leap.
            far = rng.random() < (0.2 if moving else 0.03)
            scale = log_uniform(rng, 0.03, 0.22) if far else log_uniform(rng, 0.004, 0.025)
            along = unit(np.nan_to_num(truth.heading))
            self._miss = scale * (along * rng.normal() + rng.normal(0, 0.45, 2))
        self.is_close = bool(np.hypot(*self._miss) < 0.04)
        end = truth.tip
        if self._follows_shaft and not truth.in_view:
            end = truth.seen_end - self._up_the_shaft * self._side_px * unit(truth.heading)
        return end + self._miss * self._side_px
