"""Finds a table's time column, and reads it as seconds."""

import re
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .errors import LabError
from .tables import Block, TableFile
from .tables.base import folded
from .tables.cells import is_number

Floats = NDArray[np.float64]
DateOrder = Literal["day-first", "month-first"]

DAY_S = 86400.0
_NAME = re.compile(
    r"(date ?time|time ?stamp|t stamp|date|time|unix ?time|unix|epoch|elapsed|elapsed time|seconds|ts)( utc)?"
    r"( ?[(\[]?(?P<unit>ms|s|secs?|seconds|mins?|minutes|h|hrs?|hours|days|utc)[)\]]?)?"
)
_UNIT_S = {"ms": 0.001, "days": DAY_S}
_UNIT_S |= dict.fromkeys(("min", "mins", "minutes"), 60.0) | dict.fromkeys(("h", "hr", "hrs", "hours"), 3600.0)
_MONTHS = {name: str(n) for n, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}  # noqa: SIM905
_FIELD = r"[0-9]{1,4}|[a-z]{3,9}"
_DATE = rf"(?P<a>{_FIELD})[-/. ]+(?P<b>{_FIELD})[-/., ]+(?P<c>[0-9]{{1,4}})"
_CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?:[:.](?P<minute>[0-9]{1,2})(?:[:.](?P<second>[0-9]{1,2}(?:[.,][0-9]+)?))?)?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<ahead>[0-9]{2}):?(?P<ahead_minutes>[0-9]{2})?)?"
)
_STAMP = rf"^{_DATE}(?:[t_, ]+{_CLOCK})?$"
_TIME_OF_DAY = r"^[0-9]{1,2}:[0-9]{2}"
_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z")
_SPREADSHEET_EPOCH_DAYS = 25569  # spreadsheets count days from the end of 1899
_EARLIEST_S = 1e9
_LATEST_S = 1e11  # a larger Unix time is in milliseconds, microseconds or nanoseconds


def time_columns(table: TableFile, first: Block) -> list[str]:
    """Every column that tells the time, by its name or by what it holds. The best comes first."""
    named = [name for name in table.names if _NAME.fullmatch(folded(name)) or name == "t"]
    stamped = [name for name in table.names if _holds(first, name, _STAMP) or _holds(first, name, _TIME_OF_DAY)]
    stamped.sort(key=lambda name: not _holds(first, name, _STAMP))
    # The first column may hold Unix time under any name, or none.
    leading = table.names[0]
    if first.is_numeric(leading) and (first.numbers(leading) > _EARLIEST_S).all():
        named.append(leading)
    return list(dict.fromkeys(stamped + [name for name in named if _runs_on(first, name)]))


def _runs_on(block: Block, name: str) -> bool:
    """Unlike a temperature that happens to be called t, time moves one way."""
    if not block.is_numeric(name):
        return True
    steps = np.diff(values := block.numbers(name))
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return 10 * min(rises, falls) < max(rises, falls) or (len(values) == 1 and not np.isnan(values[0]))


def _holds(block: Block, name: str, pattern: str) -> bool:
    column = block.frame[name]
    if column.dtype not in (pl.String, pl.Date, pl.Datetime, pl.Time):
        return False
    cells = [cell for each in column.head(20).to_list() if each is not None and (cell := str(each).strip().lower())]
    # 1.234.567 is a number.
    return 2 * sum(bool(re.search(pattern, cell[:100])) and not is_number(cell) for cell in cells) > len(cells)


