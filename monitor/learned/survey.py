"""A first look at each signal alone: its range, its rounding, and how much of its behaviour the rows can show."""

from collections.abc import Iterator

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...core.errors import LabError
from ..evidence import Floats
from ..readings import Readings, SignalInfo
from ..recordings.rounding import with_rounding
from .model import Profile

DRIFTING = 13.0  # a signal worth fewer independent samples has not shown its range
SETTLED = 1 / 3  # unless it has settled: after the first quarter, it varied less than this share of the whole
RARE_ROWS, RARE_SHARE = 50, 0.01  # a state seen less than both is rare
THINNED_ROWS = 2048
LEAST_VALUES = 20
_MEMORIES = (10, 20, 40, 80)
_WILD = 5.0  # widths of the range of the rest


def effective_samples(series: Floats) -> Floats:
    """By series, its length over its autocorrelation time, summed up to the first lag that is not positive."""
    length = series.shape[-1]
    size = next_fast_len(2 * length, real=True)
    spectrum = rfft(series - series.mean(-1, keepdims=True), size)
    covariance = irfft(spectrum.real**2 + spectrum.imag**2, size)[..., : length // 2]
    correlation = covariance / (covariance[..., :1] + 1e-300)
    time = 2 * (correlation * np.logical_and.accumulate(correlation > 0, -1)).sum(-1) - 1
    return np.asarray(length / time.clip(1))


def decimal_grid(values: Floats) -> float:
    """The coarsest of 1, 0.1 ... of which all the values are multiples, or zero."""
    for decimals in range(7):
        scaled = values * 10.0**decimals
        if np.abs(scaled - scaled.round()).max() < 1e-6:
            return float(10.0**-decimals)
    return 0.0


def without_glitches(matrix: Floats) -> Floats:
    """With infinite values, and a few wild ones such as a logger's -9999, made missing. They would blind the tests."""
    cleaned = matrix
    for signal, values in enumerate(columns(matrix)):
        finite = np.sort(values[np.isfinite(values)])
        wild = np.isinf(values)
        if len(finite) >= LEAST_VALUES:
            few = max(len(finite) // 1000, 2)
            low, high = finite[few], finite[-1 - few]
            # A signal that mostly rests, as a standby pump's flow does, has no range to judge by.
            if finite[len(finite) // 20] < finite[-len(finite) // 20]:
                wild |= (values < low - _WILD * (high - low)) | (values > high + _WILD * (high - low))
        if wild.any():
            cleaned = matrix.copy() if cleaned is matrix else cleaned
            cleaned[wild, signal] = np.nan
    return cleaned


def columns(matrix: Floats) -> Iterator[Floats]:
    """Each contiguous, and copied a few at a time, which is much the quickest."""
    for start in range(0, matrix.shape[1], 8):
        yield from np.ascontiguousarray(matrix[:, start : start + 8].T)


def survey(normal: Readings) -> list[Profile]:
    shown = with_rounding(dict.fromkeys(normal.names, SignalInfo()), normal)
    signals = zip(normal.names, columns(normal.matrix), strict=True)
    return [_profile(name, values, shown[name].resolution or 0.0) for name, values in signals]


def _profile(name: str, values: Floats, rounding: float) -> Profile:
    values = values[~np.isnan(values)]
    if len(values) < LEAST_VALUES:
        raise LabError(
            f"{name} has {len(values)} values in the normal data, and the sparse detector needs {LEAST_VALUES}; "
            "record for longer, or leave it out with --ignore"
        )
    low, high = values.min(), values.max()
    if max(-low, high) > 1e100:
        raise LabError(f"{name} has values beyond 1e100 in the normal data; mend them, or leave it out with --ignore")
    thinned = values[:: max(len(values) // THINNED_ROWS, 1)]
    grid = max(rounding, decimal_grid(np.append(thinned, (low, high))))
    if high - low <= 1e-12 * max(abs(high), 1e-100):
        return Profile(mean=low, scale=1e-6 * (abs(low) or 1.0), grid=grid, low=0, high=0, values=1, step=0)
    mean, scale = values.mean(), values.std()
    seen = {end: np.count_nonzero(values == end) for end in (low, high)}
    switch = sum(seen.values()) == len(values)
    seldom = min(seen, key=seen.__getitem__)
    samples = float(effective_samples(thinned))
    return Profile(
        mean=mean,
        scale=scale,
        grid=grid,
        low=(low - mean) / scale,
        high=(high - mean) / scale,
        values=2 if switch else 3,
        step=float(np.median(np.abs(np.diff(values)))) / scale,
        samples=samples,
        drifts=samples < DRIFTING and not switch and bool(thinned[len(thinned) // 4 :].std() > SETTLED * scale),
        rare=(seldom - mean) / scale if switch and seen[seldom] < min(RARE_ROWS, RARE_SHARE * len(values)) else None,
    )


def memory_for(profiles: list[Profile], matrix: Floats) -> int:
    """Longer for data that is sampled much faster than it moves: about the lag at which it is half forgotten."""
    analogue = [signal for signal, profile in enumerate(profiles) if profile.analogue]
    scales = np.array([profiles[signal].scale for signal in analogue])
    for memory in _MEMORIES[:-1]:
        if not analogue or len(matrix) < 200 * memory:
            return memory
        rows = np.arange(memory, len(matrix), max(len(matrix) // THINNED_ROWS, 1))
        change = (matrix[rows] - matrix[rows - memory])[:, analogue] / scales
        correlation = 1 - np.nansum(change**2, 0) / (~np.isnan(change)).sum(0).clip(1) / 2
        if np.median(correlation) < 0.5:
            return memory
    return _MEMORIES[-1]
