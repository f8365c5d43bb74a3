"""Plays a drill's faults, and its presses of the re-arm button, on the mock rig."""

from collections import deque
from collections.abc import Callable
from math import inf

from ..attacker.drill import Drill
from ..core.errors import LabError
from ..plant.floor import Walk
from .director import Label
from .rig import MockRig


class Mishaps:
    def __init__(self, drill: Drill, rig: MockRig, label: Callable[[Label], None]) -> None:
        if drill.needs_floor and rig.floor is None:
            raise LabError("this drill needs the floor sensors; start the lab with --floor")
        self._faults, self._rig, self._label = dict(enumerate(drill.fault, 1)), rig, label
        events = [(fault.start, "start", number) for number, fault in self._faults.items()]
        events += [(fault.end, "end", number) for number, fault in self._faults.items() if fault.end]
        self._events = deque(sorted(events + [(moment, "rearm", 0) for moment in drill.rearm]))
        self._in_force: set[int] = set()

    def abort(self, now: float) -> None:
        """End the faults that are in force, and cancel the rest."""
        self._events = deque((now, "end", number) for number in sorted(self._in_force))
        self.step(now)

    def step(self, now: float) -> float:
        while self._events and self._events[0][0] <= now:
            moment, event, number = self._events.popleft()
            if event == "rearm":
                self._label({"time_s": moment, "event": event})
                if self._rig.panel:
                    self._rig.panel.rearm()
                continue
            self._in_force ^= {number}
            fault = self._faults[number]
            target = {"kind": fault.kind, "signal": fault.signal, "zone": fault.zone}
            self._label({"time_s": moment, "event": event, "fault": number, **target})
            faults = [self._faults[number] for number in sorted(self._in_force)]
            if self._rig.floor:
                self._rig.floor.walks = [Walk(each.path, each.start, each.end or inf) for each in faults if each.path]
            self._rig.set_faults({(each.kind, each.signal or each.zone or 0): each.value or 0.0 for each in faults})
        return self._events[0][0] if self._events else inf
