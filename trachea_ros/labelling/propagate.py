"""Carry a key frame's mask to the frames around it."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from sono_ros.arrays import Array
from trachea_ros.labelling.mask_files import mask_regions
from trachea_ros.segmentation.sam2 import Sam2

_REACH_FRAMES = 12
_LEAST_OVERLAP, _MOST_GROWTH = 0.6, 1.5


def propagate(
    sam2: Sam2, numbers: Sequence[int], masks: Mapping[int, Array], read: Callable[[int], Array]
) -> Iterator[tuple[int, Array]]:
    """Yield frame numbers and masks, each made from its nearest key frame's in `masks`.

    One doubtful cartilage ends a run: a mask that lacks it would teach the detector to miss it.
    """
    keys = np.array(sorted(numbers.index(key) for key in masks))
    for key in keys.tolist():
        if not (parts := mask_regions(masks[numbers[key]])):
            continue
        for way in (-1, 1):
            places = range(key + way, key + way * (_REACH_FRAMES + 1), way)
            own = [
                numbers[p]
                for p in places
                if 0 <= p < len(numbers) and keys[np.abs(keys - p).argmin()] == key
            ]
            first = previous = [region for _, region in parts]
            followed = sam2.follow(read(numbers[key]), first, map(read, own))
            for number, regions in zip(own, followed, strict=False):
                if not all(map(_is_steady, first, previous, regions)):
                    break
                previous = regions
                layers = [label * region for (label, _), region in zip(parts, regions, strict=True)]
                yield number, np.max(layers, 0)


def _is_steady(first: Array, previous: Array, region: Array) -> bool:
    """It has not jumped, nor changed in size, unless it is crossing the picture's side."""
    overlap = (previous & region).sum() / max(int((previous | region).sum()), 1)
    crossing = region[:, [0, -1]].any()
    same_size = 1 / _MOST_GROWTH < region.sum() / first.sum() < _MOST_GROWTH
    return bool(overlap > _LEAST_OVERLAP and (same_size or crossing))
