"""Read masks from LabelMe, COCO, YOLO or mask images."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from sono_ros.arrays import Array
from sono_ros.errors import BadFrameError, SonoError
from sono_ros.imaging.encodings import open_image
from sono_ros.settings import read_yaml
from trachea_ros.labels import UNKNOWN, label_of

Shape = tuple[int, ...]
_LARGEST_BYTES = 200_000_000
_CLASS_LISTS = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
_NOT_LABELS = (*_CLASS_LISTS, "train.txt", "val.txt", "readme.txt", "notes.json")


def read_annotations(path: Path, shape: Shape) -> dict[int, Array]:
    """Masks by frame, from a file or a folder. A file is named after its frame."""
    if not path.exists():
        raise SonoError(f"{path} does not exist.")
    files = [path] if path.is_file() else sorted(path.rglob("*"))
    files = [f for f in files if f.name.lower() not in _NOT_LABELS and not f.name.startswith(".")]
    # Beside JSON or text, pictures are the frames that were annotated.
    for suffix, read in ((".json", _json), (".txt", _yolo), (".png", _image)):
        masks: dict[int, Array] = {}
        for file in (file for file in files if file.suffix.lower() == suffix):
            if file.stat().st_size > _LARGEST_BYTES:
                raise SonoError(f"{file} is larger than {_LARGEST_BYTES // 10**6} MB.")
            try:
                for name, mask in read(file, shape):
                    if (number := _frame_number(name)) in masks:
                        raise ValueError(f"frame {number} is annotated twice")
                    masks[number] = mask
            except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
                problem = f"it has no {error}" if isinstance(error, KeyError) else error
                raise SonoError(f"{file}: {problem}.") from error
            except RecursionError as error:
                raise SonoError(f"{file} is nested too deeply to be an annotation.") from error
            except BadFrameError as error:
                raise SonoError(f"{file}: {error}.") from error
        if masks:
            return masks
    raise SonoError(f"{path} has no LabelMe or COCO .json, YOLO .txt or mask .png.")


def _frame_number(name: str) -> int:
    # Roboflow adds .rf. and a hash to every name.
    stem = re.split(r"[\\/]", name)[-1]
    stem = stem.split(".rf.")[0] if ".rf." in stem else Path(stem).stem
    # Our own six digits may follow any prefix. Other names can hold only the one number.
    found = re.fullmatch(r"(?:.*\D)?(\d{6})\D*", stem) or re.fullmatch(r"\D*(\d+)\D*", stem)
    if not found:
        raise ValueError(f"{name} is not named after one frame, as 000012 or frame_12 is")
    return int(found[1])


def _json(file: Path, shape: Shape) -> Iterator[tuple[str, Array]]:
    content = json.loads(file.read_bytes())
    if "shapes" in content:
        _check_size(content["imageHeight"], content["imageWidth"], shape)
        parts = [(part["label"], _labelme_region(part, shape)) for part in content["shapes"]]
        yield file.name, _paint(parts, shape)
        return
    names = {category["id"]: category["name"] for category in content["categories"]}
    for image in content["images"]:
        _check_size(image["height"], image["width"], shape)
        # COCO cannot tell a frame without cartilage from one that nobody annotated.
        if own := [part for part in content["annotations"] if part["image_id"] == image["id"]]:
            parts = [(names[part["category_id"]], _coco_region(part, shape)) for part in own]
            yield image["file_name"], _paint(parts, shape)


def _labelme_region(part: dict[str, Any], shape: Shape) -> Array:
    kind, points = part.get("shape_type") or "polygon", np.array(part["points"], float)
    if kind not in ("polygon", "rectangle"):
        raise ValueError(f"it has a {kind}. Draw polygons")
    return _fill(
        [_corners(*points.min(0), *points.max(0)) if kind == "rectangle" else points], shape
    )


def _coco_region(part: dict[str, Any], shape: Shape) -> Array:
    outline = part.get("segmentation")
    if not isinstance(outline, dict):
        x, y, width, height = (0,) * 4 if outline else part["bbox"]
        return _fill(outline or [_corners(x, y, x + width, y + height)], shape)
    _check_size(outline["size"][0], outline["size"][1], shape)
    plain = isinstance(outline["counts"], list)
    return run_lengths.decode(run_lengths.frPyObjects(outline, *shape) if plain else outline)


def _yolo(file: Path, shape: Shape) -> Iterator[tuple[str, Array]]:
    names, parts = _yolo_names(file), []
    for line in filter(str.strip, file.read_text("utf-8-sig").splitlines()):
        kind, *values = line.split()
        points = np.array(values, float).reshape(-1, 2)
        if not np.all((points > -0.01) & (points < 1.01)) or int(kind) not in names:
            raise ValueError(
                f"{line[:40]!r} is not one of the classes {names}, and shares from 0 to 1"
            )
        if len(points) == 2:
            points = _corners(*(points[0] - points[1] / 2), *(points[0] + points[1] / 2))
        parts.append((names[int(kind)], _fill([points * shape[::-1]], shape)))
    yield file.name, _paint(parts, shape)


def _yolo_names(file: Path) -> dict[int, str]:
    for path in (folder / name for folder in list(file.parents)[:3] for name in _CLASS_LISTS):
        if path.is_file():
            text = path.suffix != ".yaml"
            lines = path.read_text("utf-8-sig").strip().splitlines() if text else None
            if names := lines or read_yaml(path).get("names"):
                return names if isinstance(names, dict) else dict(enumerate(names))
    return {0: "TC", 1: "CR"}


def _image(file: Path, shape: Shape) -> Iterator[tuple[str, Array]]:
    """Pillow, unlike OpenCV, gives a palette's indices."""
    with open_image(file) as picture:
        _check_size(picture.height, picture.width, shape)
        values = np.atleast_3d(np.array(picture.convert("L") if picture.mode == "1" else picture))
    values = values[..., : 1 if values.shape[2] == 2 else 3]
    if np.ptp(values, axis=2).any() or len(np.unique(values)) > 30 or values.max() > 255:
        raise ValueError("it is a picture, not a mask with 0 for nothing, 1 for TC and 2 or more")
    yield file.name, values[..., 0].astype(np.uint8)


def _paint(parts: Sequence[tuple[str, Array]], shape: Shape) -> Array:
    """Each ring without a number gets a value of its own, so that two which touch stay two."""
    mask = np.zeros(shape, np.uint8)
    for count, (name, region) in enumerate(parts, 1):
        label = label_of(str(name))
        mask[region > 0] = UNKNOWN + count if label == UNKNOWN else label
    return mask


def _fill(polygons: Sequence[Any], shape: Shape) -> Array:
    outlines = [np.ravel(polygon).astype(float).tolist() for polygon in polygons]
    if min(map(len, outlines)) < 6 or not np.abs(np.concatenate(outlines)).max() < 4 * max(shape):
        raise ValueError("a polygon has fewer than three points, or lies far outside the picture")
    return run_lengths.decode(run_lengths.merge(run_lengths.frPyObjects(outlines, *shape)))


def _corners(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _check_size(height: int, width: int, shape: Shape) -> None:
    if (int(height), int(width)) != shape:
        raise ValueError(f"it is for a {width}x{height} picture, not {shape[1]}x{shape[0]}")
