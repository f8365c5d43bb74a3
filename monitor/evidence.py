"""What detectors are given: the PLC's view, which of it is new and believable, and what was expected."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..core.description import Lab
from ..core.registers import quality_of, sequence_of
from ..core.view import Rows
from .model import SensorModel

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]


def as_floats(values: list[float]) -> Floats:
    """Read-only. It takes a third less time than numpy's own ways, which shows in the loops that fill such lists."""
    return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))


def held(by_sample: Floats, rows: NDArray[np.intp], count: int) -> Floats:
    """For each of `count` rows, the value of the latest sample. `by_sample` begins with the one before `rows`."""
    sampled = np.zeros(count, np.intp)
    sampled[rows] = 1
    return by_sample[..., sampled.cumsum()]


@dataclass(frozen=True)
class Estimate:
    """The model's view of one sensor, at the `rows` that brought a new, usable sample."""

    rows: NDArray[np.intp]
    expected: Floats
    residual: Floats  # reading less expected, in standard deviations
    offset: Floats  # how much of `expected` is drift that the model has followed


@dataclass(frozen=True)
class Evidence:
    rows: Rows
    time: Floats
    values: Mapping[str, Floats]  # by sensor and actuator
    steps: Mapping[int, Counts]  # by zone: how far the node's counter has moved; 0 is a repeat
    scans: Mapping[int, Counts]  # by zone: that counter, unwrapped
    silent_s: Mapping[int, Floats]  # by zone: time since it last moved
    good: Mapping[str, Flags]  # by sensor: the node vouches for it
    valid: Mapping[str, Flags]  # by sensor: good, and within its valid range
    estimates: dict[str, Estimate] = field(default_factory=dict)
    models: dict[str, SensorModel] = field(default_factory=dict)  # which gave the estimates


class Stopwatch:
    """How far a clock has run since a condition last held, or since its first reading. It spans blocks."""

    def __init__(self) -> None:
        self._held_at: float | None = None

    def since(self, clock: Floats, holds: Flags) -> Floats:
        start = clock[0] if self._held_at is None else self._held_at
        held_at = np.maximum.accumulate(np.where(holds, clock, start))
        self._held_at = held_at[-1]
        return clock - held_at


class Sifter:
    """Turns rows into evidence, without the estimates."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._bits = {name: 1 << bit for zone in lab.zones for bit, name in enumerate(lab.sensors_in(zone))}
        self._scans = dict.fromkeys(lab.zones, 0)
        self._silence = {zone: Stopwatch() for zone in lab.zones}

    def sift(self, rows: Rows) -> Evidence:
        lab = self._lab
        time = rows["time_s"].astype(np.float64)
        values = {name: rows[name].astype(np.float64) for name in (*lab.sensors, *lab.actuators)}
        steps, scans, silent_s, good, valid = {}, {}, {}, {}, {}
        for zone, before in self._scans.items():
            counter = np.concatenate(([before], rows[sequence_of(zone)]))
            steps[zone] = (counter[1:] - counter[:-1]) & 0xFFFF
            scans[zone] = before + steps[zone].cumsum()
            silent_s[zone] = self._silence[zone].since(time, steps[zone] > 0)
            self._scans[zone] = int(scans[zone][-1])
        for name, sensor in lab.sensors.items():
            good[name] = (rows[quality_of(sensor.zone)] & self._bits[name]) > 0
            # Half a count of slack, as the ends of the range need not be exact in binary.
            low, high = sensor.valid[0] - sensor.scale / 2, sensor.valid[1] + sensor.scale / 2
            valid[name] = good[name] & (values[name] >= low) & (values[name] <= high)
        return Evidence(rows, time, values, steps, scans, silent_s, good, valid)
