"""Detectors that need no model of the physics."""

import numpy as np

from ..core.description import Lab
from ..core.schema import spoken_duration
from .detector import Channel, LabDetector
from .evidence import Evidence, Floats, Stopwatch
from .model import Parameters
from .sequential import CEILING, RunningSum
from .wording import amount, titled


class _SensorCheck(LabDetector):
    basis = "direct"

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._lab = lab
        self._watches = {name: Stopwatch() for name in lab.sensors}
        self.channels = [Channel(name, sensor.zone) for name, sensor in lab.sensors.items()]

    def _reads(self, channel: Channel, evidence: Evidence, row: int) -> str:
        name = str(channel.signal)
        return f"{titled(self._lab, name)} reads {amount(self._lab, name, evidence.values[name][row])}"


class Range(_SensorCheck):
    """A reading that its node vouches for is outside the valid range, or stays past an unsafe mark."""

    name = "range"

    def score(self, evidence: Evidence) -> list[Floats]:
        scores = []
        for name, sensor in self._lab.sensors.items():
            low, high = sensor.safe
            good, values = evidence.good[name], evidence.values[name]
            unsafe_s = self._watches[name].since(evidence.time, ~good | ((values > low) & (values < high)))
            scores.append(np.maximum(unsafe_s / self._lab.monitor.stale_after, good & ~evidence.valid[name]))
        return scores

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        name = str(channel.signal)
        low, high = self._lab.sensors[name].valid
        why = "past its unsafe mark" if evidence.valid[name][row] else f"outside its valid range of {low:g} to {high:g}"
        return f"{self._reads(channel, evidence, row)}, {why}"


class Quality(_SensorCheck):
    """A node that is talking keeps flagging a sensor as bad."""

    name = "quality"

    def score(self, evidence: Evidence) -> list[Floats]:
        # A node that has never answered flags nothing; that is for Stale to report.
        return [
            self._watches[name].since(evidence.time, evidence.good[name] | (evidence.scans[sensor.zone] == 0))
            / self._lab.monitor.stale_after
            for name, sensor in self._lab.sensors.items()
        ]

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        return f"the node cannot vouch for {titled(self._lab, str(channel.signal))}; check the sensor and its wiring"


class Stuck(_SensorCheck):
    """One register has gone stale: a sensor that normally never rests repeats itself in sample after sample."""

    name = "stuck"
    _RESTS_ANYWAY = 20  # repeats in normal running, beyond which a sensor is not watched
    _MARGIN = 4

    @classmethod
    def learn(cls, lab: Lab, normal: Evidence) -> Parameters:
        counts = cls(lab, {name: {"repeats": 1.0} for name in lab.sensors}).score(normal)
        longest = {name: float(repeats.max()) for name, repeats in zip(lab.sensors, counts, strict=True)}
        return {name: {"repeats": cls._MARGIN * (n + 1)} for name, n in longest.items() if n <= cls._RESTS_ANYWAY}

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        super().__init__(lab, parameters)
        self.channels = [channel for channel in self.channels if channel.signal in parameters]
        self._limits = {name: parameters[name]["repeats"] for name in lab.sensors if name in parameters}
        self._previous = dict.fromkeys(self._limits, np.nan)
        self._samples = dict.fromkeys(self._limits, 0.0)

    def score(self, evidence: Evidence) -> list[Floats]:
        scores = []
        for name, limit in self._limits.items():
            values = evidence.values[name]
            samples = self._samples[name] + (evidence.steps[self._lab.sensors[name].zone] > 0).cumsum(dtype=np.float64)
            moved = values != np.concatenate(([self._previous[name]], values[:-1]))
            self._previous[name], self._samples[name] = values[-1], samples[-1]
            # No flow is exactly zero, for as long as it likes.
            scores.append(self._watches[name].since(samples, moved | ~evidence.good[name] | (values == 0)) / limit)
        return scores

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        repeats = self._limits[str(channel.signal)]
        return f"{self._reads(channel, evidence, row)} exactly, {repeats:.0f} times in a row; it has lost its noise"


