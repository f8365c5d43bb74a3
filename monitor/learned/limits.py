"""From the statistics of normal rows, each scored by a model that had not seen them, to the tests' limits."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from ..evidence import Floats
from .model import TESTS, Profile
from .statistics import FAST, LEVEL, NOISE, SHIFT, SPIKE, STUCK
from .survey import effective_samples

TAIL, JOINT_TAIL = 1e-5, 1e-3  # the chance that a row passes a limit, were the statistic Gaussian
BEYOND, SPIKE_BEYOND, JOINT_BEYOND = 1.2, 1.75, 1.1  # times the highest value seen
LEAST_SAMPLES = 8.0  # with fewer, Student's quantile would blind a test altogether
SHORT_ROWS = 100.0  # a recording this short doubles every limit
SHORT_SAMPLES = 3.0  # a signal worth this few samples doubles its own
# However exact a predictor was, the limits are no tighter than these many times its error.
LEAST = {"spike": 5.0, "shift": 1.4, "noise": 2.0, "creep": 0.7}
_LEAST_REPEATS = 12
_CREEP = TESTS.index("creep")


def _student(series: Floats, tail: float) -> Floats:
    """How many standard deviations to allow, when they are estimated from so few independent samples."""
    return np.asarray(-stdtrit(effective_samples(series).clip(LEAST_SAMPLES), tail))


def _widening(rows: int) -> float:
    return 1 + SHORT_ROWS / rows


def joint_limit(series: Floats, peak: float, rows: int) -> float | None:
    expected = series.mean() + series.std() * _student(series, JOINT_TAIL)
    return float(max(JOINT_BEYOND * peak, expected) * _widening(rows)) or None


def signal_limits(
    profiles: Sequence[Profile], series: Floats, peaks: Floats, rows: int
) -> dict[str, tuple[float | None, ...]]:
    """`series` is by test, signal and some of the rows; `peaks` are the largest sizes in all of them."""
    limits = np.empty_like(peaks)
    for test in (SPIKE, SHIFT, LEVEL, _CREEP):
        limits[test] = np.sqrt((series[test] ** 2).mean(-1)) * _student(series[test], TAIL)
    limits[NOISE] = series[NOISE].mean(-1) + series[NOISE].std(-1) * _student(series[NOISE], TAIL)
    limits[STUCK] = 0.0
    for test, name in enumerate(TESTS):
        beyond = SPIKE_BEYOND if test == SPIKE else BEYOND
        limits[test] = np.maximum(limits[test], beyond * peaks[test]).clip(LEAST.get(name, 0.0))
    limits *= _widening(rows) * (1 + SHORT_SAMPLES / np.array([each.samples for each in profiles]).clip(SHORT_SAMPLES))

    # The mean of k repeats is 1 - (1 - FAST)^k. The limit is twice the longest run seen, and then some.
    unseen = (1 - peaks[STUCK]) ** 2 * (1 - FAST) ** _LEAST_REPEATS
    limits[STUCK] = np.where((unseen > 1e-9) & [each.analogue for each in profiles], 1 - unseen, 0.0)
    limits[:, [each.values == 1 for each in profiles]] = 0.0
    return {name: tuple(limit or None for limit in each) for name, each in zip(TESTS, limits.tolist(), strict=True)}
