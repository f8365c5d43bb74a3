"""The message that tells of an alarm, as it is stored and published."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

ALERT_FORMAT = 1
DIAGNOSIS = "diagnosis"
UNKNOWN_CAUSE = "unknown"


@dataclass(frozen=True)
class Alert:
    id: str  # of this message; a repeat has the same
    alarm: str  # shared by all messages about one incident
    group: str
    state: Literal["raised", "updated", "cleared"]
    time_s: float
    signal: str | None
    zone: int | None
    detector: str
    message: str
    involved: list[str]  # every signal with a finding so far
    diagnosis: str | None = None  # from the update that gives it onward
    rules: list[str] = field(default_factory=list)  # behind the diagnosis
    symptoms: dict[str, float | str] = field(default_factory=dict)  # those known, in the update that gives it
    sources: list[dict[str, float]] = field(default_factory=list)  # on the floor: x, y, energy and confidence

    @property
    def is_diagnosis(self) -> bool:
        """Whether this only adds the diagnosis to what was last said, and so tells of no new finding."""
        return self.id == f"{self.alarm}.{DIAGNOSIS}"

    def as_json(self) -> dict[str, object]:
        return {"format": ALERT_FORMAT, **asdict(self)}

    @classmethod
    def from_json(cls, message: Mapping[str, Any]) -> Self:
        return cls(**{each.name: message[each.name] for each in fields(cls) if each.name in message})
