"""What carries Modbus between the parts: plain calls in a virtual run."""

from collections.abc import Sequence
from typing import Literal, Protocol

from ..attacker.engine import Attacker
from ..core.description import Lab
from ..core.registers import Registers
from ..plc.polling import Link, Reply

# Real OpenPLC polled two nodes every 104 ms when set to 100.
REQUEST_S = 0.00065
Role = Literal["monitor", "attacker", "lab"]


class Medium(Protocol):
    def serve_plc(self, plc: Registers) -> None: ...

    def plc_client(self, role: Role) -> Registers:
        """A connection of its own to the PLC's server."""

    def link(self, zone: int, node: Registers, attacker: Attacker) -> Link:
        """Open the way to a node through the attacker, and return our own PLC's end of it."""

    def link_floor(self, node: Registers) -> Link:
        """The same for the floor's node, which the attacker does not reach."""


class Calls:
    def __init__(self, lab: Lab) -> None:
        self._timeout_s = lab.timing.modbus_timeout

    def serve_plc(self, plc: Registers) -> None:
        self._plc = plc

    def plc_client(self, role: Role) -> Registers:
        return self._plc

    def link(self, zone: int, node: Registers, attacker: Attacker) -> Link:
        read, write, timeout_s = node.read, node.write, self._timeout_s
        written = ((), REQUEST_S)

        def exchange(function: int, count: int, values: Sequence[int] | None) -> Reply:
            if zone not in attacker.engaged:
                if values is None:
                    return read(function, 0, count), REQUEST_S
                write(function, 0, values)
                return written
            if attacker.loses_request(zone):
                return None, timeout_s
            reply: Sequence[int] = ()
            if values is None:
                reply = attacker.tamper(zone, function, 0, read(function, 0, count))
            else:
                write(function, 0, attacker.tamper(zone, function, 0, values))
            seconds = REQUEST_S + attacker.holds_reply_s(zone)
            return (reply, seconds) if seconds < timeout_s else (None, timeout_s)

        return exchange

    def link_floor(self, node: Registers) -> Link:
        return lambda function, count, _: (node.read(function, 0, count), REQUEST_S)
