"""The operators' alarm list: acknowledging, timed shelving, history and statistics. Times are the plant's."""

import threading
from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

from ...core.errors import LabError
from ...core.schema import spoken_duration
from ...monitor.alerts import Alert
from ..summary import target_of

HISTORY = 200
_MESSAGES_KEPT = 10
_WORST = 5

# An alarm's group and suspect: what stays the same when it clears and comes again.
_Point = tuple[str, str | None, int | None]


def _place(point: _Point) -> str:
    group, signal, zone = point
    return target_of(signal, zone) if signal or zone or group == "process" else f"the {group}"


@dataclass
class _Entry:
    latest: Alert
    raised_s: float
    news: str  # the id of the last message that called for attention
    messages: deque[tuple[float, str]]
    cleared_s: float | None = None
    acknowledged_by: str | None = None
    answered: bool = False  # it has been acknowledged at least once
    filed: bool = False  # it needs no answer any more

    @property
    def point(self) -> _Point:
        return self.latest.group, self.latest.signal, self.latest.zone

    @property
    def place(self) -> str:
        return _place(self.point)


@dataclass(frozen=True)
class _Shelf:
    until_s: float
    involved: frozenset[str]


class AlarmList:
    """Any new finding calls for attention again. Another suspect, or one more signal, does so even from the shelf."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry] = {}
        self._shelves: dict[_Point, _Shelf] = {}
        self._journal: deque[tuple[float, str]] = deque(maxlen=HISTORY)
        self._suspects: Counter[str] = Counter()
        self._now = self._alarmed_s = self._answer_s = 0.0
        self._answered = 0
        self._standing: set[str] = set()
        self.revision = 0  # changes whenever `listing` would

    def hear(self, alert: Alert) -> None:
        with self._lock:
            if (entry := self._entries.get(alert.alarm)) is None:
                entry = self._entries[alert.alarm] = _Entry(alert, alert.time_s, alert.id, deque(maxlen=_MESSAGES_KEPT))
                self._suspects[entry.place] += 1
                self._standing.add(alert.alarm)
                if len(self._entries) > HISTORY:
                    del self._entries[next(name for name in self._entries if name not in self._standing)]
            if not alert.is_diagnosis:
                entry.messages.append((alert.time_s, alert.message))
            if alert.state == "cleared":
                entry.cleared_s = alert.time_s
                self._standing.discard(alert.alarm)
            else:
                point, before, entry.latest = entry.point, entry.latest, alert
                found_more = alert.message != before.message and not alert.is_diagnosis
                if found_more or entry.point != point or not set(before.involved).issuperset(alert.involved):
                    entry.acknowledged_by, entry.news = None, alert.id
            self.revision += 1

    def advance(self, now: float) -> None:
        with self._lock:
            self._alarmed_s += (now - self._now) * bool(self._standing)
            self._now = now
            for point in [point for point, shelf in self._shelves.items() if shelf.until_s <= now]:
                self._unshelve(point, f"The time on the shelf is over for {_place(point)}.")

    def acknowledge(self, alarm: str, news: str, who: str) -> None:
        with self._lock:
            entry = self._entry(alarm, news)
            if entry.acknowledged_by is None:
                self._answer(entry, who)
                self._note(f"{who} acknowledged the alarm on {entry.place}.")

    def shelve(self, alarm: str, news: str, seconds: float, who: str) -> None:
        """Zero seconds takes it off the shelf."""
        with self._lock:
            entry = self._entry(alarm, news)
            if seconds:
                self._answer(entry, who)
                self._shelves[entry.point] = _Shelf(self._now + seconds, frozenset(entry.latest.involved))
                self._note(f"{who} shelved the alarm on {entry.place} for {spoken_duration(seconds)}.")
            elif entry.point in self._shelves:
                self._unshelve(entry.point, f"{who} took the alarm on {entry.place} off the shelf.")

    def standing(self) -> str | None:
        """The place of an alarm about the plant that has not cleared, shelved or not."""
        with self._lock:
            entries = (self._entries[name] for name in sorted(self._standing))
            return next((entry.place for entry in entries if entry.latest.group != "storage"), None)

    def tidy(self) -> None:
        """Empty the shelf, and leave to the history what has cleared."""
        with self._lock:
            self._shelves.clear()
            for entry in self._entries.values():
                entry.filed = entry.cleared_s is not None
            self.revision += 1

    def note(self, words: str) -> None:
        with self._lock:
            self._note(words)

    def listing(self) -> dict[str, Any]:
        """The newest first."""
        with self._lock:
            return {
                "alarms": [self._shown(entry) for entry in reversed(self._entries.values())],
                "journal": list(reversed(self._journal)),
                "worst": self._suspects.most_common(_WORST),
            }

    def statistics(self) -> dict[str, float | None]:
        with self._lock:
            return {
                "raised": self._suspects.total(),
                "alarmed_s": round(self._alarmed_s),
                "answer_s": round(self._answer_s / self._answered, 1) if self._answered else None,
            }

    def _entry(self, alarm: str, news: str) -> _Entry:
        """`news` is as the operator saw it, so that nobody answers what they have not seen."""
        if alarm not in self._entries:
            raise LabError("that alarm is no longer in the list; reload the page")
        if news != self._entries[alarm].news:
            raise LabError("this alarm has just changed; read it again first")
        return self._entries[alarm]

    def _answer(self, entry: _Entry, who: str) -> None:
        entry.acknowledged_by = who
        if not entry.answered:
            entry.answered = True
            self._answered += 1
            self._answer_s += max(self._now - entry.raised_s, 0.0)

    def _unshelve(self, point: _Point, words: str) -> None:
        del self._shelves[point]
        for name in self._standing:
            if self._entries[name].point == point:
                self._entries[name].acknowledged_by = None
        self._note(words)

    def _note(self, words: str) -> None:
        self._journal.append((round(self._now, 1), words))
        self.revision += 1

    def _shown(self, entry: _Entry) -> dict[str, Any]:
        shelf = self._shelves.get(entry.point)
        return {
            **entry.latest.as_json(),
            "place": entry.place,
            "news": entry.news,
            "raised_s": entry.raised_s,
            "cleared_s": entry.cleared_s,
            "filed": entry.filed,
            "messages": list(entry.messages),
            "acknowledged_by": entry.acknowledged_by,
            "shelved_until_s": shelf.until_s if shelf and shelf.involved.issuperset(entry.latest.involved) else None,
        }
