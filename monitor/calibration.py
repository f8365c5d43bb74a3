"""From a mean time between false alarms to a threshold. scipy is imported late: only fitting needs it."""

from math import erfc, expm1, log, sqrt
from statistics import NormalDist

import numpy as np

from .evidence import Floats

_STRETCH = 300  # samples; longer than a statistic remembers
_TAIL_SHARE = 0.1


def cusum_run_length(allowance: float, threshold: float, mean: float = 0.0) -> float:
    """Siegmund's (1985) average run length of a one-sided CUSUM on N(mean, 1)."""
    drift, reach = mean - allowance, threshold + 1.166
    if abs(drift) < 1e-6:
        return reach**2
    return (expm1(-2 * drift * reach) + 2 * drift * reach) / (2 * drift**2)


def cusum_threshold(allowance: float, run_length: float) -> float:
    from scipy.optimize import brentq

    return float(
        brentq(lambda threshold: log(cusum_run_length(allowance, threshold) / run_length), -1.1, 100 / allowance)
    )


def folded_cusum_threshold(b: float, run_length: float) -> float:
    """A threshold for the CUSUM of |N(0, 1)| - b whose average run length is at least `run_length`.

    It is at least exp(rate * threshold), for the rate at which exp(rate * increment) has a mean of one.
    """
    from scipy.optimize import brentq

    rate = brentq(lambda rate: rate**2 / 2 + log(erfc(-rate / sqrt(2))) - rate * b, 1e-6, 2 * b)
    return log(run_length) / float(rate)


def sprt_bounds(false_alarm: float, miss: float) -> tuple[float, float]:
    """Wald's lower and upper bound."""
    return log(miss / (1 - false_alarm)), log((1 - miss) / false_alarm)


def stateless_threshold(run_length: float) -> float:
    """The level that |N(0, 1)| passes once in `run_length` samples."""
    return -NormalDist().inv_cdf(0.5 / run_length)


def tail_threshold(statistic: Floats, run_length: float) -> float:
    """The level that `statistic` would pass once in `run_length` samples, were its peaks' tail exponential."""
    peaks = np.sort(statistic[: len(statistic) // _STRETCH * _STRETCH].reshape(-1, _STRETCH).max(axis=1))
    count = max(int(_TAIL_SHARE * len(peaks)), 5)
    base = peaks[-count - 1]
    # One standard error on top, so that a short recording gives wide limits.
    slope = (peaks[-count:] - base).mean() * (1 + 1 / sqrt(count))
    return float(base + slope * log(max(count * run_length / len(statistic), 1.0)))
