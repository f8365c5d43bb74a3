"""The optional vibration sensors on the floor around the rig, as the lab file describes them."""

from functools import cached_property
from ipaddress import IPv4Address
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from .schema import Address, Table

FLOOR = 0  # its node's number among the PLC's devices; zones start at 1
FLOOR_QUALITY, FLOOR_SEQUENCE = "floor_quality", "floor_sequence"
FLOOR_UNIT, FLOOR_SCALE = "mV", 0.1
# Each amplifier rests here, so that an open or shorted lead differs from a quiet floor.
REST_VOLTS = 0.3

Metres = Annotated[float, Field(ge=-1000, le=1000)]
Point = tuple[Metres, Metres]


class FloorSensor(Table):
    at: Point
    adc: Annotated[int, Field(ge=0x48, le=0x4B)]
    channel: Annotated[int, Field(ge=0, le=3)]
    gain: Annotated[float, Field(ge=0.2, le=5)] = 1.0


class Floor(Table):
    node: Address
    peers: tuple[IPv4Address, ...] = ()
    decay: Annotated[float, Field(ge=0.01, le=100)]
    noise: PositiveFloat
    threshold: PositiveFloat
    mock_faulty: NonNegativeInt = 0
    sensors: tuple[FloorSensor, ...]
    machines: dict[str, Point] = Field(default_factory=dict)
    places: dict[Annotated[str, Field(min_length=1, max_length=60)], Point] = Field(
        default_factory=dict, max_length=100
    )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"floor{number}" for number in range(1, len(self.sensors) + 1))

    @cached_property
    def chips(self) -> dict[int, dict[int, int]]:
        """By the ADC's address and then by channel, the index of the sensor there."""
        chips: dict[int, dict[int, int]] = {}
        for index, sensor in enumerate(self.sensors):
            chips.setdefault(sensor.adc, {})[sensor.channel] = index
        return chips

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 12 <= len(self.sensors) <= 16:
            raise ValueError("fewer than 12 sensors prove nothing, and one bus has 16 inputs; list 12 to 16")
        for index, sensor in enumerate(self.sensors):
            if (other := self.chips[sensor.adc][sensor.channel]) != index:
                place = f"A{sensor.channel} of the ADC at {sensor.adc:#x}"
                raise ValueError(f"sensors {index + 1} and {other + 1} are both on {place}; move one")
        if len({sensor.at for sensor in self.sensors}) < len(self.sensors):
            raise ValueError("two sensors stand at the same place; correct `at`")
        if self.mock_faulty > len(self.sensors):
            raise ValueError(f"mock_faulty: there are only {len(self.sensors)} sensors; lower it")
        return self


class FloorFile(Table):
    floor: Floor
