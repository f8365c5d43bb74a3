"""Modbus TCP server and client. Every use of pymodbus is here, because its API moves between releases."""

import asyncio
import logging
import select
from collections.abc import Callable, Collection, Sequence
from typing import Any, cast

from pymodbus.client import ModbusTcpClient
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException, NoSuchIdException
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice
from pymodbus.simulator.simcore import SimCore

from .network import ServerLoop, claim, stop_accepting
from .registers import (
    NODE_UNIT,
    READ_COILS,
    READ_DISCRETES,
    READ_HOLDING,
    READ_INPUTS,
    WRITE_COIL,
    WRITE_COILS,
    WRITE_REGISTER,
    WRITE_REGISTERS,
    Registers,
    RequestFailed,
)
from .schema import Endpoint

# Lost frames are the lab's daily business, and the monitor reports them.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

# pymodbus reads most writes back to build its echo, under the write's own function code.
_READS = {
    READ_COILS: READ_COILS,
    READ_DISCRETES: READ_DISCRETES,
    READ_HOLDING: READ_HOLDING,
    READ_INPUTS: READ_INPUTS,
    WRITE_COIL: READ_COILS,
    WRITE_COILS: READ_COILS,
    WRITE_REGISTER: READ_HOLDING,
}
_WRITES = {
    WRITE_COIL: WRITE_COILS,
    WRITE_COILS: WRITE_COILS,
    WRITE_REGISTER: WRITE_REGISTERS,
    WRITE_REGISTERS: WRITE_REGISTERS,
}
SILENT_CLIENT_S = 600.0
MOST_CLIENTS = 32
_IDENTITY_BYTES = 4  # the transaction and protocol ids, which a reply repeats


class _Datastore(SimCore):
    """Hands requests to `Registers`. pymodbus's own store pads coils to 16 and obeys writes to unit 0."""

    def __init__(self, device: SimDevice, registers: Registers, unit: int | None) -> None:
        super().__init__(device)
        self._registers = registers
        self._unit = unit

    def _check_unit(self, unit: int) -> None:
        if self._unit not in (None, unit):
            raise NoSuchIdException(f"no unit {unit}")

    async def async_getValues(
        self, device_id: int, func_code: int, address: int, count: int = 1
    ) -> list[int] | list[bool] | ExcCodes:
        self._check_unit(device_id)
        try:
            values = self._registers.read(_READS[func_code], address, count)
        except RequestFailed:
            return ExcCodes.ILLEGAL_ADDRESS
        return [bool(bit) for bit in values] if _READS[func_code] in (READ_COILS, READ_DISCRETES) else values

    async def async_setValues(
        self, device_id: int, func_code: int, address: int, values: Sequence[int] | Sequence[bool]
    ) -> ExcCodes | None:
        self._check_unit(device_id)
        try:
            self._registers.write(_WRITES[func_code], address, [int(value) for value in values])
        except RequestFailed:
            return ExcCodes.ILLEGAL_ADDRESS
        return None


class _Connection(ServerRequestHandler):
    server: "_Server"

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        host, *_ = transport.get_extra_info("peername") or [None]
        if self.server.peers is None or host in self.server.peers:
            super().connection_made(transport)
            self.server.make_room()
        else:
            self.is_closing = True
            transport.close()

    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        if pdu.function_code in _READS or pdu.function_code in _WRITES or pdu.isError():
            await super().handle_request(pdu, addr)
        else:
            # pymodbus would answer the others by itself, for any unit, and give its name and version.
            self.server_send(pdu.respondExp(ExcCodes.ILLEGAL_FUNCTION), addr)

    def server_send(self, pdu: ModbusPdu | None, addr: tuple[Any, ...] | None) -> None:
        # asyncio prints a warning for each reply to a client that has gone.
        if self.transport and not self.transport.is_closing():
            super().server_send(pdu, addr)

    def pause_writing(self) -> None:
        """The replies to a client that never reads them would fill the memory."""
        self.hang_up()

    def hang_up(self) -> None:
        cast(asyncio.Transport, self.transport).abort()


