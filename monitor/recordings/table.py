"""A table as a recording: which columns are time, labels and signals, and where the gaps are."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...core.errors import LabError
from ...core.tables import Block, TableFile, open_table
from ...core.tables.base import folded
from ...core.times import Clock, time_columns
from ..evidence import Floats
from ..readings import Readings, SignalInfo
from .labels import label_columns, read_labels, tells_of_labels
from .recording import Hints, Piece, Recording

_TELLING_ROWS = 1000
_SHARED_TIMES = 0.2  # of the rows
_COUNTER_NAMES = ("unnamed: 0", "index", "index level 0", "row", "sample", "step", "id", "n", "no", "no.", "#")
# How much more a table must vary down its columns than along its rows, to be taken as lying on its side.
_SIDEWAYS = 10.0


class TableRecording(Recording):
    """`wanted` names help to find the header."""

    def __init__(self, path: Path, hints: Hints = Hints(), wanted: Collection[str] = ()) -> None:  # noqa: B008
        self.path, self.notes = path, []
        table = open_table(path, wanted)
        if not table.names or (first := next(table.blocks(), None)) is None:
            raise LabError(f"{path}: no rows; add some under the header")
        if columns := _rows_on_their_side(table, first):
            self.notes = [f"{path} holds one signal a line, and is read that way."]
            table = _Turned(table, columns)
            first = table.whole()
        self._table, self._unused = table, hints.unused
        first = first.head(_TELLING_ROWS)
        ignored = {column for name in hints.ignore if (column := table.find(name))}
        self.columns = table.names
        label = None if hints.label_optional and not table.find(hints.label or "") else hints.label
        self.label = next(iter(table.require([label]) if label else label_columns(table)), None)
        # tanklab's own export marks faults apart from attacks.
        self._faults = None if label else table.find("label.fault")
        times = [name for name in time_columns(table, first) if name not in ignored and name not in wanted]
        self._clock = None
        if clocks := table.require([hints.time]) if hints.time else times:
            self._clock = Clock(table, first, clocks, hints.dates)
            self.dated = self._clock.dated
        self.period, self.longest_step = self._pace(first)
        self._coarse = self._shares_times(first)
        others = {*ignored, *times, *clocks, self.label}
        self.signals = {
            name: SignalInfo()
            for name in table.names
            if name not in others and not tells_of_labels(name) and not _numbers_rows(table, first, name)
        }

    def _pace(self, first: Block) -> tuple[float | None, float]:
        """The usual step in time, and the longest that is no gap."""
        if not self._clock:
            return None, np.inf
        steps = np.diff(time := self._clock.seconds(first))
        if (back := (steps < 0).sum()) > (forward := (steps > 0).sum()) or back > max(forward / 3, 10):
            cause = "the newest row comes first" if back > 3 * forward else "the rows are not in order of time"
            raise LabError(f"{self.path}: {cause}; sort the rows from oldest to newest")
        if not len(steps := steps[steps > 0]):
            return None, np.inf
        period = float(np.median(steps))
        # Times cut to the second skip one now and then.
        tick = 1.0 if (time % 1 == 0).all() else 0.0
        # Where rows come at no fixed pace, only a step longer than most is a gap.
        paced = np.quantile(np.abs(steps / period - np.round(steps / period).clip(1)), 0.8) < 0.2
        usual = period if paced else float(np.quantile(steps, 0.9))
        return period, max(1.5 * usual, usual + tick)

    def _shares_times(self, first: Block) -> bool:
        """Whether rows come faster than the clock ticks, so that one which repeats the last is still a sample."""
        if not self._clock:
            return False
        shared = int((np.diff(self._clock.seconds(first)) == 0).sum())
        repeated = len(first) - first.frame.n_unique() if shared else 0
        return shared - repeated > _SHARED_TIMES * len(first)

    def _columns_for(self, names: Sequence[str]) -> list[str]:
        """By name or, where the names were made up from positions, by position."""
        if not _positional(names) or {*names} == self.signals.keys() - self._unused:
            return self._table.require(names)
        if len(self.signals) != len(names):
            raise LabError(
                f"{self.path}: {len(self.signals)} signals, where {len(names)} without names are expected; "
                "give every file the same columns, or --ignore the extra ones"
            )
        return list(self.signals)

    def pieces(self, names: Sequence[str] | None = None, labelled: bool = False) -> Iterator[Piece]:
        names = tuple(self.signals if names is None else names)
        columns = self._columns_for(names)
        before, count, last = np.nan, 0, np.full(len(columns), np.nan)
        for block in self._table.blocks(numeric=columns):
            time = self._clock.seconds(block) if self._clock else np.arange(count, count + len(block), dtype=float)
            steps = np.diff(time, prepend=before)
            breaks = ~((steps >= 0) & (steps <= self.longest_step))
            matrix = np.empty((len(block), len(columns)), order="F")
            for position, column in enumerate(columns):
                matrix[:, position] = self._numbers(block, column)
            labels = read_labels(block, self.label) if labelled and self.label else None
            if labels is not None and self._faults:
                labels = np.fmax(labels, read_labels(block, self._faults))
            fresh = None if self._coarse else _without_repeats(matrix, last, steps)
            yield Piece(Readings(names, time, matrix, breaks), labels, block.done, fresh)
            before, count, last = time[-1], count + len(block), matrix[-1].copy()

    def _numbers(self, block: Block, column: str) -> Floats:
        try:
            return block.numbers(column)
        except LabError as error:
            raise LabError(f"{error}, or fit with --ignore {column!r}") from error


def _without_repeats(matrix: Floats, last: Floats, steps: Floats) -> NDArray[np.intp] | None:
    """The rows that were not merely logged twice. `last` is the row before the first."""
    if not len(rows := np.flatnonzero(steps == 0)):
        return None
    now, before = matrix[rows], np.where(rows[:, None] > 0, matrix[rows - 1], last)
    same = ((now == before) | (np.isnan(now) & np.isnan(before))).all(axis=1)
    return np.delete(np.arange(len(matrix)), rows[same])


def _positional(names: Sequence[str]) -> bool:
    """Whether these names say nothing but where the columns stand."""
    return bool(names) and all(name.removeprefix("column").isdigit() for name in names)


def _numbers_rows(table: TableFile, first: Block, name: str) -> bool:
    # What a header leaves unnamed is a row number, or the nothing after a last separator.
    if table.headed and name in table.unnamed:
        return True
    if folded(name) not in _COUNTER_NAMES and (table.headed or name != table.names[0]):
        return False
    return first.is_numeric(name) and len(first) > 1 and bool(np.median(np.diff(first.numbers(name))) == 1)


def _rows_on_their_side(table: TableFile, first: Block) -> list[str]:
    """The columns that are really rows, as all are in Tennessee Eastman's d00.dat."""
    if not (2 < len(first) < len(table.names) and _positional(table.names)):
        return []
    columns = [name for name in table.names if not _numbers_rows(table, first, name)]
    if not all(map(first.is_numeric, columns)):
        return []
    matrix = np.nan_to_num([first.numbers(name) for name in columns])
    along, down = (np.abs(np.diff(matrix, axis=axis)).mean() for axis in (0, 1))
    return columns if _SIDEWAYS * along < down else []


class _Turned(TableFile):
    def __init__(self, table: TableFile, columns: list[str]) -> None:
        block = table.whole(columns)
        super().__init__(table.path, [""] * len(block))
        self._frame = pl.DataFrame(np.array([block.numbers(name) for name in columns]), self.names, orient="row")

    def blocks(self, numeric: Collection[str] = ()) -> Iterator[Block]:
        yield Block(self, self._frame, 1.0, partial(range, 1, self._frame.height + 1))
