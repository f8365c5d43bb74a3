"""Gives each alarm its diagnosis, once its consequences have had time to show."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...core.description import Lab
from ...core.view import Rows
from ..alerts import DIAGNOSIS, UNKNOWN_CAUSE, Alert
from ..model import Model
from .knowledge import Knowledge
from .symptoms import AFTER, LONGEST_ECHO, Symptoms, known_of, symptoms

# By group, in scans. A set point has no consequences to wait for, and other groups say what they are.
_WAITS = {"process": AFTER, "setpoint": 0}
_ROUNDING_S = 0.001  # of an alert's time


class Case(NamedTuple):
    raised: Alert
    latest: Alert
    time_s: float
    symptoms: Symptoms


@dataclass
class _Waiting:
    raised: Alert
    latest: Alert
    due_s: float


class Casebook:
    """Keeps the recent rows as they came, and looks at them only when an alarm has stood for long enough."""

    def __init__(self, lab: Lab, model: Model) -> None:
        self._lab, self._model = lab, model
        self._reach_s = LONGEST_ECHO * lab.timing.scan
        self._history = bytearray()
        self._trim_at_s = self._calm_since_s = 0.0
        self._waiting: dict[str, _Waiting] = {}

    def take(self, rows: Rows, alerts: Sequence[Alert]) -> Sequence[Alert | Case]:
        """These rows' alerts and the cases that they complete, in order of time."""
        self._history += rows.tobytes()
        events = list(self._events(rows, alerts)) if alerts or self._waiting else ()
        if (now := rows["time_s"][-1]) > self._trim_at_s:
            self._trim_at_s = now + self._reach_s / 4
            del self._history[: self._bytes_until(rows, now - self._reach_s)]
        return events

    def _bytes_until(self, like: Rows, moment_s: float) -> int:
        return like.itemsize * bisect_right(np.frombuffer(self._history, like.dtype)["time_s"], moment_s)

    def _events(self, rows: Rows, alerts: Sequence[Alert]) -> Iterator[Alert | Case]:
        for alert in alerts:
            yield from self._due(rows, before_s=alert.time_s - _ROUNDING_S)
            if alert.state == "raised" and alert.group in _WAITS:
                due_s = alert.time_s + _WAITS[alert.group] * self._lab.timing.scan - _ROUNDING_S
                self._waiting[alert.alarm] = _Waiting(alert, alert, due_s)
            elif alert.state == "cleared" and alert.alarm in self._waiting:
                yield self._case(rows, alert.alarm, alert.time_s - _ROUNDING_S)
            elif alert.alarm in self._waiting:
                self._waiting[alert.alarm].latest = alert
            if alert.state == "cleared" and alert.group == "process":
                self._calm_since_s = alert.time_s
            yield alert
        yield from self._due(rows, before_s=np.inf)

    def _due(self, rows: Rows, before_s: float) -> Iterator[Case]:
        times = rows["time_s"]
        for alarm, waiting in sorted(self._waiting.items(), key=lambda each: each[1].due_s):
            if waiting.due_s <= times[-1] and times[np.searchsorted(times, waiting.due_s)] < before_s:
                yield self._case(rows, alarm, waiting.due_s)

    def _case(self, rows: Rows, alarm: str, moment_s: float) -> Case:
        """At the first row from that moment on."""
        waiting = self._waiting.pop(alarm)
        now = float(rows["time_s"][np.searchsorted(rows["time_s"], moment_s)])
        start, end = (self._bytes_until(rows, moment) for moment in (now - self._reach_s, now))
        history = np.frombuffer(self._history[start:end], rows.dtype)
        found = symptoms(self._lab, self._model, history, waiting.raised, waiting.latest, self._calm_since_s)
        return Case(waiting.raised, waiting.latest, round(now, 3), found)


class Diagnoser:
    def __init__(self, lab: Lab, model: Model, knowledge: Knowledge) -> None:
        self._casebook, self._knowledge = Casebook(lab, model), knowledge
        self._given: dict[str, Alert] = {}

    def annotate(self, rows: Rows, alerts: Sequence[Alert]) -> list[Alert]:
        """The alerts, with an update for each diagnosis. An alarm's later alerts carry it too."""
        annotated = []
        for event in self._casebook.take(rows, alerts):
            if isinstance(event, Case):
                event = self._diagnosis(event)
                self._given[event.alarm] = event
            elif given := self._given.get(event.alarm):
                event = replace(event, diagnosis=given.diagnosis, rules=given.rules)
                if event.state == "cleared":
                    del self._given[event.alarm]
            annotated.append(event)
        return annotated

    def _diagnosis(self, case: Case) -> Alert:
        cause, reasons = self._knowledge.diagnose(case.symptoms)
        return replace(
            case.latest,
            id=f"{case.latest.alarm}.{DIAGNOSIS}",
            state="updated",
            time_s=case.time_s,
            diagnosis=cause or UNKNOWN_CAUSE,
            rules=reasons,
            symptoms=known_of(case.symptoms),
        )
