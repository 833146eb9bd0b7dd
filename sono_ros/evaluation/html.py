"""One self-contained HTML report."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sono_ros.arrays import Array
from sono_ros.commands.outputs import HTML_MARK
from sono_ros.system.files import atomic_write
from sono_ros.system.reports import cell_text, tables_of

_WORST, _PICTURE_WIDTH = 6, 480
_STYLE = """body{font:15px system-ui,sans-serif;margin:2em;color:#222}
table{border-collapse:collapse;margin:1em 0}td,th{padding:.2em .7em;text-align:right}
th{border-bottom:1px solid}tr:nth-child(odd) td{background:#f3f3f3}
figure{display:inline-block;margin:.3em;vertical-align:top}img{max-width:100%}"""


class WorstFrames:
    """Each method's few worst frames, no two from one second of a clip."""

    def __init__(self) -> None:
        self.kept: dict[str, dict[object, tuple[float, str, bytes]]] = defaultdict(dict)

    def offer(
        self, method: str, moment: object, badness: float, caption: str, draw: Callable[[], Array]
    ) -> None:
        kept = self.kept[method]
        rival = moment if moment in kept or len(kept) < _WORST else min(kept, key=kept.__getitem__)
        if rival not in kept or badness > kept[rival][0]:
            picture = draw()
            zoom = _PICTURE_WIDTH / picture.shape[1]
            small = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            kept.pop(rival, None)
            kept[moment] = badness, caption, cv2.imencode(".jpg", small)[1].tobytes()


class HtmlReport:
    def __init__(self, title: str, notes: Sequence[str], rows: Sequence[Mapping[str, Any]]):
        self._parts = [
            f"{HTML_MARK}{escape(title)}</title>",
            f"<style>{_STYLE}</style><h1>{escape(title)}</h1>",
            *(f"<p>{escape(note)}</p>" for note in notes),
        ]
        for names in tables_of(rows):
            lines = [
                _row("th", names),
                *(_row("td", [cell_text(r[n]) for n in names]) for r in rows),
            ]
            self._parts.append(f"<table>{''.join(lines)}</table>")

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    @contextmanager
    def plot(self, caption: str, x: str, y: str) -> Iterator[Axes]:
        figure, data = Figure((4.8, 3.2), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlabel=x, ylabel=y)
        yield axes
        axes.grid(alpha=0.3)
        for label in axes.legend(fontsize="small").get_texts():
            label.set_parse_math(False)
        figure.savefig(data, format="png")
        self._picture("png", data.getvalue(), caption)

    def latencies(self, seconds: Mapping[str, Array]) -> None:
        with self.plot("Latency", "percentile", "time of update, ms") as axes:
            for name, times in seconds.items():
                axes.plot(range(100), 1000 * np.percentile(times, range(100)), label=name)

    def write(self, path: Path, worst: WorstFrames) -> None:
        for method, kept in worst.kept.items():
            self.heading(f"The worst frames: {method}")
            for _, caption, data in sorted(kept.values(), reverse=True):
                self._picture("jpeg", data, caption)
        with atomic_write(path) as draft:
            draft.write_text("\n".join([*self._parts, "</html>\n"]), "utf-8")

    def _picture(self, kind: str, data: bytes, caption: str) -> None:
        source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
        text = escape(caption)
        self._parts.append(
            f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>'
        )


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
