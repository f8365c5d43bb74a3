"""Picks out of the evidence what one sensor's model is fitted on and run on."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.description import Lab
from .evidence import Counts, Evidence, Floats

RESTART = 0  # in `steps`: too long a gap to predict across


def longest_gap(lab: Lab) -> int:
    """In scans. Past this the node has dropped its outputs, so the commands no longer say what happened."""
    return ceil(lab.timing.watchdog / lab.timing.scan)


class Samples(NamedTuple):
    rows: NDArray[np.intp]
    steps: Counts  # node scans since the previous sample, or RESTART
    readings: Floats
    terms: list[Floats]


class Sampler:
    """Takes one sample per new sequence number at which the sensor and all that drives it can be believed."""

    def __init__(self, lab: Lab, name: str, least_divisors: Mapping[str, float]) -> None:
        self._name = name
        self._sensor = lab.sensors[name]
        self._least_divisors = least_divisors
        self._needed = {name, *(driver for driver in self._sensor.drivers if driver in lab.sensors)}
        self._other_zones = {lab.sensors[each].zone for each in self._needed} - {self._sensor.zone}
        self._longest_gap_s = lab.timing.watchdog
        self._longest_gap = longest_gap(lab)
        self._last_scan = -self._longest_gap - 1
        # A synchronous row's commands answer its readings, so what drove a sample stands in the one before.
        self._earlier: list[Floats] | None = [] if lab.timing.synchronous else None
        self.commanded = [any(signal in lab.actuators for signal in term.signals) for term in self._sensor.terms]

    def take(self, evidence: Evidence) -> Samples:
        usable = evidence.steps[self._sensor.zone] > 0
        for name in self._needed:
            usable &= evidence.valid[name]
        for zone in self._other_zones:
            usable &= evidence.silent_s[zone] < self._longest_gap_s
        (rows,) = usable.nonzero()
        scans = np.concatenate(([self._last_scan], evidence.scans[self._sensor.zone][rows]))
        self._last_scan = int(scans[-1])
        steps = scans[1:] - scans[:-1]
        steps[steps > self._longest_gap] = RESTART

        def lookup(name: str, divisor: bool) -> Floats:
            values = evidence.values[name][rows]
            return np.maximum(values, self._least_divisors[name]) if divisor else values

        zeros = np.zeros(len(rows))
        terms = [term.evaluate(lookup) + zeros for term in self._sensor.terms]
        if self._earlier is not None and len(rows):
            pairs = zip(self._earlier or [term[:1] for term in terms], terms, strict=True)
            self._earlier = [term[-1:] for term in terms]
            terms = [np.concatenate((earlier, term[:-1])) for earlier, term in pairs]
        return Samples(rows, steps, evidence.values[self._name][rows], terms)
