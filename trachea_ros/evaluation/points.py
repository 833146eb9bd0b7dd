"""Still pictures whose cartilages and air line are labelled by points."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sono_ros.arrays import Array
from sono_ros.errors import SonoError
from sono_ros.recordings.images import IMAGE_SUFFIXES, list_images
from sono_ros.system.tables import parse_numbers, read_rows
from trachea_ros.estimate import Estimate
from trachea_ros.labels import CC, TC, UNKNOWN, label_of

CARTILAGES, AIR_LINE, IMAGES = "cartilages.csv", "air_line.csv", "images.csv"
_LARGE_ALONG, _DEPTH, _LINE_REACH = 2.0, 1.25, 0.75
"""Tolerances as multiples of a ring's along the neck: the TC's and the CC's along it, any
cartilage's in depth, and how far along the neck the air line must come to a labelled point."""
_YES, _NO = ("yes", "true", "1"), ("no", "false", "0", "")


@dataclass
class Still:
    path: Path
    cartilages: list[tuple[int, Array]] = field(default_factory=list)
    """Each one's label and centre."""
    air_line: list[Array] = field(default_factory=list)
    mm_per_px: float = 0.0
    complete: bool = False
    """Every cartilage in it is labelled, so that any other landmark is an extra."""

    def points(self) -> list[Array]:
        return [*(centre for _, centre in self.cartilages), *self.air_line]


def read_stills(root: Path) -> list[Still]:
    """Every picture in `root` and in the folders directly in it, with what the tables say of it."""
    folders = [root, *sorted(path for path in root.iterdir() if path.is_dir())]
    stills = [Still(path) for folder in folders for path in list_images(folder)]
    by_name = defaultdict(list)
    for still in stills:
        for name in {still.path.stem, still.path.relative_to(root).with_suffix("").as_posix()}:
            by_name[name.lower()].append(still)

    def rows(name: str, *columns: str) -> Iterator[tuple[str, Still, list[str]]]:
        table = root / name
        for number, (image, *cells) in (
            read_rows(table, ("image", *columns)) if table.exists() else ()
        ):
            key, where = Path(image.replace("\\", "/").lower()), f"{table}, line {number}"
            key = key.with_suffix("") if key.suffix in IMAGE_SUFFIXES else key
            if len(found := by_name[key.as_posix()]) != 1:
                raise SonoError(f"{where}: {root} has {len(found)} pictures called {image!r}.")
            yield where, found[0], cells

    for where, still, (name, *pixel) in rows(CARTILAGES, "label", "x_px", "y_px"):
        try:
            label = label_of(name)
        except ValueError as error:
            raise SonoError(f"{where}: {error}.") from error
        still.cartilages.append((label, np.array(parse_numbers(pixel, ("x_px", "y_px"), where))))
    for where, still, pixel in rows(AIR_LINE, "x_px", "y_px"):
        still.air_line.append(np.array(parse_numbers(pixel, ("x_px", "y_px"), where)))
    for where, still, (scale, complete) in rows(IMAGES, "mm_per_px", "every_cartilage_labelled"):
        (still.mm_per_px,) = parse_numbers([scale or "0"], ("mm_per_px",), where)
        if complete.lower() not in (*_YES, *_NO):
            raise SonoError(f"{where}: every_cartilage_labelled is {complete!r}, not yes or no.")
        still.complete = complete.lower() in _YES
    if not any(still.cartilages or still.air_line or still.complete for still in stills):
        raise SonoError(f"{root / CARTILAGES} labels no picture.")
    return stills


def measure_still(still: Still, estimate: Estimate, tolerance_px: float) -> dict[str, Any]:
    """Score one picture. Landmarks are matched one to one with as many labels as possible."""
    from scipy.optimize import linear_sum_assignment

    misses = np.zeros((len(still.cartilages), len(estimate.landmarks)))
    for row, (label, centre) in zip(misses, still.cartilages, strict=True):
        allowed = tolerance_px * np.array([_LARGE_ALONG if label <= CC else 1, _DEPTH])
        row[:] = [np.abs((point.pixel - centre) / allowed).max() for point in estimate.landmarks]
    pairs = zip(*linear_sum_assignment(misses + 1e6 * (misses > 1)), strict=True)
    matched = {own: still.cartilages[true][0] for true, own in pairs if misses[true, own] <= 1}
    line = estimate.airway.pixels
    return {
        "cartilages": len(still.cartilages),
        "found": len(matched),
        "extra": len(estimate.landmarks) - len(matched) if still.complete else None,
        "wrong_numbers": sum(
            _contradicts(point.label, matched.get(place), still.complete)
            for place, point in enumerate(estimate.landmarks)
        ),
        "air_points": len(still.air_line),
        "air_errors": [
            abs(np.interp(x, *line.T) - y)
            for x, y in still.air_line
            if (np.abs(line[:, 0] - x) <= _LINE_REACH * tolerance_px).any()
        ],
        "landmark": bool(estimate.landmarks),
        "numbered": estimate.numbered,
        "sites": estimate.site is not None,
    }


def summarise_stills(measures: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A score is None for pictures that have no labels of its kind."""

    def total(key: str) -> int:
        return sum(found[key] or 0 for found in measures)

    errors = [error for found in measures for error in found["air_errors"]]
    return {
        "pictures": len(measures),
        "cartilages": total("cartilages") or None,
        "found": total("found") if total("cartilages") else None,
        "extra": total("extra") if any(found["extra"] is not None for found in measures) else None,
        "wrong_numbers": total("wrong_numbers"),
        "air_line_px": float(np.mean(errors)) if errors else None,
        "air_line_%": 100 * len(errors) / total("air_points") if total("air_points") else None,
        "landmark_%": 100 * total("landmark") / len(measures),
        "numbered": total("numbered"),
        "sites": total("sites"),
    }


def _contradicts(label: int, true: int | None, complete: bool) -> bool:
    if label > UNKNOWN:
        return False
    if true is None:
        return complete
    return label != true if true < UNKNOWN else label == TC
