"""Fits rules to a labelled table: tries settings on rows that it holds out, and keeps the fewest features that do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from math import sqrt
from typing import NamedTuple

import numpy as np

from ...core.schema import known_name
from .classifier import REFUSED, Classifier, Vote
from .grading import Codes, Column, Columns, Feature, folded, grade_all, informativeness, learn_feature, number_words
from .logic import LONGEST, Sample
from .selection import best_subsets, irredundant_tests

USUAL_FEATURES = 9
MOST_FEATURES = 24
MOST_CLASSES = 100
_GRADES = (4, 8, 16)
_PURITIES = (1.0, 0.95, 0.85, 0.7)
_FOLDS = 5
_LEAST_TO_HOLD_OUT = 50  # rows; a smaller table is judged on itself
_ENOUGH_HELD_OUT = 3000  # rows, after which no more folds are tried
_MOST_TRIAL_ROWS = 30_000


@dataclass(frozen=True)
class Settings:
    """What is None is chosen on held-out rows."""

    features: int = USUAL_FEATURES
    fewer: bool = True  # whether to look for the fewest features that are enough
    accuracy: float | None = None  # that is enough; by default, within a standard error of the best
    grades: int | None = None
    purity: float | None = None
    normal: str | None = None  # the class whose control tolerances grade the numbers
    longest: int = LONGEST
    vote: Vote = "sets"
    missed: float = 5.0  # rows that a class should have had of a kind, for their absence to be a veto
    depth: int | None = 1  # rules kept for each training row; None keeps every irredundant set as it was found


class Trial(NamedTuple):
    """How rules on so many features did on held-out rows."""

    features: int
    right: float
    wrong: float
    refused: float
    rules: int


class Fit(NamedTuple):
    classifier: Classifier
    settings: Settings  # with nothing left open
    curve: list[Trial]
    held_out: int  # none if the table is too small, and the curve is of the training rows
    informativeness: dict[str, float]  # of each feature alone
    smallest_test: list[str]  # the fewest features that tell all training rows apart, if there are any and few to try


def learn_rules(
    features: Sequence[Feature], codes: Codes, labels: Codes, classes: dict[str, int], settings: Settings
) -> Classifier:
    sample = Sample(features, codes, labels, len(classes))
    sets, coverings, purity = [], [], settings.purity or 1.0
    if settings.vote != "coverings":
        sets = sample.representative_sets(settings.longest, purity)
        if settings.depth:
            sets = sample.fewest(sets, purity, settings.depth)
    if settings.vote == "coverings":
        coverings = sample.coverings(settings.longest, least_others=1)
    elif settings.vote == "cautious":
        coverings = sample.coverings(settings.longest, least_expected=settings.missed)
    return Classifier.model_construct(
        classes=classes,
        features=tuple(features),
        vote=settings.vote,
        sets=tuple(sets),
        coverings=tuple(coverings),
    )


class Examples:
    """Labelled rows, graded."""

    def __init__(self, columns: Columns, labels: Column, settings: Settings) -> None:
        names, self.labels = number_words(labels)
        self.classes = dict(zip(names, np.bincount(self.labels).tolist(), strict=True))
        places = {folded(name): place for place, name in enumerate(names)}
        normal = places.get(folded(settings.normal)) if settings.normal else None
        learned = [
            learn_feature(name, column, self.labels, settings.grades or _GRADES[1], normal)
            for name, column in columns.items()
        ]
        self.features = [feature for feature in learned if feature.cuts or feature.categories]
        self.codes = grade_all(self.features, columns)

    @property
    def usable(self) -> bool:
        return len(self.classes) > 1 and bool(self.features)

    def learn(self, settings: Settings, subset: Sequence[int] | None = None) -> Classifier:
        places = list(range(len(self.features)) if subset is None else subset)
        features = [self.features[place] for place in places]
        return learn_rules(features, self.codes[places], self.labels, self.classes, settings)


class _Trials:
    """Cross-validation. Grades and features are chosen anew in each fold, so the held-out rows have no say."""

    def __init__(self, columns: Columns, labels: Column, settings: Settings) -> None:
        self._columns, self._labels, self._settings = columns, labels, settings
        self._codes = number_words(labels)[1]
        shuffled = np.random.default_rng(0).permutation(len(labels))[:_MOST_TRIAL_ROWS]
        by_class = shuffled[np.argsort(self._codes[shuffled], kind="stable")]
        folds = min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // len(by_class)))
        self._held = [by_class[fold::_FOLDS] for fold in range(folds)]
        self._kept = [np.setdiff1d(by_class, held) for held in self._held]
        self.held_out = sum(map(len, self._held))
        if len(labels) < _LEAST_TO_HOLD_OUT:
            self._held, self._kept, self.held_out = [by_class], [by_class], 0
        self._fold, self.run = cache(self._prepare), cache(self._run)

    def _prepare(self, fold: int, grades: int) -> tuple[Examples, list[tuple[int, ...]], Codes]:
        kept, held = self._kept[fold], self._held[fold]
        columns = {name: column[kept] for name, column in self._columns.items()}
        examples = Examples(columns, self._labels[kept], replace(self._settings, grades=grades))
        subsets = list(
            best_subsets(examples.codes, examples.labels, self._settings.features) if examples.usable else ()
        )
        return examples, subsets, grade_all(examples.features, {n: each[held] for n, each in self._columns.items()})

    def _run(self, grades: int, purity: float, size: int) -> Trial:
        right, answered, rules = 0, 0, 0
        for fold, held in enumerate(self._held):
            examples, subsets, codes = self._fold(fold, grades)
            if subsets:
                subset = list(subsets[:size][-1])
                classifier = examples.learn(replace(self._settings, purity=purity), subset)
                winners = classifier.decide(codes[subset])
                truth = Feature(name="", categories=tuple(classifier.classes)).grade(self._labels[held])
                answered += int((winners != REFUSED).sum())
                right += int(((winners != REFUSED) & (winners == truth)).sum())
                rules += len(classifier.sets) + len(classifier.coverings)
        tried = sum(map(len, self._held))
        wrong, refused = answered - right, tried - answered
        return Trial(size, right / tried, wrong / tried, refused / tried, round(rules / len(self._held)))


def fit_rules(columns: Columns, labels: Column, settings: Settings | None = None) -> Fit:
    """`labels` is text, and rows without one are left out. A table that can teach nothing raises ValueError."""
    settings = settings or Settings()
    labelled = labels != ""
    columns, labels = {name: column[labelled] for name, column in columns.items()}, labels[labelled]
    _check_classes(classes := number_words(labels)[0], settings.normal)
    if not (usable := len(Examples(columns, labels, settings).features)):
        raise ValueError("no feature varies from row to row, apart from names; add columns that do")

    trials, most = _Trials(columns, labels, settings), min(settings.features, usable)
    # One number cannot tell apart more classes than it has grades.
    usual = sorted({*_GRADES, max(2 * len(classes), _GRADES[-1])})
    gradings = [settings.grades] if settings.grades else usual[:1] if settings.normal else usual
    purities = (settings.purity,) if settings.purity else _PURITIES
    # On a tie the first wins: the purest rules, and the fewest grades.
    offers = product(purities, gradings, {min(2, most), min(3, most), most} if settings.fewer else {most})
    purity, grades, _ = max(offers, key=lambda offer: trials.run(offer[1], offer[0], offer[2]).right)
    curve = [trials.run(grades, purity, size) for size in range(1, most + 1)]
    best = max(trial.right for trial in curve)
    doubt = sqrt(best * (1 - best) / trials.held_out) if trials.held_out else 0.0
    enough = min(settings.accuracy or best - doubt, best)
    size = next(trial.features for trial in curve if trial.right >= enough) if settings.fewer else most

    settings = replace(settings, features=size, accuracy=enough, grades=grades, purity=purity)
    examples = Examples(columns, labels, settings)
    *_, subset = best_subsets(examples.codes, examples.labels, size)
    alone = {
        feature.name: informativeness(codes, examples.labels)
        for feature, codes in zip(examples.features, examples.codes, strict=True)
    }
    test = next(irredundant_tests(examples.codes, examples.labels), ())
    smallest = [examples.features[place].name for place in test]
    return Fit(examples.learn(settings, subset), settings, curve, trials.held_out, alone, smallest)


def _check_classes(classes: Sequence[str], normal: str | None) -> None:
    if len(classes) < 2:
        raise ValueError(f"there is {'only one' if classes else 'no'} class; label rows of at least two")
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"{len(classes):,} classes are over the limit of {MOST_CLASSES}; name the column of labels")
    if normal:
        known_name(normal, classes, "class")
