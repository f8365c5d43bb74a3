"""Fits rules to a table file, and applies them to another."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from ...core.errors import LabError
from ...core.files import MEGABYTE, read_text, replacing
from ...core.schema import errors_of
from ...core.tables import Block, inert, open_table
from ...core.tables.cells import MISSING, is_number
from ...monitor.rules.classifier import Classifier
from ...monitor.rules.fitting import Fit, Settings, fit_rules
from ...monitor.rules.grading import Column, folded

MOST_VALUES = 50_000_000
MOST_COLUMNS = 1000
LARGEST_TABLE = 500 * MEGABYTE
LARGEST_MODEL = 100 * MEGABYTE
# Among words, these two are categories like any other.
_NO_WORD = [word for word in MISSING if word not in ("none", "-")]
_FEW_CATEGORIES = 10
_SERIAL_NAME = re.compile(r"(?i:(.*[\W_])?(id|idx|index|no|nr|number|serial|row|#)\.?|unnamed: 0)|.*[a-z](Id|ID|No)")


class TableFit(NamedTuple):
    fit: Fit
    left_out: list[str]  # columns that can teach nothing
    unlabelled: int  # rows


def _words(block: Block, name: str) -> Column:
    texts = block.texts(name).fill_null("")
    return np.where(texts.str.to_lowercase().is_in(_NO_WORD).to_numpy(), "", texts.to_numpy())


def _column(block: Block, name: str) -> Column:
    """A slip among many numbers is refused with its line. Codes such as 2, 4 and "more" are categories."""
    if block.is_numeric(name):
        has_digits = block.texts(name).str.contains(r"\d").any()
        return block.numbers(name) if has_digits else _words(block, name)
    words = _words(block, name)
    distinct = set(words.tolist())
    numbers = sum(map(is_number, distinct))
    return block.numbers(name) if numbers > max(_FEW_CATEGORIES, len(distinct) / 2) else words


def _is_serial(name: str, column: Column, headed: bool) -> bool:
    """Row numbers give the class away in a table that is sorted by class, and say nothing of the next table."""
    if column.dtype.kind != "f" or len(column) <= _FEW_CATEGORIES or not (column == column.round()).all():
        return False
    steps = np.diff(column)
    if not headed:
        return bool((steps == 1).all())
    # A measurement may be swept in steps too, so the name has a say.
    return bool(_SERIAL_NAME.fullmatch(name)) and (bool((steps == 1).all()) or _is_key(name, column))


def _is_key(name: str, column: Column) -> bool:
    return name.casefold().endswith(("id", "serial")) and len(np.unique(column)) == len(column)


def fit_table(
    path: Path, label: str, settings: Settings, ignore: Collection[str], categorical: Collection[str]
) -> TableFit:
    table = open_table(path, [label])
    if path.stat().st_size > LARGEST_TABLE:
        raise LabError(f"{path}: over the limit of {LARGEST_TABLE // MEGABYTE} MB; fit on a sample of its rows")
    (label,), left_out, as_words = table.require([label]), table.require(ignore), table.require(categorical)
    # Under a header, a column without a name is a row index.
    names = [name for name in table.names if name not in (label, *left_out, *(table.unnamed if table.headed else ()))]
    if len(names) > MOST_COLUMNS:
        raise LabError(f"{path}: {len(names):,} features are over the limit of {MOST_COLUMNS:,}; leave some out")
    block = table.whole()
    if len(block) * len(names) > MOST_VALUES:
        raise LabError(f"{path}: over the limit of {MOST_VALUES:,} values; fit on a sample of its rows")
    columns = {name: _words(block, name) if name in as_words else _column(block, name) for name in names}
    if len(columns) > 1:
        columns = {name: column for name, column in columns.items() if not _is_serial(name, column, table.headed)}
    with errors_of(f"{path}: label '{label}'"):
        fit = fit_rules(columns, labels := _words(block, label), settings)
    return TableFit(
        fit._replace(classifier=fit.classifier.model_copy(update={"label": label})),
        [name for name in names if name not in fit.informativeness],
        int((labels == "").sum()),
    )


def load_rules(path: Path) -> Classifier:
    """What `rules fit` wrote, or the rules within what `rules learn` did."""
    with errors_of(f"{path}: not rules that tanklab wrote"):
        document = from_json(read_text(path, LARGEST_MODEL))
        return Classifier.model_validate(document.get("rules", document) if isinstance(document, dict) else document)


def apply_table(path: Path, classifier: Classifier, out: Path) -> tuple[Counter[str], Counter[str]]:
    """How often each class was given, with "" for refusals; and of any labelled rows, how many came out how."""
    names = [feature.name for feature in classifier.features]
    table = open_table(path, names)
    found, label = table.require(names), table.find(classifier.label)
    given, marks = Counter[str](), Counter[str]()
    with replacing(out) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("row", "class", "rule"))
        # Classes named + and - are common, and a sign alone is no formula.
        cells = {name: inert(name) if len(name) > 1 else name for name in ("", *classifier.classes)}
        for block in table.blocks():
            columns = {
                feature.name: _words(block, name) if feature.categories else block.numbers(name)
                for feature, name in zip(classifier.features, found, strict=True)
            }
            classes, reasons = classifier.classify(columns)
            first = given.total() + 1
            writer.writerows(zip(range(first, first + len(block)), map(cells.get, classes), reasons, strict=True))
            given.update(classes)
            if label:
                pairs = zip(classes, _words(block, label).tolist(), strict=True)
                marks.update(_mark(answer, truth) for answer, truth in pairs if truth)
    return given, marks


def _mark(answer: str, truth: str) -> str:
    return "refused" if not answer else "right" if folded(answer) == folded(truth) else "wrong"
