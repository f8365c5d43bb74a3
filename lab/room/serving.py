"""`tanklab up`: the live lab, its broker and its page, until it is interrupted."""

import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from ipaddress import ip_address
from itertools import count
from pathlib import Path

import uvicorn

from ...core.description import Lab
from ...core.errors import LabError
from ...core.interrupts import until_interrupted
from ...core.network import claim
from ...core.schema import Endpoint
from ...monitor.model import Model
from ...monitor.mqtt import Publisher
from .. import terminal
from ..live import alarm_prefix, broker_of, standing_outbox
from ..site import MockSite, Site
from ..sockets import Sockets
from ..water import PhysicalSite
from ..workspace import Workspace
from .access import LARGEST_REQUEST, Tokens
from .board import trend_step
from .session import Reset, Session, idle_drill
from .views import Room
from .web import application

_FAREWELL_S = 1


@contextmanager
def served(room: Room, tokens: Tokens, address: Endpoint) -> Iterator[Endpoint]:
    """Serves the page on a thread of its own, and gives the address that it listens on."""
    listening = claim(address, "the control room")
    config = uvicorn.Config(
        application(room, tokens, address.host),
        log_level="error",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        ws_max_size=LARGEST_REQUEST,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_FAREWELL_S,
    )
    server = uvicorn.Server(config)
    with socket.create_server(listening) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="room", daemon=True)
        thread.start()
        try:
            yield listening
        finally:
            server.should_exit = True
            thread.join()


def up(
    workspace: Workspace, model: Model, address: Endpoint, speed: float | None, physical: bool, seed: int, out: Path
) -> None:
    listening = claim(address, "the control room")
    address = Endpoint(address.host, listening.port)
    lab, tokens, locked = workspace.lab, Tokens(), False
    if not (physical or workspace.lab_file or _ports_free(lab)):
        lab = lab.on_free_ports()
    with until_interrupted() as stop, ExitStack() as lasting:
        # A reset builds all anew but for MQTT. Browsers come back by themselves, as the address and the tokens stay.
        for resets in count():
            with ExitStack() as stack:
                site, sockets = _site(workspace, lab, stack, speed, physical, seed + resets)
                if physical or lab.plc.external:
                    site.reset_setpoints(workspace.program)
                if not resets:
                    outbox = standing_outbox(sockets.listening.get("PLC", lab.plc.address), out)
                    broker = broker_of(kept := Sockets(lab, lasting))
                    publisher = lasting.enter_context(Publisher(lab.mqtt, broker, outbox, terminal.aside))
                    failure, connected = partial(getattr, outbox, "failure"), partial(getattr, publisher, "connected")
                session = Session(workspace, model, site, out, publisher.publish, alarm_prefix(), failure)
                room = Room(session, connected, locked)
                stack.enter_context(served(room, tokens, address))
                sockets.listening |= kept.listening
                if sockets.listening:
                    terminal.notice(sockets.announcement)
                if not resets:
                    _announce(address, listening, tokens)
                with suppress(Reset):
                    session.run(stop)
            if stop.is_set():
                break
            speed, locked = site.speed, room.locked
    if session.trouble:
        raise LabError(session.trouble)


def _site(
    workspace: Workspace, lab: Lab, stack: ExitStack, speed: float | None, physical: bool, seed: int
) -> tuple[Site, Sockets]:
    own_time = physical or lab.plc.external
    if own_time and speed not in (None, 1):
        raise LabError(f"{'water' if physical else 'the PLC of the lab file'} keeps its own time; leave out --speed")
    if physical:
        sockets = Sockets(lab, stack)
        return PhysicalSite(sockets), sockets
    if not own_time and speed is not None and speed < trend_step(lab):
        raise LabError(f"at speed {speed:g} the picture would stand still; choose --speed {trend_step(lab):g} or more")
    sockets = Sockets(lab, stack, not own_time)
    speed = 1.0 if own_time else speed or trend_step(lab)
    site = MockSite(workspace, idle_drill(workspace), seed, sockets, speed, steerable=not own_time)
    # The truth is shown beside what the PLC sees, and must not lag behind it.
    site.block_scans = 1
    return site, sockets


def _ports_free(lab: Lab) -> bool:
    """The shipped lab keeps its usual ports for Modbus tools, unless another lab has them."""
    try:
        for address in lab.servers:
            claim(address, "")
    except LabError:
        return False
    return True


def _announce(asked: Endpoint, listening: Endpoint, tokens: Tokens) -> None:
    bound = ip_address(listening.host)
    host = socket.gethostname() if bound.is_unspecified else asked.host
    print(f"Instructor: http://{host}:{listening.port}/#{tokens.instructor}")
    print(f"Operator:   http://{host}:{listening.port}/#{tokens.operator}", flush=True)
    if not bound.is_loopback:
        terminal.notice("The page is open to the network, unencrypted. Give students only the operator's address.")
    terminal.notice("Ctrl-C stops the lab.")
