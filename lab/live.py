"""Runs a drill over real Modbus TCP and MQTT."""

import secrets
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ..core.runs import Run
from ..core.schema import Endpoint
from ..monitor.alerts import Alert
from ..monitor.mqtt import Publisher, Subscriber
from ..monitor.outbox import Outbox
from .bench import Bench
from .capture import Capture
from .drills import Listeners, Plan, Recorder
from .site import MockSite
from .sockets import Sockets

_LAST_ALERT_S = 1.0


def broker_of(sockets: Sockets) -> Endpoint:
    """The lab file's broker, or else the built-in one, started now."""
    mqtt = sockets.lab.mqtt
    if mqtt.broker:
        return mqtt.broker
    from .broker import serve_broker

    sockets.listening["MQTT"] = serve_broker(sockets.loop, mqtt.embedded)
    return sockets.listening["MQTT"]


def alarm_prefix() -> str:
    """Keeps the ids of one monitor's alerts apart from those of any other, before or after."""
    return f"{secrets.token_hex(4)}-"


def standing_outbox(watched: Endpoint, out: Path) -> Outbox:
    """For a monitor that outlives any run. One for each PLC, so that monitors do not send each other's alerts."""
    return Outbox(out / f"outbox-{watched.host}-{watched.port}")


def run_live(plan: Plan, speed: float, listeners: Listeners) -> Run:
    workspace = plan.workspace
    with ExitStack() as stack:
        # The shipped lab needs no fixed ports, so it runs beside anything else.
        lab = workspace.lab if workspace.lab_file else workspace.lab.on_free_ports()
        sockets = Sockets(lab, stack, speed != 1, Capture() if plan.pcap else None)
        site = MockSite(workspace, plan.drill, plan.seed, sockets, speed)
        if site.lab.plc.external:
            site.reset_setpoints(workspace.program)
        bench = Bench(site, plan.drill, plan.seed, plan.model)
        return run_published(plan, bench, sockets, listeners, mode="live", speed=speed)


def run_published(
    plan: Plan,
    bench: Bench,
    sockets: Sockets,
    listeners: Listeners,
    prepare: Callable[[], None] = lambda: None,
    **mode: object,
) -> Run:
    """`listeners.alert` is a real subscriber: it gets each alert back from the broker."""
    mqtt, prefix, broker = plan.workspace.lab.mqtt, alarm_prefix(), broker_of(sockets)
    arrivals = threading.Semaphore(0)
    sent: list[str] = []

    def heard(alert: Alert) -> None:
        listeners.alert(alert)
        arrivals.release()

    def publish(alert: Alert) -> None:
        sent.append(alert.id)
        publisher.publish(alert)

    with Subscriber(mqtt, broker, prefix, heard):
        if sockets.listening:
            listeners.notice(sockets.announcement)
        prepare()
        with plan.writer(**mode, started=datetime.now(UTC).isoformat(timespec="seconds")) as writer:
            outbox = Outbox(writer.folder / "outbox")
            with Publisher(mqtt, broker, outbox, listeners.notice) as publisher, ExitStack() as capturing:
                recorder = Recorder(plan, writer, replace(listeners, alert=publish), prefix, lambda: outbox.failure)
                if sockets.capture:
                    sockets.capture.begin(writer, lambda: recorder.now)
                    capturing.callback(sockets.capture.end)
                bench.run(recorder, listeners.stop)
        if outbox:
            listeners.notice(f"Alerts that the broker never got are in {writer.folder / 'outbox'}.")
        else:
            all(arrivals.acquire(timeout=_LAST_ALERT_S) for _ in sent)
    return writer.finished()
