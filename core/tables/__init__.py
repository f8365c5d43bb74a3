"""Tables as people, spreadsheets and loggers save them: CSV and its kin, Parquet, and IPAL state files."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import LabError
from .base import Block, TableFile, opened
from .cells import inert
from .delimited import Delimited
from .structured import JsonLines, Parquet

__all__ = ["Block", "Row", "TableFile", "inert", "open_table", "read_numbers"]


def open_table(path: Path, wanted: Collection[str] = ()) -> TableFile:
    """Only the file's start is read here. Any `wanted` column names help to find the header."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & {".parquet", ".pq"}:
        return Parquet(path)
    if suffixes & {".xlsx", ".xls", ".ods"}:
        raise LabError(f"{path}: a workbook; save the sheet as CSV in UTF-8")
    with opened(path) as (text, _):
        is_json = text.read(1000).lstrip().startswith("{")
    return JsonLines(path) if is_json else Delimited(path, wanted)


class Row(NamedTuple):
    line: int
    values: dict[str, float]


def read_numbers(path: Path, required: Collection[str], optional: Collection[str] = ()) -> Iterator[Row]:
    """The numbers in the named columns, under the names given here whatever their letter case in the file.

    Whole numbers stay `int`, and TRUE and FALSE are 1 and 0. An optional column is left out where it is
    absent or empty. Other columns are not looked at.
    """
    table = open_table(path, [*required, *optional])
    columns = dict(zip(required, table.require(required), strict=True))
    columns |= {name: column for name in optional if (column := table.find(name))}
    for block in table.blocks():
        cells = {name: block.exact(column) for name, column in columns.items()}
        for row, line in enumerate(block.lines):
            values = {name: value for name, column in cells.items() if (value := column[row]) is not None}
            if empty := [name for name in required if name not in values]:
                raise LabError(f"{block.place(row)}: column '{empty[0]}' is empty; fill it in")
            yield Row(line, values)
