"""The node as a service on a board. It loads no heavy library."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from math import inf
from threading import Event

from ..core.calibration import Calibration
from ..core.description import Lab, Zone
from ..core.errors import LabError
from ..core.floor import FLOOR, Floor
from ..core.modbus import serve
from ..core.network import ServerLoop, claim
from ..core.registers import NODE_UNIT, Registers, device_name
from ..core.schedule import punctual, run_apart
from ..core.schema import Endpoint, errors_of
from ..core.wiring import Board
from .adc import AdcBus
from .chips import ChipIO
from .floor import FloorNode
from .inspection import check_adc
from .node import Node

_LOOPBACK = "127.0.0.1"


def check_zones(lab: Lab, zones: Sequence[int]) -> None:
    for zone in zones:
        if zone not in lab.zones:
            raise LabError(f"there is no zone {zone}; choose from {', '.join(map(str, lab.zones))}")
    with errors_of("one board cannot serve these zones"):
        lab.check_wiring(zones)


def _peers(number: int, zone: Zone | Floor) -> list[str]:
    if not zone.peers and zone.node.host not in (_LOOPBACK, "localhost"):
        table = "floor" if number == FLOOR else f"zones.{number}"
        raise LabError(f"nobody may connect to {zone.node}; name the lab computer in {table}.peers")
    return [str(peer) for peer in zone.peers] or [_LOOPBACK]


def serve_node(loop: ServerLoop, number: int, zone: Zone | Floor, node: Registers) -> Endpoint:
    return serve(loop, zone.node, node, f"the node of {device_name(number)}", NODE_UNIT, _peers(number, zone))


def _tell_systemd(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(state, "\0" + address[1:] if address.startswith("@") else address)


def run_nodes(
    lab: Lab, zones: Sequence[int], board: Board, calibration: Calibration, stop: Event, notice: Callable[[str], None]
) -> None:
    """However this ends, the outputs go off. One thread scans all the zones, and so owns the bus."""
    # Before touching a pin, so that a second copy cannot disturb the first.
    for zone in zones:
        _peers(zone, lab.zones[zone])
        claim(lab.zones[zone].node, f"the node of zone {zone}")
    with ExitStack() as stack:
        loop = stack.enter_context(ServerLoop())
        adcs = AdcBus(board)
        nodes = []
        for zone in zones:
            nodes.append(node := Node(lab, zone, ChipIO(lab, zone, board, adcs), calibration))
            stack.callback(node.stop)
            check_adc(lab, zone, adcs)
            notice(f"Serving zone {zone} at {serve_node(loop, zone, lab.zones[zone], node)}.")

        def scan(now: float) -> None:
            for node in nodes:
                node.scan(now)
            _tell_systemd(b"WATCHDOG=1")

        _tell_systemd(b"READY=1")
        run_apart([punctual(scan, lab.timing.scan)], inf, stop)


def run_floor_node(floor: Floor, scan_s: float, board: Board, stop: Event, notice: Callable[[str], None]) -> None:
    node = FloorNode(floor, AdcBus(board).volts)
    with ServerLoop() as loop:
        notice(f"Serving the floor at {serve_node(loop, FLOOR, floor, node)}.")
        run_apart([punctual(node.scan, scan_s)], inf, stop)
