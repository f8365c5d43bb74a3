"""Picks a few inputs for each analogue signal, by how well they predict stretches that they were not fitted on."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from ..evidence import Flags, Floats
from .model import DOUBT, MEMORY, NOW, ONE, Predictor, Profile, Term, feature, kind_and_signal

MOST_INPUTS, MOST_PRODUCTS = 8, 6
LEAST_ERROR = 0.002  # of a signal's standard deviation: no relation is trusted to be more exact
GAIN, GAIN_ROWS = 0.01, 20.0  # an input must cut the squared error by this share, and by this many rows' worth
_RIDGE = 1e-5
_PATIENCE = 3  # inputs that may fail before the search ends
_MOST_DOUBT = 0.1
_LEAST_PRESENT = 0.7  # of the target's rows, for an input
_OUTLYING = 4.0


class _Regression:
    """Least squares for one column on others, from each fold's sums of products."""

    def __init__(self, grams: Floats, total: Floats, target: int) -> None:
        self._grams, self._total, self._target = grams, total, target
        self._least = LEAST_ERROR**2 * total[target, target] + 1e-300

    def coefficients(self, inputs: list[int]) -> Floats:
        """Without each fold in turn, and then with all."""
        both = np.array([*inputs, self._target])
        grams = self._grams[:, both[:, None], both]
        rest = grams.sum(0) - np.concatenate((grams, np.zeros_like(grams[:1])))
        # The ridge is scaled by the whole, as a rare input may be constant in all folds but one.
        ridge = np.diag(_RIDGE * rest[-1].diagonal()[:-1] + 1e-12)
        return np.asarray(np.linalg.solve(rest[:, :-1, :-1] + ridge, rest[:, :-1, -1:])[..., 0])

    def _error(self, inputs: list[int]) -> float:
        both = np.array([*inputs, self._target])
        weights = np.column_stack((self.coefficients(inputs)[:-1], -np.ones(len(self._grams))))
        return float(np.einsum("fi,fij,fj", weights, self._grams[:, both[:, None], both], weights) + self._least)

    def select(self, given: list[int], offered: Flags, most: int, gain: float) -> list[int]:
        """Forward selection. A growing Cholesky factor keeps what the chosen inputs leave unexplained."""
        total, offered = self._total, offered.copy()
        variance, covariance = total.diagonal() * (1 + _RIDGE) + 1e-12, total[self._target].copy()
        factor = np.empty((0, len(total)))
        chosen: list[int] = []

        def take(index: int) -> None:
            nonlocal factor, variance, covariance
            row = (total[index] - factor[:, index] @ factor) / np.sqrt(variance[index])
            factor = np.vstack((factor, row))
            variance, covariance = (variance - row**2).clip(1e-12), covariance - row * row[self._target]
            chosen.append(index)
            offered[index] = False

        for index in given:
            take(index)
        error, failures = self._error(chosen), 0
        while len(chosen) < len(given) + most and failures < _PATIENCE and offered.any():
            best = int(np.where(offered, covariance**2 / variance, -1).argmax())
            if (new := self._error([*chosen, best])) < error * (1 - gain):
                take(best)
                error = new
            else:
                offered[best] = False
                failures += 1
        return chosen


def _grams(design: Floats, folds: Sequence[slice], noise: Floats) -> tuple[Floats, Floats]:
    """Rounding that is yet to come counts as noise, so that a signal which it will blur is not leant on."""
    grams = np.array([design[:, fold] @ design[:, fold].T for fold in folds])
    diagonal = np.arange(len(design))
    grams[:, diagonal, diagonal] += grams[:, ONE, ONE, None] * noise
    return grams, grams.sum(0)


