"""Fitted rules, and their vote. A stored one is plain JSON, so loading it runs no code."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator

from ...core.schema import Table, format_version
from .grading import UNKNOWN, Codes, Columns, Feature, grade_all
from .logic import LONGEST, RowSets, Rule

# Who votes: representative sets, for their class; coverings, against theirs; or sets, with coverings as a veto.
Vote = Literal["sets", "coverings", "cautious"]
REFUSED = UNKNOWN
_BLOCK_ROWS = 16384


class Answer(NamedTuple):
    label: str | None  # None is a refusal
    reasons: list[str]


class Classifier(Table):
    format: Annotated[int, format_version(1)] = 1
    classes: Annotated[dict[str, PositiveInt], Field(min_length=2)]  # with the number of training rows of each
    features: Annotated[tuple[Feature, ...], Field(min_length=1)]
    label: str = ""  # the column that held the classes
    vote: Vote = "sets"
    sets: tuple[Rule, ...] = ()
    coverings: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        sizes = dict(enumerate(feature.size for feature in self.features))
        for rule in (*self.sets, *self.coverings):
            graded = all(0 <= low <= high < sizes.get(feature, 0) for feature, low, high in rule.conditions)
            if not (graded and 0 < len(rule.conditions) <= LONGEST and 0 <= rule.label < len(self.classes)):
                raise ValueError("a rule names a feature, grade or class that is not there; fit the rules again")
        return self

    @cached_property
    def labels(self) -> list[str]:
        return list(self.classes)

    def scores(self, codes: Codes) -> NDArray[np.float64]:
        """Class by row: the mean, over the class's sets, of the share of its rows that a matching set stands for."""
        rows = RowSets(codes)
        voters = np.bincount([rule.label for rule in self.sets], minlength=len(self.classes)).clip(min=1)
        totals = self._sum(rows, self.sets, weighted=True)
        totals /= (voters * list(self.classes.values()))[:, None]
        return totals

    def objections(self, codes: Codes) -> NDArray[np.float64]:
        """Class by row: how many of the class's coverings match."""
        return self._sum(RowSets(codes), self.coverings, weighted=False)

    def _sum(self, rows: RowSets, rules: Sequence[Rule], weighted: bool) -> NDArray[np.float64]:
        totals = np.zeros((len(self.classes), rows.count))
        for rule in rules:
            if rows.matching(rule.conditions):
                totals[rule.label, rows.flags(rule.conditions)] += rule.rows if weighted else 1
        return totals

    def decide(self, codes: Codes) -> Codes:
        """For each row the place of its class, or REFUSED."""
        blocks = [codes[:, start : start + _BLOCK_ROWS] for start in range(0, codes.shape[1], _BLOCK_ROWS)]
        return np.concatenate([np.empty(0, np.intp), *map(self._decide, blocks)])

    def _decide(self, codes: Codes) -> Codes:
        winners = _sole_highest(-self.objections(codes) if self.vote == "coverings" else self.scores(codes))
        if self.vote == "cautious":
            winners[self.objections(codes)[winners, np.arange(len(winners))] > 0] = REFUSED
        return winners

    def classify(self, columns: Columns) -> tuple[list[str], list[str]]:
        """Each row's class, and in words the broadest set that voted for it. Both are empty for a refusal."""
        codes = grade_all(self.features, columns)
        rows, winners = RowSets(codes), self.decide(codes)
        reasons = np.full(len(winners), "", object)
        for rule in sorted(self.sets, key=lambda rule: rule.rows):
            reasons[rows.flags(rule.conditions) & (winners == rule.label)] = self.words(rule)
        return np.array([*self.labels, ""], object)[winners].tolist(), reasons.tolist()

    def explain(self, row: Columns, most: int = 3) -> Answer:
        """The class of one row, and the rules behind it, or behind its refusal."""
        codes = grade_all(self.features, row)
        rows, winner = RowSets(codes), int(self.decide(codes)[0])
        sets = sorted((rule for rule in self.sets if rows.matching(rule.conditions)), key=lambda rule: -rule.rows)
        coverings = [rule for rule in self.coverings if rows.matching(rule.conditions)]
        if winner != REFUSED:
            behind = [rule for rule in sets if rule.label == winner] or [r for r in coverings if r.label != winner]
            return Answer(self.labels[winner], [self.words(rule) for rule in behind[:most]])
        if not sets:
            return Answer(None, ["No rule matches."])
        if (nearest := int(_sole_highest(self.scores(codes))[0])) == REFUSED:
            return Answer(None, ["The vote is tied.", *map(self.words, sets[: most - 1])])
        doubts = [self.words(rule) for rule in coverings if rule.label == nearest]
        return Answer(None, [f"It is nearest to {self.labels[nearest]}.", *doubts[: most - 1]])

    def words(self, rule: Rule) -> str:
        premise = " and ".join(self.features[feature].words(low, high) for feature, low, high in rule.conditions)
        label = self.labels[rule.label]
        if not rule.rows:
            return f"If {premise}, then not {label} (none of its {self.classes[label]:,} examples)."
        others = f", and {rule.others:,} other{'s' * (rule.others > 1)}" if rule.others else ""
        return f"If {premise}, then {label} ({rule.rows:,} of its {self.classes[label]:,} examples{others})."


def _sole_highest(scores: NDArray[np.float64]) -> Codes:
    """A tie is a refusal, and so is no vote at all."""
    highest = np.isclose(scores, scores.max(axis=0), rtol=1e-9, atol=0).sum(axis=0)
    return np.where(highest == 1, scores.argmax(axis=0), REFUSED)
