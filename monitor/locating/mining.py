"""IntruMine, after Tang et al. 2012, with its constants estimated from the snapshot itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .graph import Field
from .layout import Floats, Layout
from .search import THRESHOLD_IN_NOISE, TINY, Peaks, Search, Settings

_SNAPSHOTS_TO_LEARN_FROM = 15
_WILDEST = 1e6  # times the spread of the readings
# A first search is believed if its decay length stays near the guess, and it has either many sources or little noise.
_NEAR_THE_GUESS, _MANY_SOURCES, _CLEAN_FIT = 1.35, 10, 0.02
_RESTARTS = 3
_TINY_STEP = 0.05
_OTHER_GUESSES = (0.55, 2.0, 4.0)  # in spacings
_NOTHING_GIVEN = Settings()


class Source(NamedTuple):
    x: float
    y: float
    energy: float  # what a sensor would read right at the source
    confidence: float  # the share of the sensors linked to it that agree with it


class Located(NamedTuple):
    sources: list[Source]  # the strongest first
    known: list[Source]
    settings: Settings  # as given or estimated


def locate(
    layout: Layout,
    readings: Floats,
    given: Settings = _NOTHING_GIVEN,
    known: Sequence[complex] = (),
    likely: Sequence[complex] = (),
) -> Located:
    """The sources behind one reading from each sensor. At the `known` places only the energy is sought.

    `likely` places, such as where sources were a moment ago, are tried first and must prove themselves as any other.
    """
    spacing = given.spacing or layout.spacing()
    # Everything below works in units of the readings' spread, and so gives the same answer in any unit.
    ordered = np.sort(readings[layout.sample])
    low, high = ordered[len(ordered) // 10], ordered[-1 - len(ordered) // 10]
    unit = float(high - low or np.ptp(readings) or given.noise or 1)
    scaled = np.clip((readings - (0 if given.zeroed else low)) / unit, -_WILDEST, _WILDEST)
    field = Field(layout, scaled, given.tolerance, given.zeroed)
    fixed = replace(
        given, noise=given.noise and given.noise / unit, threshold=given.threshold and given.threshold / unit
    )
    noise = fixed.noise or _rough_noise(field)
    peaks = Peaks(field, fixed.threshold or THRESHOLD_IN_NOISE * noise)

    def search(decay: float) -> Search:
        return Search(field, peaks, fixed, spacing, decay, noise, np.array(known, complex), np.array(likely, complex))

    best = search(given.decay or spacing)
    if not given.decay and not _convincing(best, spacing):
        likeliest = partial(max, key=cache(lambda each: each.score(max(1.0, 30 * noise))))
        best = likeliest([best, *(search(spacing * guess) for guess in _OTHER_GUESSES)])
        # The likeliest may have stopped short of the true decay length, or got there too late to find every source.
        for _ in range(_RESTARTS):
            if not len(best.sources) or best is (best := likeliest([best, search(best.decay)])):
                break

    columns = (best.sources.place.real, best.sources.place.imag, best.sources.energy * unit, best.confidence)
    found = [Source(*row) for row in np.column_stack(columns).tolist()]
    by_place = {complex(each.x, each.y): each for each in found}
    pinned = [by_place[place] for place in known]
    return Located(
        sorted((each for each in found if each not in pinned), key=lambda each: -each.energy),
        pinned,
        replace(given, decay=best.decay, noise=best.noise * unit, threshold=best.threshold * unit, spacing=spacing),
    )


def locate_series(snapshots: Sequence[tuple[Layout, Floats]], given: Settings) -> list[Located]:
    """The floor is the same throughout, so the snapshots with the plainest sources give all their decay length."""
    if len(snapshots) > 1 and not given.decay:
        loudness = np.array([np.quantile(readings, 0.75) for _, readings in snapshots])
        loudest: list[int] = np.argsort(-loudness)[:_SNAPSHOTS_TO_LEARN_FROM].tolist()
        trials = [locate(*snapshots[index], given) for index in loudest]
        if decays := [each.settings.decay for each in trials if each.sources and each.settings.decay]:
            given = replace(given, decay=float(np.median(decays)))
    return [locate(layout, readings, given) for layout, readings in snapshots]


def _rough_noise(field: Field) -> float:
    """From the smallest steps between neighbours, which are those between two sound sensors on level ground."""
    layout = field.layout
    near = field.readings[layout.nearest(layout.places[layout.sample], 5)]
    steps = np.sort(abs(near[:, 1:] - near[:, :1]), axis=None)
    # Readings that are rounded, or cut off at zero, tie more often than their noise would let them.
    steps = steps[steps > 0]
    # In a tiny field there may be no level ground, and the steps are mostly a source's slopes.
    factor = _TINY_STEP if len(layout.places) < TINY else 2
    return max(factor * float(steps[len(steps) // 5]), 1e-4) if len(steps) else 1.0


def _convincing(search: Search, guess: float) -> bool:
    return (
        len(search.sources) > 0
        and 1 / _NEAR_THE_GUESS < search.decay / guess < _NEAR_THE_GUESS
        and (
            len(search.sources) >= _MANY_SOURCES or search.noise < _CLEAN_FIT * float(np.median(search.sources.energy))
        )
    )
