"""What a cell holds: a number in one of its spellings, nothing, or text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "<na>", "nat", "null", "none")
_TRUTH = {"true": "1", "false": "0", "on": "1", "off": "0", "active": "1", "inactive": "0"}
_PLAIN = r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?"
# 1,234 or 1.234 is over a thousand in some countries, and little over one in others.
_EITHER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_GROUPED = {
    ".": r"[+-]?[1-9][0-9]{0,2}([, '\u00a0\u202f][0-9]{3})+(\.[0-9]*)?",
    ",": r"[+-]?[1-9][0-9]{0,2}([. '\u00a0\u202f][0-9]{3})+(,[0-9]*)?",
}
_NUMBER = re.compile("|".join([_PLAIN, *_GROUPED.values(), "[+-]?inf(inity)?", *_TRUTH]))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.lower().replace("\N{MINUS SIGN}", "-")))


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


class Notation(NamedTuple):
    """What a file has shown of how it writes numbers."""

    decimal_marks: str = "."
    group_marks: str = ""

    def shown_by(self, cells: Iterable[str]) -> "Notation":
        decimal, group = set(), set()
        for cell in cells:
            marks = {".", ","}.intersection(cell)
            if not marks or re.fullmatch(_EITHER, cell):
                continue
            if re.fullmatch(_PLAIN, cell, re.IGNORECASE):
                decimal |= marks
                continue
            for mark, pattern in _GROUPED.items():
                if re.fullmatch(pattern, cell):
                    decimal.add(mark)
                    group |= marks - {mark}
        return Notation("".join(sorted(decimal)) or self.decimal_marks, "".join(sorted(group - decimal)))

    def plain(self, texts: pl.Series) -> pl.Series:
        """Numbers respelled as Python spells them, and missing ones as null. What is ambiguous becomes no number."""
        texts = texts.str.to_lowercase().str.replace("\N{MINUS SIGN}", "-", literal=True)
        cell = pl.col("cell")
        pointed = cell.str.replace(",", ".", literal=True)
        either = cell.str.contains(f"^{_EITHER}$")
        respelled = pl.when(cell.is_in(MISSING)).then(None).when(cell.is_in(_TRUTH)).then(cell.replace(_TRUTH))
        for mark in self.decimal_marks:
            respelled = respelled.when(either & cell.str.contains(mark, literal=True)).then(pointed)
        for mark in {".", ","} - {*self.group_marks}:
            respelled = respelled.when(either & cell.str.contains(mark, literal=True)).then(pl.lit("ambiguous"))
        for mark, pattern in _GROUPED.items():
            ungrouped = cell.str.replace_all(f"[^-0-9{mark}]", "").str.replace(",", ".", literal=True)
            respelled = respelled.when(cell.str.contains(f"^{pattern}$")).then(ungrouped)
        return texts.to_frame("cell").select(respelled.otherwise(pointed)).to_series()


def why_no_number(cell: str) -> str:
    if re.fullmatch(_EITHER, cell):
        cure = f"write {re.sub('[.,]', '', cell)} for thousands or {cell}0 for decimals"
        return f"holds '{cell}', which can be read in two ways; {cure}"
    return f"holds {cell[:40]!r}, which is no number; write it like 1234 or -12.5"


def inert(text: str) -> str:
    """Text for a cell of a CSV file, such that no spreadsheet takes it for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(text) else text
