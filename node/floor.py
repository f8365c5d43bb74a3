"""The floor's node: it samples vibration sensors and serves them, and drives nothing."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import nan

from ..core.floor import FLOOR_SCALE, REST_VOLTS, Floor
from ..core.registers import READ_INPUTS, RequestFailed
from ..core.signals import NO_READING, to_word
from .conversion import ADC_SUPPLY_VOLTS, RAIL_MARGIN_VOLTS

# Given an ADC's address and some of its channels, returns their volts, or raises OSError.
Volts = Callable[[int, Iterable[int]], Sequence[float]]


class FloorNode:
    """Sixteen conversions would all but fill a scan, so each scan reads one ADC. The registers hold whole sweeps."""

    def __init__(self, floor: Floor, volts: Volts) -> None:
        self._volts = volts
        self._chips = list(floor.chips.items())
        self._gains = [sensor.gain for sensor in floor.sensors]
        self._sweep = [NO_READING] * len(floor.sensors)
        self._inputs = [*self._sweep, 0, 0]
        self._turn = 0

    def scan(self, now: float) -> None:
        address, wired = self._chips[self._turn]
        measured: Sequence[float] = [nan] * len(wired)
        with suppress(OSError):
            measured = self._volts(address, wired)
        for index, volts in zip(wired.values(), measured, strict=True):
            sound = RAIL_MARGIN_VOLTS < volts < ADC_SUPPLY_VOLTS - RAIL_MARGIN_VOLTS
            millivolts = 1000 * (volts - REST_VOLTS) * self._gains[index]
            self._sweep[index] = to_word(millivolts, FLOOR_SCALE) if sound else NO_READING
        self._turn = (self._turn + 1) % len(self._chips)
        if not self._turn:
            quality = sum(1 << index for index, word in enumerate(self._sweep) if word != NO_READING)
            self._inputs = [*self._sweep, quality, (self._inputs[-1] + 1) & 0xFFFF]

    def read(self, function: int, address: int, count: int) -> list[int]:
        if function != READ_INPUTS or address + count > len(self._inputs):
            raise RequestFailed("no such address")
        return self._inputs[address : address + count]

    def write(self, function: int, address: int, values: Sequence[int]) -> None:
        raise RequestFailed("no such address")
