"""The sequential tests' statistics, before any limit. Calibrating and scoring share them."""

from collections.abc import Sequence
from math import log

import numpy as np

from ..evidence import Flags, Floats
from .features import Smoother, column
from .model import LAST, NOW
from .residuals import Departures

FAST, MEDIUM, SLOW = 0.2, 0.1, 0.02  # the weight of the newest row
# No single row counts for more standard deviations, so one glitch is no shift, and an alarm clears soon.
CLIP = 4.0
PER_REPEAT, MOST_REPEATS = -log(1 - FAST), 60
# The quick tests, and then the slow ones.
SPIKE, SHIFT, NOISE, LEVEL, STUCK, CREEP, JOINT = range(7)


class Statistics:
    """They are by test, signal and row, and keep their signs."""

    def __init__(self, spread: Sequence[float]) -> None:
        self._fast, self._medium, self._slow = Smoother(FAST), Smoother(MEDIUM), Smoother(SLOW)
        self._most = CLIP * column([1.0] * len(spread) + list(spread))
        self._least = -self._most
        self._all_repeats = np.array(1 + (1 - FAST) ** MOST_REPEATS)

    def restart(self) -> None:
        for smoother in (self._fast, self._medium, self._slow):
            smoother.restart()

    def quick(self, features: Floats, departures: Departures) -> Floats:
        residual, level, misfits, _, _ = departures
        count, rows = residual.shape
        self._clipped = both = np.maximum(misfits, self._least)
        np.minimum(both, self._most, out=both)
        clipped = both[:count]
        inputs = np.concatenate((clipped, clipped * clipped, level, features[NOW] == features[LAST]))
        statistics = np.concatenate((residual, self._fast.smooth(inputs))).reshape(-1, count, rows)
        noise, stuck = statistics[NOISE], statistics[STUCK]
        np.sqrt(noise, noise)
        # The mean of k repeats is 1 - (1 - FAST)^k, so this grows by PER_REPEAT with each, up to MOST_REPEATS.
        np.log(np.subtract(self._all_repeats, stuck, stuck), stuck)
        return statistics

    def slow(self, heeded: Flags | None = None) -> tuple[Floats, Floats]:
        """For the rows last given to `quick`: the creep, and what the joint distance is made of."""
        inputs, count = self._clipped, len(self._clipped) // 2
        if heeded is not None:
            inputs *= heeded
        return self._slow.smooth(inputs[:count]), self._medium.smooth(inputs[count:])


def distance(whitened: Floats) -> Floats:
    """Mahalanobis', by row."""
    squared: Floats = np.add.reduce(whitened * whitened)
    return np.sqrt(squared)
