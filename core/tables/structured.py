"""Tables whose files say what their columns are: Parquet, and JSON lines such as IPAL's state files."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ..errors import LabError
from .base import BLOCK_CHARACTERS, Block, TableFile, opened, whole_lines

_BLOCK_CELLS = 2_000_000
# Of an IPAL state's other keys, these matter: its time, its label and a detector's verdict.
_IPAL_KEYS = ("timestamp", "malicious", "ids")


class Parquet(TableFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        with opened(path), self._errors():
            self._scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False, low_memory=True)
            names = self._scan.collect_schema().names()
            self._height: int = self._scan.select(pl.len()).collect().item()
        super().__init__(path, [name.strip() for name in names])

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise LabError(f"{self.path}: not a whole Parquet file; copy or write it again") from error

    def blocks(self, numeric: Collection[str] = ()) -> Iterator[Block]:
        rows = max(1, _BLOCK_CELLS // max(1, len(self.names)))
        for start in range(0, self._height, rows):
            with self._errors():
                frame = self._scan.slice(start, rows).collect()
            frame.columns = self.names
            frame = frame.with_columns(pl.col(pl.Duration).dt.total_microseconds() / 1e6)
            end = start + frame.height
            yield Block(self, frame, end / self._height, partial(range, start + 1, end + 1))


class JsonLines(TableFile):
    """One object a line. The signals of an IPAL `state` become columns. The first block settles which there are."""

    def __init__(self, path: Path) -> None:
        self.path = path
        records, _ = next(self._records())
        self._keys = list(dict.fromkeys(key for record in records.values() for key in record))
        super().__init__(path, [key.strip() for key in self._keys])

    def _records(self) -> Iterator[tuple[dict[int, dict[str, Any]], float]]:
        first = 1
        with opened(self.path) as (text, done):
            while chunk := whole_lines(self.path, text, BLOCK_CHARACTERS):
                lines = enumerate(chunk.split("\n"), first)
                yield {number: self._record(number, line) for number, line in lines if line.strip()}, done()
                first += chunk.count("\n")

    def _record(self, number: int, line: str) -> dict[str, Any]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise LabError(f"{self.path}:{number}: not a JSON object; write each state on a line of its own")
        if isinstance(state := record.get("state"), dict):
            return {key: record[key] for key in _IPAL_KEYS if key in record} | state
        return record

    def blocks(self, numeric: Collection[str] = ()) -> Iterator[Block]:
        for records, done in self._records():
            if records:
                columns = {
                    name: _column([record.get(key) for record in records.values()])
                    for name, key in zip(self.names, self._keys, strict=True)
                }
                yield Block(self, pl.DataFrame(columns), done, partial(list, records))


def _column(values: list[Any]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.Float64)
    except (TypeError, OverflowError, ValueError):
        return pl.Series([value if value is None else str(value) for value in values], dtype=pl.String)
