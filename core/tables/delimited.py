"""Tables in text, with a separator between the cells. polars parses them a block at a time."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl

from ..errors import LabError
from .base import BLOCK_CHARACTERS, Block, TableFile, opened, whole_lines
from .layout import BLANKS, find_layout

_START_CHARACTERS = 300_000
_MAX_QUOTED_LINES = 1000


class Delimited(TableFile):
    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        with opened(path) as (text, _):
            layout = find_layout(path, whole_lines(path, text, _START_CHARACTERS), wanted)
        super().__init__(path, layout.header)
        self.notation, self.header_line = layout.notation, layout.header_line
        self._first_line = layout.first_line
        self._padded = layout.separator == BLANKS
        self._separator = "\t" if self._padded else layout.separator

    def blocks(self, numeric: Collection[str] = ()) -> Iterator[Block]:
        line = self._first_line
        with opened(self.path) as (text, done):
            for _ in range(line - 1):
                text.readline()
            while chunk := whole_lines(self.path, text, BLOCK_CHARACTERS):
                # A quoted cell may hold line ends.
                quotes = chunk.count('"') if '"' in chunk else 0
                for _ in range(_MAX_QUOTED_LINES):
                    if quotes % 2 == 0:
                        break
                    chunk += (more := whole_lines(self.path, text, 0))
                    quotes += more.count('"')
                if self._padded:
                    chunk = "\n".join(["\t".join(each.split()) for each in chunk.split("\n")])
                frame = self._parse(chunk, line, numeric)
                if frame.height:
                    yield Block(self, frame, done(), partial(self._lines, chunk, line))
                line += chunk.count("\n")

    def _parse(self, chunk: str, line: int, numeric: Collection[str]) -> pl.DataFrame:
        """The quickest way that works: straight to numbers, or to text, or cell by cell, which finds the faults."""
        texts: dict[str, pl.DataType] = dict.fromkeys(self.names, pl.String())
        marks = self.notation.decimal_marks
        # polars would take 1.234 for a decimal, whatever the file has shown.
        typed = marks == "." or (marks == "," and not self._may_hold_point(chunk))
        schemas = [{**texts, **dict.fromkeys(numeric, pl.Float64())}] if numeric and typed else []
        # polars does not see a quotation mark after a space.
        if '"' not in chunk or f'{self._separator} "' not in chunk:
            # Its first line tells polars how wide the table is, with room for a separator that ends each row.
            content = (self._separator * len(texts) + "\n" + chunk).encode()
            for schema in (*schemas, texts):
                with suppress(pl.exceptions.PolarsError):
                    frame = pl.read_csv(
                        content,
                        has_header=False,
                        separator=self._separator,
                        schema={**schema, "": pl.String()},
                        decimal_comma=marks == "," != self._separator,
                    )
                    if frame[""].null_count() == frame.height:
                        return _without_empty_rows(frame.drop("").slice(1))
        return pl.DataFrame([cells for _, cells in self._rows(chunk, line)], texts, orient="row")

    def _may_hold_point(self, chunk: str) -> bool:
        """In a number such as 1.234, as against a date such as 1.2.2024."""
        return bool(pl.Series([chunk]).str.contains(r"\.[0-9]{3}([^0-9]|$)")[0])

    def _rows(self, chunk: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        reader = csv.reader(io.StringIO(chunk), delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                line = first_line + reader.line_num - 1
                if any(map(str.strip, cells[width:])):
                    cure = "remove the extra ones, and write decimals with a point"
                    raise LabError(f"{self.path}:{line}: {len(cells)} values under {width} column names; {cure}")
                if any(map(str.strip, cells)):
                    yield line, cells[:width] + [""] * (width - len(cells))
        except csv.Error as error:
            place = f"{self.path}:{first_line + reader.line_num - 1}"
            raise LabError(f"{place}: {error}; check the quotation marks") from error

    def _lines(self, chunk: str, first_line: int) -> list[int]:
        return [line for line, _ in self._rows(chunk, first_line)]


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        empty &= (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()
        if not empty.any():
            return frame
    return frame.filter(~empty)
