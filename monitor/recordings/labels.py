"""Which rows are attacks: by a column of labels, or by a file of intervals."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.errors import LabError
from ...core.files import MEGABYTE
from ...core.tables import Block, TableFile, open_table
from ...core.tables.base import folded, opened
from ...core.tables.cells import MISSING, is_number
from ...core.times import Clock, DateOrder
from ..evidence import Floats

# The first that a table has is its label. None of them is ever a signal, nor is any of `_BESIDE_LABELS`.
_LABEL_NAMES = (
    *("label", "labels", "att flag", "malicious", "normal/attack", "attack", "is attack", "attack flag"),
    *("attack label", "anomaly", "is anomaly", "faultnumber", "fault", "is fault"),
    *("outlier", "is outlier", "attacked", "under attack", "ground truth", "class"),
)
_BESIDE_LABELS = re.compile(r"changepoint|ids|(label|true)\..*|attack (p\d+|type|cat|name|id|lab(el|le)\b.*)")
_NORMAL_WORDS = ("normal", "benign", "false", "no", "none", "no attack", "ok")
_UNKNOWN_WORDS = ("unknown", "unlabelled", "unlabeled")
_STARTS = ("start", "start_s", "begin", "from", "start time", "starting time")
_ENDS = ("end", "end_inclusive", "end_s", "stop", "to", "end time", "ending time")
_LARGEST_ATTACK_LIST = 50 * MEGABYTE


def label_columns(table: TableFile) -> list[str]:
    return [name for known in _LABEL_NAMES for name in table.names if folded(name) == known]


def tells_of_labels(name: str) -> bool:
    return folded(name) in _LABEL_NAMES or bool(_BESIDE_LABELS.fullmatch(folded(name)))


def read_labels(block: Block, name: str) -> Floats:
    """As `Piece.labels`. Any word but one such as "normal" names an attack."""
    if block.frame[name].dtype != pl.String:
        return block.numbers(name)
    words = block.texts(name).str.to_lowercase().fill_null("")
    meanings = {word: _meaning(word) for word in words.unique()}
    return words.replace_strict(meanings, return_dtype=pl.Float64).to_numpy()


def _meaning(word: str) -> float:
    if word in _NORMAL_WORDS:
        return 0.0
    if word in MISSING or word in _UNKNOWN_WORDS:
        return np.nan
    try:
        return float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return float(not is_number(word) or word not in ("off", "inactive"))


class Interval(NamedTuple):
    """An attack, with both ends included."""

    start: float
    end: float
    file: str | None = None  # the name of the recording that it is in


def read_intervals(path: Path, dates: DateOrder | None = None) -> list[Interval] | None:
    """From IPAL's list of attacks, or a table with a start and an end. None if it is some other table."""
    if ".json" in map(str.lower, path.suffixes):
        with opened(path) as (text, _):
            content = text.read(_LARGEST_ATTACK_LIST)
        if content.lstrip().startswith("["):
            return _in_order(path, _listed_attacks(path, content))
    table = open_table(path, [*_STARTS, *_ENDS])
    start, end = (next(filter(None, map(table.find, names)), None) for names in (_STARTS, _ENDS))
    if not start or not end:
        return None
    block = table.whole()
    starts, ends = (Clock(table, block, [name], dates).seconds(block).tolist() for name in (start, end))
    files = block.texts(column).to_list() if (column := table.find("file")) else [None] * len(block)
    return _in_order(path, list(map(Interval, starts, ends, files)))


def _listed_attacks(path: Path, content: str) -> list[Interval]:
    try:
        return [Interval(float(each["start"]), float(each["end"])) for each in json.loads(content)]
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        cure = f'write up to {_LARGEST_ATTACK_LIST // MEGABYTE} MB like [{{"start": 300, "end": 720}}], in seconds'
        raise LabError(f"{path}: not a list of attacks; {cure}") from error


def _in_order(path: Path, intervals: list[Interval]) -> list[Interval]:
    for number, interval in enumerate(intervals, 1):
        if not interval.start <= interval.end:
            raise LabError(f"{path}: attack {number} ends before it starts; correct its times")
    return intervals
