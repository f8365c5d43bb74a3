"""The life of an alarm, in a lab or on any device: raised by a finding, updated, and cleared after a calm."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np

from ..core.schema import spoken_duration
from .alerts import Alert
from .blame import Blame, Finding
from .detector import Channel, Detector, Group
from .evidence import Floats


@dataclass(kw_only=True)
class Incident:
    name: str
    verdict: Blame
    findings: list[Finding] = field(default_factory=list)
    heard: int = 0  # one bit for each column that has had a finding
    last_finding: float = 0.0
    last_message: float = 0.0
    messages: int = 0

    @property
    def involved(self) -> list[str]:
        return list(dict.fromkeys(each.channel.signal for each in self.findings if each.channel.signal))


class _Timed(Protocol):
    @property
    def time(self) -> Floats: ...


Block = TypeVar("Block", bound=_Timed)
Kept = TypeVar("Kept", bound=Incident)


class Desk(ABC, Generic[Block, Kept]):
    """Keeps the alarm of one group. `columns` are the detectors' channels, in the order of their scores."""

    def __init__(
        self,
        group: Group,
        columns: Sequence[tuple[Detector[Any, Block], Channel]],
        prefix: str,
        calm_s: float,
        signals: Collection[str],
    ) -> None:
        self._group, self._columns, self._calm_s, self._signals = group, columns, calm_s, signals
        self._names = (f"{prefix}{group}-{number}" for number in itertools.count(1))
        self._open: Kept | None = None

    def update(self, block: Block, scores: Floats) -> Iterator[Alert]:
        firing = scores >= 1.0
        loud = np.logical_or.reduce(firing)
        if self._open is None and not loud.any():
            return
        # One bit a column, and for each row as many bytes as that takes.
        width = (len(self._columns) + 7) // 8
        masks = np.packbits(firing, axis=0, bitorder="little").T.tobytes()
        for row, (now, is_loud) in enumerate(zip(block.time.tolist(), loud.tolist(), strict=True)):
            if is_loud:
                mask = int.from_bytes(masks[row * width : (row + 1) * width], "little")
                if fresh := mask & ~(self._open.heard if self._open else 0):
                    columns = [column for column in range(len(self._columns)) if fresh >> column & 1]
                    columns.sort(key=lambda column: -scores[column, row])
                    findings = [
                        Finding(detector.name, detector.basis, channel, detector.explain(channel, block, row))
                        for detector, channel in (self._columns[column] for column in columns)
                    ]
                    self._open = self._open or self._begin(next(self._names), findings, now)
                    self._open.heard |= fresh
                    yield from self._hear(self._open, findings, block, row, now)
            if (incident := self._open) is None:
                continue
            if is_loud:
                incident.last_finding = now
            yield from self._follow(incident, block, scores, row, now)
            if now - incident.last_finding >= self._calm_s:
                yield from self._clear(incident, now)

    @abstractmethod
    def _begin(self, name: str, findings: list[Finding], now: float) -> Kept: ...

    @abstractmethod
    def _hear(self, incident: Kept, findings: list[Finding], block: Block, row: int, now: float) -> Iterator[Alert]:
        """Take in findings that are new to this incident, the strongest first."""

    def _follow(self, incident: Kept, block: Block, scores: Floats, row: int, now: float) -> Iterable[Alert]:
        """Is shown every row while the alarm stands."""
        return ()

    def _clear(self, incident: Kept, now: float, words: str = "") -> Iterator[Alert]:
        self._open = None
        yield self._alert(
            incident, "cleared", now, words or f"nothing has been amiss for {spoken_duration(self._calm_s)}"
        )

    def _alert(
        self,
        incident: Kept,
        state: Literal["raised", "updated", "cleared"],
        now: float,
        words: str = "",
        detector: str = "",
    ) -> Alert:
        incident.messages += 1
        incident.last_message = now
        words = words or incident.verdict.words
        return Alert(
            id=f"{incident.name}.{incident.messages}",
            alarm=incident.name,
            group=self._group,
            state=state,
            time_s=round(now, 3),
            signal=incident.verdict.suspect.signal,
            zone=incident.verdict.suspect.zone,
            detector=detector or incident.verdict.detector,
            message=f"{words}." if words.split()[0] in self._signals else f"{words[0].upper()}{words[1:]}.",
            involved=incident.involved,
        )
