"""Watches the lab's floor sensors, in the PLC's view, for people and for machines that disobey."""

import itertools
from collections import deque
from collections.abc import Iterator
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.description import Lab
from ...core.floor import FLOOR_QUALITY, FLOOR_SEQUENCE, FLOOR_UNIT, Floor
from ...core.schema import spoken_duration
from ...core.view import Rows
from ..alerts import Alert
from .layout import Flags, Floats, Layout, falloff
from .mining import Source, locate
from .search import Settings

LOOK_EVERY_S = 1.0
LEAST_SENSORS = 9  # enough only because the floor's constants are known
# What tapping leaves of the gains' errors, and what a step does to a sweep that takes time.
TOLERANCE = 0.07
# A finding counts once it has held for so many looks in a row. A machine needs time to start and to run down.
_LOOKS = {"intruder": 2, "machine": 4, "floor-blind": 3}
_CALM_S = 10.0
# A sensor is left out while it was at odds with the rest in over a third of its last looks.
_TRUST_LOOKS = 15
# In decay lengths: a place is within reach, and a move is worth a new alert.
_WITHIN_REACH, _MOVED = 0.4, 1.0
_NO_FLOW = 0.02  # of a meter's range


class _Finding(NamedTuple):
    detector: str
    about: str  # a change in this is news
    words: str
    sources: tuple[Source, ...] = ()
    involved: tuple[str, ...] = ()


def _plain(source: Source) -> dict[str, float]:
    return {name: round(value, 2) for name, value in source._asdict().items()}


