"""Exact 95% intervals, which hold for few trials and for none or all of them.

`worth` is how much of an independent trial each one is: less than 1 where trials share their noise.
"""

from collections.abc import Sequence
from math import floor
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv, gammaincinv

_TAIL = 0.025


class Estimate(NamedTuple):
    """None where the trials do not tell."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def share(hits: int, trials: int, worth: float = 1.0) -> Estimate:
    """Clopper and Pearson's interval."""
    if not trials:
        return Estimate()
    yes, no = hits * worth, (trials - hits) * worth
    low = float(betaincinv(yes, no + 1, _TAIL)) if yes else 0.0
    return Estimate(hits / trials, low, float(betaincinv(yes + 1, no, 1 - _TAIL)) if no else 1.0)


def rate(events: int, exposure: float, worth: float = 1.0) -> Estimate:
    """Garwood's interval for a Poisson count."""
    if not exposure:
        return Estimate()
    low = float(gammaincinv(events * worth, _TAIL)) if events else 0.0
    high = float(gammaincinv(events * worth + 1, 1 - _TAIL))
    return Estimate(events / exposure, low / (exposure * worth), high / (exposure * worth))


def middle(values: Sequence[float], worth: float = 1.0) -> Estimate:
    """The median, between the order statistics that hold it whatever the distribution. That takes six values."""
    if not values:
        return Estimate()
    count, ordered = max(round(len(values) * worth), 1), sorted(values)
    if not (rank := int((bdtr(np.arange(count), count, 0.5) <= _TAIL).sum())):
        return Estimate(median(values))
    outside = floor((rank - 1) * len(values) / count)
    return Estimate(median(values), ordered[outside], ordered[-1 - outside])
