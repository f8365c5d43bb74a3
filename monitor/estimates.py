"""What sensors in doubt should read, worked out without their readings.

The observer's prediction will not do: it follows the reading, and so a lie too. This goes back to before the alarm,
takes up the model there, and runs it freely from then on. Where one sensor in doubt drives another, or itself, the
estimate takes the reading's place.
"""

from collections import deque
from collections.abc import Collection
from math import ceil
from typing import NamedTuple

from ..core.description import Lab
from ..core.view import Rows
from .evidence import Sifter
from .model import Model, SensorModel
from .observer import lag_rate
from .samples import longest_gap

_LEAST_GAIN = 0.1  # with which the model is laid over the readings that are still believed
_LEAST_HISTORY = 0.25  # of the look back; with less, the lie may be all that was ever seen


class _Moment(NamedTuple):
    steps: dict[int, int]  # by zone: scans since the moment before
    values: dict[str, float]  # the commands, and the readings or the estimates that replaced them


class _FreeRun:
    """One sensor's model."""

    def __init__(self, lab: Lab, name: str, model: SensorModel, values: dict[str, float]) -> None:
        sensor = lab.sensors[name]
        self.zone, self.estimate, self._model = sensor.zone, values[name], model
        self._terms = [
            (any(signal in lab.actuators for signal in term.signals), coefficient, term.evaluate)
            for coefficient, term in zip(model.coefficients, sensor.terms, strict=True)
        ]
        self._rates = lag_rate(model.actuator_lag), lag_rate(model.sensor_lag)
        measured, self._acting = self._drives(values)
        self._commands = deque([self._acting] * (model.delay + 1), model.delay + 1)
        self._sensed = self._acting + measured
        self._modelled = self._offset = 0.0
        self._followed = 0

    def advance(self, drivers: dict[str, float], steps: int) -> None:
        model, (actuator_rate, sensor_rate) = self._model, self._rates
        measured, command = self._drives(drivers)
        self._commands.append(command)
        for _ in range(steps):
            self._acting += actuator_rate * (self._commands[0] - self._acting)
            self._sensed += sensor_rate * (self._acting + measured - self._sensed)
            self._modelled = model.integrates * self._modelled + self._sensed
        self.estimate = self._modelled + model.lead * self._sensed + self._offset

    def follow(self, reading: float) -> None:
        self._followed += 1
        correction = max(1 / self._followed, self._model.gain, _LEAST_GAIN) * (reading - self.estimate)
        self._offset += correction
        self.estimate += correction

    def _drives(self, values: dict[str, float]) -> list[float]:
        drives, lookup = [0.0, 0.0], self._model.lookup(values)
        for commanded, coefficient, evaluate in self._terms:
            drives[commanded] += coefficient * evaluate(lookup)
        return drives


class Estimator:
    """It looks back by monitor.clear_after. Whatever an attack did before that stays in the estimate."""

    def __init__(self, lab: Lab, model: Model) -> None:
        self._lab, self._models, self._sifter = lab, model.sensors, Sifter(lab)
        self._look_back = ceil(lab.monitor.clear_after / lab.timing.scan)
        self._longest_gap = longest_gap(lab)
        self._history: deque[_Moment] = deque(maxlen=3 * self._look_back)
        self._runs: dict[str, _FreeRun] = {}
        self.readings: dict[str, float] = {}  # the last valid ones
        self.lost = False  # there is nothing sound to estimate from

    @property
    def estimates(self) -> dict[str, float]:
        return {name: run.estimate for name, run in self._runs.items()}

    def update(self, rows: Rows) -> None:
        evidence = self._sifter.sift(rows)
        if self.lost:
            return
        values = {name: column.tolist() for name, column in evidence.values.items()}
        valid = {name: column.tolist() for name, column in evidence.valid.items()}
        steps = {zone: column.tolist() for zone, column in evidence.steps.items()}
        for row in range(len(rows)):
            self.readings |= {name: values[name][row] for name in valid if valid[name][row]}
            commands = {name: values[name][row] for name in self._lab.actuators}
            moment = _Moment({zone: counts[row] for zone, counts in steps.items()}, self.readings | commands)
            longest = max(moment.steps.values())
            if longest > self._longest_gap:
                # The outputs dropped meanwhile, so the commands do not say what happened.
                self._history.clear()
                if self._runs:
                    self.give_up()
                    return
            elif longest and len(self.readings) == len(valid):
                if self._runs:
                    self._advance(self._history[-1], moment, believed=False)
                self._history.append(moment)

    def doubt(self, names: Collection[str]) -> None:
        """Estimate these sensors too."""
        if self.lost or self._runs.keys() >= set(names):
            return
        moments = list(self._history)
        if len(moments) < max(_LEAST_HISTORY * self._look_back, 2):
            self.give_up()
            return
        # Flows first, as the balances rest on them.
        doubted = sorted({*self._runs, *names}, key=lambda name: (self._models[name].integrates, name))
        self._runs = {name: _FreeRun(self._lab, name, self._models[name], moments[0].values) for name in doubted}
        believed = max(len(moments) - self._look_back, len(moments) // 3, 2)
        for index in range(1, len(moments)):
            self._advance(moments[index - 1], moments[index], index < believed)

    def give_up(self) -> None:
        self._history.clear()
        self._runs, self.lost = {}, True

    def believe_again(self) -> None:
        self._runs, self.lost = {}, False

    def _advance(self, before: _Moment, moment: _Moment, believed: bool) -> None:
        values = moment.values
        if not believed:
            values |= self.estimates
        for name, run in self._runs.items():
            if steps := moment.steps[run.zone]:
                run.advance(before.values if self._lab.timing.synchronous else values, steps)
                if believed:
                    run.follow(values[name])
                else:
                    values[name] = run.estimate