def _design(profiles: Sequence[Profile], features: Floats) -> Floats:
    """A drifting signal enters only as its distance from its memory. A doubtful memory is missing."""
    count = len(profiles)
    design = features[: feature(DOUBT, 0, count)].copy()
    layers = design[1:].reshape(DOUBT, count, -1)
    layers[MEMORY][features[feature(DOUBT, 0, count) :] > _MOST_DOUBT] = np.nan
    for signal, profile in enumerate(profiles):
        if profile.drifts:
            doubt = features[feature(DOUBT, signal, count)]
            layers[:, signal] -= np.where(doubt < 1e6, features[feature(MEMORY, signal, count)], np.nan)
    return design


def _terms(profiles: Sequence[Profile], target: int, pairs: list[tuple[int, int]], weights: Floats) -> Iterator[Term]:
    """In the features themselves, with the memories put back."""
    count = len(profiles)
    if profiles[target].drifts:
        yield Term(ONE, feature(MEMORY, target, count), 1.0)
    for (first, second), weight in zip(pairs, weights.tolist(), strict=True):
        yield Term(first, second, weight)
        if second != ONE and profiles[source := kind_and_signal(second, count)[1]].drifts:
            yield Term(ONE, feature(MEMORY, source, count), -weight)


def _robust_error(residuals: Floats, least: float) -> float:
    error = np.inf
    for _ in range(4):
        error = np.sqrt(np.minimum(residuals**2, (_OUTLYING * error) ** 2).mean() + least**2)
    return float(error)


def fit_predictors(
    profiles: Sequence[Profile], features: Floats, folds: Sequence[slice], rounding: Floats
) -> list[dict[int, Predictor]]:
    """The predictors fitted without each fold in turn, and then with all. They have the same inputs and error."""
    count = len(profiles)
    design = _design(profiles, features)
    present = ~np.isnan(design)
    noise = np.concatenate(([0.0], rounding**2 / 12, rounding**2 / 12, np.zeros(count)))
    filled = np.nan_to_num(design, copy=False)
    grams, total = _grams(filled, folds, noise)
    varies, drifts = np.array([[each.values > 1, each.drifts] for each in profiles]).T
    usable = np.concatenate(([False], varies, varies, varies & ~drifts))
    multiplies = np.concatenate(([False], ~drifts, ~drifts, np.zeros(count, bool)))
    shares = present.mean(1)

    fitted: list[dict[int, Predictor]] = [{} for _ in range(len(folds) + 1)]
    for signal in (signal for signal, profile in enumerate(profiles) if profile.analogue):
        target = feature(NOW, signal, count)
        gain = max(GAIN, GAIN_ROWS / present[target].sum().clip(1))
        offered = usable & (shares >= _LEAST_PRESENT * max(shares[target], _LEAST_PRESENT))
        offered[target] = False
        inputs = _Regression(grams, total, target).select([ONE], offered, MOST_INPUTS, gain)
        # The choice took missing values for average ones. The fit itself uses whole rows only.
        while (whole := present[[target, *inputs]].all(0)).sum() < 10 * len(inputs) and len(inputs) > 1:
            inputs.pop()
        if whole.sum() < 10:
            continue
        pairs = [(ONE, index) for index in inputs]
        pairs += combinations_with_replacement(sorted(index for index in inputs if multiplies[index]), 2)
        first, second = np.array([*pairs, (ONE, target)]).T
        own = filled[first] * filled[second] * whole
        regression = _Regression(*_grams(own, folds, noise[second] * (first == ONE)), len(pairs))
        products = np.arange(len(own)) < len(pairs)
        chosen = regression.select(list(range(len(inputs))), products, MOST_PRODUCTS, 2 * gain)
        coefficients = regression.coefficients(chosen)
        residuals = [own[-1, fold] - each @ own[chosen, fold] for fold, each in zip(folds, coefficients, strict=False)]
        least = LEAST_ERROR * max(np.sqrt(np.mean(own[-1, whole] ** 2)), LEAST_ERROR)
        error = _robust_error(np.concatenate(residuals)[whole], least)
        for predictors, weights in zip(fitted, coefficients, strict=True):
            terms = _terms(profiles, signal, [pairs[index] for index in chosen], weights)
            predictors[signal] = Predictor(terms=tuple(terms), error=error)
    return fitted
