"""What a recording is, whatever its source, and the normal rows of several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.errors import LabError
from ...core.tables.base import folded, listed
from ...core.times import DateOrder
from ...core.view import Rows
from ..evidence import Floats
from ..readings import Readings, Signals

MAX_LEARNED_VALUES = 200_000_000


class Hints(NamedTuple):
    """What the user has said about the files."""

    ignore: Sequence[str] = ()
    label: str | None = None
    time: str | None = None
    dates: DateOrder | None = None
    unused: Sequence[str] = ()  # the columns that were no signals when the model was fitted
    zones: Sequence[Sequence[str]] = ()  # the columns of zone 1, of zone 2, and so on
    commands: Sequence[str] = ()
    pair: Sequence[str] = ()
    label_optional: bool = False  # a file may lack the `label` column


class Piece(NamedTuple):
    readings: Readings
    labels: Floats | None  # by row: 0 is normal, above it an attack, NaN left empty, and below 0 marked as unknown
    done: float  # the share of the recording read so far
    fresh: NDArray[np.intp] | None = None  # the rows that bring a new sample, unless all do
    seen: Rows | None = None  # the same rows as a lab's monitor gets them

    def samples(self) -> Readings:
        """What a detector is given."""
        if (fresh := self.fresh) is None:
            return self.readings
        names, time, matrix, breaks = self.readings
        return Readings(names, time[fresh], matrix[fresh], breaks[fresh])


class Recording(ABC):
    path: Path
    columns: Sequence[str]
    signals: Signals  # the columns that may be learned from
    period: float | None  # the usual seconds between rows; without a time column, rows are counted instead
    longest_step: float = inf  # in seconds; a longer one is a gap
    dated: bool = False  # its times were written as dates
    label: str | None = None  # where its labels are, if it has any
    notes: Sequence[str] = ()  # what the user should know about how it is read

    @abstractmethod
    def pieces(self, names: Sequence[str] | None = None, labelled: bool = False) -> Iterator[Piece]:
        """The named signals, by default its own. No piece is empty, and the first row is a break."""

    def whole(self, names: Sequence[str] | None = None, every_row: bool = False) -> tuple[Readings, Floats | None]:
        """All samples at once, and their labels. With `every_row`, also the rows that bring no new sample."""
        blocks, labels, values = [], [], 0
        for read in self.pieces(names, labelled=True):
            piece = read._replace(fresh=None) if every_row else read
            blocks.append(piece.samples())
            if piece.labels is not None:
                labels.append(piece.labels if piece.fresh is None else piece.labels[piece.fresh])
            _check_size(self.path, values := values + blocks[-1].matrix.size)
        return joined(blocks), np.concatenate(labels) if labels else None


def _check_size(path: Path, values: int) -> None:
    if values > MAX_LEARNED_VALUES:
        raise LabError(f"{path}: over the limit of {MAX_LEARNED_VALUES:,} values to learn from; use fewer rows")


def joined(blocks: Sequence[Readings]) -> Readings:
    if len(blocks) == 1:
        return blocks[0]
    _, *columns = zip(*blocks, strict=True)
    return Readings(blocks[0].names, *(np.concatenate(column) for column in columns))


def normal_readings(
    recordings: Sequence[Recording], hints: Hints, notice: Callable[[str], None], first: int | None = None
) -> tuple[Signals, Readings]:
    """The rows to learn from: the `first` so many of each recording, or all, but none that is labelled an attack."""
    signals = recordings[0].signals
    if not signals:
        raise LabError(f"{recordings[0].path}: no column is left to learn from; name a table of numbers")
    blocks: list[Readings] = []
    for recording in recordings:
        readings, labels = recording.whole(list(signals))
        if len(recording.signals) > len(signals):
            known = {*map(folded, signals)}
            extra = listed([name for name in recording.signals if folded(name) not in known])
            raise LabError(f"{recordings[0].path}: no column {extra}, which {recording.path} has; --ignore it")
        readings = readings.rows(slice(first))
        if labels is not None:
            readings = _without_attacks(recording, readings, labels[:first], hints, notice)
        blocks.append(readings)
        _check_size(recording.path, sum(block.matrix.size for block in blocks))
    names, time, matrix, breaks = joined(blocks)
    if not (filled := ~np.isnan(matrix).all(axis=0)).any():
        raise LabError(f"{recordings[0].path}: no values to learn from; name a recording of normal running")
    if not filled.all():
        notice(f"Left out, as they hold no values: {listed([names[n] for n in np.flatnonzero(~filled)])}.")
        names, matrix = tuple(names[n] for n in np.flatnonzero(filled)), matrix[:, filled]
    return {name: signals[name] for name in names}, Readings(names, time, matrix, breaks)


def _without_attacks(
    recording: Recording, readings: Readings, labels: Floats, hints: Hints, notice: Callable[[str], None]
) -> Readings:
    place = f"{recording.path}: {recording.label}"
    if (unknown := labels < 0).any() and folded(str(recording.label)) not in map(folded, hints.ignore):
        raise LabError(
            f"{place} is {labels[unknown][0]:g} in {unknown.sum():,} rows, which means unlabelled, not normal; "
            f"fit on normal running or, if you know that they are normal, add --ignore {recording.label}"
        )
    if not (attacked := labels > 0).any():
        return readings
    if attacked.all():
        raise LabError(f"{place} marks every row as an attack; fit on normal running")
    notice(f"{place} marks {attacked.sum():,} rows as attacks or faults. They are left out.")
    names, time, matrix, breaks = readings
    breaks = breaks | np.concatenate(([False], attacked[:-1]))
    return Readings(names, time[~attacked], matrix[~attacked], breaks[~attacked])
