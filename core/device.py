"""Any Modbus TCP device, as a short lab file describes it. It is only ever read."""

import struct
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import isfinite, nan
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from .description import LAB_FILE, Mqtt
from .files import read_text
from .registers import READ_COILS, READ_DISCRETES, READ_HOLDING, READ_INPUTS, RequestFailed
from .schema import Address, Lowered, Period, Table, format_version, load_toml

MAX_REGISTERS = 1000
_FUNCTIONS = {"coil": READ_COILS, "discrete": READ_DISCRETES, "holding": READ_HOLDING, "input": READ_INPUTS}
_CODES = {"int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f", "float64": "d"}
# What the Modbus specification lets one request ask for.
_MOST_BITS, _MOST_WORDS = 2000, 125
_ADDRESSES = 65536

WordOrder = Annotated[Literal["high-first", "low-first"], Lowered]
Read = Callable[[int, int, int], list[int]]  # function, address and count


class Register(Table):
    table: Annotated[Literal["coil", "discrete", "holding", "input"], Lowered]
    address: Annotated[int, Field(ge=0, lt=_ADDRESSES)]  # as on the wire, from 0
    type: Annotated[Literal["int16", "uint16", "int32", "uint32", "float32", "float64"], Lowered] | None = None
    word_order: WordOrder | None = None
    bit: Annotated[int, Field(ge=0, le=15)] | None = None
    scale: float = 1.0
    offset: float = 0.0
    zone: Annotated[int, Field(ge=1)] | None = None
    actuator: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.table in ("coil", "discrete"):
            if self.type or self.bit is not None:
                raise ValueError(f"a {self.table} is one bit; remove `type` and `bit`")
        # No default, as a wrong guess of the sign would go unnoticed until a value crosses it.
        elif (self.type is None) == (self.bit is None):
            raise ValueError(f"give either a `type` ({', '.join(_CODES)}) or a `bit` from 0 to 15")
        if not self.scale:
            raise ValueError("a scale of 0 hides the value; remove it")
        if self.address + self.width > _ADDRESSES:
            raise ValueError(f"a {self.type} at {self.address} runs past the last register; check the address")
        return self

    @property
    def width(self) -> int:
        return struct.calcsize(f">{_CODES[self.type]}") // 2 if self.type else 1

    def value(self, words: Sequence[int], word_order: str) -> float:
        """NaN where the device sends a float that is none."""
        if self.type:
            ordered = words if (self.word_order or word_order) == "high-first" else words[::-1]
            (raw,) = struct.unpack(f">{_CODES[self.type]}", struct.pack(f">{len(words)}H", *ordered))
        else:
            raw = words[0] >> (self.bit or 0) & 1
        # To 12 digits, so that 3 times 0.1 is 0.3.
        return float(f"{raw * self.scale + self.offset:.12g}") if isfinite(raw) else nan


class Link(Table):
    address: Address
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    poll: Annotated[Period, Field(ge=0.01, le=86400)] = 1.0
    timeout: Annotated[Period, Field(le=60)] = 1.0
    word_order: WordOrder = "high-first"


class Alarming(Table):
    stale_after: Period | None = None
    clear_after: Period | None = None


class Device(Table):
    format: Annotated[int, format_version(1)] = 1
    device: Link
    registers: Annotated[dict[str, Register], Field(min_length=1, max_length=MAX_REGISTERS)]
    monitor: Alarming = Alarming()
    mqtt: Mqtt = Mqtt()

    @model_validator(mode="after")
    def _check(self) -> Self:
        folded = [name.casefold() for name in self.registers]
        for name in self.registers:
            if not name.isidentifier() or not name[0].isalpha() or len(name) > 64:
                raise ValueError(f"{name[:70]!r} cannot name a register; use letters, digits and _, such as level_1")
            if folded.count(name.casefold()) > 1:
                raise ValueError(f"two registers are named {name}; rename one")
        if self.stale_after <= self.device.poll:
            raise ValueError("monitor.stale_after: one lost reply would raise an alarm; raise it above device.poll")
        return self

    @property
    def stale_after(self) -> float:
        return self.monitor.stale_after or 3 * self.device.poll + self.device.timeout

    @property
    def clear_after(self) -> float:
        return self.monitor.clear_after or 10 * self.device.poll


def find_device(named: Path | None) -> Device | None:
    """The device in the named lab file or the working folder's, if that describes one rather than a whole lab."""
    path = named or Path(LAB_FILE)
    if not path.is_file():
        return None
    # Whichever kind it was meant to be, loading a faulty file gives the same message.
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        if {"device", "registers"}.isdisjoint(map(str.casefold, tomllib.loads(read_text(path)))):
            return None
    return load_toml(path, Device, context=path.parent)


class _Request(NamedTuple):
    table: str
    address: int
    size: int
    names: list[str]


class DeviceReader:
    """Is given no way to write. Neighbours are read in one request, but no address that was not described."""

    def __init__(self, device: Device, read: Read) -> None:
        self._device, self._read = device, read
        self._requests: list[_Request] = []
        for name, each in sorted(device.registers.items(), key=lambda item: (item[1].table, item[1].address)):
            most = _MOST_BITS if each.table in ("coil", "discrete") else _MOST_WORDS
            end = each.address + each.width
            last = self._requests[-1] if self._requests else None
            if (
                last
                and last.table == each.table
                and each.address <= last.address + last.size
                and end - last.address <= most
            ):
                self._requests[-1] = last._replace(size=max(last.size, end - last.address), names=[*last.names, name])
            else:
                self._requests.append(_Request(each.table, each.address, each.width, [name]))

    def poll(self) -> dict[str, float]:
        """Every value, or `RequestFailed`."""
        values = dict.fromkeys(self._device.registers, nan)
        for table, address, size, names in self._requests:
            try:
                words = self._read(_FUNCTIONS[table], address, size)
            except RequestFailed as error:
                raise RequestFailed(f"{error} when asked for {names[0]} ({table} {address})") from error
            for name in names:
                register = self._device.registers[name]
                own = words[register.address - address :][: register.width]
                values[name] = register.value(own, self._device.device.word_order)
        return values
