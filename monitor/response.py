"""The monitor's half of the response. The time limit and the safe state are the PLC's, and need no monitor."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import suppress
from math import sqrt
from typing import Literal, NamedTuple

import numpy as np

from ..core.description import Lab
from ..core.registers import WRITE_REGISTERS, RegisterMap, Registers, RequestFailed
from ..core.response import HALT, REQUEST, STAGE_BITS, STATE, Stage
from ..core.signals import to_word
from ..core.view import Rows
from .alerts import Alert
from .estimates import Estimator
from .model import Model
from .wording import listed

GROUP = "response"
_AGREEMENT = 10.0  # deviations of its noise within which a reading must be of its estimate, to be believed again
_CAUSES: dict[int, str] = {
    Stage.TIME_UP: "the time for estimates has run out",
    Stage.IN_DANGER: "a reading is close to its unsafe mark, or unusable",
    Stage.MONITOR_SILENT: "no more estimates came",
    Stage.ASKED: "no estimate can help",
}


class Suspicion(NamedTuple):
    """What a standing alarm holds against whom."""

    suspect: str | None
    involved: Collection[str]


def stage_of(state: int) -> int:
    return state & (1 << STAGE_BITS) - 1


class ResponseWatch:
    """Reports what the PLC says of its response. It always runs, so that nobody else uses those registers unseen."""

    def __init__(self, lab: Lab, prefix: str) -> None:
        self._lab = lab
        self._names = (f"{prefix}{GROUP}-{number}" for number in itertools.count(1))
        self._alarm, self._messages = "", 0
        self._request = self._asked = 0  # by this monitor: now, and since the PLC last ran on its readings
        self.state = 0

    def requested(self, request: int) -> None:
        self._request = request
        self._asked |= request

    def update(self, rows: Rows) -> Iterator[Alert]:
        if not self._lab.response or not (self.state or rows[STATE].any()):
            return
        states = rows[STATE]
        for row in np.flatnonzero(np.diff(states, prepend=self.state)):
            if not self.state:
                self._alarm, self._messages = next(self._names), 0
            self.state = int(states[row])
            self._asked = self._asked if self.state else self._request
            yield self._alert(self._lab.response.sensors, round(float(rows["time_s"][row]), 3))

    def _alert(self, sensors: tuple[str, ...], now: float) -> Alert:
        stage, bits = stage_of(self.state), self.state >> STAGE_BITS
        names = [name for bit, name in enumerate(sensors) if bits >> bit & 1]
        state: Literal["raised", "updated", "cleared"] = "updated" if self._messages else "raised"
        if not self.state:
            state, detector, words = "cleared", "readings", "The PLC controls on its readings again."
        elif stage == Stage.ESTIMATES and names:
            detector, words = "estimate", f"The PLC controls on an estimate in place of {listed(names)}."
        else:
            cause = _CAUSES.get(stage, f"it reports {self.state}")
            detector, words = "safe-state", f"The PLC holds its safe state until it is re-armed, as {cause}."
        if self.state and (not self._asked or bits & ~self._asked):
            words += " This monitor never asked for a response, so someone else writes to the PLC."
        self._messages += 1
        signal = names[0] if names else None
        return Alert(
            id=f"{self._alarm}.{self._messages}",
            alarm=self._alarm,
            group=GROUP,
            state=state,
            time_s=now,
            signal=signal,
            zone=self._lab.sensors[signal].zone if signal else None,
            detector=detector,
            message=words,
            involved=names,
        )


class Responder:
    """Gives the PLC estimates for the sensors that an alarm involves, or asks for its safe state."""

    def __init__(self, lab: Lab, model: Model, watch: ResponseWatch, plc: Registers) -> None:
        self._lab, self._watch, self._plc = lab, watch, plc
        self._sensors = lab.response_sensors()
        self._tolerances = {name: _AGREEMENT * sqrt(model.sensors[name].noise_variance) for name in self._sensors}
        self._estimator = Estimator(lab, model)
        block = RegisterMap(lab).response
        self._address = block.address + block.names.index(REQUEST)
        self._written = self._beat = 0

    def step(self, rows: Rows, suspicion: Suspicion | None) -> None:
        """Call it once the monitor has processed `rows`."""
        self._estimator.update(rows)
        self._write(self._decide(suspicion))

    def withdraw(self) -> None:
        """Hand back to the readings."""
        self._write(0)

    def _decide(self, suspicion: Suspicion | None) -> int:
        estimator = self._estimator
        if suspicion is None and self._readings_agree():
            estimator.believe_again()
            return 0
        suspect, involved = suspicion or Suspicion(None, ())
        # What is read during a halt may be the lie, so a PLC that is re-armed too soon is only halted again.
        if stage_of(self._watch.state) > Stage.ESTIMATES or suspect in self._lab.actuators:
            estimator.give_up()
        # Not only the suspect: a second lie can hide behind the first.
        estimator.doubt([name for name in involved if name in self._lab.sensors])
        if estimator.lost:
            matters = self._written or suspect in self._lab.actuators or not set(involved).isdisjoint(self._sensors)
            return HALT if matters else 0
        return sum(1 << bit for bit, name in enumerate(self._sensors) if name in estimator.estimates)

    def _readings_agree(self) -> bool:
        """An alarm can clear with the lie still there, once the monitor has come to follow it."""
        readings, estimates = self._estimator.readings, self._estimator.estimates
        return stage_of(self._watch.state) > Stage.ESTIMATES or all(
            abs(readings[name] - estimates[name]) <= tolerance
            for name, tolerance in self._tolerances.items()
            if name in estimates
        )

    def _write(self, request: int) -> None:
        if not (request or self._written):
            return
        self._watch.requested(request)
        self._beat = (self._beat + 1) & 0xFFFF
        estimates = self._estimator.estimates
        words = [to_word(estimates.get(name, 0.0), self._lab.sensors[name].scale) for name in self._sensors]
        # A lost write is made again at the next step. If all are lost, the PLC notices by itself.
        with suppress(RequestFailed):
            self._plc.write(WRITE_REGISTERS, self._address, [request, self._beat, *words])
            self._written = request