class FloorWatch:
    """It needs no training, only the lab file's [floor]. Cutting the rows into other blocks changes nothing."""

    def __init__(self, lab: Lab, floor: Floor, prefix: str = "") -> None:
        self._lab, self._floor = lab, floor
        self._places = np.array([complex(*sensor.at) for sensor in floor.sensors])
        self._machines = [complex(*point) for point in floor.machines.values()]
        self._reach = falloff(self._places - np.array(self._machines, complex)[:, None], floor.decay)
        self._settings = Settings(
            floor.decay, floor.noise, floor.threshold, Layout(self._places).spacing(), TOLERANCE, zeroed=True
        )
        self._due, self._sweep, self._swept_at = 0.0, 0, 0.0
        self._at_odds = deque([np.zeros(len(self._places), bool)] * _TRUST_LOOKS, _TRUST_LOOKS)
        self._held: dict[tuple[str, tuple[str, ...]], int] = {}
        self._desk = _Desk(lab, prefix, _MOVED * floor.decay)
        self._latest: tuple[Any, Floats, Flags, list[Source], list[Source]] | None = None

    def process(self, rows: Rows) -> list[Alert]:
        alerts: list[Alert] = []
        times = rows["time_s"]
        while (index := int(times.searchsorted(self._due))) < len(rows):
            now = float(times[index])
            self._due = (now // LOOK_EVERY_S + 1) * LOOK_EVERY_S
            findings = self._look(rows[index].copy(), now)
            self._held = {key: self._held.get(key, 0) + 1 for key in ((f.detector, f.involved) for f in findings)}
            firm = [each for each in findings if self._held[each.detector, each.involved] >= _LOOKS[each.detector]]
            alerts += self._desk.update(firm, now, calm=not findings)
        return alerts

    def picture(self) -> dict[str, Any] | None:
        """The last look, as plain data."""
        if self._latest is None:
            return None
        floor, (row, readings, trusted, sources, machines) = self._floor, self._latest
        sensors = zip(floor.names, floor.sensors, readings.tolist(), trusted.tolist(), strict=True)
        return {
            "time_s": round(float(row["time_s"]), 3),
            "unit": FLOOR_UNIT,
            "decay": floor.decay,
            "sensors": [
                {
                    "name": name,
                    "x": each.at[0],
                    "y": each.at[1],
                    "reading": None if np.isnan(value) else round(value, 1),
                    "trusted": trust,
                }
                for name, each, value, trust in sensors
            ],
            "sources": [_plain(each) for each in sources],
            "machines": [
                {"name": name, **_plain(each), "commanded": bool(row[name]), "running": each.energy > floor.threshold}
                for name, each in zip(floor.machines, machines, strict=True)
            ],
            "places": [{"name": name, "x": x, "y": y} for name, (x, y) in floor.places.items()],
        }

    def _look(self, row: Any, now: float) -> list[_Finding]:
        floor = self._floor
        if row[FLOOR_SEQUENCE] != self._sweep:
            self._sweep, self._swept_at = row[FLOOR_SEQUENCE], now
        fresh = self._sweep_is_fresh(now)
        good = (int(row[FLOOR_QUALITY]) * fresh >> np.arange(len(self._places)) & 1) > 0
        readings = np.where(good, np.array(row[list(floor.names)].item()), np.nan)
        trusted = good & (3 * np.sum(self._at_odds, axis=0) <= _TRUST_LOOKS)
        if trusted.sum() < LEAST_SENSORS:
            # Doubt fades, so that sensors which have recovered get another chance.
            self._at_odds.append(np.zeros(len(good), bool))
            self._latest = row, readings, trusted, [], [Source(at.real, at.imag, 0, 0) for at in self._machines]
            cause = f"only {trusted.sum()} of its sensors work" if fresh else "its node is silent"
            # Without the PLC nothing at all is seen, which is another alarm's news.
            return [_Finding("floor-blind", "", f"the floor is not watched, as {cause}")] if row["plc_up"] else []

        sources, machines = self._explain(readings, trusted)
        expected = self._expected([*sources, *machines])
        at_odds = good & (abs(readings - expected) > 4 * np.hypot(floor.noise, TOLERANCE * expected))
        # Many at odds at once is something that was not located, and no fault of theirs.
        self._at_odds.append(at_odds & ~(trusted & (3 * (at_odds & trusted).sum() > trusted.sum())))
        self._latest = row, readings, trusted, sources, machines
        findings = [self._disobedient(name, each, row) for name, each in zip(floor.machines, machines, strict=True)]
        return [*([self._intruder(sources)] if sources else []), *filter(None, findings)]

    def _sweep_is_fresh(self, now: float) -> bool:
        return now - self._swept_at < len(self._floor.chips) * self._lab.timing.scan + self._lab.monitor.stale_after

    def _explain(self, readings: Floats, trusted: Flags) -> tuple[list[Source], list[Source]]:
        """Unknown sources, and the machines. Most of the time the machines explain it all, which is quick to see."""
        seen, reach = readings[trusted], self._reach[:, trusted]
        if len(self._machines) <= 1:
            energies = np.maximum(np.sort(seen / reach, axis=1)[:, len(seen) // 2], 0)
            expected = energies @ reach
            agree = abs(seen - expected) < 3 * np.hypot(self._floor.noise, TOLERANCE * expected)
            if (~agree).sum() <= 1:
                share = float(agree.mean())
                return [], [
                    Source(at.real, at.imag, each, share)
                    for at, each in zip(self._machines, energies.tolist(), strict=True)
                ]
        before = [complex(each.x, each.y) for each in self._latest[3]] if self._latest else []
        located = locate(Layout(self._places[trusted]), seen, self._settings, self._machines, before)
        return located.sources, located.known

    def _expected(self, sources: list[Source]) -> Floats:
        x, y, energy, _ = np.array(sources).reshape(-1, 4).T
        return energy @ falloff(self._places - (x + 1j * y)[:, None], self._floor.decay)  # type: ignore[no-any-return]

    def _intruder(self, sources: list[Source]) -> _Finding:
        floor, first = self._floor, sources[0]
        distances = {name: abs(complex(*at) - complex(first.x, first.y)) for name, at in floor.places.items()}
        distance, place = min(((far, name) for name, far in distances.items()), default=(inf, ""))
        place = place if distance < _WITHIN_REACH * floor.decay else ""
        more = f", and at {len(sources) - 1} more" if len(sources) > 1 else ""
        words = (
            f"someone is {f'at {place}' if place else 'on the floor'} (x {first.x:z.1f} m, y {first.y:z.1f} m){more}"
        )
        return _Finding("intruder", place, words, tuple(sources))

    def _disobedient(self, name: str, heard: Source, row: Any) -> _Finding | None:
        actuator, threshold = self._lab.actuators[name], self._floor.threshold
        what = f"{name} ({actuator.title})"
        if row[name] >= actuator.full and heard.energy < threshold / 2:
            return _Finding("machine", name, f"{what} is commanded on, but the floor under it is still", (), (name,))
        if row[name] or heard.energy < threshold:
            return None
        sensors = self._lab.sensors
        mute = [each for each, s in sensors.items() if name in s.follows and abs(row[each]) < _NO_FLOW * s.valid[1]]
        words = f"{what} shakes the floor, though it is commanded off" + "".join(
            f" and {each} reads zero" for each in mute
        )
        return _Finding("machine", name, words, (heard,), (name, *mute))


class _Desk:
    """Keeps the floor's one alarm."""

    def __init__(self, lab: Lab, prefix: str, far: float) -> None:
        self._lab, self._far = lab, far
        self._names = (f"{prefix}floor-{number}" for number in itertools.count(1))
        self._alarm: str | None = None
        self._messages = 0
        self._told: dict[tuple[str, tuple[str, ...]], _Finding] = {}
        self._last_finding = 0.0

    def update(self, findings: list[_Finding], now: float, calm: bool) -> Iterator[Alert]:
        for finding in findings:
            if self._is_news(finding):
                if not (standing := self._alarm):
                    self._alarm, self._messages = next(self._names), 0
                self._told[finding.detector, finding.involved] = self._last = finding
                yield self._alert("updated" if standing else "raised", now, finding)
        if not calm:
            self._last_finding = now
        elif self._alarm and now - self._last_finding >= _CALM_S:
            words = f"the floor has been as it should for {spoken_duration(_CALM_S)}"
            yield self._alert("cleared", now, self._last._replace(words=words, sources=()))
            self._alarm, self._told = None, {}

    def _is_news(self, finding: _Finding) -> bool:
        if (told := self._told.get((finding.detector, finding.involved))) is None:
            return True
        moves = [
            min(abs(complex(*new[:2]) - complex(*old[:2])) for old in told.sources or [new]) for new in finding.sources
        ]
        return finding.about not in ("", told.about) or max(moves, default=0) > self._far

    def _alert(self, state: Literal["raised", "updated", "cleared"], now: float, finding: _Finding) -> Alert:
        self._messages += 1
        signal, words = next(iter(finding.involved), None), finding.words
        return Alert(
            id=f"{self._alarm}.{self._messages}",
            alarm=str(self._alarm),
            group="floor",
            state=state,
            time_s=round(now, 3),
            signal=signal,
            zone=self._lab.signals[signal].zone if signal else None,
            detector=finding.detector,
            message=f"{words}." if signal and words.startswith(signal) else f"{words[0].upper()}{words[1:]}.",
            involved=list(dict.fromkeys(name for each in self._told.values() for name in each.involved)),
            sources=[_plain(each) for each in finding.sources],
        )
