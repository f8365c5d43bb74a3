"""From readings to what predictors are made of. Arrays here are by signal and then by row."""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from ..evidence import Flags, Floats
from .model import DOUBT, KINDS, LAST, MEMORY, NOW, Profile

_STRIDE = 16
PIECE = _STRIDE**2  # rows at a time, which stay in the processor's cache
# A reading counts as no further from its normal range than this many times its width, so a wild one fades soon.
_REACH, _DRIFTING_REACH = 3.0, 1e5
_LEAST_WEIGHT, _NEGLIGIBLE = 1e-4, 1e-13


def column(values: Sequence[float] | Floats) -> Floats:
    return np.array(values, np.float64).reshape(-1, 1)


def pieces(breaks: Flags) -> Iterator[slice]:
    """Short runs of rows, with a break only at a run's start."""
    begin = 0
    for end in (*breaks.nonzero()[0].tolist(), len(breaks)):
        while begin < end:
            yield slice(begin, begin := min(begin + PIECE, end))


class Smoother:
    """An exponentially weighted moving average that starts from zero.

    It is written as a product with a triangular matrix, which is quicker than a filter.
    """

    def __init__(self, rate: float) -> None:
        lag = np.arange(_STRIDE) - np.arange(_STRIDE)[:, None]
        self._rate, self._odds = np.array(rate), np.array((1 - rate) / rate)
        within = np.triu(rate * (1 - rate) ** np.abs(lag))
        self._within = [within[:size, :size].copy() for size in range(_STRIDE + 1)]
        self._across = np.triu(self._odds * (1 - rate) ** (_STRIDE * np.abs(lag - 1)), 1)
        self.restart()

    def restart(self) -> None:
        self._past: Floats = np.zeros((1, 1))

    def smooth(self, values: Floats) -> Floats:
        """`values` are at most a piece. They must be finite, and are overwritten."""
        rows = values.shape[1]
        if rows == 1:
            # The matrix is then just the rate, and slicing would cost more than the sum itself.
            values += self._past
            values *= self._rate
            self._past = values * self._odds
            return values
        if rows > _STRIDE and (odd := rows % _STRIDE):
            return np.hstack((self.smooth(values[:, :-odd].copy()), self.smooth(values[:, -odd:])))
        # The past enters as an addition to the first value, of the piece and of each stride in it.
        first = values[:, :1]
        first += self._past
        if rows <= _STRIDE:
            smoothed: Floats = values.dot(self._within[rows])
        else:
            strides, within, count = values.reshape(-1, _STRIDE), self._within[-1], rows // _STRIDE
            strides[:, 0] += (strides.dot(within[:, -1]).reshape(-1, count) @ self._across[:count, :count]).ravel()
            smoothed = strides.dot(within).reshape(-1, rows)
        self._past = smoothed[:, -1:] * self._odds
        return smoothed


class Features:
    """Each signal now, one row back, and in memory: the mean of the rows before, of which recent ones count most.

    The doubt in a memory is the weight that it lacks over the weight that it has. It is large after a break or an
    outage, and fades to nothing.
    """

    def __init__(self, profiles: Sequence[Profile], memory: int) -> None:
        self._mean, self._scale = column([p.mean for p in profiles]), column([p.scale for p in profiles])
        reach = [(_DRIFTING_REACH if p.drifts else _REACH) * max(p.high - p.low, 1.0) for p in profiles]
        self._lowest = self._mean + self._scale * (column([p.low for p in profiles]) - column(reach))
        self._highest = self._mean + self._scale * (column([p.high for p in profiles]) + column(reach))
        self._sums, self._lacks = Smoother(1 / memory), Smoother(1 / memory)
        self._memory = memory
        self.restart()

    def restart(self) -> None:
        self._sums.restart()
        self._lacks.restart()
        self._last = np.full(self._mean.shape, np.nan)
        self._doubtful = self._fresh = True

    def of(self, matrix: Floats) -> tuple[Floats, bool]:
        """A piece's features by kind, signal and row, and whether any is missing."""
        features = np.zeros((KINDS, len(self._mean), len(matrix)))
        now, last = features[NOW], features[LAST]
        np.minimum(np.maximum(matrix.T, self._lowest), self._highest, out=now)
        now -= self._mean
        now /= self._scale
        np.concatenate((self._last, now[:, :-1]), 1, last)
        self._last = now[:, -1:]
        gaps = isnan(np.vdot(now, last))
        features[MEMORY] = self._sums.smooth(np.where(np.isnan(last), 0.0, last) if gaps else last.copy())
        if gaps or self._doubtful:
            absent = np.isnan(last).astype(np.float64)
            if self._fresh:
                # The first row stands for the whole unseen past.
                absent[:, 0], self._fresh = self._memory, False
            lack = self._lacks.smooth(absent)
            weight = np.maximum(1 - lack, _LEAST_WEIGHT)
            features[MEMORY] /= weight
            np.divide(lack, weight, features[DOUBT])
            self._doubtful = bool(lack[:, -1].max() > _NEGLIGIBLE)
        return features, gaps
