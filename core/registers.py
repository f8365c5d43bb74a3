"""The register map: where each signal sits on its node and, by OpenPLC's packing rule, in the PLC."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from .description import Lab
from .floor import FLOOR, FLOOR_QUALITY, FLOOR_SEQUENCE
from .response import BEAT, FIRST_WORD, REARM, REQUEST, STATE, estimate_of

READ_COILS, READ_DISCRETES, READ_HOLDING, READ_INPUTS = 1, 2, 3, 4
WRITE_COIL, WRITE_REGISTER, WRITE_COILS, WRITE_REGISTERS = 5, 6, 15, 16

NODE_UNIT = 1
FIRST_REMOTE_WORD = 100  # %IW100 and %QW100
FIRST_REMOTE_BIT = 800  # %QX100.0
MEMORY_WORDS_AT = 1024  # the holding register of %MW0


class Registers(Protocol):
    """Anything that answers Modbus. `function` is one of the four reads, WRITE_COILS or WRITE_REGISTERS."""

    def read(self, function: int, address: int, count: int) -> list[int]: ...

    def write(self, function: int, address: int, values: Sequence[int]) -> None: ...


Request = tuple[int, int, int]  # to read: the function, the address and the count


@runtime_checkable
class _InMemory(Protocol):
    def reader(self, requests: Sequence[Request]) -> Callable[[], list[int]] | None: ...


def reader(server: Registers, requests: Sequence[Request]) -> Callable[[], list[int]]:
    """Makes the same requests at each call, and joins the replies. A server in this process finds them only once."""
    if isinstance(server, _InMemory) and (at_once := server.reader(requests)):
        return at_once
    return lambda: [word for request in requests for word in server.read(*request)]


class RequestFailed(Exception):
    """A request was refused, or no reply came."""


def quality_of(zone: int) -> str:
    return f"zone{zone}_quality"


def sequence_of(zone: int) -> str:
    return f"zone{zone}_sequence"


def heartbeat_of(zone: int) -> str:
    return f"zone{zone}_heartbeat"


def device_name(number: int) -> str:
    return "floor" if number == FLOOR else f"zone {number}"


def permit_of(actuator: str) -> str:
    return f"{actuator}_permit"


@dataclass(frozen=True)
class ZoneMap:
    """One node's three blocks, each starting at address 0."""

    inputs: tuple[str, ...]  # the sensors, then the quality word, then the sequence counter
    coils: tuple[str, ...]
    holding: tuple[str, ...]  # the duties and analogue outputs, then the heartbeat
    permits: tuple[str, ...]  # outputs that no register drives

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.inputs[:-2]

    @property
    def actuators(self) -> tuple[str, ...]:
        return self.coils + self.holding[:-1]

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.actuators + self.permits

    @property
    def diagnostics(self) -> tuple[str, ...]:
        """Input registers that follow `inputs`. The lab reads them, and the PLC does not."""
        uncorrected = (f"{name} uncorrected" for name in self.sensors)
        return (*uncorrected, *(f"{name} applied" for name in self.outputs), "trips")


@dataclass(frozen=True)
class PlcBlock:
    """Names that lie side by side in one area of the PLC, and the request that reads them from its server."""

    area: str
    first: int
    names: tuple[str, ...]
    function: int
    address: int

    def located(self, name: str) -> str:
        index = self.first + self.names.index(name)
        return f"%QX{index // 8}.{index % 8}" if self.area == "qx" else f"%{self.area.upper()}{index}"


class RegisterMap:
    def __init__(self, lab: Lab) -> None:
        def actuators(zone: int, *kinds: str) -> list[str]:
            return [name for name, each in lab.actuators.items() if each.zone == zone and each.kind in kinds]

        self.zones = {
            zone: ZoneMap(
                inputs=(*lab.sensors_in(zone), quality_of(zone), sequence_of(zone)),
                coils=tuple(actuators(zone, "switch")),
                holding=(*actuators(zone, "duty", "analogue"), heartbeat_of(zone)),
                permits=tuple(permit_of(name) for name, permit in lab.permits.items() if permit.zone == zone),
            )
            for zone in sorted(lab.zones)
        }
        # All that the PLC polls. The floor comes last, so that it moves no other address.
        self.devices = dict(self.zones)
        if lab.floor:
            self.devices[FLOOR] = ZoneMap((*lab.floor.names, FLOOR_QUALITY, FLOOR_SEQUENCE), (), (), ())
        inputs = tuple(name for device in self.devices.values() for name in device.inputs)
        coils = tuple(name for zone in self.zones.values() for name in zone.coils)
        holding = tuple(name for zone in self.zones.values() for name in zone.holding)
        self.setpoints = PlcBlock("mw", 0, tuple(lab.setpoints), READ_HOLDING, MEMORY_WORDS_AT)
        blocks = (
            PlcBlock("iw", FIRST_REMOTE_WORD, inputs, READ_INPUTS, FIRST_REMOTE_WORD),
            PlcBlock("qx", FIRST_REMOTE_BIT, coils, READ_COILS, FIRST_REMOTE_BIT),
            PlcBlock("qw", FIRST_REMOTE_WORD, holding, READ_HOLDING, FIRST_REMOTE_WORD),
            replace(self.setpoints, names=(*lab.setpoints, *([STATE] if lab.response else ()))),
        )
        self.plc = tuple(block for block in blocks if block.names)
        # Written to the PLC, and never polled.
        orders = (REARM, REQUEST, BEAT, *map(estimate_of, lab.response.sensors)) if lab.response else ()
        self.response = PlcBlock("mw", FIRST_WORD, orders, READ_HOLDING, MEMORY_WORDS_AT + FIRST_WORD)

    def setpoint_register(self, name: str) -> int:
        return self.setpoints.address + self.setpoints.names.index(name)

    def rearm(self, plc: Registers) -> None:
        """Take the PLC out of the safe state of a response, and drop any request that a monitor left behind."""
        if self.response.names:
            plc.write(WRITE_REGISTERS, self.response.address, [1, 0])
