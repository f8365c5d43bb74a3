"""Opens what the user names as data: a table, or a run's folder."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...core.errors import LabError, suggest
from ...core.runs import SETTINGS, Run
from ...core.tables.base import folded, listed
from ...monitor.evidence import Sifter
from ...monitor.readings import Readings
from ...monitor.recordings import Hints, Piece, Recording, TableRecording
from ...monitor.recordings.labels import Interval, tells_of_labels
from ...monitor.sampled import one_row_a_scan, signals_of
from .. import terminal
from ..export import spans_of
from ..verdict import settings_of


class RunRecording(Recording):
    """What the PLC saw, a row for each poll. As in the lab, a detector gets one row a scan."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self.path, self.run = path, Run(path)
        self.lab, self.drill = settings_of(self.run)
        self.columns = list(signals_of(self.lab))
        ignored = {*map(folded, hints.ignore)}
        self.signals = {name: info for name, info in signals_of(self.lab).items() if folded(name) not in ignored}
        self.period, self.label = self.lab.timing.scan, "labels.jsonl"

    @property
    def intervals(self) -> list[Interval]:
        """Its attacks and faults."""
        return [Interval(span.start, span.end) for key in ("attack", "fault") for span in spans_of(self.run, key)]

    def pieces(self, names: Sequence[str] | None = None, labelled: bool = False) -> Iterator[Piece]:
        names = tuple(self.signals if names is None else names)
        # A model that was fitted on an export knows the set points too.
        known = [folded(name) for name in (*self.columns, *self.lab.setpoints)]
        if missing := [name for name in names if folded(name) not in known]:
            raise LabError(f"{self.path}: no signal {listed(missing)}; use a model fitted on this lab's runs")
        columns = [known.index(folded(name)) for name in names]
        sifter, intervals, started = Sifter(self.lab), self.intervals, False
        for rows in self.run.blocks("seen"):
            fresh, samples = one_row_a_scan(self.lab, evidence := sifter.sift(rows))
            time = evidence.time
            matrix, breaks = np.full((len(rows), len(names)), np.nan), np.zeros(len(rows), bool)
            values = np.column_stack((samples.matrix, *(rows[name][fresh] for name in self.lab.setpoints)))
            matrix[fresh], breaks[fresh] = values[:, columns], samples.breaks
            if not started:
                breaks[fresh[:1]] = started = True
            labels = np.zeros(len(rows))
            for start, end, _ in intervals:
                labels[(time >= start) & (time <= end)] = 1
            yield Piece(Readings(names, time, matrix, breaks), labels, time[-1] / self.drill.duration, fresh, rows)
        if not started:
            raise LabError(f"{self.path}: this run recorded nothing; name another")


def open_recordings(paths: Sequence[Path], hints: Hints, wanted: Collection[str] = ()) -> list[Recording]:
    recordings: list[Recording] = []
    for path in paths:
        if path.is_dir() and not (path / SETTINGS).exists():
            raise LabError(f"{path}: a folder, but not a run's; name the files in it, like {path / '*.csv'}")
        recordings.append(RunRecording(path, hints) if path.is_dir() else TableRecording(path, hints, wanted))
        for note in recordings[-1].notes:
            terminal.notice(note)
    return recordings


def check_ignored(recordings: Sequence[Recording], hints: Hints) -> None:
    """A mistyped name would leave a column of labels among the signals."""
    columns = {folded(name): name for each in recordings for name in each.columns}
    for name in hints.ignore:
        if folded(name) not in columns and f"column{name}" not in columns and not tells_of_labels(name):
            cure = suggest(name, [*columns.values()][:100])
            raise LabError(f"{recordings[0].path}: no column '{name}' to ignore; {cure}")
