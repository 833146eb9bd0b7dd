"""What a scanner, and then a video's editor, do to a picture."""

import string

import cv2
import numpy as np

from sono_ros.arrays import Array
from sono_ros.simulation.noise import log_uniform, smooth_field


class Scanner:
    """Gain and noise. A `wild` one adds poor contact, a ruler, subtitles and compression."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int], wild: bool):
        rows, columns = shape
        extreme = 2.0 if wild else 1.0
        depth = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
        self._gain = np.exp(extreme * (rng.normal(0, 0.12) + rng.normal(-0.08, 0.14) * depth))
        self._gain = self._gain * (
            1 + 0.04 * extreme * smooth_field(rng, shape, columns / 3, rows / 2)
        )
        gamma, black = np.exp(extreme * rng.normal(0, 0.12)), extreme * rng.uniform(0, 0.04)
        self._curve = (255 * (black + (1 - black) * np.linspace(0, 1, 256) ** gamma)).astype("u1")
        self._noise = rng.uniform(0.002, 0.02 * extreme) * rows / 200
        self._ink, self._quality = np.zeros(shape, np.uint8), 0
        self._cover = np.ones(shape, np.uint8)
        if wild:
            if rng.random() < 0.3:
                edge = np.linspace(0, 1, columns, dtype=np.float32)[:: rng.choice((-1, 1))]
                self._gain = self._gain * np.clip(0.3 + edge / rng.uniform(0.03, 0.15), 0, 1)
            self._annotate(rng)
            self._quality = int(log_uniform(rng, 18, 90))

    def display(self, rng: np.random.Generator, brightness: Array) -> Array:
        noise = rng.random(brightness.shape, dtype=np.float32) - 0.5
        noisy = brightness * self._gain + cv2.blur(noise, (3, 1)) * (5 * self._noise)
        picture = cv2.LUT(cv2.convertScaleAbs(np.maximum(noisy, 0), alpha=255), self._curve)
        if not self._quality:
            return picture
        picture = np.maximum(picture * self._cover, self._ink)
        data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))

    def _annotate(self, rng: np.random.Generator) -> None:
        rows, columns = self._ink.shape
        if rng.random() < 0.7:
            x = round(columns * rng.choice((0.01, 0.97)))
            for y in np.arange(0, rows, rows / rng.uniform(5, 14)).astype(int).tolist():
                self._ink[y : y + max(rows // 150, 1), x : x + columns // 50] = 220
        for height in (rng.uniform(0.85, 0.97), rng.uniform(0.05, 0.95)):
            if rng.random() < 0.6:
                letters = rng.choice(list(string.ascii_letters + " " * 9), rng.integers(3, 28))
                scale = rows / 500 * rng.uniform(0.6, 1.3)
                at = (round(columns * rng.uniform(0, 0.5)), round(rows * height))
                text, font = "".join(letters), cv2.FONT_HERSHEY_SIMPLEX
                cv2.putText(self._ink, text, at, font, scale, (255,), max(rows // 220, 1))
                if height > 0.85 and rng.random() < 0.4:
                    width, tall = cv2.getTextSize(text, font, scale, 1)[0]
                    self._cover[at[1] - tall - 2 : at[1] + tall // 2, at[0] : at[0] + width] = 0
