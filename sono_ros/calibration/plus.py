"""Read the Plus toolkit's XML: a device configuration, or a probe calibration's results."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from sono_ros.arrays import Array
from sono_ros.calibration.file import CalibrationFile
from sono_ros.errors import SonoError


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise SonoError(f"Cannot read {path} as XML: {error}.") from error


def numbers_in(path: Path, element: ElementTree.Element, name: str, count: int) -> Array:
    try:
        return np.array(element.get(name, "").split(), float).reshape(count)
    except ValueError as error:
        raise SonoError(f"{path}: a {element.tag}'s {name} is not {count} numbers.") from error


def crop_origin(path: Path, root: ElementTree.Element) -> Array:
    """The screen pixel where Plus's image starts. Only a video source's crop moves it."""
    origins = set()
    for element in (*root.iter("Device"), *root.iter("DataSource")):
        if {"ClipRectangleOrigin", "ClipRectangleSize"} <= element.attrib.keys():
            origin, size = (
                numbers_in(path, element, name, max(len(element.attrib[name].split()), 2))[:2]
                for name in ("ClipRectangleOrigin", "ClipRectangleSize")
            )
            if origin.min() >= 0 and size.min() > 0:
                origins.add(tuple(origin))
    if len(origins) > 1:
        raise SonoError(f"{path} crops its video in several ways. Keep one ClipRectangleOrigin.")
    return np.array(origins.pop() if origins else (0.0, 0.0))


def read_plus(path: Path) -> CalibrationFile:
    """Read `ImageToProbe` as `image_to_marker`. The time offset is skipped: Plus applies it."""
    root = read_xml(path)
    transforms = root.findall(".//Transform[@From='Image'][@To='Probe']")
    if len(transforms) != 1:
        raise SonoError(
            f'{path} needs one Transform From="Image" To="Probe", and has {len(transforms)}.'
        )
    for source in root.iterfind(".//DataSource[@PortUsImageOrientation]"):
        if not (orientation := source.attrib["PortUsImageOrientation"]).startswith("MF"):
            raise SonoError(
                f"{path} calibrates the picture after a flip from {orientation} to MF, so it does "
                "not fit the grabbed one. Set the scanner and PortUsImageOrientation to MF."
            )
    matrix = numbers_in(path, transforms[0], "Matrix", 16).reshape(4, 4)
    origin = crop_origin(path, root)
    matrix[:3, 3] -= matrix[:3, :2] @ origin
    depth = {"image_to_marker": matrix.tolist(), "residual_mm": transforms[0].get("Error", 0)}
    return CalibrationFile.parse(
        {"format": 1, "carrier": "marker", "origin_px": origin.tolist()} | depth, path
    )
