"""One zone's remote I/O: sample the sensors, serve them, and obey the PLC as far as is safe."""

from collections.abc import Sequence
from math import floor, inf, isnan, nan
from operator import truediv

from ..core.calibration import Calibration
from ..core.description import Lab
from ..core.registers import (
    READ_COILS,
    READ_DISCRETES,
    READ_HOLDING,
    READ_INPUTS,
    WRITE_COILS,
    WRITE_REGISTERS,
    RegisterMap,
    RequestFailed,
)
from ..core.signals import NO_READING, PulseInput, to_word
from ..core.wiring import ZoneIO
from .conversion import converter
from .safety import Safety

# How long a meter may stand still while it should turn: ample for a pump to prime.
STALL_S = 3.0


class Node:
    def __init__(self, lab: Lab, zone: int, io: ZoneIO, calibration: Calibration) -> None:
        layout = RegisterMap(lab).zones[zone]
        self.zone = zone
        self._io = io
        self._safety = Safety(lab, layout)
        self._scales = [lab.sensors[name].scale for name in layout.sensors]
        self._sensors = []
        self._readings = [nan] * len(layout.sensors)
        self._applied = [0] * len(layout.outputs)
        places: dict[str, tuple[Sequence[float], int]] = {
            name: (values, index)
            for names, values in ((layout.sensors, self._readings), (layout.outputs, self._applied))
            for index, name in enumerate(names)
        }
        self._turns_when = {}
        for index, name in enumerate(layout.sensors):
            sensor, correction = lab.sensors[name], calibration.of(name)
            convert = converter(sensor.input)
            self._sensors.append((index, convert, correction.gain, correction.offset, *sensor.valid, 1 / sensor.scale))
            if isinstance(sensor.input, PulseInput) and sensor.input.turns_when:
                self._turns_when[index] = [(each.holds, *places[each.signal]) for each in sensor.input.turns_when]
        self._stalled_at = [inf] * len(layout.sensors)
        self._uncorrected = [nan] * len(layout.sensors)
        self._all_good = (1 << len(layout.sensors)) - 1

        self._inputs = [NO_READING] * len(layout.sensors) + [0, 0]
        self._coils = [0] * len(layout.coils)
        self._holding = [0] * len(layout.holding)
        self._readable = {
            READ_INPUTS: self._inputs,
            READ_COILS: self._coils,
            READ_HOLDING: self._holding,
            READ_DISCRETES: [],
        }
        self._writable = {WRITE_COILS: self._coils, WRITE_REGISTERS: self._holding}

        self._permits = [1] * len(layout.permits)
        actuators = [lab.actuators[name] for name in layout.actuators]
        self._full_words = [to_word(each.full, each.scale) for each in actuators] + self._permits
        self.stop()

    def scan(self, now: float) -> None:
        taken_at, raw = self._io.read()
        readings, uncorrected = self._readings, self._uncorrected
        words = []
        quality = self._all_good
        for index, convert, gain, offset, low, high, per_unit in self._sensors:
            uncorrected[index] = measured = convert(raw[index], taken_at)
            reading = gain * measured + offset
            if measured:
                self._stalled_at[index] = inf
            elif self._stalled(index, now):
                reading = nan
            if low <= reading <= high:
                readings[index] = reading
                # Adding 65536 gives two's complement. Here floor() takes half the time of int().
                words.append(floor(reading * per_unit + 65536.5) & 0xFFFF)
            else:
                readings[index] = nan
                words.append(NO_READING)
                quality ^= 1 << index
        words += quality, (self._inputs[-1] + 1) & 0xFFFF
        # One assignment, so that no reply mixes two scans.
        self._inputs[:] = words
        self.act(now)
        self._io.tick()

    def act(self, now: float) -> None:
        """Apply what the PLC last wrote, as far as the last readings allow."""
        wanted = self._coils + self._holding
        heartbeat = wanted.pop()
        wanted += self._permits
        allowed = self._safety.allow(wanted, heartbeat, self._readings, now)
        if allowed != self._applied:
            self._apply(allowed)

    def stop(self) -> None:
        self._apply([0] * len(self._full_words))

    def _apply(self, words: list[int]) -> None:
        shares = list(map(truediv, words, self._full_words))
        # A duty that makes no sense is not a request for full power.
        while shares and (most := max(shares)) > 1:
            position = shares.index(most)
            shares[position] = words[position] = 0
        self._applied[:] = words
        self._io.write(shares)

    def _stalled(self, index: int, now: float) -> bool:
        """Whether a meter that reads zero has done so for too long while it should be turning."""
        if index not in self._turns_when:
            return False
        for holds, values, position in self._turns_when[index]:
            if not holds(values[position]):
                self._stalled_at[index] = inf
                return False
        self._stalled_at[index] = min(self._stalled_at[index], now)
        return now - self._stalled_at[index] > STALL_S

    def read(self, function: int, address: int, count: int) -> list[int]:
        table, end = self._readable[function], address + count
        if end > len(table):
            if function == READ_INPUTS:
                table = table + self._diagnostics()
            if end > len(table):
                raise RequestFailed("no such address")
        return table[address:end]

    def write(self, function: int, address: int, values: Sequence[int]) -> None:
        table, end = self._writable[function], address + len(values)
        if end > len(table):
            raise RequestFailed("no such address")
        table[address:end] = values

    def _diagnostics(self) -> list[int]:
        pairs = zip(self._uncorrected, self._scales, strict=True)
        uncorrected = [NO_READING if isnan(value) else to_word(value, scale) for value, scale in pairs]
        return [*uncorrected, *self._applied, self._safety.trips]
