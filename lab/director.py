"""Plays a drill's script: the attacker's part, the operator's, and putting set points back afterwards."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf
from typing import Any, Protocol

from ..attacker.drill import Drill, OperatorChange
from ..attacker.engine import OnChange
from ..core.description import Lab
from ..core.errors import LabError
from ..core.registers import READ_HOLDING, WRITE_REGISTERS, RegisterMap, Registers, RequestFailed
from ..core.schedule import Task
from ..core.signals import from_word, to_word

Label = Mapping[str, Any]


class AttackerLost(Exception):
    """An attacker on another host no longer answers."""


class Adversary(Protocol):
    """An attacker, here or on another host."""

    @property
    def unfinished(self) -> bool: ...

    def tick(self, now: float) -> float: ...

    def abort(self, now: float) -> None: ...


class Director:
    """`label` hears of all that happens, and `approve` of each operator's change before it is made.

    Once `danger` gives a reason, all attacks end.
    """

    def __init__(
        self,
        lab: Lab,
        drill: Drill,
        plc: Registers,
        recruit: Callable[[OnChange], Adversary],
        label: Callable[[Label], None],
        approve: Callable[[str, float], None] = lambda *_: None,
        danger: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.task = Task(self._step, lab.timing.scan)
        self._lab, self._plc, self._label, self._approve, self._danger = lab, plc, label, approve, danger
        self._map = RegisterMap(lab)
        self._changes = deque(sorted(drill.operator, key=lambda change: change.at))
        self._rearms = deque(sorted(drill.rearm))
        self._attacks = dict(enumerate(drill.attack, 1))
        self._running: set[int] = set()
        # By attack, the set point that it has changed or has yet to.
        self._threats = {n: each.signal for n, each in self._attacks.items() if each.kind == "setpoint" and each.signal}
        self._rightful: dict[str, int] = {}
        self._owed: set[str] = set()  # set points that do not hold their rightful value yet
        self._note_rightful()
        if not self._rightful.keys() >= set(self._threats.values()):
            raise LabError(f"no PLC answers at {lab.plc.address}, and the drill needs its set points; start it")
        self._attacker = recruit(self._attack_changed)

    def abort(self, now: float) -> None:
        """End all attacks at once, and restore what they changed."""
        self._changes.clear()
        self._rearms.clear()
        self._command(self._attacker.abort, now)
        self._settle()
        if self._owed:
            values = {name: from_word(self._rightful[name], self._lab.setpoints[name].scale) for name in self._owed}
            wanted = ", ".join(f"{name} to {value:g}" for name, value in sorted(values.items()))
            raise LabError(f"the PLC does not answer, so its set points may still be changed; set {wanted}")

    def change(self, change: OperatorChange) -> None:
        """Have the next step make an operator's change that the drill did not foresee."""
        self._changes = deque(sorted((*self._changes, change), key=lambda each: each.at))

    @property
    def settled(self) -> bool:
        """Every set point that the lab has to write is written."""
        return not self._owed

    def _step(self, now: float) -> float:
        while self._changes and self._changes[0].at <= now:
            change = self._changes.popleft()
            self._approve(change.signal, change.value)
            self._rightful[change.signal] = to_word(change.value, self._lab.setpoints[change.signal].scale)
            self._owed.add(change.signal)
            self._label({"time_s": round(now, 3), "event": "operator", "signal": change.signal, "value": change.value})
        while self._rearms and self._rearms[0] <= now:
            self._rearms.popleft()
            with suppress(RequestFailed):
                self._map.rearm(self._plc)
        if self._owed:
            self._settle()
        if self._threats:
            self._note_rightful()
        if (reason := self._danger()) and self._attacker.unfinished:
            self._label({"time_s": round(now, 3), "event": "abort", "reason": reason})
            self._command(self._attacker.abort, now)
        due = self._command(self._attacker.tick, now) or inf
        if self._changes:
            due = min(due, self._changes[0].at)
        if self._rearms:
            due = min(due, self._rearms[0])
        return min(due, now + self._lab.timing.scan) if self._owed else due

    def _command(self, order: Callable[[float], float | None], now: float) -> float | None:
        try:
            return order(now)
        except AttackerLost:
            self._label({"time_s": round(now, 3), "event": "abort", "reason": "the attacker was lost"})
            # It may have written one just before it went silent.
            self._owed |= set(self._threats.values())
            for number in sorted(self._running):
                self._attack_changed(number, False, now)
            self._threats.clear()
            return None

    def _attack_changed(self, number: int, running: bool, now: float) -> None:
        if running:
            self._running.add(number)
        else:
            self._running.discard(number)
            if (name := self._threats.pop(number, None)) and name not in self._under_attack():
                self._owed.add(name)
                self._settle()
        attack = self._attacks[number]
        target = {"kind": attack.kind, "signal": attack.signal, "zone": attack.zone}
        self._label({"time_s": round(now, 3), "event": "start" if running else "end", "attack": number, **target})

    def _under_attack(self) -> set[str]:
        return {name for number, name in self._threats.items() if number in self._running}

    def _note_rightful(self) -> None:
        for name in set(self._threats.values()) - self._under_attack() - self._owed:
            with suppress(RequestFailed):
                (self._rightful[name],) = self._plc.read(READ_HOLDING, self._map.setpoint_register(name), 1)

    def _settle(self) -> None:
        for name in sorted(self._owed):
            with suppress(RequestFailed):
                self._plc.write(WRITE_REGISTERS, self._map.setpoint_register(name), [self._rightful[name]])
                self._owed.remove(name)
