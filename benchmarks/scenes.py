"""Made-up sensor fields with known sources, and how an answer is scored against them. The tests use them too."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tanklab.monitor.locating.layout import Floats, Places


class Scene(NamedTuple):
    sensors: Places
    readings: Floats
    sources: Places


def scene(seed: int, faulty: float, sources: int = 2, side: int = 10, layout: str = "grid", decay: float = 1) -> Scene:
    """One sensor a unit of area; interior sources of 60 to 120, over 3 apart; noise of 1; faults read 0 to 100."""
    random = np.random.default_rng(seed)

    def anywhere(low: float, high: float, count: int) -> Places:
        return random.uniform(low, high, count) + 1j * random.uniform(low, high, count)

    sensors = (np.arange(side) + 1j * np.arange(side)[:, None]).ravel()
    if layout == "jittered":
        sensors += anywhere(-0.4, 0.4, side**2)
    elif layout == "random":
        sensors = anywhere(-0.5, side - 0.5, side**2)
    places = anywhere(1, side - 2, sources)
    while (crowded := np.triu(abs(places - places[:, None]) <= 3 * max(decay, 1), 1).any(axis=0)).any():
        crowded |= random.random(sources) < 1 / sources
        places[crowded] = anywhere(1, side - 2, crowded.sum())
    readings = random.normal(0, 1, side**2)
    for place in places:
        readings += random.uniform(60, 120) / (1 + abs(sensors - place) ** 2 / decay**2)
    broken = random.choice(side**2, round(faulty * side**2), replace=False)
    readings[broken] = random.uniform(0, 100, len(broken))
    return Scene(sensors, readings, places)


def hits(found: Sequence[complex], true: Places) -> int:
    """A hit lies within 1 of a source, and no source counts twice."""
    close = abs(np.array(found, complex)[:, None] - true) <= 1
    return int(close[linear_sum_assignment(close, maximize=True)].sum())


def precision_and_recall(method: Callable[[Scene], Sequence[complex]], scenes: Iterable[Scene]) -> tuple[float, float]:
    counts = [(hits(found := method(each), each.sources), len(found), len(each.sources)) for each in scenes]
    right, reported, true = np.sum(counts, axis=0).tolist()
    return right / reported if reported else 1.0, right / true if true else 1.0
