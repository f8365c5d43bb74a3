"""Reads a table of sensors' places and readings."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import LabError
from ...core.tables import Block, open_table
from .layout import Floats, Indices, Layout

COLUMNS = ("x", "y", "reading")
TIME_COLUMNS = ("time", "time_s", "timestamp", "t", "snapshot")
LEAST_SENSORS = 9  # fewer can hardly prove a source, and would only ever say that there is none
LARGEST = 1e100


class Snapshot(NamedTuple):
    time: float | str | None  # as the file has it
    layout: Layout
    readings: Floats


def read_snapshots(path: Path, time_column: str | None = None) -> list[Snapshot]:
    """One for each value of the time column, in the order of the file. A sensor without a reading is left out."""
    table = open_table(path, [*COLUMNS, *([time_column] if time_column else ())])
    columns = table.require(COLUMNS)
    timed = table.require([time_column])[0] if time_column else next(filter(None, map(table.find, TIME_COLUMNS)), None)
    block = table.whole(columns)
    x, y, readings = map(block.numbers, columns)
    for name, values in zip(COLUMNS, (x, y, readings), strict=True):
        if (huge := abs(values) > LARGEST).any():
            raise LabError(f"{block.place(int(huge.argmax()))}: column '{name}' is beyond {LARGEST:g}; correct it")
    read = ~np.isnan(readings)
    if (unplaced := read & np.isnan(x + y)).any():
        raise LabError(f"{block.place(int(unplaced.argmax()))}: a reading without a place; fill in x and y")
    places = x + 1j * y

    everything = np.flatnonzero(read)
    # Where no sensor is there twice, a time column only says when each was read.
    single = not timed or (not time_column and len(np.unique(places[read])) == len(everything))
    snapshots: list[Snapshot] = []
    for time, rows in [(None, everything)] if single else _by_time(block, str(timed), everything):
        where = f"{path}:" if time is None else f"{path}: at {timed} {time},"
        distinct = len(np.unique(places[rows]))
        if distinct < LEAST_SENSORS:
            cure = f"locating needs at least {LEAST_SENSORS}{'' if single else ' with the same time'}"
            raise LabError(f"{where} {distinct} sensors have a reading; {cure}")
        if 4 * distinct < 3 * len(rows):
            cure = "for a series, add a column `time`, or name yours with --time"
            raise LabError(f"{where} {len(rows)} readings come from only {distinct} places; {cure}")
        same = snapshots and np.array_equal(snapshots[-1].layout.places, places[rows])
        snapshots.append(Snapshot(time, snapshots[-1].layout if same else Layout(places[rows]), readings[rows]))
    return snapshots


def _by_time(block: Block, column: str, rows: Indices) -> list[tuple[float | str | None, Indices]]:
    times = block.exact(column) if block.is_numeric(column) else block.texts(column).to_list()
    grouped: dict[float | str | None, list[int]] = {}
    for row in rows.tolist():
        if times[row] is None:
            raise LabError(f"{block.place(row)}: column '{column}' is empty; fill it in")
        grouped.setdefault(times[row], []).append(row)
    return [(time, np.array(group)) for time, group in grouped.items()] or [(None, rows)]
