"""Scores a run from its folder alone, so that a killed run can be scored too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..attacker.drill import STORED, Attack, Drill
from ..attacker.faults import Fault
from ..core.description import Lab
from ..core.errors import LabError
from ..core.runs import SETTINGS, Run
from ..core.schema import errors_of
from ..monitor.alerts import Alert
from .scoring import Event, answer

_NO_FINDINGS = ("storage", "response")  # groups of alerts


@dataclass(frozen=True)
class Outcome:
    """What came of one attack or fault."""

    kind: str
    signal: str | None
    zone: int | None
    start_s: float | None  # None if it never began
    end_s: float | None
    detected: bool
    delay_s: float | None
    detector: str | None


@dataclass(frozen=True)
class Alarm:
    raised_s: float
    cleared_s: float | None
    signal: str | None  # the suspect, as last stated
    zone: int | None
    false: bool
    diagnosis: str | None = None
    diagnosed_s: float | None = None
    rules: Sequence[str] = ()


@dataclass(frozen=True)
class ResponseStep:
    time_s: float
    until_s: float
    stage: str  # estimate, safe-state or readings
    signals: list[str]
    words: str


@dataclass(frozen=True)
class Verdict:
    seed: int
    simulated_s: float
    scans: int
    run: str
    attacks: list[Outcome]
    false_alarms: int
    unsafe_at_s: float | None
    peak: dict[str, float]
    low: dict[str, float]
    mean: dict[str, float]  # of the plant's quantities, such as its operating cost
    unsafe_signal: str | None
    unseen_s: float  # for how long a sensor with an unsafe mark went unrecorded
    alarms: list[Alarm]
    faults: list[Outcome]
    response: list[ResponseStep]  # what the PLC did about the alarms
    sources: list[dict[str, float]]  # that the floor's alerts gave, each with the alert's time_s
    aborted: str | None  # why a drill on water ended its attacks early
    complete: bool  # False if it was interrupted or killed

    @property
    def warning_s(self) -> float | None:
        """How long an alarm had stood when the plant became unsafe."""
        if (unsafe := self.unsafe_at_s) is None:
            return None
        standing = [each.raised_s for each in self.alarms if each.raised_s < unsafe <= (each.cleared_s or unsafe)]
        return round(unsafe - min(standing), 3) if standing else None


def settings_of(run: Run) -> tuple[Lab, Drill]:
    with errors_of(run.folder / SETTINGS):
        lab = Lab.model_validate(run.settings.get("lab"))
        return lab, Drill.model_validate(run.settings.get("drill"), context=STORED)


def alerts_of(run: Run) -> list[Alert]:
    try:
        return [Alert.from_json(entry) for entry in run.journal("alerts")]
    except TypeError as error:
        raise LabError(f"{run.folder}: a line of alerts.jsonl is no alert; restore it from a copy") from error


def judge(run: Run, alerts: list[Alert] | None = None) -> Verdict:
    """By the run's own alerts, or by those that another monitor raised on it."""
    lab, drill = settings_of(run)
    truth = _Truth(run, lab)
    alerts, labels = alerts_of(run) if alerts is None else alerts, run.journal("labels")

    def happenings(key: str, entries: Sequence[Attack | Fault]) -> list[tuple[Attack | Fault, Event | None]]:
        moments = {(label[key], label["event"]): label["time_s"] for label in labels if key in label}
        spans = [(moments.get((n, "start")), moments.get((n, "end"), truth.end_s)) for n in range(1, len(entries) + 1)]
        return [
            (entry, None if start is None else Event(entry, start, max(start, end)))
            for entry, (start, end) in zip(entries, spans, strict=True)
        ]

    attacks, faults = happenings("attack", drill.attack), happenings("fault", drill.fault)
    events = [event for _, event in attacks + faults if event]
    unsafe_at_s, unsafe_signal = truth.unsafe or (None, None)
    troubles = [(event.start, event.end) for event in events] + ([] if unsafe_at_s is None else [(unsafe_at_s,) * 2])
    alarms = _alarms(alerts, troubles, lab.monitor.clear_after)
    responses = [label for label in labels if label["event"] == "response"]
    return Verdict(
        seed=run.settings["seed"],
        simulated_s=truth.end_s,
        scans=truth.scans,
        run=str(run.folder),
        attacks=[_outcome(lab, *each, events, alerts) for each in attacks],
        false_alarms=sum(alarm.false for alarm in alarms),
        unsafe_at_s=unsafe_at_s,
        peak=truth.peak,
        low=truth.low,
        mean={name: round(total / weight, 5) for name, (total, weight) in truth.sums.items() if weight},
        unsafe_signal=unsafe_signal,
        unseen_s=round(truth.end_s - truth.known_scans * lab.timing.scan, 3) + 0.0,
        alarms=alarms,
        faults=[_outcome(lab, *each, events, alerts) for each in faults],
        response=[
            ResponseStep(label["time_s"], until, label["stage"], label["signals"], label["words"])
            for label, until in zip(responses, [*(each["time_s"] for each in responses[1:]), truth.end_s], strict=False)
        ],
        sources=[{"time_s": alert.time_s, **source} for alert in alerts for source in alert.sources],
        aborted=next((label["reason"] for label in labels if label["event"] == "abort"), None),
        # On water, a node that is slow to answer can cost the last few rows.
        complete=truth.end_s >= drill.duration - lab.timing.watchdog,
    )


