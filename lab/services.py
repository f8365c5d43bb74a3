"""Each part of the lab as a program of its own, at the lab file's addresses, until it is interrupted."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from math import inf
from pathlib import Path
from threading import Event

from ..attacker.drill import Drill
from ..attacker.engine import Attacker
from ..core.errors import LabError
from ..core.interrupts import until_interrupted
from ..core.network import ServerLoop
from ..core.registers import RegisterMap
from ..core.schedule import Task, punctual, run_apart
from ..core.view import Rows
from ..monitor.model import Model
from ..monitor.monitor import Monitor
from ..monitor.mqtt import Publisher
from ..plc.controller import Controller
from ..plc.polling import Poller, RemoteIO
from . import terminal
from .director import Director
from .live import alarm_prefix, broker_of, standing_outbox
from .remote import Orders
from .shadows import shadows_of
from .sockets import Sockets
from .survey import Lookout, Surveyor
from .watch import LIVE_POLLS_PER_SCAN, Watch
from .workspace import Workspace


@contextmanager
def _service(workspace: Workspace) -> Iterator[tuple[Sockets, Event]]:
    with until_interrupted() as stop, ExitStack() as stack:
        yield Sockets(workspace.lab, stack), stop


def serve_plc(workspace: Workspace, direct: bool) -> None:
    lab = workspace.lab
    remote = RemoteIO(RegisterMap(lab).devices)
    controller = Controller(workspace.program, remote)
    with _service(workspace) as (sockets, stop):
        sockets.serve_plc(controller)
        links = {number: sockets.link_to(address) for number, address in lab.polled(direct).items()}
        poller = Poller(remote, links, lab.timing.poll)
        terminal.notice(sockets.announcement)
        if lab.timing.synchronous:
            run_apart([Task(partial(poller.around, controller.scan), lab.timing.scan)], inf, stop)
        else:
            run_apart([Task(poller.step, lab.timing.poll), Task(controller.scan, lab.timing.scan)], inf, stop)


def serve_attacker(workspace: Workspace, drill: Drill | None, seed: int, model: Model | None = None) -> None:
    """The proxy is the PLC's only way to the nodes, so it goes on relaying after the drill."""
    lab = workspace.lab
    if drill and (drill.operator or drill.fault):
        raise LabError("the attacker alone can play no [[operator]] or [[fault]]; remove them, or use drill --live")
    with _service(workspace) as (sockets, stop):
        attacker, plc = Attacker(lab, sockets.plc_client("attacker")), sockets.plc_client("lab")
        orders = Orders(lab, attacker, plc, terminal.show_label) if lab.attacker.control else None
        for number, zone in lab.zones.items():
            sockets.serve_proxy(number, zone.node, attacker)
        terminal.notice(sockets.announcement)
        if drill:
            # There may be water behind the nodes.
            surveyor = Surveyor(lab, {number: sockets.client(zone.node) for number, zone in lab.zones.items()})
            lookout = Lookout(lab)
            watching = punctual(lambda now: lookout.look(surveyor.survey(now)), lab.timing.scan)
            recruit = partial(attacker.assign, drill, seed, shadows=shadows_of(lab, model, live=True))
            director = Director(lab, drill, plc, recruit, terminal.show_label, danger=lambda: lookout.danger)
            began = time.monotonic()
            try:
                run_apart([director.task, watching], drill.duration, stop)
            finally:
                director.abort(time.monotonic() - began)
        if stop.is_set():
            return
        with ServerLoop() as loop:
            if orders and lab.attacker.control:
                terminal.notice(f"Taking drills at {orders.serve(loop, lab.attacker.control)}.")
            terminal.notice("Relaying clean traffic. Ctrl-C stops the proxy.")
            run_apart([Task(lambda _: None, 1.0)], inf, stop)


def serve_monitor(workspace: Workspace, model: Model, out: Path, respond: bool = False) -> None:
    lab = workspace.lab
    if respond := respond or bool(lab.response and lab.response.enabled):
        workspace.require_response()
    monitor = Monitor(lab, model, alarm_prefix())
    outbox = standing_outbox(lab.plc.address, out)
    with (
        _service(workspace) as (sockets, stop),
        Publisher(lab.mqtt, broker := broker_of(sockets), outbox, terminal.aside) as publisher,
    ):
        plc = sockets.plc_client("monitor")
        responder = monitor.responder(plc) if respond else None

        def examine(rows: Rows) -> None:
            monitor.report_storage(outbox.failure)
            for alert in monitor.process(rows)[0]:
                publisher.publish(alert)
                terminal.show_alert(alert)
            if responder:
                responder.step(rows, monitor.suspicion)

        period = lab.timing.scan / LIVE_POLLS_PER_SCAN
        watch = Watch(lab, plc, examine, period)
        terminal.notice(f"Watching the PLC at {lab.plc.address}. Alerts go to {lab.mqtt.topic}/alerts at {broker}.")
        run_apart([Task(watch.step, period)], inf, stop)
