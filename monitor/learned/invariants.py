"""Bounds that held in every normal row: each signal's range, its range in each state of a switch, and its pace."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..evidence import Flags, Floats
from ..readings import SignalInfo
from .model import Bound, Profile
from .survey import columns

MARGIN = 0.05  # of the range
CHANGE_MARGIN = 0.3  # of the largest change
STEPS = 1.0
UNSEEN = 2.0  # times the distance from a stretch's usual extreme to the record
STRETCHES = 20
LEAST_VISITS = 20  # to each state of a switch
_MOST_SWITCHES = 2  # for each side of a signal
_LEAST_NARROWING = 0.05  # of the range, on average
_CHUNK = 8192


def _extremes(matrix: Floats, rows: NDArray[np.intp]) -> Floats:
    """By side, stretch of those rows, and signal: the lowest value negated, and the highest."""
    found = np.full((2, STRETCHES, matrix.shape[1]), np.nan)
    for stretch, part in enumerate(np.array_split(rows, STRETCHES)):
        for start in range(0, len(part), _CHUNK):
            values = matrix[part[start : start + _CHUNK]]
            found[:, stretch] = np.fmax(found[:, stretch], (-np.fmin.reduce(values), np.fmax.reduce(values)))
    return found


def _edges(profiles: Sequence[Profile], matrix: Floats, rows: NDArray[np.intp]) -> Floats:
    """By side and signal, how far it may be expected to go, in standard units. NaN where too little was seen.

    A signal that reaches the same end in every stretch has shown its range. One with a record well beyond
    its usual extreme will break that record too.
    """
    mean, scale, analogue = np.array([(each.mean, each.scale, each.analogue) for each in profiles]).T
    extremes = np.sort((_extremes(matrix, rows) - np.array([-mean, mean])[:, None]) / scale, 1)
    seen = (~np.isnan(extremes)).sum(1, keepdims=True)
    record, usual = (np.take_along_axis(extremes, index, 1)[:, 0] for index in (seen - 1, (seen - 1) // 2))
    return np.asarray(record + UNSEEN * (record - usual) * analogue)


def _least_margin(profile: Profile, info: SignalInfo, values: Floats) -> float:
    """A measurement in coarse steps may well take one more step. A state or a constant may not."""
    if profile.values == 1:
        return 1.0
    levels = np.unique(values[~np.isnan(values)])
    if info.actuator or set(levels[:3]) == {0, 1}:
        return 0.0
    return 1.5 * float(np.median(np.diff(levels))) / profile.scale


def _change_bounds(signal: int, changes: Floats, least_margin: float) -> Iterator[Bound]:
    peaks = np.array([np.fmax.reduce(part, initial=0.0) for part in np.array_split(np.abs(changes), STRETCHES)])
    if record := peaks.max():
        margin = max(CHANGE_MARGIN * record, least_margin)
        offset = record + UNSEEN * (record - np.median(peaks)) + margin
        yield from (Bound(signal=signal, side=side, offset=offset, margin=margin, change=True) for side in (-1, 1))


def fit_bounds(
    profiles: Sequence[Profile], infos: Sequence[SignalInfo], matrix: Floats, breaks: Flags
) -> Iterator[Bound]:
    seen = _edges(profiles, matrix, np.arange(len(matrix)))
    ranges = seen.copy()
    margins, switches, narrowings, states = [], [], [], []
    for signal, (profile, info, values) in enumerate(zip(profiles, infos, columns(matrix), strict=True)):
        least = _least_margin(profile, info, values)
        margins.append(max(MARGIN * (profile.high - profile.low), least))
        if profile.analogue:
            changes = np.diff(values)[~breaks[1:]] / profile.scale
            yield from _change_bounds(signal, changes, least)
            # From the end of its range, a signal may well take one more ordinary step.
            ranges[:, signal] += STEPS * np.sqrt(np.nansum(changes**2) / max(len(changes), 1))
        if profile.values == 2:
            off, on = np.flatnonzero(values < profile.mean), np.flatnonzero(values > profile.mean)
            if np.count_nonzero(np.diff(values[~np.isnan(values)])) >= 2 * LEAST_VISITS:
                edges = np.minimum([_edges(profiles, matrix, off), _edges(profiles, matrix, on)], seen)
                switches.append(signal)
                states.append(edges)
                narrowings.append(np.nan_to_num(seen - edges.mean(0)))

    for signal, (profile, margin) in enumerate(zip(profiles, margins, strict=True)):
        for end, side in enumerate(() if profile.drifts else (-1, 1)):
            yield Bound(signal=signal, side=side, offset=ranges[end, signal] + margin, margin=margin)
            narrowing = np.array([each[end, signal] for each in narrowings]) * profile.analogue
            for best in np.argsort(-narrowing, kind="stable")[:_MOST_SWITCHES]:
                if narrowing[best] > _LEAST_NARROWING * (profile.high - profile.low):
                    switch, (when_off, when_on) = profiles[switches[best]], states[best][:, end, signal]
                    slope = (when_on - when_off) / (switch.high - switch.low)
                    offset = when_off - slope * switch.low + margin
                    yield Bound(
                        signal=signal, side=side, offset=offset, margin=margin, switch=switches[best], slope=slope
                    )
