"""Picks a few inputs for each analogue signal, by how well they predict stretches that they were not fitted on."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from ..evidence import Flags, Floats
from .model import DOUBT, MEMORY, NOW, ONE, Predictor, Profile, Term, feature, kind_and_signal

MOST_INPUTS, MOST_PRODUCTS = 12, 8
LEAST_ERROR = 0.002  # of a signal's standard deviation: no relation is trusted to be more exact
GAIN, GAIN_ROWS = 0.004, 20.0  # an input must cut the squared error by this share, and by this many rows' worth
FEARED_ROUNDING = 1e-3  # of a signal's size
_RIDGE = 1e-5
_MOST_DOUBT, _NO_MEMORY = 0.1, 100.0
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
        """Take too many, then drop those that do not earn their place. That finds inputs which only help together."""
        chosen = self._forward(given, offered.copy(), 2 * most)
        error = self._error(chosen)
        while len(chosen) > len(given):
            gram = self._total[np.ix_(chosen, chosen)]
            inverse = np.linalg.inv(gram + np.diag(_RIDGE * gram.diagonal() + 1e-12))
            worth = (inverse @ self._total[self._target, chosen]) ** 2 / inverse.diagonal()
            for weakest in len(given) + worth[len(given) :].argsort():
                fewer = chosen[:weakest] + chosen[weakest + 1 :]
                if (new := self._error(fewer)) < error * (1 + gain) or len(chosen) > len(given) + most:
                    chosen, error = fewer, new
                    break
            else:
                break
        return chosen

    def _forward(self, given: list[int], offered: Flags, most: int) -> list[int]:
        """A growing Cholesky factor keeps what the inputs so far leave unexplained."""
        total, chosen = self._total, list(given)
        variance, covariance = total.diagonal() * (1 + _RIDGE) + 1e-12, total[self._target].copy()
        offered[given] = False
        factor = np.zeros((len(given) + min(most, offered.sum()), len(total)))
        for step, row in enumerate(factor):
            if step >= len(given):
                chosen.append(int(np.where(offered, covariance**2 / variance, -1).argmax()))
            index = chosen[step]
            row[:] = (total[index] - factor[:, index] @ factor) / np.sqrt(variance[index])
            variance, covariance = (variance - row**2).clip(1e-12), covariance - row * row[self._target]
            offered[index] = False
        return chosen


def _grams(design: Floats, folds: Sequence[slice], noise: Floats) -> tuple[Floats, Floats]:
    """Rounding that is yet to come counts as noise, so that a signal which it will blur is not leant on."""
    grams = np.array([design[:, fold] @ design[:, fold].T for fold in folds])
    diagonal = np.arange(len(design))
    grams[:, diagonal, diagonal] += grams[:, ONE, ONE, None] * noise
    return grams, grams.sum(0)


def _design(profiles: Sequence[Profile], features: Floats) -> Floats:
    """A drifting signal enters only as its distance from its memory. A doubtful memory is missing."""
    design = np.vstack((np.ones(features.shape[-1]), *features[:DOUBT]))
    layers = design[1:].reshape(DOUBT, len(profiles), -1)
    layers[MEMORY][features[DOUBT] > _MOST_DOUBT] = np.nan
    for signal, profile in enumerate(profiles):
        if profile.drifts:
            layers[:, signal] -= np.where(features[DOUBT, signal] < _NO_MEMORY, features[MEMORY, signal], np.nan)
    return design


def _for_choosing(design: Floats, present: Flags) -> Floats:
    """Without the rows that lack a value or, if that leaves too few, with the gaps bridged."""
    whole = present.all(0)
    if whole.mean() >= _LEAST_PRESENT:
        return np.where(whole, design, 0.0)
    rows = np.arange(design.shape[1])
    lines = zip(design, present, strict=True)
    return np.array([np.interp(rows, rows[has], line[has]) if has.any() else 0.0 * rows for line, has in lines])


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
    profiles: Sequence[Profile], features: Floats, folds: Sequence[slice], rounding: Floats, actuators: Flags
) -> list[dict[int, Predictor]]:
    """The predictors fitted without each fold in turn, and then with all. They have the same inputs and error."""
    count = len(profiles)
    design = _design(profiles, features)
    present = ~np.isnan(design)
    # A signal that hardly moves for its size is the first to be blurred, should later data be rounded.
    feared = np.array([min(FEARED_ROUNDING * abs(each.mean) / each.scale, 0.5) for each in profiles])
    noise, feared = (
        np.concatenate(([0.0], step, step, np.zeros(count))) ** 2 / 12 for step in (rounding, rounding.clip(feared))
    )
    grams, total = _grams(_for_choosing(design, present), folds, feared)
    filled = np.nan_to_num(design, copy=False)
    varies, analogue, drifts = np.array([[each.values > 1, each.analogue, each.drifts] for each in profiles]).T
    usable = np.concatenate(([False], varies, varies, varies & ~drifts))
    multiplies = np.concatenate(([False], ~drifts, ~drifts, np.zeros(count, bool)))
    shares = present.mean(1)

    fitted: list[dict[int, Predictor]] = [{} for _ in range(len(folds) + 1)]
    for signal in np.flatnonzero(analogue).tolist():
        target = feature(NOW, signal, count)
        gain = max(GAIN, GAIN_ROWS / present[target].sum().clip(1))
        offered = usable & (shares >= _LEAST_PRESENT * max(shares[target], _LEAST_PRESENT))
        offered[target] = False
        # A controller's output follows from its own row's readings, so it would bear out any lie in them.
        offered[1 : 1 + count] &= actuators[signal] | ~(actuators & analogue)
        inputs = _Regression(grams, total, target).select([ONE], offered, MOST_INPUTS, gain)
        # The fit itself uses only rows that have all its inputs.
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
