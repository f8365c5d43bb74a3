"""The mishaps that a drill can inject into the mock rig. They are labelled apart from attacks."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from ..core.description import Lab
from ..core.floor import Point
from ..core.schema import Period, Seconds, Table, known_name


class FaultKind(NamedTuple):
    place: Literal["sensor", "zone", "plant", "floor"]  # the first two act on the emulated chips
    value: tuple[str, float] | None = None  # what `value` means, and the most that it may be


FAULT_KINDS = {
    "open": FaultKind("sensor"),
    "short": FaultKind("sensor"),
    "absent-adc": FaultKind("zone"),
    "i2c-error": FaultKind("zone", ("the share of transfers that fail", 1.0)),
    "stuck-conversion": FaultKind("zone"),
    "brownout": FaultKind("zone", ("the volts left of the 5 V rail", 5.0)),
    "node-hang": FaultKind("zone"),
    "leak": FaultKind("plant", ("the flow lost, in L/min", 10.0)),
    "stuck-valve": FaultKind("plant"),
    "weak-pump": FaultKind("plant", ("the share of its flow that is left", 1.0)),
    "hand-valve": FaultKind("plant"),
    "intruder": FaultKind("floor"),
}


class Fault(Table):
    kind: Annotated[str, BeforeValidator(lambda word: known_name(str(word), FAULT_KINDS, "kind"))]
    signal: str | None = None
    zone: int | None = None
    value: float | None = None
    path: Annotated[tuple[Point, ...], Field(min_length=1, max_length=100)] | None = None
    start: Seconds = 0.0
    end: Period | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = FAULT_KINDS[self.kind]
        if kind.value is None and self.value is not None:
            raise ValueError(f"{self.kind} takes no value; remove it")
        if kind.value and not (self.value is not None and 0 <= self.value <= kind.value[1]):
            raise ValueError(f"{self.kind} needs a `value` from 0 to {kind.value[1]:g}: {kind.value[0]}")
        if kind.place == "floor" and (self.path is None or self.signal or self.zone):
            raise ValueError(f"{self.kind} takes a `path` and no other target; write it like [[0, 0], [0.8, 1.5]]")
        if kind.place != "floor" and self.path:
            raise ValueError(f"{self.kind} takes no path; remove it")
        if self.end is not None and self.end <= self.start:
            raise ValueError("it ends before it starts; put `end` after `start`")
        return self

    def aimed(self, lab: Lab) -> Self:
        place = FAULT_KINDS[self.kind].place
        if place == "floor":
            return self
        if place != "plant" and not lab.wired:
            raise ValueError(f"{self.kind} strikes the wiring, and the {lab.plant} has none; remove it")
        if place == "zone":
            if self.zone not in lab.zones or self.signal:
                raise ValueError(
                    f"{self.kind} strikes a whole zone; give `zone`, from {', '.join(map(str, lab.zones))}"
                )
            return self
        names = [*lab.sensors, *(lab.actuators if place == "plant" else ())]
        if self.signal is None:
            raise ValueError(f"{self.kind} needs a `signal`; choose from {', '.join(names)}")
        name = known_name(self.signal, names, "signal")
        return self.model_copy(update={"signal": name, "zone": lab.signals[name].zone})
