"""What carries Modbus between the parts in a live run: TCP."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from ..attacker.engine import Attacker
from ..attacker.proxy import serve_proxy
from ..core.description import Lab
from ..core.floor import FLOOR
from ..core.modbus import ModbusClient, serve
from ..core.network import ServerLoop, no_taps
from ..core.registers import Registers, RequestFailed
from ..core.schema import Endpoint
from ..node.service import serve_node
from ..plc.polling import Link, Reply
from .capture import Capture
from .media import REQUEST_S, Role


class Sockets:
    """Servers and clients at the lab file's addresses. They close with `stack`.

    With `stepped`, the lab runs on plant time, which a slow computer must not eat into.
    """

    def __init__(self, lab: Lab, stack: ExitStack, stepped: bool = False, capture: Capture | None = None) -> None:
        self.lab = lab
        self._stack = stack
        self._stepped = stepped
        self.capture = capture
        self._taps = capture.connection if capture else no_taps
        self._plc = lab.plc.address
        self.loop = stack.enter_context(ServerLoop())
        self.listening: dict[str, Endpoint] = {}

    @property
    def announcement(self) -> str:
        return "Listening: " + ", ".join(f"{name} at {address}" for name, address in self.listening.items())

    def serve_plc(self, plc: Registers) -> None:
        self._plc = self.listening["PLC"] = serve(self.loop, self._plc, plc, "the PLC", unit=None)

    def serve_node(self, zone: int, node: Registers) -> Endpoint:
        name = "floor" if zone == FLOOR else f"node {zone}"
        self.listening[name] = serve_node(self.loop, zone, self.lab.device(zone), node)
        return self.listening[name]

    def serve_proxy(self, zone: int, node: Endpoint, attacker: Attacker) -> Endpoint:
        self.listening[f"proxy {zone}"] = serve_proxy(
            self.loop, self.lab.zones[zone].proxy, node, attacker, zone, self._taps
        )
        return self.listening[f"proxy {zone}"]

    def plc_client(self, role: Role) -> Registers:
        tap, label = self._taps(role, "PLC"), "injected" if role == "attacker" else "clean"
        return self.client(self._plc, lambda is_reply, frame: tap(is_reply, frame, label))

    def link(self, zone: int, node: Registers, attacker: Attacker) -> Link:
        proxy = self.serve_proxy(zone, self.serve_node(zone, node), attacker)
        return self._timed_link(proxy, lambda: attacker.holds_reply_s(zone))

    def link_floor(self, node: Registers) -> Link:
        return self._timed_link(self.serve_node(FLOOR, node), lambda: 0.0)

    def _timed_link(self, address: Endpoint, held_s: Callable[[], float]) -> Link:
        by_wall_clock = self.link_to(address)

        def by_plant_time(function: int, count: int, values: Sequence[int] | None) -> Reply:
            reply, _ = by_wall_clock(function, count, values)
            return reply, self.lab.timing.modbus_timeout if reply is None else REQUEST_S + held_s()

        return by_plant_time if self._stepped else by_wall_clock

    def link_to(self, address: Endpoint) -> Link:
        client = self.client(address)

        def exchange(function: int, count: int, values: Sequence[int] | None) -> Reply:
            began = time.monotonic()
            reply: Sequence[int] | None = ()
            try:
                if values is None:
                    reply = client.read(function, 0, count)
                else:
                    client.write(function, 0, values)
            except RequestFailed:
                reply = None
            return reply, time.monotonic() - began

        return exchange

    def client(self, address: Endpoint, on_frame: Callable[[bool, bytes], None] | None = None) -> Registers:
        client = ModbusClient(address, self.lab.timing.modbus_timeout, on_frame)
        self._stack.callback(client.close)
        return client