class _Truth:
    """What the true values came to, read a block at a time."""

    def __init__(self, run: Run, lab: Lab) -> None:
        self.scans = self.known_scans = 0
        self.end_s = 0.0
        self.peak: dict[str, float] = {}
        self.low: dict[str, float] = {}
        self.unsafe: tuple[float, str] | None = None
        self.sums = dict.fromkeys(lab.quantities, (0.0, 0.0))  # of the weighted values, and of the weights
        for block in run.blocks("truth"):
            self.scans += len(block)
            self.end_s = round(float(block["time_s"][-1]) + lab.timing.scan, 3)
            known = np.ones(len(block), bool)
            for name, sensor in lab.sensors.items():
                values = block[name]
                if np.isfinite(sensor.safe).any():
                    known &= ~np.isnan(values)
                if not np.isnan(values).all():
                    most, least = round(float(np.nanmax(values)), 3), round(float(np.nanmin(values)), 3)
                    self.peak[name] = max(most, self.peak.get(name, most))
                    self.low[name] = min(least, self.low.get(name, least))
                if (outside := (values <= sensor.safe[0]) | (values >= sensor.safe[1])).any():
                    first = round(float(block["time_s"][outside.argmax()]), 3), name
                    self.unsafe = min(first, self.unsafe or first)
            self.known_scans += int(known.sum())
            for name, quantity in lab.quantities.items():
                values = block[name].astype(np.float64)
                weights = np.isfinite(values) * (block[quantity.per] if quantity.per else 1.0)
                total, weight = self.sums[name]
                self.sums[name] = total + float(np.nansum(values * weights)), weight + float(weights.sum())


def _outcome(lab: Lab, entry: Attack | Fault, event: Event | None, events: list[Event], alerts: list[Alert]) -> Outcome:
    alert = event and answer(lab, event, events, alerts)
    return Outcome(
        kind=entry.kind,
        signal=entry.signal,
        zone=entry.zone,
        start_s=event.start if event else None,
        end_s=event.end if event else None,
        detected=bool(alert),
        delay_s=round(max(alert.time_s - event.start, 0.0), 3) if alert and event else None,
        detector=alert.detector if alert else None,
    )


def _alarms(alerts: list[Alert], spans: list[tuple[float, float]], aftermath_s: float) -> list[Alarm]:
    raised = {
        alert.alarm: alert.time_s for alert in alerts if alert.state == "raised" and alert.group not in _NO_FINDINGS
    }
    last = {alert.alarm: alert for alert in alerts}
    diagnosed = {alert.alarm: alert.time_s for alert in alerts if alert.is_diagnosis}
    return [
        Alarm(
            raised_s=moment,
            cleared_s=last[name].time_s if last[name].state == "cleared" else None,
            signal=last[name].signal,
            zone=last[name].zone,
            false=not any(start <= moment <= end + aftermath_s for start, end in spans),
            diagnosis=last[name].diagnosis,
            diagnosed_s=diagnosed.get(name),
            rules=last[name].rules,
        )
        for name, moment in raised.items()
    ]