class Stale(LabDetector):
    """A node's counter has stopped, by the clock."""

    name = "stale"
    basis = "link"

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._limit_s = lab.monitor.stale_after
        self._zones = list(lab.zones)
        self.channels = [Channel(None, zone) for zone in lab.zones]

    def score(self, evidence: Evidence) -> list[Floats]:
        return [evidence.silent_s[zone] / self._limit_s for zone in self._zones]

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        if not evidence.rows["plc_up"][row]:
            return "the PLC does not answer, so nothing is being watched"
        return f"the PLC has had no new data from zone {channel.zone} for {spoken_duration(self._limit_s)}"


class Missing(LabDetector):
    """A zone's samples still come, but far more of them go missing on the way than normally do."""

    name = "missing"
    basis = "link"
    _ALLOWANCE = 0.4  # more lost per sample than normal, which a busy computer can cause by itself
    _THRESHOLD = 30.0  # samples lost beyond the allowance

    @classmethod
    def learn(cls, lab: Lab, normal: Evidence) -> Parameters:
        lost = {zone: cls._lost(lab, normal, zone)[normal.steps[zone] > 0] for zone in lab.zones}
        return {str(zone): {"allowance": 2 * float(each.mean()) + cls._ALLOWANCE} for zone, each in lost.items()}

    @staticmethod
    def _lost(lab: Lab, evidence: Evidence, zone: int) -> Floats:
        # A longer gap is for Stale to report, or is a node's restart.
        return (evidence.steps[zone].astype(np.float64) - 1.0).clip(max=lab.monitor.stale_after / lab.timing.scan)

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._lab = lab
        self._allowances = {zone: parameters[str(zone)]["allowance"] for zone in lab.zones}
        self._sums = {zone: RunningSum(0.0, CEILING * self._THRESHOLD) for zone in lab.zones}
        self.channels = [Channel(None, zone) for zone in lab.zones]

    def score(self, evidence: Evidence) -> list[Floats]:
        scores = []
        for zone, allowance in self._allowances.items():
            excess = (self._lost(self._lab, evidence, zone) - allowance) * (evidence.steps[zone] > 0)
            scores.append(np.maximum(self._sums[zone].add(excess), 0.0) / self._THRESHOLD)
        return scores

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        return f"many samples of zone {channel.zone} never reach the PLC, so frames are late or lost"


class Setpoint(LabDetector):
    """A set point differs from what it was at first, or from what the operator last announced."""

    name = "setpoint"
    basis = "direct"
    group = "setpoint"

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._lab = lab
        self._watches = {name: Stopwatch() for name in lab.setpoints}
        self.approved: dict[str, float] = {}
        self.channels = [Channel(name, setpoint.zone) for name, setpoint in lab.setpoints.items()]

    def score(self, evidence: Evidence) -> list[Floats]:
        up = evidence.rows["plc_up"]
        scores = []
        for name, setpoint in self._lab.setpoints.items():
            values = evidence.rows[name]
            if name not in self.approved and up.any():
                self.approved[name] = float(values[up.argmax()])
            as_approved = ~up | (np.abs(values - self.approved.get(name, 0.0)) < 0.75 * setpoint.scale)
            scores.append(self._watches[name].since(evidence.time, as_approved) / self._lab.monitor.stale_after)
        return scores

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        lab, name = self._lab, str(channel.signal)
        return (
            f"the set point {titled(lab, name)} went from {amount(lab, name, self.approved[name])} "
            f"to {amount(lab, name, evidence.rows[name][row])}, and no operator changed it"
        )


class Storage(LabDetector):
    """The lab could not write to its disk."""

    name = "storage"
    basis = "direct"
    group = "storage"

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self.failure: str | None = None
        self.channels = [Channel(None, None)]

    def score(self, evidence: Evidence) -> list[Floats]:
        return [np.full(len(evidence.time), float(self.failure is not None))]

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        return f"{self.failure}; free some disk space"
