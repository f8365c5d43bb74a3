"""Finds the separator, the header and the decimal mark of a text table, from its first lines."""

import csv
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..errors import LabError
from .base import folded
from .cells import Notation, is_number, is_text

BLANKS = " "  # as a separator: any run of spaces
# The comma comes late, as it may be a decimal mark between any of those before it.
_SEPARATORS = ("\t", ";", "|", ",", BLANKS)
_MAX_LINES_ABOVE_HEADER = 100
_SAMPLE_LINES = 300

_Rows = list[tuple[int, list[str]]]  # line numbers, and cells


class Layout(NamedTuple):
    separator: str
    header: list[str]  # "" for a column without a name
    header_line: int | None
    first_line: int  # of the data, counted from 1
    notation: Notation


def find_layout(path: Path, start: str, wanted: Collection[str]) -> Layout:
    lines = [
        (number, line)
        for number, line in enumerate(start.split("\n"), 1)
        if line.strip("".join(_SEPARATORS) + '"') and not line.lower().lstrip('"').startswith("sep=")
    ]
    if not lines:
        raise LabError(f"{path}: the file is empty; give it a header and rows")
    splits = {each: [(number, _split(line, each)) for number, line in lines[:_SAMPLE_LINES]] for each in _SEPARATORS}
    separator, at = _by_names(splits, wanted) or _by_shape(path, splits)
    rows = splits[separator]
    if at is None:
        width, numeric = _usual_width(rows), _numeric_columns(rows)
        body = rows[next((n for n, (_, cells) in enumerate(rows) if _is_data(cells, numeric, width)), 0) :]
        header, header_line, first_line = [""] * max(_filled_width(cells) for _, cells in body), None, body[0][0]
    else:
        (header_line, header), body = rows[at], rows[at + 1 :]
        first_line = header_line + 1
        if len(body) > 1 and _holds_units(body[0][1], body[1:]):
            first_line = body.pop(0)[0] + 1
        header = [header[0].removeprefix("#").strip(), *header[1:]]
    # Where commas part the cells, points start the decimals. Elsewhere the file has to show which mark it uses.
    notation = Notation("" if separator == ";" else ".").shown_by({cell for _, cells in body for cell in cells})
    return Layout(separator, header, header_line, first_line, notation)


def _split(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        return [cell.strip('"') for cell in line.split()]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _by_names(splits: dict[str, _Rows], wanted: Collection[str]) -> tuple[str, int] | None:
    """The first of the lines that hold the most of the wanted names, split in the way that shows them."""
    names = {folded(name) for name in wanted if not name.isdigit()}
    if not names:
        return None
    most, best = 0, None
    for separator, rows in splits.items():
        if separator == BLANKS and not _parts(rows, separator):
            continue
        for at, (_, cells) in enumerate(rows[:_MAX_LINES_ABOVE_HEADER]):
            found = len(names.intersection(map(folded, cells)))
            if found > most and 2 * sum(is_number(cell) and not cell.isalpha() for cell in cells) < len(cells):
                most, best = found, (separator, at)
    return best


def _by_shape(path: Path, splits: dict[str, _Rows]) -> tuple[str, int | None]:
    """The header is the line with the most different words above columns of numbers."""
    separator = next((each for each, rows in splits.items() if _parts(rows, each)), ",")
    rows = splits[separator]
    top, numeric, width = rows[:_MAX_LINES_ABOVE_HEADER], _numeric_columns(rows), _usual_width(rows)
    if not numeric or len(rows) == 1:
        at = max(range(len(top)), key=lambda n: min(sum(map(bool, top[n][1])), width))
        return separator, at if any(map(is_text, rows[at][1])) else None
    words = [len({cell for n, cell in enumerate(cells) if n in numeric and is_text(cell)}) for _, cells in top]
    at = max(range(len(top)), key=lambda n: (words[n], _filled_width(top[n][1]) >= max(numeric) + 1, -n))
    data_above = sum(_is_data(cells, numeric, width) and not is_text(cells[0]) for _, cells in rows[:at])
    if 2 * words[at] > len(numeric) and not data_above:
        return separator, at
    # pandas numbers the columns of a table that has no names.
    counted = [cell for cell in rows[0][1] if cell]
    for first in (0, 1):
        run = 0
        while run < len(counted) and counted[run] == str(first + run):
            run += 1
        if run > 3 and all(map(is_text, counted[run:])):
            return separator, 0
    if separator == "," and len(rows[0][1]) == 1 and width == 2:
        cure = "name each column, and write decimals with a point"
        raise LabError(f"{path}:{rows[0][0]}: one name stands above two values; {cure}")
    return separator, None


def _lower(rows: _Rows) -> list[list[str]]:
    """The rows that are surely below any title."""
    return [cells for _, cells in rows[len(rows) // 2 :]]


def _usual_width(rows: _Rows) -> int:
    return Counter(map(len, reversed(_lower(rows)))).most_common(1)[0][0]


def _filled_width(cells: list[str]) -> int:
    return max((n for n, cell in enumerate(cells, 1) if cell), default=0)


def _parts(rows: _Rows, separator: str) -> bool:
    lower = _lower(rows)
    if separator == BLANKS:
        return _usual_width(rows) > 1 and 2 * len(_numeric_columns(rows)) >= _usual_width(rows)
    return 2 * sum(len(cells) > 1 for cells in lower) > len(lower)


def _numeric_columns(rows: _Rows) -> set[int]:
    votes: Counter[int] = Counter()
    for cells in _lower(rows)[-30:]:
        for position, cell in enumerate(cells):
            votes[position] += is_number(cell) - is_text(cell)
    return {position for position, count in votes.items() if count > 0}


def _is_data(cells: list[str], numeric: set[int], width: int) -> bool:
    """Unlike a title, a row of data is as wide as the rest, and has no words where they have numbers."""
    own = [cell for position, cell in enumerate(cells) if position in numeric]
    return len(cells) >= width and (not numeric or sum(map(is_number, own)) > sum(map(is_text, own)))


def _holds_units(cells: list[str], below: _Rows) -> bool:
    numeric = _numeric_columns(below)
    worded = any(is_text(cell) or cell == "-" for position, cell in enumerate(cells) if position in numeric)
    return worded and not any(is_number(cell) or cell[:2].strip().isdigit() for cell in cells)
