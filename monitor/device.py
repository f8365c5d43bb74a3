"""The monitor of any Modbus device: polls go in, alerts come out."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..core.device import Device
from .alerts import Alert
from .blame import Blame, Finding
from .checks import Stale, Storage
from .desk import Desk, Incident
from .detector import Channel, DataDetector
from .evidence import Floats
from .fitted import DataModel
from .readings import Readings
from .sampled import checked_scores

_LONGEST_STEP = 1.5  # in polls


class _Trouble(DataDetector):
    """A finding that comes from outside the values, for as long as it has `words`."""

    def __init__(self) -> None:
        self.channels = [Channel()]
        self.words: str | None = None

    def score(self, readings: Readings) -> Floats:
        return np.full((1, len(readings.time)), float(self.words is not None))

    def explain(self, channel: Channel, readings: Readings, row: int) -> str:
        return str(self.words)


class _Silence(_Trouble):
    name, basis = Stale.name, Stale.basis


class _Storage(_Trouble):
    name, group = Storage.name, Storage.group


class _DeviceDesk(Desk[Readings, Incident]):
    """With nothing known of what drives what, the strongest of the first findings is the suspect."""

    def _begin(self, name: str, findings: list[Finding], now: float) -> Incident:
        return Incident(name=name, verdict=Blame(findings[0].channel, findings[0].detector, findings[0].words))

    def _hear(
        self, incident: Incident, findings: list[Finding], block: Readings, row: int, now: float
    ) -> Iterator[Alert]:
        incident.findings += findings
        if incident.messages:
            if incident.verdict.suspect == Channel():
                incident.verdict = incident.verdict._replace(suspect=findings[0].channel)
            yield self._alert(incident, "updated", now, f"and now {findings[0].words}", findings[0].detector)
        else:
            yield self._alert(incident, "raised", now)


class DeviceMonitor:
    """`registers` are the device's names for the model's signals, in their order."""

    def __init__(self, device: Device, model: DataModel, registers: list[str], prefix: str = "") -> None:
        self._device, self._registers, self._names = device, registers, tuple(model.signals)
        self._detector, self._silence, self._storage = model.start(), _Silence(), _Storage()
        columns = [(each, channel) for each in (self._silence, self._detector) for channel in each.channels]
        self._process = _DeviceDesk("process", columns, prefix, device.clear_after, self._names)
        self._disk = _DeviceDesk("storage", [(self._storage, Channel())], prefix, device.stale_after, ())
        self._heard_at: float | None = None

    def report_storage(self, failure: str | None) -> None:
        self._storage.words = failure and f"{failure}; free some disk space"

    def answered(self, now: float, values: Mapping[str, float]) -> list[Alert]:
        gap = self._heard_at is None or now - self._heard_at > _LONGEST_STEP * self._device.device.poll
        self._heard_at, self._silence.words = now, None
        row = self._row(now, [values[name] for name in self._registers], gap)
        return self._alerts(row, checked_scores(self._detector, row))

    def unanswered(self, now: float, cause: str) -> list[Alert]:
        """Times count from the monitor's start."""
        if now - (self._heard_at or 0.0) < self._device.stale_after:
            return []
        self._silence.words = f"the device cannot be read, so nothing is being watched: {cause}"
        row = self._row(now, [np.nan] * len(self._names), True)
        return self._alerts(row, np.zeros((len(self._detector.channels), 1)))

    def _row(self, now: float, values: list[float], gap: bool) -> Readings:
        return Readings(self._names, np.array([now]), np.array([values], float), np.array([gap]))

    def _alerts(self, row: Readings, scores: Floats) -> list[Alert]:
        scores = np.vstack((self._silence.score(row), scores))
        return [*self._process.update(row, scores), *self._disk.update(row, self._storage.score(row))]
