"""How far each row is from what was learned. Nothing here has a memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..evidence import Floats
from .features import column
from .model import DOUBT, MEMORY, NOW, ONE, Bound, Profile, Relations, feature, kind_and_signal

# No single row counts for more standard deviations, so one glitch is no shift, and an alarm clears soon.
CLIP = 3.5
_DOUBTFUL_SWAYS = 3.0  # how far off the part of a memory that was never seen may be
_MOST_MISSING = 32  # in a row that the joint test still judges
_LEAST_VARIANCE = 1e-4  # of any smoothed combination of signals


def whitening(covariance: Floats, rounding: Floats) -> Floats:
    """The symmetric one, in which each whitened value still stands for its own signal."""
    # Rounding may err to one side for long, so smoothing does not lessen it.
    variances, axes = np.linalg.eigh(covariance + np.diag(rounding**2 / 4))
    return np.asarray(axes / np.sqrt(variances.clip(0) + _LEAST_VARIANCE) @ axes.T)


class Departures(NamedTuple):
    """Each is by signal and row, and is zero where a missing value leaves nothing to judge."""

    residual: Floats  # in units of the predictor's error, less what doubt and rounding could explain
    level: Floats
    whitened: Floats
    bounds: Floats  # 1 or more is out of bounds


class Residuals:
    """Predictors, their allowances and bounds are all linear in the features: one sparse matrix gives them all."""

    def __init__(
        self, profiles: Sequence[Profile], relations: Relations, bounds: Sequence[Bound], rounding: Floats
    ) -> None:
        self._count = count = len(profiles)
        self._first_product = feature(DOUBT + 1, 0, count)
        pairs = sorted({term[:2] for each in relations.predictors.values() for term in each.terms if term.first != ONE})
        self.products = len(pairs)
        self._left, self._right = np.array(pairs, np.intp).reshape(-1, 2).T.copy()
        places = {pair: self._first_product + place for place, pair in enumerate(pairs)}
        entries = [(count * 2 + signal, feature(NOW, signal, count), 1.0) for signal in range(count)]
        entries += [(count * 2 + signal, ONE, -centre) for signal, centre in enumerate(relations.centre)]

        for signal, predictor in relations.predictors.items():
            entries.append((signal, feature(NOW, signal, count), 1 / predictor.error))
            entries.append((count + signal, ONE, rounding[signal] / 2 / predictor.error))
            for first, second, coefficient in predictor.terms:
                weight = coefficient / predictor.error
                entries.append((signal, places.get((first, second), second), -weight))
                for kind, source in (kind_and_signal(index, count) for index in (first, second) if index != ONE):
                    entries.append((count + signal, ONE, abs(weight) * rounding[source] / 2))
                    if kind == MEMORY:
                        sway = _DOUBTFUL_SWAYS * profiles[source].sway
                        entries.append((count + signal, feature(DOUBT, source, count), abs(weight) * sway))

        # Slots 0 and 1 hold the ranges, and later ones the bounds that depend on a switch.
        taken = [2] * count
        for bound in bounds:
            slot = int(bound.side > 0) if bound.switch is None else taken[bound.signal]
            taken[bound.signal] += bound.switch is not None
            row = count * (3 + slot) + bound.signal
            margin = bound.margin + rounding[bound.signal] / 2
            entries.append((row, feature(NOW, bound.signal, count), bound.side / margin))
            entries.append((row, ONE, 1 - (bound.offset + rounding[bound.signal] / 2) / margin))
            if bound.switch is not None:
                entries.append((row, feature(NOW, bound.switch, count), -bound.slope / margin))
        self._slots = max(taken)

        # The last row counts the switches that are in a rare state.
        last = count * (3 + self._slots)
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
        self._most = np.zeros((count, 1))
        self._most[steady] = CLIP * column(relations.spread)
        self._least = -self._most

    def of(self, features: Floats, gaps: bool) -> Departures:
        """`features` must have room for the products."""
        count = self._count
        np.multiply(features.take(self._left, 0), features.take(self._right, 0), features[self._first_product :])
        outputs = self._matrix @ features
        residual, allowance, level = outputs[:count], outputs[count : 2 * count], outputs[2 * count : 3 * count]
        slots = outputs[3 * count : -1].reshape(self._slots, count, -1)
        complete = level
        if gaps:
            complete = self._completed(level)
            outputs[np.isnan(outputs)] = 0.0
        whitened = self._whitening.dot(complete)
        np.minimum(np.maximum(whitened, self._least, out=whitened), self._most, out=whitened)
        residual -= np.maximum(np.minimum(residual, allowance), -allowance)
        if len(rare := (outputs[-1] > 0.5).nonzero()[0]):
            # Only the ranges are known to hold then, and how long such a state lasts.
            residual[:, rare] = whitened[:, rare] = slots[2:, :, rare] = 0.0
        return Departures(residual, level, whitened, np.maximum.reduce(slots))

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
