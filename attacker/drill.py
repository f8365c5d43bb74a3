"""The drill file."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, ValidationInfo, model_validator

from ..core.conditions import WrittenCondition
from ..core.description import DEFAULT_PLANT, Lab
from ..core.errors import LabError, suggest
from ..core.schema import (
    Lowered,
    Period,
    Seconds,
    Table,
    errors_of,
    format_version,
    known_name,
    load_toml,
    parse_seconds,
)
from .faults import Fault
from .kinds import KINDS, LARGEST_VALUE, LONGEST_REPLAY_S, UNLOADED, Kind

SHIPPED_DRILLS = Path(__file__).parent / "drills"
LONGEST_DRILL_S = 30 * 24 * 3600.0
LONGEST_DELAY_S = 60.0
STORED = object()  # the context in which a run's drill is read: it was checked when it ran
MOST_STEALTHY = 20  # each follows the traffic from the start of the drill


def _as_list(given: object) -> object:
    return given.split(",") if isinstance(given, str) else given


def _kind(word: object, info: ValidationInfo) -> object:
    return word if info.context is STORED else known_name(str(word), KINDS, "kind")


class Attack(Table):
    kind: Annotated[str, BeforeValidator(_kind)]
    signal: str | None = None
    zone: int | None = None
    value: Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)] | None = None
    start: Seconds = 0.0
    when: WrittenCondition | None = None
    end: Period | None = None
    duration: Period | None = None
    # For the stealthy kinds alone.
    against: Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1, max_length=20)] | None = None
    margin: Annotated[float, Field(ge=0, le=0.7)] | None = None
    alpha: Annotated[float, Field(gt=0, lt=1)] | None = None
    withdraw: bool = True

    @property
    def nature(self) -> Kind:
        return KINDS.get(self.kind, UNLOADED)

    @property
    def amount(self) -> float:
        return (self.nature.default or 0.0) if self.value is None else self.value

    @model_validator(mode="before")
    @classmethod
    def _value_as_duration(cls, given: Any) -> Any:
        if isinstance(given, dict) and "value" in given and str(given.get("kind")).lower() in ("delay", "replay"):
            return {**given, "value": parse_seconds(given["value"])}
        return given

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if info.context is STORED:
            return self
        kind = self.nature
        if kind.value is None and self.value is not None:
            raise ValueError(f"{self.kind} takes no value; remove it, or use the kind set")
        if kind.value is not None and self.value is None and kind.default is None:
            raise ValueError(f"{self.kind} needs a value; add `value`, {kind.value}")
        highest = {"drop": 1.0, "delay": LONGEST_DELAY_S, "replay": LONGEST_REPLAY_S, "noise": 1e9}.get(self.kind)
        if highest is not None and not 0 < self.amount <= highest:
            raise ValueError(f"the value is {kind.value}; keep it above 0 and at most {highest:g}")
        if kind.stealthy and self.value == 0:
            raise ValueError(f"the value is {kind.value}; make it positive or negative, or leave it out")
        if not kind.stealthy and (self.against, self.margin, self.withdraw) != (None, None, True):
            raise ValueError(f"{self.kind} does not hide; remove `against`, `margin` and `withdraw`, or use a surge")
        if self.alpha is not None and self.kind != "geometric":
            raise ValueError("only a geometric attack takes `alpha`; remove it")
        if self.end is not None and self.duration is not None:
            raise ValueError("`end` and `duration` say the same thing; keep one")
        if self.end is not None and self.end <= self.start:
            raise ValueError("it ends before it starts; put `end` after `start`")
        if self.kind == "replay" and self.start == 0:
            raise ValueError("a replay needs something to record first; give it a later `start`")
        return self

    def aimed(self, lab: Lab) -> Self:
        """This attack with its names spelled as `lab` spells them, and its zone filled in."""
        target = KINDS[self.kind].target
        traffic = [*lab.sensors, *lab.actuators]
        by_target = {"actuator": list(lab.actuators), "setpoint": list(lab.setpoints), "frames": traffic}
        names = by_target.get(target, list(lab.sensors))
        if self.zone is not None and self.zone not in lab.zones:
            raise ValueError(f"there is no zone {self.zone}; choose from {', '.join(map(str, lab.zones))}")
        changes: dict[str, object] = {}
        if self.when is not None:
            watched = known_name(self.when.signal, traffic, "signal")
            changes["when"] = self.when._replace(signal=watched)
            low, high = lab.sensors[watched].valid if watched in lab.sensors else (0, lab.actuators[watched].full)
            if not any(self.when.holds(value) for value in (low, high, min(max(self.when.limit, low), high))):
                raise ValueError(f"{self.when} can never hold; {watched} lies between {low:g} and {high:g}")
        if self.signal is None:
            if target != "frames" and (target != "sensors" or self.zone is None):
                either = " or a `zone`" if target == "sensors" else ""
                raise ValueError(f"{self.kind} needs a `signal`{either}; choose from {', '.join(names)}")
            return self.model_copy(update=changes)

        if target in ("sensors", "frames") and (whole := re.fullmatch(r"zone\W?(\d+)", self.signal.lower())):
            raise ValueError(f"a zone is not a signal; write zone = {whole[1]}")
        name = known_name(self.signal, lab.signals, "signal")
        if name not in names:
            raise ValueError(f"{self.kind} cannot be aimed at {name}; choose from {', '.join(names)}")
        zone = lab.signals[name].zone
        if self.zone not in (None, zone):
            raise ValueError(f"{name} is in zone {zone}; remove `zone`")
        self._check_value(name, lab)
        return self.model_copy(update={**changes, "signal": name, "zone": zone})

    def _check_value(self, name: str, lab: Lab) -> None:
        if self.kind == "set":
            lab.sensors[name].check_fits(self.amount)
        elif self.kind == "setpoint":
            lab.setpoints[name].check_fits(self.amount)
        elif self.kind == "force":
            actuator = lab.actuators[name]
            if not 0 <= self.amount <= actuator.full or (actuator.kind == "switch" and self.amount % 1):
                raise ValueError(f"{name} cannot be forced to {self.amount:g}; use {KINDS['force'].value}")


class OperatorChange(Table):
    """A set-point change made through the lab, which the monitor is told of."""

    at: Seconds
    signal: str
    value: float

    def aimed(self, lab: Lab) -> Self:
        name = known_name(self.signal, lab.setpoints, "set point")
        lab.setpoints[name].check_fits(self.value)
        return self.model_copy(update={"signal": name})


class Drill(Table):
    format: Annotated[int, format_version(1)] = 1
    story: Annotated[str, Field(max_length=500)] = ""
    plant: Annotated[str, Lowered] = DEFAULT_PLANT
    duration: Annotated[Period, Field(le=LONGEST_DRILL_S)]
    noise: StrictBool = True
    response: Annotated[Literal["on", "off", "naive"], Lowered] | None = None  # by default, as the lab file says
    floor: StrictBool = False
    conditions: dict[str, float] = Field(default_factory=dict)
    attack: Annotated[tuple[Attack, ...], Field(max_length=1000)] = ()
    fault: Annotated[tuple[Fault, ...], Field(max_length=1000)] = ()
    rearm: Annotated[tuple[Seconds, ...], Field(max_length=1000)] = ()
    operator: Annotated[tuple[OperatorChange, ...], Field(max_length=10000)] = ()

    @property
    def needs_floor(self) -> bool:
        return self.floor or any(fault.path for fault in self.fault)

    @property
    def techniques(self) -> list[str]:
        return list(dict.fromkeys(code for attack in self.attack for code in attack.nature.techniques))

    @property
    def stealthy(self) -> list[Attack]:
        """The attacks that need the monitor's model."""
        return [attack for attack in self.attack if attack.nature.stealthy]

    def responds(self, lab: Lab) -> bool:
        return self.response != "off" if self.response else bool(lab.response and lab.response.enabled)

    @model_validator(mode="before")
    @classmethod
    def _response_as_switch(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        switches = [key for key, value in given.items() if key.lower() == "response" and isinstance(value, bool)]
        return given | {key: "on" if given[key] else "off" for key in switches}

    @model_validator(mode="before")
    @classmethod
    def _double_brackets(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key.lower() in ("attack", "fault", "operator") and isinstance(value, dict):
                raise ValueError(f"[{key}] is a list; write [[{key}]] with double brackets")
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.stealthy) > MOST_STEALTHY:
            raise ValueError(f"a drill may have {MOST_STEALTHY} stealthy attacks; split it into several")
        moments = [(f"attack {n}", attack.start) for n, attack in enumerate(self.attack, 1)]
        moments += [(f"fault {n}", fault.start) for n, fault in enumerate(self.fault, 1)]
        moments += [(f"rearm {n}", moment) for n, moment in enumerate(self.rearm, 1)]
        moments += [(f"operator {n}", change.at) for n, change in enumerate(self.operator, 1)]
        for place, moment in moments:
            if moment >= self.duration:
                raise ValueError(
                    f"{place}: it starts at {moment:g} s, but the drill is over at {self.duration:g} s; "
                    "start it sooner or lengthen `duration`"
                )
        return self

    def aimed(self, lab: Lab, source: object) -> Self:
        """This drill, checked against `lab`. `source` names it in errors."""
        if self.plant != lab.plant:
            raise LabError(f"{source}: the drill is for the plant {self.plant!r}; {suggest(self.plant, [lab.plant])}")

        if self.responds(lab) and not lab.response:
            raise LabError(f"{source}: the lab file has no [response]; add it, as docs/response.md describes")

        def aim(key: str, number: int, entry: Attack | Fault | OperatorChange) -> Table:
            with errors_of(f"{source}: {key} {number}"):
                return entry.aimed(lab)

        attacks = tuple(aim("attack", number, each) for number, each in enumerate(self.attack, 1))
        changes = tuple(aim("operator", number, each) for number, each in enumerate(self.operator, 1))
        faults = tuple(aim("fault", number, each) for number, each in enumerate(self.fault, 1))
        return self.model_copy(update={"attack": attacks, "fault": faults, "operator": changes})


def load_drill(path: Path) -> Drill:
    return load_toml(path, Drill)


@cache
def _plant_of_shipped(path: Path) -> str:
    return str(tomllib.loads(path.read_text(encoding="utf-8")).get("plant", DEFAULT_PLANT))


def named_drills(own_folder: Path | None = None, plant: str | None = DEFAULT_PLANT) -> dict[str, Path]:
    """The shipped drills of `plant`, or with None of every plant, by name, overlaid with the user's own."""
    paths = [path for path in SHIPPED_DRILLS.glob("*.toml") if plant is None or plant == _plant_of_shipped(path)]
    paths += own_folder.glob("*.toml") if own_folder else ()
    return dict(sorted({path.stem: path for path in paths}.items()))