class Clock:
    """Reads the time in `columns`: the first, joined by the second if that adds the time of day to a date.

    Dates become Unix time, and one without a zone counts as UTC.
    """

    def __init__(self, table: TableFile, first: Block, columns: list[str], order: DateOrder | None = None) -> None:
        self._table, self._order = table, order
        self._name = name = columns[0]
        self.dated = _holds(first, name, _STAMP)
        self._daily = not self.dated and _holds(first, name, _TIME_OF_DAY)
        self._second = None
        if self.dated and not _holds(first, name, ":"):
            self._second = next((each for each in columns[1:] if _holds(first, each, _TIME_OF_DAY)), None)
        self._scale, self._shift = 1.0, 0.0
        if not (self.dated or self._daily):
            self._settle_unit(abs(float(np.nan_to_num(first.numbers(name)[0]))))

    def _settle_unit(self, start: float) -> None:
        match = _NAME.fullmatch(folded(self._name))
        if match and match["unit"] in _UNIT_S:
            self._scale = _UNIT_S[match["unit"]]
        elif "date" in folded(self._name) and _SPREADSHEET_EPOCH_DAYS < start < 3 * _SPREADSHEET_EPOCH_DAYS:
            self._scale, self._shift, self.dated = DAY_S, -_SPREADSHEET_EPOCH_DAYS * DAY_S, True
        while start * self._scale > _LATEST_S:
            self._scale /= 1000

    def seconds(self, block: Block) -> Floats:
        column = block.frame[self._name]
        time: Floats
        if column.dtype == pl.Datetime and not self._second:
            time = column.dt.epoch("us").to_numpy() / 1e6
        elif self._shift:
            time = (block.numbers(self._name) * self._scale + self._shift).round(2)
        elif self.dated or self._daily:
            time = self._read(self._texts(block))
        else:
            time = block.numbers(self._name) / (1 / self._scale)
        if (unread := np.isnan(time)).any():
            cell = self._texts(block)[row := int(unread.argmax())]
            cause = "is empty" if cell is None else f"holds {cell[:40]!r}, which is no time"
            like = "2024-05-31 14:30:00" if self.dated else "the rows above"
            raise LabError(f"{block.place(row)}: column '{self._name}' {cause}; write it like {like}")
        return time

    def _texts(self, block: Block) -> pl.Series:
        texts = block.texts(self._name)
        if self._second:
            return texts + " " + block.texts(self._second)
        return texts

    def _read(self, texts: pl.Series) -> Floats:
        if self._daily:
            texts = "1970-01-01 " + texts
        for spelling in _ISO:
            if re.match(r"\d{4}-", texts[0] or "") and _iso(texts.head(1), spelling).null_count() == 0:
                if (moments := _iso(texts, spelling)).null_count() == 0:
                    return np.asarray(moments.dt.epoch("us").to_numpy() / 1e6)
                break
        fields = _fields(texts)
        if self._order is None and not np.array_equal(*_both_ways(fields), equal_nan=True):
            self._order = self._settle_order()
        return _moments(fields, self._order or "day-first")

    def _settle_order(self) -> DateOrder:
        """From the whole file: a day above 12, or else rows that run on through midnight in only one reading."""
        leaps, example, before = np.zeros(2), "", np.empty((2, 0))
        for block in self._table.blocks():
            texts = self._texts(block)
            both = np.array(_both_ways(_fields(texts)))
            unread = np.isnan(both)
            if (telling := unread[0] != unread[1]).any():
                return "month-first" if unread[0, telling.argmax()] else "day-first"
            if not example and (differs := (both[0] != both[1]) & ~unread[0]).any():
                row = int(differs.argmax())
                example = f"{block.place(row)}: column '{self._name}' holds '{texts[row]}'"
            steps = np.abs(np.diff(np.hstack([before, both])))
            leaps += np.where(steps.min(axis=0) < DAY_S / 2, steps > 20 * DAY_S, False).sum(axis=1)
            before = both[:, -1:]
        if leaps.any() and not leaps.all():
            return "month-first" if leaps[0] else "day-first"
        cure = "add --dates day-first or --dates month-first, or write dates like 2024-05-31"
        raise LabError(f"{example}, an ambiguous date: no row shows whether the day or the month comes first; {cure}")


def _iso(texts: pl.Series, spelling: str) -> pl.Series:
    return texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)


def _fields(texts: pl.Series) -> pl.DataFrame:
    return texts.str.to_lowercase().str.extract_groups(_STAMP).struct.unnest()


def _both_ways(fields: pl.DataFrame) -> tuple[Floats, Floats]:
    return _moments(fields, "day-first"), _moments(fields, "month-first")


def _moments(fields: pl.DataFrame, order: DateOrder) -> Floats:
    """NaN for what is no date."""

    def number(name: str) -> Floats:
        return fields[name].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()

    def month_named(name: str) -> Floats:
        return fields[name].str.head(3).replace_strict(_MONTHS, default=None).cast(pl.Float64).to_numpy()

    def equals(name: str, text: str) -> NDArray[np.bool_]:
        return (fields[name] == text).fill_null(False).to_numpy()

    a, b, c = map(number, "abc")
    year_first = a > 31
    month_leads = ~year_first & ~np.isnan(b) & (np.isnan(a) | (order == "month-first"))
    if np.isnan(a + b).any():
        a, b = np.fmax(a, month_named("a")), np.fmax(b, month_named("b"))
    year, month = np.where(year_first, a, c), np.where(month_leads, a, b)
    day = np.where(year_first, c, np.where(month_leads, b, a))
    # As POSIX reads a year of two digits.
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))
    hour, minute, second, ahead, ahead_minutes = (
        np.nan_to_num(number(name)) for name in ("hour", "minute", "second", "ahead", "ahead_minutes")
    )
    hour = np.where(equals("half", "am"), hour % 12, np.where(equals("half", "pm"), hour % 12 + 12, hour))
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    first, following = (each.astype("M8[D]").astype(np.int64) for each in (months, months + 1))
    offset = np.where(equals("sign", "-"), -60, 60) * (60 * ahead + ahead_minutes)
    time = (first + day - 1) * DAY_S + 3600 * hour + 60 * minute + second - offset
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & ~np.isnan(year)
    return np.where(valid & (hour <= 24) & (minute < 60) & (second < 61), time, np.nan)


def spell_dates(seconds: Floats) -> pl.Series:
    moments = pl.Series((seconds * 1e6).round().astype(np.int64)).cast(pl.Datetime("us"))
    return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
