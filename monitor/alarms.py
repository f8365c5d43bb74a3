"""Turns findings into alarms: one an incident, reviewed once its consequences have shown, then cleared."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from ..core.description import Lab
from .alerts import Alert
from .blame import Finding, blame, blame_actuator, driven_by
from .desk import Desk, Incident
from .detector import Channel, Group, LabDetector
from .evidence import Evidence, Floats
from .gaps import Gap, Offsets
from .model import Model
from .response import Suspicion
from .sequential import CEILING

# All as multiples of monitor.clear_after.
_REVIEW_AFTER = 0.25
_ACCEPT_GAP_AFTER = 5.0
_ACCEPT_JUMP_AFTER = 60.0
# A finding that the first does not explain brings the review forward, to this long after it.
_GATHER_SCANS = 10


@dataclass(kw_only=True)
class _Incident(Incident):
    review_at: float
    reviewed: bool = False
    dormant: bool = False  # the tests have gone quiet, and only a gap holds the alarm
    at_odds: dict[str, float] = field(default_factory=dict)  # the signals, when a score was last at its highest
    gaps: dict[str, Gap] = field(default_factory=dict)


class AlarmDesk(Desk[Evidence, _Incident]):
    """Knows from the lab file which findings follow from which."""

    def __init__(
        self, lab: Lab, model: Model, group: Group, columns: Sequence[tuple[LabDetector, Channel]], prefix: str
    ) -> None:
        calm_s = lab.monitor.clear_after if group == "process" else lab.monitor.stale_after
        super().__init__(group, columns, prefix, calm_s, lab.signals)
        self._lab, self._model = lab, model
        self._accepted: dict[str, float] = {}  # by sensor, the gap with which its last alarm cleared

    @property
    def suspicion(self) -> Suspicion | None:
        return Suspicion(self._open.verdict.suspect.signal, self._open.involved) if self._open else None

    def update(self, evidence: Evidence, scores: Floats) -> Iterator[Alert]:
        self._offsets = Offsets(evidence)
        return super().update(evidence, scores)

    def _begin(self, name: str, findings: list[Finding], now: float) -> _Incident:
        return _Incident(name=name, verdict=blame(self._lab, findings), review_at=now + _REVIEW_AFTER * self._calm_s)

    def _follow(self, incident: _Incident, evidence: Evidence, scores: Floats, row: int, now: float) -> Iterable[Alert]:
        for name, gap in incident.gaps.items():
            if (offset := self._offsets[name].get(row)) is not None:
                gap.follow(offset)
        if not incident.reviewed:
            if scores[:, row].max() >= CEILING or not incident.at_odds:
                incident.at_odds = {name: float(values[row]) for name, values in evidence.values.items()}
            if now >= incident.review_at:
                return self._review(incident, now)
        return ()

    def _hear(
        self, incident: _Incident, findings: list[Finding], evidence: Evidence, row: int, now: float
    ) -> Iterator[Alert]:
        known = incident.involved
        on_link = any(finding.basis == "link" for finding in incident.findings)
        consequences = driven_by(self._lab, known)
        places = {(each.detector, each.channel) for each in incident.findings}
        incident.findings += [each for each in findings if (each.detector, each.channel) not in places]

        for finding in findings:
            name = str(finding.channel.signal)
            # Any other finding may as well be an attack's end as its start.
            if finding.basis == "physics" and not (incident.verdict.sweeping or name in {*known, *consequences}):
                estimate = evidence.estimates[name]
                before = estimate.offset[np.searchsorted(estimate.rows, row)]
                noise = sqrt(self._model.sensors[name].noise_variance)
                incident.gaps[name] = Gap(before, noise, self._accepted.pop(name, 0.0))

        balances = {name for name, sensor in self._lab.sensors.items() if sensor.rate}
        news: list[Finding] = []
        if not incident.messages:
            yield self._alert(incident, "raised", now)
        elif incident.dormant:
            incident.dormant = False
            yield self._alert(incident, "updated", now, f"and now {findings[0].words}", findings[0].detector)
        elif on_link:
            # Outputs that drop upset the flows, but every balance should still add up.
            news = [finding for finding in findings if finding.channel.signal in balances - {*known}]
        elif not incident.reviewed:
            # While only flows are upset, the balances need their time to tell a sensor from an actuator.
            unrelated = any(finding.channel.signal not in {*known, *consequences} for finding in findings)
            if unrelated and not balances.isdisjoint(incident.involved):
                incident.review_at = min(incident.review_at, now + _GATHER_SCANS * self._lab.timing.scan)
        else:
            # Consequences come soon. What comes later may be a second attack.
            expected = {*known, *(consequences if now - incident.last_message < self._calm_s else ())}
            news = [
                finding
                for finding in findings
                if finding.basis == "link" or not (incident.verdict.sweeping or finding.channel.signal in expected)
            ]
        if news:
            yield self._report_news(incident, news[0], now)

    def _report_news(self, incident: _Incident, news: Finding, now: float) -> Alert:
        overall = blame(self._lab, incident.findings)
        words = f"and now {news.words}"
        # The consequences of a forced actuator can look like a whole zone gone wrong.
        if overall.sweeping and (news.basis == "link" or incident.verdict.suspect.signal in self._lab.sensors):
            incident.verdict, words = overall, overall.words
        return self._alert(incident, "updated", now, words, news.detector)

    def _review(self, incident: _Incident, now: float) -> Iterator[Alert]:
        earlier, findings = incident.verdict, incident.findings
        actuator = blame_actuator(self._lab, self._model, findings, incident.at_odds)
        incident.verdict, incident.reviewed = actuator or blame(self._lab, findings), True
        if incident.verdict.words != earlier.words:
            yield self._alert(incident, "updated", now)

    def _clear(self, incident: _Incident, now: float, words: str = "") -> Iterator[Alert]:
        for name, gap in incident.gaps.items() if incident.verdict.suspect.signal else ():
            if gap.steady or (gap.open and self._uncorroborated(name, incident)):
                patience = _ACCEPT_JUMP_AFTER if gap.steady else _ACCEPT_GAP_AFTER
                if now - incident.last_finding < patience * self._calm_s:
                    # Whatever is found next is news: the end of this attack, or the start of another.
                    incident.dormant, incident.heard = True, 0
                    return
                self._accepted[name] = gap.size
                words = f"{name} never came back to its prediction, and is now taken as it reads; check it on the rig"
        yield from super()._clear(incident, now, words)

    def _uncorroborated(self, name: str, incident: _Incident) -> bool:
        """If water had really gone astray, as in an overflow, another balance of the same flows would show it."""
        sensors = self._lab.sensors
        twins = {other for other in sensors if other != name and sensors[other].rate == sensors[name].rate != ()}
        return bool(twins) and twins.isdisjoint(incident.involved)
