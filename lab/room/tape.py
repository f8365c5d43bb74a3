"""Records a stretch of a lab that runs on, as a run that begins at time zero."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ...core.runs import RunWriter
from ...core.view import Rows


class Tape:
    """Any thread may write to it. While no run is being recorded, what it is given is dropped."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._open = ExitStack()
        self._writer: RunWriter | None = None
        self._origin = 0.0
        self._latest: dict[str, Rows] = {}  # by table; the row of the first moment comes before the run begins

    @property
    def failure(self) -> str | None:
        writer = self._writer
        return writer.failure if writer else None

    def begin(self, writer: RunWriter, origin: float) -> None:
        with self._lock:
            self._writer, self._origin = self._open.enter_context(writer), origin
            for table, rows in self._latest.items():
                self.append(table, rows)

    def end(self) -> None:
        with self._lock:
            self._writer = None
            self._open.close()

    def append(self, table: str, rows: Rows) -> None:
        with self._lock:
            self._latest[table] = rows
            if self._writer:
                rows = rows[rows["time_s"] >= self._origin]
                rows["time_s"] -= self._origin
                self._writer.append(table, rows)

    def log(self, journal: str, entry: Mapping[str, Any]) -> None:
        """`time_s` is on the lab's clock."""
        with self._lock:
            if self._writer:
                self._writer.log(journal, {**entry, "time_s": max(round(entry["time_s"] - self._origin, 3), 0.0)})
