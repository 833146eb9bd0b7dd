"""The end of an `evaluate` command: its tables, its files and its exit code."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sono_ros.arrays import Array
from sono_ros.datasets import fingerprint
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip, L
from sono_ros.evaluation.page import Page, WorstFrames
from sono_ros.evaluation.thresholds import Threshold
from sono_ros.outputs import check_replaceable
from sono_ros.params import PerceptionParams
from sono_ros.privacy import Blanker
from sono_ros.reports import report
from sono_ros.weights import ModelFolder

FAILED = 3


class Verdict:
    """Made from a command's options before the long run, so that a mistake shows at once."""

    def __init__(self, kind: str, params: PerceptionParams, options: Mapping[str, Any]):
        source, simulated, tissue = (options[name] for name in ("source", "simulated", "tissue"))
        if bool(source) == bool(simulated):
            raise SonoError("Give either labelled clips or --simulated N.")
        self.title = f"Labelled clips in {source}"
        if simulated:
            self.title = f"Simulated test seeds over {'real' if tissue else 'generated'} tissue"
        self.source, self.tissue = (Path(path) if path else None for path in (source, tissue))
        self._thresholds = [Threshold.parse(text) for text in options["require"] or ()]
        self._json, self._html = (options[n] and Path(options[n]) for n in ("out", "html"))
        if self._json and self._json == self._html:
            raise SonoError("--out and --html name the same file.")
        check_replaceable(self._html, "report")
        self._roi, self._keep_screen = params.roi, options["keep_screen"]
        self.worst = WorstFrames()
        self.models = {params.model or "shipped": params.model}
        """Each method's name, and its setting `model`. Thresholds apply to the first."""
        if other := options["against"]:
            self.models.setdefault(other, "" if other == "shipped" else other)
        self._cards = {name: ModelFolder.open(m, kind).card for name, m in self.models.items()}
        self._notes = [f"{name}: checksum {card.sha256}" for name, card in self._cards.items()]

    def blanked(self, image: Array) -> Array:
        """A frame as the report may show it."""
        return Blanker(self._roi, self._keep_screen)(image)

    def noting_the_seen(self, clips: Iterable[Clip[L]]) -> Iterator[Clip[L]]:
        """The same clips. The report names each one that a model was trained on."""
        for clip in clips:
            first = next(frame for frame, label, *_ in clip.frames() if label is not None)
            mark = fingerprint(first.image)
            for name, card in self._cards.items():
                if mark in card.clips_seen():
                    note = f"{name} was trained on {clip.group}, so that score proves nothing."
                    self._notes.append(note)
            yield clip

    def conclude(
        self, rows: Sequence[Mapping[str, Any]], illustrate: Callable[[Page], None]
    ) -> None:
        own = [row for row in rows if row["method"] == rows[0]["method"]]
        report(self.title, rows, self._json, self._notes)
        failures = [text for threshold in self._thresholds for text in threshold.failures(own)]
        if self._html:
            page = Page(self.title, [*self._notes, *(f"Failed: {f}" for f in failures)], rows)
            illustrate(page)
            page.write(self._html, self.worst)
        if failures:
            print("\n".join(f"Failed: {failure}" for failure in failures), file=sys.stderr)
            sys.exit(FAILED)
