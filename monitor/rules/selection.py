"""The search for the fewest features."""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np

from .grading import UNKNOWN, Codes, disorder, tally
from .logic import LONGEST

Subset = tuple[int, ...]

# Every subset of a size is tried while that takes no more than this many passes over a row.
_EXACT_EFFORT = 10_000_000
_PASS_OVERHEAD_ROWS = 4000
# In nats. Finer cells are purer by chance alone, so each must pay for itself.
_CELL_COST = 0.5


def _affordable(features: int, size: int, rows: int) -> bool:
    return comb(features, size) * (rows + _PASS_OVERHEAD_ROWS) <= _EXACT_EFFORT


class _Partition:
    """The rows, in cells within which some features agree. Here an unknown value is a grade of its own."""

    def __init__(self, cells: Codes, labels: Codes) -> None:
        counts = tally(cells, labels, int(cells.max()) + 1)
        self._keys = np.flatnonzero(counts.any(axis=1))
        self._cells, self._labels = cells, labels
        self._costs = disorder(counts[self._keys]) + _CELL_COST
        self.cost = float(self._costs.sum())

    def _dense(self) -> Codes:
        places = np.zeros(self._keys[-1] + 1, np.intp)
        places[self._keys] = np.arange(len(self._keys))
        return places[self._cells]

    def split(self, grades: Codes, only_where_it_pays: bool) -> "_Partition":
        width, cells = int(grades.max()) + 2, self._dense()
        finer = _Partition(cells * width + grades + 1, self._labels)
        if not only_where_it_pays:
            return finer
        pays = np.bincount(finer._keys // width, finer._costs) < self._costs - 1e-9
        return _Partition(cells * width + (grades + 1) * pays[cells], self._labels)


def best_subsets(codes: Codes, labels: Codes, most: int) -> Iterator[Subset]:
    """For 1, 2 ... `most` features, those with the highest joint informativeness, less what chance would give.

    The best feature is added each time, and afresh once none adds anything. While the subsets of a size are few, all
    are tried as well, which finds features that tell only together.
    """
    count, whole = len(codes), _Partition(np.zeros(len(labels), np.intp), labels)

    def every(size: int, subset: Subset, partition: _Partition) -> Iterator[tuple[Subset, _Partition]]:
        if len(subset) == size:
            yield subset, partition
            return
        for feature in range(subset[-1] + 1 if subset else 0, count - size + len(subset) + 1):
            yield from every(size, (*subset, feature), partition.split(codes[feature], False))

    def cost(offer: tuple[Subset, _Partition]) -> float:
        return offer[1].cost

    def extended(subset: Subset, partition: _Partition) -> tuple[Subset, _Partition]:
        rest = (feature for feature in range(count) if feature not in subset)
        return min((((*subset, feature), partition.split(codes[feature], True)) for feature in rest), key=cost)

    chosen: Subset = ()
    partition, lowest = whole, whole.cost
    for size in range(1, min(most, count) + 1):
        offer = extended(chosen, partition)
        if cost(offer) >= partition.cost:
            offer = extended(chosen, whole)
        lowest = min(lowest, cost(offer))
        if 1 < size <= LONGEST and _affordable(count, size, len(labels)):
            exact = min(every(size, (), whole), key=cost)
            if cost(exact) < lowest:
                offer, lowest = exact, cost(exact)
        chosen, partition = offer
        yield chosen


def irredundant_tests(codes: Codes, labels: Codes) -> Iterator[Subset]:
    """Smallest first, the sets of features that tell apart all rows of different classes, while no part of them does.

    It stops at a size that has too many subsets to try. Rows with an unknown value are left out.
    """
    distinct = np.unique(np.vstack((codes, labels))[:, (codes != UNKNOWN).all(axis=0)], axis=1)

    def separates(subset: Subset) -> bool:
        rows = distinct[[*subset, -1]]
        changes = np.diff(rows[:, np.lexsort(rows[::-1])]) != 0
        return not (changes[-1] & ~changes[:-1].any(axis=0)).any()

    found: list[Subset] = []
    everything = tuple(range(len(codes)))
    for size in range(1, len(codes) + 1) if distinct.size and separates(everything) else ():
        if not _affordable(len(codes), size, size * distinct.shape[1]):
            return
        for subset in combinations(everything, size):
            if not any(set(test) <= set(subset) for test in found) and separates(subset):
                found.append(subset)
                yield subset
