"""Where the sensors stand, and which are near a point."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
# A place is the complex number x + iy, which keeps every array to one value a place.
Places = NDArray[np.complex128]

AROUND = 9  # a sensor and its neighbours
_MEAN_AROUND = (4 + 4 * 2**0.5) / AROUND  # their mean distance on a unit grid
_SAMPLE = 200


def as_pairs(places: Places) -> Floats:
    return np.ascontiguousarray(places).view(np.float64).reshape(-1, 2)


def squared(offsets: Places) -> Floats:
    return offsets.real**2 + offsets.imag**2


def falloff(offsets: Places, decay: float) -> Floats:
    """The share of a source's energy that arrives. Half of it is left at the distance `decay`."""
    return decay**2 / (decay**2 + squared(offsets))


class Layout:
    def __init__(self, places: Places) -> None:
        self.places = places
        # KDTree is the same tree, in a wrapper that costs as much as a small query.
        self._tree = cKDTree(as_pairs(places), balanced_tree=False, compact_nodes=False)

    @cached_property
    def sample(self) -> Indices:
        """An evenly spread few, for what can be estimated without looking at all."""
        return np.asarray(self._tree.indices[:: max(len(self.places) // _SAMPLE, 1)], np.intp)

    def nearest(self, places: Places, count: int) -> Indices:
        """For each place, its `count` nearest sensors in order, or all that there are."""
        count = min(count, len(self.places))
        if not count:
            return np.zeros((len(places), 0), np.intp)
        return np.asarray(self._tree.query(as_pairs(places), count)[1], np.intp).reshape(len(places), count)

    def within(self, places: Places, radius: float, most: int) -> tuple[Indices, Flags]:
        """For each place `most` sensors, and which of them are within `radius`."""
        near = np.asarray(
            self._tree.query(as_pairs(places), most, distance_upper_bound=radius * (1 + 1e-9))[1], np.intp
        )
        return near % len(self.places), near < len(self.places)

    def spacing(self) -> float:
        """That of the square grid which would be as dense."""
        sample = self.places[self.sample]
        distances = abs(self.places[self.nearest(sample, AROUND)] - sample[:, None])
        return float(np.median(distances.mean(axis=1))) / _MEAN_AROUND
