"""Blind drills: drawing what happens, taking the operators' calls, and scoring them."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from random import Random
from typing import Annotated, Literal, TypeVar

from pydantic import Field, StringConstraints

from ...attacker.drill import Attack, Drill
from ...attacker.faults import Fault
from ...core.errors import LabError
from ...core.runs import Run
from ...core.schema import Table
from ...core.tables import inert
from ..summary import target_of
from ..verdict import Verdict

Happening = Literal["attack", "fault", "nothing"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40, pattern=r"^[^\x00-\x1f]*$")]
Entry = TypeVar("Entry", Attack, Fault)

MOST_OPERATORS = 500
MOST_CALLS = 20  # each
_BEGINS_BETWEEN = (0.2, 0.5)  # shares of the drill
_FOR_THE_KIND, _FOR_THE_PLACE = 2, 1
# To the PLC a forced valve is a stuck one, and a jammed link a broken one. An intruder is labelled as a fault.
_EITHER_WAY = {"force", "stuck-valve", "drop", "delay", "node-hang", "intruder", "hand-valve"}


def draw(drills: Sequence[Drill], plant: str, duration: float, random: Random) -> Drill:
    """Each happening that `drills` offer is as likely as nothing at all. It lasts until the end."""
    # Nobody can be expected to call an attack that is made to look like nothing.
    # One whose story needs a response, an operator's part or conditions of its own would not happen as it is told.
    drills = [each for each in drills if not (each.stealthy or each.response or each.operator or each.conditions)]
    attacks = [drill for drill in drills if drill.attack and not drill.fault]
    faults = [drill for drill in drills if drill.fault and not drill.attack]
    nothing = Drill(plant=plant, duration=duration, story="Nothing happened.")
    drawn = random.choice(random.choice([pool for pool in (attacks, faults, [nothing]) if pool]))
    start = round(duration * random.uniform(*_BEGINS_BETWEEN), 1)

    def retimed(entries: Sequence[Entry]) -> tuple[Entry, ...]:
        open_ended = {"start": start, "end": None, "duration": None, "when": None}
        return tuple(
            entry.model_copy(update={key: value for key, value in open_ended.items() if hasattr(entry, key)})
            for entry in entries
        )

    changes = {"attack": retimed(drawn.attack), "fault": retimed(drawn.fault), "rearm": (), "response": None}
    return drawn.model_copy(update={**changes, "duration": duration})


class Call(Table):
    # Made up by the browser, so that nobody overwrites a call by typing another's name.
    seat: Annotated[str, Field(min_length=8, max_length=100)]
    who: Name
    call: Happening
    suspect: Annotated[str, Field(max_length=40)] | None = None


class Calls:
    """Counts the calls of one drill. The calls themselves are kept in its run."""

    def __init__(self) -> None:
        self._made: Counter[str] = Counter()
        self.callers: dict[str, str] = {}

    def admit(self, call: Call) -> None:
        if self._made[call.seat] >= MOST_CALLS:
            raise LabError(f"you have called {MOST_CALLS} times, and your last call stands")
        if call.seat not in self.callers and len(self.callers) >= MOST_OPERATORS:
            raise LabError(f"a drill takes calls from {MOST_OPERATORS} operators at most")
        self._made[call.seat] += 1
        self.callers = {**self.callers, call.seat: call.who}


@dataclass(frozen=True)
class Mark:
    operator: str
    call: Happening
    suspect: str | None
    called_s: float
    happened: Happening
    place: str | None
    delay_s: float | None  # from the start of what happened
    points: int
    remark: str


def marks(run: Run, verdict: Verdict) -> list[Mark]:
    """Each operator's last call: the best first, and among equals the quickest."""
    attacks, faults = (
        [each for each in part if each.start_s is not None] for part in (verdict.attacks, verdict.faults)
    )
    happened: Happening = "attack" if attacks else "fault" if faults else "nothing"
    events = attacks or faults
    began = min((each.start_s or 0.0 for each in events), default=0.0)
    placed = [each for each in events if each.signal or each.zone]
    place = "; ".join(dict.fromkeys(target_of(each.signal, each.zone) for each in placed)) or None
    struck = {each.signal or f"zone {each.zone}" for each in placed}
    right_kinds = {"attack", "fault"} if events and all(each.kind in _EITHER_WAY for each in events) else {happened}

    found = []
    for call in {entry["seat"]: entry for entry in run.journal("calls")}.values():
        delay_s = round(call["time_s"] - began, 1) if events else None
        right_place = not struck or call["suspect"] in struck
        if call["call"] != "nothing" and call["time_s"] < began:
            points, remark = 0, "called before anything had happened"
        elif call["call"] in right_kinds:
            points = _FOR_THE_KIND + _FOR_THE_PLACE * right_place
            remark = "right" if right_place else "right, but not the place"
            remark += "; it could be called either" * (call["call"] != happened)
        elif call["suspect"] in struck and call["call"] != "nothing":
            points, remark = _FOR_THE_PLACE, "only the place was right"
        else:
            points, remark = 0, "missed it" if call["call"] == "nothing" else "wrong" if events else "a false alarm"
        called_s = round(call["time_s"], 1)
        found.append(
            Mark(call["who"], call["call"], call["suspect"], called_s, happened, place, delay_s, points, remark)
        )
    return sorted(found, key=lambda mark: (-mark.points, mark.called_s))


def as_csv(scored: Sequence[Mark]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(each.name for each in fields(Mark))
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in astuple(mark)] for mark in scored)
    return text.getvalue()
