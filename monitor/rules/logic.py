"""Elementary classifiers: representative sets, which speak for a class, and coverings, which speak against one."""

from collections.abc import Callable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .grading import UNKNOWN, Codes, Feature

Flags = NDArray[np.bool_]
# A feature's place in the list, and its lowest and highest grade.
Condition = tuple[int, int, int]

LONGEST = 4
# Features with so many grades between them are not combined, as nearly every such rule would rest on one row.
MOST_CELLS = 500_000
_SPARE_DEPTH = 6


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    label: int
    rows: int  # training rows of the class that it matches; none, for a covering
    others: int  # and of the other classes


class Sample:
    """Graded training rows."""

    def __init__(self, features: Sequence[Feature], codes: Codes, labels: Codes, classes: int) -> None:
        self.features, self.classes = features, classes
        distinct, self._weights = np.unique(np.vstack((codes, labels)), axis=1, return_counts=True)
        self._codes, self._labels = np.ascontiguousarray(distinct[:-1]), distinct[-1]
        self._rows = RowSets(codes)
        self._members = [_as_bits(labels == label) for label in range(classes)]

    def counts(self, subset: tuple[int, ...]) -> Codes:
        """Rows by each feature's grade and then by class, less those with an unknown value."""
        shape = (*(self.features[each].size + 1 for each in subset), self.classes)
        cells = np.ravel_multi_index((*(self._codes[each] for each in subset), self._labels), shape, mode="wrap")
        counts = np.bincount(cells, self._weights, prod(shape)).reshape(shape)
        return counts[(slice(UNKNOWN),) * len(subset)].astype(np.intp)

    def _irredundant(
        self, longest: int, qualifies: Callable[[Codes], Flags], keep: Callable[[tuple[int, ...], Codes], Flags | bool]
    ) -> Iterator[Rule]:
        """Every pattern and class that qualifies while no part of the pattern does."""
        settled: dict[tuple[int, ...], Flags] = {(): np.zeros(self.classes, bool)}
        for length in range(1, longest + 1):
            shorter, settled = settled, {}
            for subset in combinations(range(len(self.features)), length):
                if length > 1 and prod(self.features[each].size for each in subset) * self.classes > MOST_CELLS:
                    continue
                counts = self.counts(subset)
                implied = np.zeros(counts.shape, bool)
                for axis in range(length):
                    implied |= np.expand_dims(shorter[subset[:axis] + subset[axis + 1 :]], axis)
                found = qualifies(counts)
                if length < longest:
                    settled[subset] = found | implied
                places = np.nonzero(found & ~implied & keep(subset, counts))
                own, everyone = counts[places].tolist(), counts[places[:-1]].sum(axis=-1).tolist()
                for *grades, label, rows, total in zip(*(each.tolist() for each in places), own, everyone, strict=True):
                    yield Rule(tuple(zip(subset, grades, grades, strict=True)), label, rows, total - rows)

    def representative_sets(self, longest: int = LONGEST, purity: float = 1.0) -> list[Rule]:
        """The irredundant patterns that match some rows of a class, and no others beyond what `purity` allows."""

        def pure(counts: Codes) -> Flags:
            return np.asarray((counts > 0) & (counts >= purity * counts.sum(axis=-1, keepdims=True)))

        return list(self._irredundant(longest, pure, lambda *_: True))

    def coverings(self, longest: int = LONGEST, least_others: int = 0, least_expected: float = 0.0) -> list[Rule]:
        """The irredundant patterns that match no row of a class.

        Most are absent by chance. So one is kept only if it matches `least_others` rows, and if the class would have
        had `least_expected` such rows were its features independent. A single grade is always kept.
        """
        sizes = np.array([members.bit_count() for members in self._members])
        shares = [self.counts((each,)) / np.maximum(sizes, 1) for each in range(len(self.features))]

        def telling(subset: tuple[int, ...], counts: Codes) -> Flags | bool:
            expected = sizes
            for each in subset:
                expected = expected[..., None, :] * shares[each]
            return len(subset) == 1 or (expected >= least_expected) & (counts.sum(-1, keepdims=True) >= least_others)

        return list(self._irredundant(longest, lambda counts: counts == 0, telling))

    def widened(self, rule: Rule, purity: float) -> Rule:
        """The rule with each number's range stretched over as many of its class's rows as `purity` allows."""
        members, conditions = self._members[rule.label], list(rule.conditions)
        rows, others = rule.rows, rule.others
        for place, (feature, low, high) in enumerate(rule.conditions):
            if self.features[feature].categories:
                continue
            rest = self._rows.matching(conditions[:place] + conditions[place + 1 :])
            bounds = [low, high]
            for side, grades in enumerate((range(low - 1, -1, -1), range(high + 1, self.features[feature].size))):
                for grade in grades:
                    added = rest & self._rows[feature, grade, grade]
                    own, total = (added & members).bit_count(), added.bit_count()
                    if own < purity * total:
                        break
                    bounds[side], rows, others = grade, rows + own, others + total - own
            conditions[place] = (feature, bounds[0], bounds[1])
        return Rule(tuple(conditions), rule.label, rows, others)

    def _broadest(self, rules: Sequence[Rule], purity: float, depth: int) -> list[Rule]:
        """Widened, and without those whose rows have all been matched `depth` times by larger ones."""
        wanting = [[members] * depth for members in self._members]  # rows matched less than once, twice ...
        kept = set()
        for rule in sorted(rules, key=lambda rule: -rule.rows):
            layers = wanting[rule.label]
            if self._rows.matching(rule.conditions) & layers[-1] and (wide := self.widened(rule, purity)) not in kept:
                kept.add(wide)
                missed = ~self._rows.matching(wide.conditions)
                layers[:] = [layer & missed | lower for layer, lower in zip(layers, [0, *layers], strict=False)]
        return sorted(kept)

    def fewest(self, rules: Sequence[Rule], purity: float, depth: int) -> list[Rule]:
        """Few wide rules, chosen greedily, that match each training row `depth` times if `rules` allow it."""
        left, chosen = self._broadest(rules, purity, depth + _SPARE_DEPTH), []
        for _ in range(depth):
            open_rows, spare = list(self._members), []
            offers = [(-rule.rows, len(rule.conditions), rule) for rule in left]
            heapify(offers)
            while offers:
                _, length, rule = heappop(offers)
                gained = self._rows.matching(rule.conditions) & open_rows[rule.label]
                offer = (-gained.bit_count(), length, rule)
                if not gained:
                    spare.append(rule)
                elif offers and offer > offers[0]:
                    heappush(offers, offer)
                else:
                    open_rows[rule.label] ^= gained
                    chosen.append(rule)
            left = spare
        return sorted(chosen, key=lambda rule: (rule.label, -rule.rows))


def _as_bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class RowSets(dict[Condition, int]):
    """By condition, the rows that meet it, one bit a row. An unknown value meets none."""

    def __init__(self, codes: Codes) -> None:
        self._codes = codes
        self.count: int = codes.shape[1]
        self._all: int = (1 << self.count) - 1

    def __missing__(self, condition: Condition) -> int:
        feature, low, high = condition
        self[condition] = _as_bits((self._codes[feature] >= low) & (self._codes[feature] <= high))
        return self[condition]

    def matching(self, conditions: Sequence[Condition]) -> int:
        rows = self._all
        for condition in conditions:
            rows &= self[condition]
        return rows

    def flags(self, conditions: Sequence[Condition]) -> Flags:
        packed = np.frombuffer(self.matching(conditions).to_bytes((self.count + 7) // 8, "little"), np.uint8)
        return np.unpackbits(packed, count=self.count, bitorder="little").view(np.bool_)
