"""What a scanner, and then a figure's editor, do to a picture."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform, smooth_field

_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)
_NAMES = ("CC", "TC", "T1", "T2", "T3", "T4", "Cr", "*", "1", "2", "3", "A", "B", "CTM", "TR", "SM")


class Scanner:
    """Gain and noise. A `wild` one adds poor contact, poor contrast, marks and compression.

    Some of its marks point at the pixels `of_interest`, as an author's do.
    """

    def __init__(
        self,
        rng: Generator,
        shape: tuple[int, int],
        wild: bool,
        of_interest: Sequence[Array] = (),
    ):
        rows, columns = shape
        extreme = 2.0 if wild else 1.0
        depth = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
        self._gain = np.exp(extreme * (rng.normal(0, 0.12) + rng.normal(-0.1, 0.14) * depth))
        self._gain = self._gain * (
            1 + 0.05 * extreme * smooth_field(rng, shape, columns / 3, rows / 2)
        )
        levels = np.linspace(0, 1, 256) ** np.exp(extreme * rng.normal(0, 0.13))
        black, white = extreme * rng.uniform(0, 0.04), 1.0
        self._noise = rng.uniform(0.002, 0.015 * extreme) * rows / 200
        self._ink, self._quality = np.zeros((2, *shape), np.uint8), 0
        if wild:
            look = rng.random()
            if look < 0.2:
                black, white = rng.uniform(0.05, 0.3), rng.uniform(0.5, 0.9)
            elif look < 0.45:
                black, white = rng.uniform(-0.25, 0), rng.uniform(1.3, 2.2)
            across = np.linspace(0, 1, columns, dtype=np.float32)
            for edge in (across, 1 - across):
                if rng.random() < 0.25:
                    self._gain *= np.clip(0.1 + (edge / rng.uniform(0.03, 0.22)) ** 1.5, 0, 1)
            self._annotate(rng, of_interest)
            self._quality = int(log_uniform(rng, 25, 95))
        self._curve = (255 * np.clip(black + (white - black) * levels, 0, 1)).astype("u1")

    def display(self, rng: Generator, brightness: Array) -> Array:
        noise = rng.random(brightness.shape, dtype=np.float32) - 0.5
        noisy = brightness * self._gain + cv2.blur(noise, (3, 1)) * (5 * self._noise)
        picture = cv2.LUT(cv2.convertScaleAbs(np.maximum(noisy, 0), alpha=255), self._curve)
        if not self._quality:
            return picture
        cv2.copyTo(self._ink[0], self._ink[1], picture)
        data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))

    def _annotate(self, rng: Generator, of_interest: Sequence[Array]) -> None:
        """`_ink` holds the marks' gray levels, and where they are."""
        rows, columns = self._ink.shape[1:]
        shade = int(rng.choice((255, 255, 225, 170, 90)))
        font, scale = _FONTS[rng.integers(len(_FONTS))], rows / 500 * rng.uniform(0.5, 1.3)
        weight = max(round(scale * rng.uniform(1, 3)), 1)
        marks = self._ink[1]

        def write(text: str, centre: Array) -> None:
            width, height = cv2.getTextSize(text, font, scale, weight)[0]
            corner = np.rint(centre + np.array([-width, height]) / 2).astype(int).tolist()
            cv2.putText(marks, text, corner, font, scale, (255,), weight)

        if rng.random() < 0.6:
            x = round(columns * rng.choice((0.01, 0.97)))
            for y in np.arange(0, rows, rows / rng.uniform(5, 14)).astype(int).tolist():
                marks[y : y + max(rows // 150, 1), x : x + columns // 50] = 255
        for height in (rng.uniform(0.85, 0.97), rng.uniform(0.03, 0.95)):
            if rng.random() < 0.4:
                letters = rng.choice(list(string.ascii_letters + " " * 9), rng.integers(3, 22))
                write("".join(letters), np.array([rng.random() * columns, height * rows]))
        anywhere = list(rng.random((rng.integers(0, 4), 2)) * (columns, rows))
        style, offset = rng.random(), rng.choice((0, -1, -1, 1)) * rng.uniform(0.04, 0.12) * rows
        reach = (
            np.array([rng.normal(0, 0.03), rng.choice((-1, 1)) * rng.uniform(0.05, 0.12)]) * rows
        )
        for point in [*(of_interest if rng.random() < 0.55 else ()), *anywhere]:
            if style < 0.55:
                write(str(rng.choice(_NAMES)), point + np.array([0, offset]))
            elif style < 0.85:
                tail, head = (np.rint(point + n * reach).astype(int).tolist() for n in (1.4, 0.4))
                cv2.arrowedLine(marks, tail, head, (255,), weight, tipLength=0.3)
            else:
                at = np.rint(point + 0.3 * reach).astype(int).tolist()
                cv2.drawMarker(marks, at, (255,), cv2.MARKER_CROSS, rows // 25)
        marks[:] = marks > 100
        self._ink[0] = shade
