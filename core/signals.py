"""Sensors, actuators and set points as the lab file describes them."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from .conditions import WrittenCondition
from .schema import Lowered, Table
from .terms import Term
from .wiring import RAIL_CHANNELS

WORD_MIN, WORD_MAX = -32768, 32767
# What a sensor's register holds while its quality bit is off.
NO_READING = WORD_MIN & 0xFFFF


def _low_at_power_on(pin: int) -> int:
    if pin < 9 or pin == 14:
        raise ValueError(f"GPIO {pin} is high while a Pi boots, and would switch its load on; use 17 or 22 to 27")
    return pin


def _measured_rail(volts: float) -> float:
    if volts not in RAIL_CHANNELS:
        raise ValueError(f"the node measures no {volts:g} V rail; choose from {', '.join(map(str, RAIL_CHANNELS))}")
    return volts


Supply = Annotated[float, AfterValidator(_measured_rail)]
# BCM numbers. 0 to 3 belong to the I2C buses.
Pin = Annotated[int, Field(ge=4, le=27)]
OutputPin = Annotated[Pin, AfterValidator(_low_at_power_on)]
# The ADC's other two inputs measure the supplies.
AdcChannel = Annotated[int, Field(ge=0, le=1)]


class LinearInput(Table):
    """A sensor whose output is in proportion to its supply. The volts are those at the ADC."""

    kind: Literal["linear"]
    channel: AdcChannel
    supply_volts: Supply = 5.0
    zero_volts: float
    volts_per_unit: PositiveFloat


class ThermistorInput(Table):
    """An NTC to ground, under a series resistor to the supply."""

    kind: Literal["thermistor"]
    channel: AdcChannel
    supply_volts: Supply = 3.3
    ohms_at_25: PositiveFloat
    beta: PositiveFloat
    series_ohms: PositiveFloat


class PulseInput(Table):
    kind: Literal["pulses"]
    pin: Pin
    hertz_per_unit: PositiveFloat
    window_scans: Annotated[int, Field(ge=1, le=100)] = 5
    # An unplugged meter reads zero, which is believable only while one of these does not hold.
    turns_when: tuple[WrittenCondition, ...] = ()


class DirectInput(Table):
    """No wiring: a simulated plant hands over the reading in its unit."""

    kind: Literal["direct"] = "direct"


Input = Annotated[LinearInput | ThermistorInput | PulseInput | DirectInput, Field(discriminator="kind")]


class Limit(Table):
    """At `low` or `high`, or without a good reading, the node cuts these actuators until it is past `resume`."""

    cuts: Annotated[tuple[str, ...], Field(min_length=1)]
    low: float | None = None
    high: float | None = None
    resume: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [value for value in (self.low, self.resume, self.high) if value is not None]
        if given and (len(given) != 2 or self.resume is None or given[0] >= given[1]):
            raise ValueError("give `low` or `high`, and `resume` on its safe side")
        return self


class Signal(Table):
    zone: int
    title: str


class Scaled(Signal):
    unit: str
    scale: PositiveFloat

    def check_fits(self, value: float) -> None:
        if not WORD_MIN <= value / self.scale <= WORD_MAX:
            raise ValueError(
                f"{value:g} {self.unit} does not fit a register at scale {self.scale:g}; "
                f"stay within ±{WORD_MAX * self.scale:g}"
            )


class Setpoint(Scaled):
    """With `overrides`, it is that actuator's manual value, and AUTOMATIC hands it back to the program."""

    allowed: tuple[float, float] | None = None  # what the control room lets an operator enter
    overrides: str | None = None
    AUTOMATIC: ClassVar[float] = -1.0


class Sensor(Scaled):
    valid: tuple[float, float]
    span: tuple[float, float] | None = None  # the instrument's nominal range, if narrower
    unsafe_low: float | None = None
    unsafe_high: float | None = None
    limit: Limit | None = None
    ready: tuple[float, float] | None = None
    litres_per_unit: PositiveFloat | None = None
    input: Input = DirectInput()
    rate: Annotated[tuple[str, ...], Field(max_length=20)] = ()
    follows: Annotated[tuple[str, ...], Field(max_length=20)] = ()
    # For terms that leave much unexplained: the monitor may come to follow an offset in this few samples.
    forgets_in: Annotated[int, Field(ge=2, le=100)] | None = None

    @cached_property
    def terms(self) -> list[Term]:
        return [Term(text) for text in self.rate or self.follows]

    @cached_property
    def drivers(self) -> list[str]:
        """The signals that this sensor's terms name."""
        return list(dict.fromkeys(name for term in self.terms for name in term.signals))

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the most that an attacker can report and still look like the instrument."""
        return self.span or self.valid

    @property
    def safe(self) -> tuple[float, float]:
        """The open interval between the unsafe marks."""
        return (
            float("-inf") if self.unsafe_low is None else self.unsafe_low,
            float("inf") if self.unsafe_high is None else self.unsafe_high,
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.valid[0] >= self.valid[1]:
            raise ValueError("the valid range is empty; write it as [lowest, highest]")
        if self.span and not self.valid[0] <= self.span[0] < self.span[1] <= self.valid[1]:
            raise ValueError("the span must lie within the valid range; write it as [lowest, highest]")
        if self.safe[0] >= self.safe[1]:
            raise ValueError("no value is safe; put unsafe_low below unsafe_high")
        if self.limit:
            for lower, upper in ((self.limit.low, self.unsafe_low), (self.unsafe_high, self.limit.high)):
                if lower is not None and upper is not None and lower >= upper:
                    raise ValueError("the node would trip before a drill does harm; put the limit past the unsafe mark")
        for end in self.valid:
            self.check_fits(end)
        if bool(self.rate) == bool(self.follows):
            raise ValueError("give either `rate` or `follows`, so that the monitor knows what drives it")
        return self


class Actuator(Signal):
    """A switch is a coil. A duty, which pulses its pin, and an analogue output are holding registers in percent."""

    kind: Annotated[Literal["switch", "duty", "analogue"], Lowered]
    pin: OutputPin | None = None
    SCALES: ClassVar[dict[str, float]] = {"switch": 1.0, "duty": 0.1, "analogue": 0.01}

    @property
    def unit(self) -> str:
        return "" if self.kind == "switch" else "%"

    @property
    def scale(self) -> float:
        return self.SCALES[self.kind]

    @property
    def full(self) -> float:
        return 1.0 if self.kind == "switch" else 100.0


class Quantity(Table):
    """Something that a simulated plant reports beside its sensors, such as a cost. The PLC never sees it."""

    title: str
    unit: str
    per: str | None = None  # the flow by which its mean is weighted


def to_word(value: float, scale: float) -> int:
    """The register that carries `value`: two's complement, saturating rather than wrapping."""
    counts = value / scale
    return (WORD_MIN if counts < WORD_MIN else WORD_MAX if counts > WORD_MAX else round(counts)) & 0xFFFF


def from_word(word: int, scale: float) -> float:
    return (word - 0x10000 if word > WORD_MAX else word) * scale
