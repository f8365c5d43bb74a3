"""Turns each feature into a few grades, and says how much they tell of the class."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import floor, log, log10
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from ...core.schema import Table

# Floats with NaN for an unknown value, or text with "" for one.
Column = NDArray[Any]
Columns = Mapping[str, Column]
Codes = NDArray[np.intp]

UNKNOWN = -1  # as an index, this is the spare last cell of a table of counts
MOST_CATEGORIES = 100
_NORMAL_PERCENTILES = (5, 95)
_FEW_WORDS = 10
_PLAIN_GRADES = 4
_WHOLE_WITH_ZEROS = re.compile(r"^(-?\d+)[.,]0{1,2}$")


def folded(word: str) -> str:
    """The form in which categories and classes are compared. Programs write the code 1 as 1.0 as they please."""
    return _WHOLE_WITH_ZEROS.sub(r"\1", normalize("NFKC", word).casefold())


class Feature(Table):
    """A number is graded by `cuts`, each the top of a grade. Text has one grade for each of its `categories`."""

    name: str
    cuts: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.cuts and self.categories) or any(low >= high for low, high in pairwise(self.cuts)):
            raise ValueError("a feature has either rising cuts or categories; fit the rules again")
        return self

    @property
    def size(self) -> int:
        return len(self.categories) or len(self.cuts) + 1

    def grade(self, column: Column) -> Codes:
        if not self.categories:
            return np.where(np.isnan(column), UNKNOWN, np.searchsorted(self.cuts, column))
        grades = {folded(category): grade for grade, category in enumerate(self.categories)}
        words = column.tolist()
        spelled = {word: grades.get(folded(word), UNKNOWN) for word in set(words)}
        return np.fromiter(map(spelled.__getitem__, words), np.intp, len(words))

    def words(self, low: int, high: int) -> str:
        """That the grade is between these, both included."""
        if self.categories:
            return f"{self.name} is {self.categories[low]}"
        bounds = [f"above {self.cuts[low - 1]:.15g}"] if low else []
        bounds += [f"at most {self.cuts[high]:.15g}"] if high < len(self.cuts) else []
        return f"{self.name} is {' but '.join(bounds) or 'known'}"


def number_words(column: Column) -> tuple[tuple[str, ...], Codes]:
    """The distinct words in their commonest letter case, commonest first, and each row's place among them."""
    counts = Counter(filter(None, column.tolist()))
    spellings: dict[str, str] = {}
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        spellings.setdefault(folded(word), word)
    found = tuple(spellings.values())
    return found, Feature(name="", categories=found).grade(column) if found else np.full(len(column), UNKNOWN)


def learn_feature(name: str, column: Column, labels: Codes, grades: int, normal: int | None = None) -> Feature:
    """With a `normal` class, a number is below, within or above that class's control tolerances."""
    if column.dtype.kind != "f":
        words, which = number_words(column)
        # A column of names or serial numbers tells every row apart, and says nothing of the next.
        is_identifier = len(words) > max(_FEW_WORDS, np.count_nonzero(which != UNKNOWN) / 2)
        return Feature(name=name, categories=() if is_identifier else words[:MOST_CATEGORIES])
    known = ~np.isnan(column)
    values, which = np.unique(column[known], return_inverse=True)
    if len(values) < 2:
        return Feature(name=name)
    if normal is None and len(values) <= min(grades, _PLAIN_GRADES):
        places = list(range(1, len(values)))
    elif normal is None:
        # A feature that tells nothing alone may still do so beside another.
        places = _telling_places(tally(which, labels[known], len(values)), grades) or _even_places(which, grades)
    elif len(usual := which[labels[known] == normal]):
        low, high = np.percentile(usual, _NORMAL_PERCENTILES, method="nearest").tolist()
        places = [place for place in (low, high + 1) if 0 < place < len(values)]
    else:
        places = []
    return Feature(name=name, cuts=tuple(_plain_between(*values[place - 1 : place + 1].tolist()) for place in places))


def _telling_places(counts: Codes, grades: int) -> list[int]:
    """Cuts a table of values by class, again and again, wherever that takes away the most entropy."""
    below = np.concatenate((np.zeros_like(counts[:1]), counts.cumsum(axis=0)))

    def best_cut(start: int, end: int) -> tuple[float, int, int, int]:
        whole, left = below[end] - below[start], below[start + 1 : end] - below[start]
        gains = disorder(whole) - disorder(left) - disorder(whole - left)
        return float(gains.max()), start, start + 1 + int(gains.argmax()), end

    offers, places = [best_cut(0, len(counts))], list[int]()
    while offers and len(places) < grades - 1:
        offers.sort()
        gain, start, place, end = offers.pop()
        # Naming a place among n costs log n, and a cut that gains less has found only noise.
        if gain <= log(end - start):
            continue
        places.append(place)
        offers += [best_cut(*span) for span in ((start, place), (place, end)) if span[1] - span[0] > 1]
    return sorted(places)


def _even_places(which: Codes, grades: int) -> list[int]:
    shares = np.linspace(0, 1, min(grades, _PLAIN_GRADES) + 1)[1:-1]
    return sorted({max(int(place), 1) for place in np.quantile(which, shares, method="higher")})


def _plain_between(low: float, high: float) -> float:
    """A number of few digits near the middle, from `low` up to but not including `high`."""
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    coarsest = -floor(log10(max(abs(low), abs(high))))
    for digits in range(coarsest, coarsest + 16):
        if abs((plain := round(middle, digits)) - middle) <= reach and plain < high:
            return plain + 0.0
    return low


def tally(cells: Codes, labels: Codes, size: int) -> Codes:
    """How many rows of each class lie in each cell."""
    classes = int(labels.max(initial=0)) + 1
    return np.bincount(cells * classes + labels, minlength=size * classes).reshape(size, classes)


def disorder(counts: Codes) -> NDArray[np.float64]:
    """The entropy of the classes along the last axis, in nats, times the number of rows."""
    rows = counts.sum(axis=-1)
    return np.asarray(rows * np.log(np.maximum(rows, 1)) - (counts * np.log(np.maximum(counts, 1))).sum(axis=-1))


def informativeness(grades: Codes, labels: Codes) -> float:
    """1 + Σ P(g) Σ P(c|g) log P(c|g), to the base of the number of classes. An unknown value tells nothing."""
    known = grades != UNKNOWN
    everyone = np.bincount(labels)
    left = disorder(tally(grades[known], labels[known], int(grades.max()) + 1)).sum()
    left += disorder(everyone) * (1 - known.mean())
    return 1.0 - float(left) / len(labels) / log(max(int(np.count_nonzero(everyone)), 2))


def grade_all(features: Sequence[Feature], columns: Columns) -> Codes:
    """Feature by row."""
    return np.array([feature.grade(columns[feature.name]) for feature in features])
