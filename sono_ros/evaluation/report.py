"""What both `evaluate` commands share: the choice of clips, the tables, files and exit code."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sono_ros.arrays import Array
from sono_ros.commands.options import EvaluateOptions
from sono_ros.commands.outputs import HTML_MARK, check_replaceable
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip, L
from sono_ros.evaluation.html import HtmlReport, WorstFrames
from sono_ros.evaluation.thresholds import Threshold
from sono_ros.imaging.privacy import ScreenBlanker
from sono_ros.models.folder import ModelFolder
from sono_ros.params import PerceptionParams
from sono_ros.recordings.datasets import fingerprint
from sono_ros.system.process_tuning import reuse_large_buffers
from sono_ros.system.reports import report

FAILED = 3


class EvaluationReport:
    """Collects a run's results. Make it first, so that a bad option fails before the long run."""

    def __init__(self, params: PerceptionParams, options: EvaluateOptions):
        reuse_large_buffers()
        if bool(options.source) == bool(options.simulated):
            raise SonoError("Give either labelled clips or --simulated N.")
        self.title = f"Labelled clips in {options.source}"
        if options.simulated:
            tissue = "real" if options.tissue else "generated"
            self.title = f"Simulated test seeds over {tissue} tissue"
        self._thresholds = [Threshold.parse(text) for text in options.require or ()]
        if options.out and options.out == options.html:
            raise SonoError("--out and --html name the same file.")
        check_replaceable(options.html, HTML_MARK)
        self._params, self._options = params, options
        self.worst = WorstFrames()
        self.models = {params.model or "shipped": params.model}
        """Each method's name, and its setting `model`. Thresholds apply to the first."""
        if other := options.against:
            self.models.setdefault(other, "" if other == "shipped" else other)
        self._cards = {
            name: ModelFolder.open(m, params.node).card for name, m in self.models.items()
        }
        self._notes = [f"{name}: checksum {card.sha256}" for name, card in self._cards.items()]

    def blanked(self, image: Array) -> Array:
        """A frame as the report may show it."""
        return ScreenBlanker(self._params.roi, self._options.keep_screen)(image)

    def clips(
        self, labelled: Callable[..., Iterable[Clip[L]]], simulated: Iterable[Clip[L]]
    ) -> Iterator[Clip[L]]:
        """The clips that the options ask for. The report names any that a model was trained on."""
        options = self._options
        if not options.source:
            yield from simulated
            return
        for clip in labelled(
            options.source, self._params, options.topic, options.fps, options.split
        ):
            first = next(frame for frame, label, *_ in clip.frames() if label is not None)
            mark = fingerprint(first.image)
            for name, card in self._cards.items():
                if mark in card.clips_seen():
                    note = f"{name} was trained on {clip.group}, so that score proves nothing."
                    self._notes.append(note)
            yield clip

    def conclude(
        self, rows: Sequence[Mapping[str, Any]], illustrate: Callable[[HtmlReport], None]
    ) -> None:
        own = [row for row in rows if row["method"] == rows[0]["method"]]
        report(self.title, rows, self._options.out, self._notes)
        failures = [text for threshold in self._thresholds for text in threshold.failures(own)]
        if self._options.html:
            page = HtmlReport(self.title, [*self._notes, *(f"Failed: {f}" for f in failures)], rows)
            illustrate(page)
            page.write(self._options.html, self.worst)
        if failures:
            print("\n".join(f"Failed: {failure}" for failure in failures), file=sys.stderr)
            sys.exit(FAILED)
