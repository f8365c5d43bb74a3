"""The sequential tests' statistics, before any limit. Calibrating and scoring share them."""

import numpy as np

from ..evidence import Floats
from .features import Smoother
from .residuals import CLIP, Departures

FAST, SLOW = 0.2, 0.03  # the weight of the newest row
# The layers of the statistics. The creep test comes after the others, as it heeds what they find.
SPIKE, SHIFT, NOISE, LEVEL, STUCK, JOINT, CREEP = range(7)


class Statistics:
    def __init__(self) -> None:
        self._fast, self._slow = Smoother(FAST), Smoother(SLOW)
        self._least, self._most = np.array(-CLIP), np.array(CLIP)

    def restart(self) -> None:
        self._fast.restart()
        self._slow.restart()

    def of(self, features: Floats, departures: Departures) -> Floats:
        """By layer, signal and row. They keep their signs."""
        count, rows = departures.residual.shape
        self._clipped = clipped = np.minimum(np.maximum(departures.residual, self._least), self._most)
        repeated = features[1 : 1 + count] == features[1 + count : 1 + 2 * count]
        inputs = np.concatenate((clipped, clipped * clipped, departures.level, repeated, departures.whitened))
        statistics = np.concatenate((departures.residual, self._fast.smooth(inputs))).reshape(-1, count, rows)
        noise = statistics[NOISE]
        np.sqrt(noise, noise)
        return statistics

    def creep(self, heeded: Floats) -> Floats:
        """The slow mean of the residuals last given to `of`, at the rows to be `heeded`."""
        return self._slow.smooth(self._clipped * heeded)


def distance(whitened: Floats) -> Floats:
    """Mahalanobis', by row."""
    return np.asarray(np.sqrt(np.vecdot(whitened.T, whitened.T)))
