"""What every kind of table has: named columns, read a block of rows at a time."""

import gzip
import io
import re
import unicodedata
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import LabError
from .cells import Notation, why_no_number

MAX_COLUMNS = 10_000
MAX_LINE_LENGTH = 1_000_000
BLOCK_CHARACTERS = 4_000_000
_NAMES_IN_A_MESSAGE = 8


def folded(name: str) -> str:
    """The form in which column names are compared."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _squeezed(name: str) -> str:
    return folded(name).replace(" ", "")


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_IN_A_MESSAGE
    return ", ".join(names[:_NAMES_IN_A_MESSAGE]) + (f" and {more} more" if more > 0 else "")


@contextmanager
def opened(path: Path) -> Iterator[tuple[TextIO, Callable[[], float]]]:
    """The file's text, and a function that tells what share of it has been read."""
    try:
        with path.open("rb") as raw:
            if not raw.seekable():
                raise LabError(f"{path}: a pipe cannot be read twice; save it as a file first")
            size = path.stat().st_size or 1
            unpacked = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(unpacked, encoding="utf-8-sig") as text:
                yield text, lambda: raw.tell() / size
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise LabError(f"{path}: not a whole gzip file; copy or pack it again") from error
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}; check the file name") from error
    except UnicodeDecodeError as error:
        raise LabError(f"{path}: not UTF-8 text; save it as CSV in UTF-8") from error


def whole_lines(path: Path, text: TextIO, characters: int) -> str:
    """About so many characters, up to the end of a line."""
    chunk = text.read(characters)
    rest = text.readline(MAX_LINE_LENGTH)
    if len(chunk) - chunk.rfind("\n") + len(rest) > MAX_LINE_LENGTH:
        raise LabError(f"{path}: a line of over {MAX_LINE_LENGTH:,} characters; check the file name")
    return chunk + rest


class Block:
    """Some rows of a table, without the empty ones. `done` is the share of the file read so far."""

    def __init__(
        self, table: "TableFile", frame: pl.DataFrame, done: float, lines: Callable[[], Sequence[int]]
    ) -> None:
        self.frame, self.done = frame, done
        self._table, self._lines = table, lines

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def lines(self) -> Sequence[int]:
        return self._lines()

    def head(self, rows: int) -> "Block":
        return Block(self._table, self.frame.head(rows), self.done, lambda: self.lines[:rows])

    def place(self, row: int) -> str:
        return f"{self._table.path}:{self.lines[row]}"

    def texts(self, name: str) -> pl.Series:
        """Stripped, and null where empty."""
        column = self.frame[name]
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise LabError(f"{self._table.path}: column '{name}' holds {column.dtype}; give each value its own column")
        return column.cast(pl.String).str.strip_chars().replace("", None)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """NaN where the value is missing or infinite. A cell that is no number is refused."""
        column = self.frame[name]
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            column = self._plain(name)
        values = column.cast(pl.Float64).to_numpy()
        return np.where(np.isinf(values), np.nan, values)

    def exact(self, name: str) -> list[float | None]:
        """As `numbers`, but whole numbers keep every digit, and a missing value is None."""
        return [
            None if text is None else int(text) if re.fullmatch(r"[+-]?\d{1,99}", text) else float(text)
            for text in self._plain(name)
        ]

    def is_numeric(self, name: str) -> bool:
        try:
            self.numbers(name)
        except LabError:
            return False
        return True

    def _plain(self, name: str) -> pl.Series:
        texts = self.texts(name)
        if self._table.notation.decimal_marks == "." and texts.cast(pl.Float64, strict=False).is_finite().all(
            ignore_nulls=False
        ):
            return texts
        plain = self._table.notation.plain(texts)
        wrong = plain.cast(pl.Float64, strict=False).is_null() & plain.is_not_null()
        if wrong.any():
            row = wrong.arg_true()[0]
            raise LabError(f"{self.place(row)}: column '{name}' {why_no_number(texts[row])}")
        return plain


class TableFile(ABC):
    """A column without a name in the file is called `column1`, `column2` and so on, after its position."""

    notation = Notation()
    header_line: int | None = None

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        if len(header) > MAX_COLUMNS:
            raise LabError(f"{path}: over the limit of {MAX_COLUMNS:,} columns; keep only those that you need")
        self.path = path
        self.headed = any(header)
        self.names: list[str] = []
        self.unnamed: set[str] = set()
        self._by_folded: dict[str, list[str]] = {}
        self._by_squeezed: dict[str, list[str]] = {}
        for position, given in enumerate(header, 1):
            name = given or f"column{position}"
            namesakes = self._by_folded.setdefault(folded(name), [])
            namesakes.append(f"{name} (column {position})" if namesakes else name)
            self.names.append(namesakes[-1])
            self._by_squeezed.setdefault(_squeezed(name), []).append(namesakes[-1])
            if not given:
                self.unnamed.add(name)

    @property
    def _header_place(self) -> str:
        return f"{self.path}:{self.header_line}" if self.header_line else str(self.path)

    def find(self, name: str) -> str | None:
        """The column that `name` spells, in any letter case. Without a header, 3 stands for column3."""
        found = self._by_folded.get(folded(name if self.headed or not name.isdigit() else f"column{name}"), [])
        found = found or self._by_squeezed.get(_squeezed(name), [])
        if len(found) > 1:
            raise LabError(f"{self._header_place}: {len(found)} columns are named '{name}'; keep only one")
        return found[0] if found else None

    def require(self, names: Collection[str]) -> list[str]:
        found = [self.find(name) for name in names]
        if missing := [f"'{name}'" for name, column in zip(names, found, strict=True) if column is None]:
            cure = f"the header must name {listed([*names])}"
            raise LabError(f"{self._header_place}: no column {listed(missing)}; {cure}")
        return [column for column in found if column]

    @abstractmethod
    def blocks(self, numeric: Collection[str] = ()) -> Iterator[Block]:
        """Never an empty block. Naming the columns that are wanted only as `numbers` makes it much quicker."""

    def whole(self, numeric: Collection[str] = ()) -> Block:
        """All rows as one block."""
        blocks = list(self.blocks(numeric))
        if not blocks:
            raise LabError(f"{self.path}: no rows; add some under the header")
        frame = pl.concat([block.frame for block in blocks], how="vertical_relaxed")
        return Block(self, frame, 1.0, lambda: [line for block in blocks for line in block.lines])
