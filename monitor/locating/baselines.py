"""Two earlier methods, for comparison. They must be told the decay length and the threshold."""

import numpy as np
from scipy.optimize import least_squares

from .layout import Floats, Layout, Places, as_pairs, falloff
from .mining import Source

_PEAK_RADIUS = 1.5  # in spacings
_LINK_RADIUS = 2.0
_MOST_LINKS = 16
_LEAST_TRUST = 0.5


def maximum_likelihood(
    layout: Layout, readings: Floats, spacing: float, decay: float, threshold: float, count: int
) -> list[Source]:
    """Starts at the `count` highest peaks, and minimises the squared error over all sensors. It verifies nothing."""
    alarms = np.flatnonzero(readings > threshold)
    near, linked = layout.within(layout.places[alarms], _PEAK_RADIUS * spacing, _MOST_LINKS)
    peaks = alarms[((readings[near] <= readings[alarms, None]) | ~linked).all(axis=1)]
    peaks = peaks[np.argsort(-readings[peaks])[:count]]
    if not len(peaks):
        return []

    def reach(unknowns: Floats) -> tuple[Places, Floats, Floats]:
        x, y, energy = unknowns.reshape(3, -1)
        offset = layout.places[:, None] - (x + 1j * y)
        return offset, falloff(offset, decay), energy

    def misfit(unknowns: Floats) -> Floats:
        _, share, energy = reach(unknowns)
        return share @ energy - readings

    def jacobian(unknowns: Floats) -> Floats:
        offset, share, energy = reach(unknowns)
        pull = 2 / decay**2 * energy * share**2
        return np.hstack((pull * offset.real, pull * offset.imag, share))

    start = np.concatenate((*as_pairs(layout.places[peaks]).T, readings[peaks]))
    lowest = np.repeat([-np.inf, -np.inf, 0.0], len(peaks))
    fit = least_squares(misfit, start, jacobian, (lowest, np.inf), ftol=1e-3, x_scale="jac", tr_solver="lsmr")
    return [Source(x, y, energy, 1.0) for x, y, energy in fit.x.reshape(3, -1).T.tolist()]


def trualarm(layout: Layout, readings: Floats, spacing: float, decay: float, threshold: float) -> list[Source]:
    """After Tang et al. 2010: tries a place every half spacing, and trusts an alarm that predicts its neighbours."""
    radius = _LINK_RADIUS * spacing
    low, high = as_pairs(layout.places).min(axis=0), as_pairs(layout.places).max(axis=0)
    x, y = (np.arange(start, end + spacing / 4, spacing / 2) for start, end in zip(low, high, strict=True))
    places = (x + 1j * y[:, None]).ravel()
    near, linked = layout.within(places, radius, _MOST_LINKS)
    seen, share, links = readings[near], falloff(layout.places[near] - places[:, None], decay), linked.sum(axis=1)
    alarming = linked & (seen > threshold) & (links[:, None] > 1)
    mean = (seen * linked).sum(axis=1) / np.maximum(links, 1)
    spread = np.sqrt(((seen - mean[:, None]) ** 2 * linked).sum(axis=1) / np.maximum(links, 1)) + 1e-300

    row, column = alarming.nonzero()
    energy = seen[row, column] / share[row, column]
    agreement = np.maximum(1 - abs(seen[row] - energy[:, None] * share[row]) / spread[row, None], 0) * linked[row]
    trust = (agreement.sum(axis=1) - 1) / (links[row] - 1)  # each alarm predicts itself perfectly
    alarms = np.maximum(alarming.sum(axis=1), 1)
    scores, energies = (np.bincount(row, values, len(places)) / alarms for values in (trust, energy))

    best = np.flatnonzero(scores >= _LEAST_TRUST)
    best = best[np.argsort(-scores[best])]
    found = []
    while len(best):
        place = complex(places[best[0]])
        found.append(Source(place.real, place.imag, float(energies[best[0]]), float(scores[best[0]])))
        best = best[abs(places[best] - place) > radius]
    return found
