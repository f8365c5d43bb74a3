"""From readings to what predictors are made of. Arrays here are by signal and then by row."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..evidence import Flags, Floats
from .model import Profile

PIECE = 256  # rows at a time, which stay in the processor's cache
# A reading counts as no further from its normal range than this many times its width, so a wild one fades soon.
_REACH, _DRIFTING_REACH = 3.0, 1e5
_STRIDE = 32


def column(values: Sequence[float] | Floats) -> Floats:
    return np.array(values, np.float64).reshape(-1, 1)


def pieces(breaks: Flags) -> Iterator[slice]:
    """Short runs of rows, with a break only at a run's start."""
    cuts = [0, *breaks.nonzero()[0].tolist(), len(breaks)]
    for begin, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007, as pairwise is slower on a single row
        for start in range(begin, end, PIECE):
            yield slice(start, min(start + PIECE, end))


class Smoother:
    """An exponentially weighted moving average that starts from zero.

    It is written as a product with a triangular matrix, which is quick both for one row and for many.
    """

    def __init__(self, rate: float) -> None:
        lag = np.arange(_STRIDE) - np.arange(_STRIDE)[:, None]
        weights = np.triu(rate * (1 - rate) ** np.abs(lag))
        self._weights = [weights[:size, :size].copy() for size in range(_STRIDE + 1)]
        self._carried = np.array((1 - rate) / rate)
        self.restart()

    def restart(self) -> None:
        self.latest: Floats = np.zeros((1, 1))

    def smooth(self, values: Floats) -> Floats:
        """`values` must be finite, and are overwritten."""
        smoothed = np.empty(values.shape)
        for start in range(0, values.shape[1], _STRIDE):
            part, out = values[:, start : start + _STRIDE], smoothed[:, start : start + _STRIDE]
            first = part[:, :1]
            first += self.latest * self._carried
            self.latest = np.matmul(part, self._weights[part.shape[1]], out)[:, -1:]
        self.latest = self.latest.copy()
        return smoothed


class Features:
    """Each signal now, one row back, and in memory: the mean of the rows before, of which recent ones count most.

    The doubt in a memory is the weight that it lacks over the weight that it has. It is large after a break or an
    outage, and fades to nothing.
    """

    def __init__(self, profiles: Sequence[Profile], memory: int) -> None:
        self._count = len(profiles)
        self._mean, self._scale = column([p.mean for p in profiles]), column([p.scale for p in profiles])
        reach = [(_DRIFTING_REACH if p.drifts else _REACH) * max(p.high - p.low, 1.0) for p in profiles]
        self._lowest = self._mean + self._scale * (column([p.low for p in profiles]) - column(reach))
        self._highest = self._mean + self._scale * (column([p.high for p in profiles]) + column(reach))
        self._smoother = Smoother(1 / memory)
        self._tiny = np.array(1e-12)
        self.restart()

    def restart(self) -> None:
        self._smoother.restart()
        self._last = np.full((self._count, 1), np.nan)

    def of(self, matrix: Floats, spare: int = 0) -> tuple[Floats, bool]:
        """The features of a piece with room for `spare` more, and whether any is missing."""
        count, rows = self._count, len(matrix)
        features = np.empty((1 + 4 * count + spare, rows))
        features[0] = 1.0
        now, last = features[1 : 1 + count], features[1 + count : 1 + 2 * count]
        memory, doubt = features[1 + 2 * count : 1 + 3 * count], features[1 + 3 * count : 1 + 4 * count]
        np.maximum(matrix.T, self._lowest, out=now)
        np.minimum(now, self._highest, out=now)
        now -= self._mean
        now /= self._scale
        last[:, :1] = self._last
        last[:, 1:] = now[:, :-1]
        self._last = now[:, -1:]

        both = features[1 : 1 + 2 * count].ravel()
        gaps = bool((total := both.dot(both)) != total)
        memory[:] = np.nan_to_num(last) if gaps else last
        doubt[:] = ~np.isnan(last) if gaps else 1.0
        sums = self._smoother.smooth(features[1 + 2 * count : 1 + 4 * count])
        weight = sums[count:] + self._tiny
        np.divide(sums[:count], weight, memory)
        np.reciprocal(weight, doubt)
        doubt -= features[0]
        return features, gaps
