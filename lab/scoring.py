"""Which alert, if any, caught each attack or fault."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any, NamedTuple, TypeVar

from ..attacker.drill import Attack
from ..attacker.faults import Fault
from ..core.description import Lab
from ..monitor.alerts import Alert
from ..monitor.blame import driven_by
from ..monitor.catalogue import DATA_DETECTORS

# The frames of a shorter attack may still be on their way to the monitor when it ends.
_SHORTEST_SCANS = 20


class Event(NamedTuple):
    entry: Attack | Fault
    start: float
    end: float


Span = TypeVar("Span", bound=tuple[Any, ...])  # it begins with a start and an end


def overlapping(spans: Iterable[Span]) -> list[list[Span]]:
    """In order of time, the groups of spans that leave no gap."""
    groups: list[list[Span]] = []
    reach = -inf
    for span in sorted(spans, key=lambda span: span[0]):
        if span[0] > reach:
            groups.append([])
        groups[-1].append(span)
        reach = max(reach, span[1])
    return groups


def _names(lab: Lab, alert: Alert, entry: Attack | Fault) -> bool:
    """Whether the alert points at what was struck."""
    if alert.group == "floor" or entry.kind == "intruder":
        return alert.detector == entry.kind or entry.signal in alert.involved
    if alert.signal is None and entry.kind in ("drop", "delay", "node-hang"):
        return alert.zone is None or entry.zone in (None, alert.zone)
    if entry.signal in lab.actuators:
        # An actuator shows only in sensors, and under a replay not even in its own.
        return alert.zone == entry.zone or not driven_by(lab, [entry.signal]).isdisjoint(alert.involved)
    if entry.zone and not entry.signal and alert.detector in DATA_DETECTORS and alert.signal not in lab.sensors:
        # It names a captured zone, or an actuator in it, and none of the sensors that are replayed.
        return alert.zone == entry.zone
    targets = [entry.signal] if entry.signal else lab.sensors_in(entry.zone) if entry.zone else lab.sensors
    return not set(targets).isdisjoint(alert.involved)


def answer(lab: Lab, event: Event, events: Sequence[Event], alerts: Sequence[Alert]) -> Alert | None:
    in_flight_s = _SHORTEST_SCANS * lab.timing.scan

    def running(each: Event, moment: float) -> bool:
        # All that can follow a stealthy attack is the jump at its end.
        hides = isinstance(each.entry, Attack) and each.entry.nature.stealthy
        return each.start <= moment <= max(each.end, each.start + (0 if hides else in_flight_s))

    def just_over(each: Event, moment: float) -> bool:
        return each.end < moment <= each.end + in_flight_s

    group = "setpoint" if event.entry.kind == "setpoint" else "process"
    walks = event.entry.kind == "intruder"
    # The floor speaks only of people, and of the signals that it names.
    of_floor = [
        alert
        for alert in alerts
        if alert.group == "floor" and (alert.detector == "intruder" if walks else event.entry.signal in alert.involved)
    ]
    alerts = [alert for alert in alerts if alert.group == group and not alert.is_diagnosis and not walks]
    alerts = sorted(alerts + of_floor, key=lambda alert: alert.time_s)
    during = [alert for alert in alerts if running(event, alert.time_s)]
    for alert in during:
        if alert.state != "cleared" and _names(lab, alert, event.entry):
            return alert
        # A new alarm that blames the wrong signal still counts, unless it is about something else that is going on.
        rivals = (each for each in events if running(each, alert.time_s) or just_over(each, alert.time_s))
        if alert.state == "raised" and not any(_names(lab, alert, each.entry) for each in rivals):
            return alert
    # Failing that, an alarm that already named the target, and stayed up throughout.
    standing = [alert for alert in alerts if alert.time_s < event.start][-1:]
    if (
        standing
        and all(alert.state != "cleared" for alert in standing + during)
        and _names(lab, standing[0], event.entry)
    ):
        return standing[0]
    return None