class _Server(ModbusTcpServer):
    peers: Collection[str] | None = None

    def callback_new_connection(self) -> _Connection:
        return _Connection(self, None, None, None)

    async def shutdown(self) -> None:
        await stop_accepting(cast(asyncio.Server, self.transport))
        await super().shutdown()

    def is_full(self) -> bool:
        """pymodbus would turn the newcomer away, so abandoned connections could lock the PLC out."""
        return False

    def make_room(self) -> None:
        connections = cast(Collection[_Connection], self.active_connections.values())
        for quietest in sorted(connections, key=lambda each: each.last_request)[:-MOST_CLIENTS]:
            quietest.hang_up()


def serve(
    loop: ServerLoop,
    address: Endpoint,
    registers: Registers,
    name: str,
    unit: int | None,
    peers: Collection[str] | None = None,
) -> Endpoint:
    """Serve `registers` until `loop` closes, as `unit` or, for None, as every unit. Returns the address.

    `peers` are the only IP addresses that may connect; None lets anyone in.
    """
    address = claim(address, name)

    async def start() -> None:
        any_unit = SimDevice(0, SimData(0, datatype=DataType.REGISTERS))
        server = _Server(any_unit, address=address, max_silence=SILENT_CLIENT_S)
        server.context = _Datastore(any_unit, registers, unit)
        server.peers = peers
        await server.serve_forever(background=True)
        loop.at_exit(server.shutdown)

    loop.run(start())
    return address


class _BlockingClient(ModbusTcpClient):
    # By default each connection gets a thread, on which a hang-up goes unnoticed until the time-out.
    _run_async = False

    def connect(self) -> bool:
        # Between requests only a hang-up or a stray reply can arrive, and neither should cost the next request.
        if self.socket and select.select([self.socket], [], [], 0)[0]:
            self.close()
        return super().connect()


class ModbusClient:
    """`Registers` at an address. As in OpenPLC, any failure closes the socket and the next request reconnects."""

    def __init__(
        self,
        address: Endpoint,
        timeout_s: float,
        on_frame: Callable[[bool, bytes], None] | None = None,
        unit: int = NODE_UNIT,
    ) -> None:
        self._address, self._unit = address, unit
        self._on_frame = on_frame
        self._awaited = b""
        self._client = _BlockingClient(
            address.host, port=address.port, timeout=timeout_s, retries=0, trace_packet=self._match_reply
        )

    def read(self, function: int, address: int, count: int) -> list[int]:
        reply = self._request(function, address, count=count)
        values = [int(bit) for bit in reply.bits[:count]] if function <= READ_DISCRETES else list(reply.registers)
        if len(values) != count:
            raise self._failure(f"{len(values)} values came for {count}")
        return values

    def write(self, function: int, address: int, values: Sequence[int]) -> None:
        sent = [bool(value) for value in values] if function == WRITE_COILS else list(values)
        reply = self._request(function, address, values=sent)
        if (reply.address, reply.count) != (address, len(sent)):
            raise self._failure("another write was confirmed")

    def close(self) -> None:
        self._client.close()

    def _request(self, function: int, address: int, **arguments: object) -> ModbusPdu:
        method = {
            READ_COILS: "read_coils",
            READ_DISCRETES: "read_discrete_inputs",
            READ_HOLDING: "read_holding_registers",
            READ_INPUTS: "read_input_registers",
            WRITE_COILS: "write_coils",
            WRITE_REGISTERS: "write_registers",
        }[function]
        try:
            reply: ModbusPdu = getattr(self._client, method)(address, device_id=self._unit, **arguments)
        except (ModbusException, OSError, UnicodeError) as error:
            raise self._failure("no reply") from error
        if isinstance(reply, PDUexception):
            raise self._failure(f"exception {reply.exception_code}")
        return reply

    def _match_reply(self, sending: bool, packet: bytes) -> bytes:
        """pymodbus would skip a reply with the wrong transaction id, and wait for another."""
        if sending:
            self._awaited = packet
        elif not self._awaited.startswith(packet[:_IDENTITY_BYTES]):
            raise self._failure("the reply is to another request")
        # A reply that comes in pieces is shown to us again as it grows.
        if self._on_frame and len(packet) == _IDENTITY_BYTES + 2 + int.from_bytes(packet[_IDENTITY_BYTES:][:2]):
            self._on_frame(not sending, packet)
        return packet

    def _failure(self, cause: str) -> RequestFailed:
        self.close()
        return RequestFailed(f"{self._address}: {cause}")
