"""How far each row is from what was learned. Nothing here has a memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..evidence import Floats
from .features import column
from .model import DOUBT, KINDS, LAST, MEMORY, NOW, ONE, Bound, Profile, Relations, feature, kind_and_signal

_DOUBTFUL_SWAYS = 3.0  # how far off the part of a memory that was never seen may be
RARE_LATITUDE = 5.0  # times the margin of a bound, while a switch is in a rare state
_MOST_MISSING = 32  # in a row that the joint test still judges
_LEAST_VARIANCE = 1e-4  # of any smoothed combination of signals
# The layers of the matrix's rows, each with a row for every signal. The bounds take as many as they need.
_RESIDUAL, _ALLOWANCE, _LEVEL, _BOUNDS = range(4)


def whitening(covariance: Floats, rounding: Floats) -> Floats:
    """The symmetric one, in which each whitened value still stands for its own signal."""
    # Rounding may err to one side for long, so smoothing does not lessen it.
    variances, axes = np.linalg.eigh(covariance + np.diag(rounding**2 / 4))
    return np.asarray(axes / np.sqrt(variances.clip(0) + _LEAST_VARIANCE) @ axes.T)


class Departures(NamedTuple):
    """Each is by signal and row, and is zero where a missing value leaves nothing to judge."""

    residual: Floats  # in units of the predictor's error, less what doubt and rounding could explain
    level: Floats
    misfits: Floats  # the residuals again, and below them the whitened levels
    bounds: Floats  # 1 or more is out of bounds
    rare: NDArray[np.intp]  # the rows at which a switch is in a rare state


class Residuals:
    """Predictors, their allowances and bounds are all linear in the features: one sparse matrix gives them all."""

    def __init__(
        self, profiles: Sequence[Profile], relations: Relations, bounds: Sequence[Bound], rounding: Floats
    ) -> None:
        count = len(profiles)
        self._first_product = feature(KINDS, 0, count)
        pairs = sorted({term[:2] for each in relations.predictors.values() for term in each.terms if term.first != ONE})
        self._left, self._right = np.array(pairs, np.intp).reshape(-1, 2).T.copy()
        places = {pair: self._first_product + place for place, pair in enumerate(pairs)}
        entries = [(_LEVEL * count + signal, feature(NOW, signal, count), 1.0) for signal in range(count)]
        entries += [(_LEVEL * count + signal, ONE, -centre) for signal, centre in enumerate(relations.centre)]

        for signal, predictor in relations.predictors.items():
            entries.append((signal, feature(NOW, signal, count), 1 / predictor.error))
            entries.append((_ALLOWANCE * count + signal, ONE, rounding[signal] / 2 / predictor.error))
            for first, second, coefficient in predictor.terms:
                weight = coefficient / predictor.error
                entries.append((signal, places.get((first, second), second), -weight))
                for kind, source in (kind_and_signal(index, count) for index in (first, second) if index != ONE):
                    entries.append((_ALLOWANCE * count + signal, ONE, abs(weight) * rounding[source] / 2))
                    if kind == MEMORY:
                        sway = _DOUBTFUL_SWAYS * profiles[source].sway
                        entries.append((_ALLOWANCE * count + signal, feature(DOUBT, source, count), abs(weight) * sway))

        taken = [0] * count
        for bound in bounds:
            signal, row = bound.signal, count * (_BOUNDS + taken[bound.signal]) + bound.signal
            taken[signal] += 1
            blur = rounding[signal] * (1.0 if bound.change else 0.5)
            margin = bound.margin + blur
            entries.append((row, feature(NOW, signal, count), bound.side / margin))
            entries.append((row, ONE, 1 - (bound.offset + blur) / margin))
            if bound.change:
                entries.append((row, feature(LAST, signal, count), -bound.side / margin))
            if bound.switch is not None:
                entries.append((row, feature(NOW, bound.switch, count), -bound.slope / margin))
        slots = max(*taken, 1)

        # The last row counts the switches that are in a rare state.
        last = count * (_BOUNDS + slots)
        for signal, profile in enumerate(profiles):
            if profile.rare is not None:
                usual = profile.low + profile.high - profile.rare
                entries.append((last, feature(NOW, signal, count), 1 / (profile.rare - usual)))
                entries.append((last, ONE, -usual / (profile.rare - usual)))
        rows, columns, weights = zip(*entries, strict=True)
        self._matrix = csr_array((weights, (rows, columns)), (last + 1, self._first_product + len(pairs)))

        steady = np.array(relations.steady, np.intp)
        self._whitening = np.zeros((count, count))
        covariance = np.reshape(relations.covariance, (len(steady), len(steady)))
        self._whitening[np.ix_(steady, steady)] = whitening(covariance, rounding[steady])
        self._steady = column(np.isin(range(count), steady).astype(np.float64)) > 0
        self._precision = self._whitening @ self._whitening
        self._half = np.array(0.5)

    def of(self, features: Floats, gaps: bool) -> Departures:
        _, count, rows = features.shape
        inputs = np.empty((self._matrix.shape[1], rows))
        inputs[ONE] = 1.0
        inputs[1 : self._first_product] = features.reshape(-1, rows)
        np.multiply(inputs.take(self._left, 0), inputs.take(self._right, 0), inputs[self._first_product :])
        flat = self._matrix @ inputs
        outputs = flat[:-1].reshape(-1, count, rows)
        residual, allowance = outputs[_RESIDUAL], outputs[_ALLOWANCE]
        complete = level = outputs[_LEVEL]
        if gaps:
            complete = self._completed(level)
            flat[np.isnan(flat)] = 0.0
        residual -= np.maximum(np.minimum(residual, allowance), -allowance)
        # The whitened levels take the allowances' place, which saves a copy.
        self._whitening.dot(complete, allowance)
        misfits = flat[: 2 * count]
        bounds = np.maximum.reduce(outputs[_BOUNDS:])
        if len(rare := (flat[-1] > self._half).nonzero()[0]):
            # Too little was seen of such a state to predict anything in it.
            misfits[:, rare] = 0.0
            bounds[:, rare] /= RARE_LATITUDE
        return Departures(residual, level, misfits, bounds, rare)

    def _completed(self, level: Floats) -> Floats:
        """With each missing value set to the likeliest, given the others."""
        missing = np.isnan(level) & self._steady
        level, counts = np.nan_to_num(level), missing.sum(0)
        pull = self._precision @ level
        for size in np.unique(counts[(counts > 0) & (counts <= _MOST_MISSING)]):
            rows = np.flatnonzero(counts == size)[:, None]
            absent = missing.T[rows[:, 0]].nonzero()[1].reshape(-1, size)
            precision = self._precision[absent[:, :, None], absent[:, None, :]]
            level[absent, rows] = -np.linalg.solve(precision, pull[absent, rows][..., None])[..., 0]
        level[:, counts > _MOST_MISSING] = 0.0
        return level
