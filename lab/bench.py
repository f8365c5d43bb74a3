"""Puts the attacker and the monitor's eyes on a site, and runs one drill. Every kind of run goes through here."""

import threading
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Protocol, runtime_checkable

from ..attacker.drill import Drill
from ..core.errors import LabError
from ..core.schedule import Task
from ..core.view import Rows
from ..monitor.model import Model
from ..monitor.monitor import Monitor
from ..monitor.response import Responder
from .director import Director, Label
from .site import Audience, Site
from .watch import LIVE_POLLS_PER_SCAN, Watch

# Stepped together with the rest, the monitor polls a little slower than they scan, and so misses some samples.
_MONITOR_CLOCK = 1.013
_AFTER_SCAN_S = 0.001  # when it polls in a synchronous lab
_LONGEST_WAIT_S = 0.025  # by the wall clock, of a live row for the monitor
_RESPONSE_WAIT_S, _RESPONSE_WAIT_SCANS = 2.0, 20  # by plant time, of a row for a monitor that responds


@runtime_checkable
class _Monitored(Protocol):
    monitor: Monitor | None


class Bench:
    def __init__(self, site: Site, drill: Drill, seed: int, model: Model | None = None) -> None:
        """Starts whatever servers the site needs. Traffic passes untouched until `run`.

        `model` is the monitor's, for stealthy attacks to hide from.
        """
        lab, scan = site.lab, site.lab.timing.scan
        self._site, self._end, self._model = site, drill.duration, model
        self._audience: Audience
        self._monitor: Monitor | None = None
        self._responder: Responder | None = None

        def batch_s() -> float:
            wait = max(site.speed - 1, 0.0) * _LONGEST_WAIT_S if site.speed else scan * site.block_scans
            return min(wait, _RESPONSE_WAIT_S, _RESPONSE_WAIT_SCANS * scan) if self._responder else wait

        period = scan / LIVE_POLLS_PER_SCAN if site.apart else scan * _MONITOR_CLOCK
        first = scan * Random(seed).uniform(0.01, 1.0)
        if lab.timing.synchronous and not site.apart:
            period, first = scan, _AFTER_SCAN_S
        self._watch = Watch(lab, site.plc_client("monitor"), self._seen, period, batch_s)
        self._plc = site.plc_client()
        self._director = self.direct(drill, seed, lambda label: self._audience.label(label))
        self._tasks = [self._director.task, Task(self._watch.step, period, first)]

    def direct(self, drill: Drill, seed: int, label: Callable[[Label], None]) -> Director:
        """A director for a drill on this bench. Any earlier drill must be over."""
        site = self._site
        if drill.response == "naive" and not site.naive:
            raise LabError('a naive response needs a mock PLC of its own; use tanklab drill, or response = "on"')
        recruit = partial(site.recruit, drill, seed, self._model)
        director = Director(site.lab, drill, self._plc, recruit, label, self._approve, site.danger)
        self.respond_as(drill)
        return director

    def respond_as(self, drill: Drill) -> None:
        self._responds = drill.responds(self._site.lab)
        self._arrange_response()

    def run(self, audience: Audience, stop: threading.Event, *also: Task) -> None:
        """However this ends, attacks end and set points are restored."""
        self._audience = audience
        self._monitor = audience.monitor if isinstance(audience, _Monitored) else None
        self._arrange_response()
        reached = 0.0
        try:
            # The monitor takes the set points that it first sees as rightful, so it looks before any attack.
            self._watch.step(0.0)
            reached = self._site.play([*self._tasks, *also], self._end, stop, audience)
        finally:
            try:
                self._director.abort(reached)
            finally:
                self.flush()

    def flush(self) -> None:
        """Hand on the rows that wait for the monitor."""
        self._watch.flush()

    def _arrange_response(self) -> None:
        if self._responder and not self._responds:
            self._responder.withdraw()
            self._responder = None
        elif self._responds and self._monitor and not self._responder:
            self._responder = self._monitor.responder(self._site.plc_client("monitor"))

    def _seen(self, rows: Rows) -> None:
        self._audience.seen(rows)
        if (responder := self._responder) and self._monitor:
            responder.step(rows, self._monitor.suspicion)

    def _approve(self, setpoint: str, value: float) -> None:
        self.flush()
        self._audience.approve(setpoint, value)
