"""From the statistics of normal rows, each scored by a model that had not seen them, to the tests' limits.

A limit is the larger of what Student's distribution asks for and what the record asks for. The first governs
short and slow data, and the second heavy tails.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from ..evidence import Floats
from .model import TESTS, Profile
from .statistics import CREEP, LEVEL, MOST_REPEATS, NOISE, PER_REPEAT, SHIFT, SPIKE, STUCK
from .survey import effective_samples

TAIL, JOINT_TAIL = 1e-5, 1e-2  # the chance that a row passes a limit, were the statistic Gaussian
TRUSTED = 0.7  # the share of the independent samples that count, as a short series overstates them
LEAST_SAMPLES = 6.0  # with fewer, Student's quantile would blind a test altogether
BEYOND, JOINT_BEYOND = 0.8, 0.5  # the record, by so many times its lead over an ordinary stretch's peak
LEAST_FACTOR, SPIKE_FACTOR = 1.15, 1.6  # times the record
SHORT_ROWS = 80.0  # a recording this short doubles every limit
SHORT_SAMPLES = 6.0  # a signal worth no more samples doubles its own
# However well a predictor did, the limits are no tighter than so many times its error.
LEAST = {"spike": 5.0, "shift": 1.4, "noise": 2.0, "creep": 0.7}
_SPARE_REPEATS = 12  # on top of twice the longest run of one value


def _student(series: Floats, tail: float) -> Floats:
    """How many standard deviations to allow, when they are estimated from so few independent samples."""
    return np.asarray(-stdtrit((TRUSTED * effective_samples(series)).clip(LEAST_SAMPLES), tail))


def _beyond(peaks: Floats, times: float) -> Floats:
    record = peaks.max(0)
    return np.asarray(np.maximum(record + times * (record - np.median(peaks, 0)), LEAST_FACTOR * record))


def _shortness(rows: int) -> float:
    return 1 + (SHORT_ROWS / rows) ** 2


def caution(profiles: Sequence[Profile], rows: int) -> Floats:
    """By signal, how much wider its limits are for want of data."""
    return np.array([_shortness(rows) * (1 + min(SHORT_SAMPLES / each.samples, 1)) for each in profiles])


def joint_limit(series: Floats, peaks: Floats, rows: int) -> float | None:
    expected = series.mean() + series.std() * _student(series, JOINT_TAIL)
    return max(float(_beyond(peaks, JOINT_BEYOND)), float(expected)) * _shortness(rows) or None


def signal_limits(
    profiles: Sequence[Profile], series: Floats, peaks: Floats, rows: int
) -> dict[str, tuple[float | None, ...]]:
    """`series` is by test, signal and some of the rows. `peaks` is by stretch, test and signal, over all of them."""
    limits, record = _beyond(peaks, BEYOND), peaks.max(0)
    for test in (SPIKE, SHIFT, LEVEL, CREEP):
        limits[test] = limits[test].clip(np.sqrt((series[test] ** 2).mean(-1)) * _student(series[test], TAIL))
    limits[NOISE] = limits[NOISE].clip(series[NOISE].mean(-1) + series[NOISE].std(-1) * _student(series[NOISE], TAIL))
    limits[SPIKE] = limits[SPIKE].clip(SPIKE_FACTOR * record[SPIKE])
    limits = limits.clip([[LEAST.get(name, 0.0)] for name in TESTS])
    # The other tests get their caution through the predictors' errors.
    limits[LEVEL] *= caution(profiles, rows)
    repeats = 2 * record[STUCK] / PER_REPEAT + _SPARE_REPEATS
    limits[STUCK] = PER_REPEAT * repeats * ((repeats < MOST_REPEATS - 1) & [each.analogue for each in profiles])
    limits[:, [each.values == 1 for each in profiles]] = 0.0
    return {name: tuple(limit or None for limit in each) for name, each in zip(TESTS, limits.tolist(), strict=True)}
