"""Runs a detector of any data in the lab."""

from math import ceil
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.description import Lab
from ..core.errors import LabError
from .detector import Channel, DataDetector, LabDetector, Scores
from .evidence import Evidence, Floats
from .model import Parameters
from .readings import Readings, SignalInfo, Signals


def signals_of(lab: Lab) -> Signals:
    signals = {}
    for name, sensor in lab.sensors.items():
        flows = [lab.sensors[each] for each in sensor.drivers if each in lab.sensors and not lab.sensors[each].rate]
        drivers = {each for source in (sensor, *flows) for each in source.drivers}
        moved_by = tuple(each for each in lab.actuators if each in drivers)
        signals[name] = SignalInfo(sensor.zone, sensor.scale, False, bool(sensor.rate), moved_by, sensor.unit == "°C")
    return signals | {
        name: SignalInfo(each.zone, lab.signals[name].scale, True) for name, each in lab.actuators.items()
    }


def one_row_a_scan(lab: Lab, evidence: Evidence) -> tuple[NDArray[np.intp], Readings]:
    """The rows at which the zone that the PLC polls last has a new sample, and their values."""
    steps = evidence.steps[max(lab.zones)]
    # In its first moments the PLC has not yet commanded anything.
    (rows,) = ((steps > 0) & (evidence.time >= lab.timing.watchdog)).nonzero()
    names = (*lab.sensors, *lab.actuators)
    columns = [np.where(evidence.valid.get(name, True), evidence.values[name], np.nan)[rows] for name in names]
    breaks = steps[rows] > ceil(lab.timing.watchdog / lab.timing.scan)
    return rows, Readings(names, evidence.time[rows], np.column_stack(columns), breaks)


def checked_scores(detector: DataDetector, readings: Readings) -> Floats:
    """By channel and row, with 0 for NaN. The detector may be a user's own."""
    wanted = (len(detector.channels), len(readings.time))
    scores = np.asarray(detector.score(readings), np.float64) if len(readings.time) else np.zeros(wanted)
    if scores.shape != wanted:
        raise LabError(
            f"{detector.name}: score() gave the shape {scores.shape}, not {wanted}; "
            "return a list with one array for each channel, as long as the block"
        )
    return scores if np.isfinite(scores).all() else np.nan_to_num(scores)


class Sampled(LabDetector):
    kind: ClassVar[type[DataDetector]]

    @classmethod
    def of(cls, kind: type[DataDetector]) -> type["Sampled"]:
        return type(kind.__name__, (cls,), {"kind": kind, "name": kind.name, "__doc__": kind.__doc__ or ""})

    @classmethod
    def learn(cls, lab: Lab, normal: Evidence) -> Parameters:
        return cls.kind.learn(signals_of(lab), one_row_a_scan(lab, normal)[1])

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._lab = lab
        signals = signals_of(lab)
        self._detector = self.kind(signals, parameters)
        for signal, zone in self._detector.channels:
            if signal not in (None, *signals) or zone not in (None, *lab.zones):
                raise LabError(f"{self.name}: the lab has no {signal or f'zone {zone}'}; check the detector's channels")
        self.channels = [Channel(name, signals[name].zone if name else zone) for name, zone in self._detector.channels]
        self._latest = np.zeros((len(self.channels), 1))

    def score(self, evidence: Evidence) -> Scores:
        self._rows, self._readings = one_row_a_scan(self._lab, evidence)
        by_sample = np.hstack((self._latest, checked_scores(self._detector, self._readings)))
        self._latest = by_sample[:, -1:]
        # Rows that bring no sample keep the score of the last one that did.
        return by_sample[:, np.searchsorted(self._rows, np.arange(len(evidence.time)), "right")]

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        own = self._detector.channels[self.channels.index(channel)]
        if not (sample := int(np.searchsorted(self._rows, row, "right"))):
            return super().explain(channel, evidence, row)
        return self._detector.explain(own, self._readings, sample - 1)
