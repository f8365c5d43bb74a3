"""Records and watches any Modbus device. Nothing here can write to it."""

import csv
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from math import inf, isnan
from pathlib import Path

from ..core.device import Device, DeviceReader
from ..core.errors import LabError
from ..core.interrupts import until_interrupted
from ..core.modbus import ModbusClient
from ..core.network import ServerLoop
from ..core.registers import RequestFailed
from ..core.schedule import punctual, run_apart
from ..core.schema import errors_of, parse_seconds, spoken_duration
from ..core.tables.base import folded, listed
from ..monitor.device import DeviceMonitor
from ..monitor.fitted import DataModel, data_model, same_period
from ..monitor.mqtt import Publisher
from ..monitor.recordings.labels import tells_of_labels
from . import terminal
from .live import alarm_prefix, standing_outbox
from .outputs import check_named_as_csv

_TIME_COLUMN = "time"


@contextmanager
def _reader(device: Device) -> Iterator[Callable[[], dict[str, float]]]:
    link = device.device
    with closing(ModbusClient(link.address, link.timeout, unit=link.unit)) as client:
        yield DeviceReader(device, client.read).poll


def _new_file(out: Path) -> Path:
    """`out` itself if it names a CSV file, or else a new one in that folder."""
    if out.suffix.lower() == ".csv":
        if out.exists():
            raise LabError(f"{out} exists, and a recording cannot be made again; name another file")
        return out
    check_named_as_csv(out)
    out.mkdir(parents=True, exist_ok=True)
    return next(path for n in itertools.count(1) if not (path := out / f"device-{n:03d}.csv").exists())


def record(device: Device, out: Path, duration: str | None) -> None:
    """A row for each poll that is answered, written at once."""
    with errors_of("--duration"):
        end = float(str(parse_seconds(duration))) if duration else inf
    for name in device.registers:
        if tells_of_labels(name) or folded(name) == _TIME_COLUMN:
            raise LabError(f"registers.{name}: a column of that name is never taken as a signal; rename it")
    path, rows, lost = _new_file(out), 0, 0
    with _reader(device) as poll:
        try:
            poll()
        except RequestFailed as error:
            raise LabError(f"{error}; check the address, the unit and the registers in the lab file") from error
        with path.open("x", buffering=1, encoding="utf-8", newline="") as file, until_interrupted() as stop:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([_TIME_COLUMN, *device.registers])
            # Counted from the start, so that a clock which is set meanwhile makes no gap.
            began, answering = time.time(), True

            def step(now: float) -> None:
                nonlocal rows, lost, answering
                try:
                    values = poll()
                except RequestFailed as error:
                    if answering:
                        terminal.aside(f"{error}. The recording has a gap until it answers again.")
                    lost, answering = lost + 1, False
                    return
                moment = datetime.fromtimestamp(began + now, UTC).isoformat(timespec="milliseconds")
                writer.writerow([moment, *("" if isnan(value) else value for value in values.values())])
                rows, answering = rows + 1, True

            until = f"for {spoken_duration(end)}" if duration else "until Ctrl-C"
            terminal.notice(f"Recording {device.device.address} to {path}, {until}.")
            run_apart([punctual(step, device.device.poll)], end, stop)
    print(f"Wrote {path}: {rows:,} rows; {lost:,} polls went unanswered. Next: tanklab fit {path} --out model.json")


def _registers_for(device: Device, model: DataModel, path: Path) -> list[str]:
    described = {folded(name): name for name in device.registers}
    if missing := [name for name in model.signals if folded(name) not in described]:
        raise LabError(f"{path}: the device has no register named {listed(missing)}; describe it, or fit again")
    if not same_period(model.period_s, device.device.poll):
        raise LabError(f"{path}: fitted on a row every {model.period_s:g} s; set device.poll to that, or record again")
    if unwatched := [name for name in device.registers if folded(name) not in map(folded, model.signals)]:
        terminal.notice(f"Not in the model, so not watched: {listed(unwatched)}.")
    return [described[folded(name)] for name in model.signals]


def watch(device: Device, model_file: Path | None, out: Path) -> None:
    if model_file is None or (model := data_model(model_file)) is None:
        raise LabError("a device needs a --model of its normal running; make one with tanklab record, then tanklab fit")
    monitor = DeviceMonitor(device, model, _registers_for(device, model, model_file), alarm_prefix())
    link, mqtt = device.device, device.mqtt
    outbox = standing_outbox(link.address, out / f"unit-{link.unit}")
    with until_interrupted() as stop, ExitStack() as stack, _reader(device) as poll:
        if not (broker := mqtt.broker):
            from .broker import serve_broker

            broker = serve_broker(stack.enter_context(ServerLoop()), mqtt.embedded)
        publisher = stack.enter_context(Publisher(mqtt, broker, outbox, terminal.aside))

        def step(now: float) -> None:
            monitor.report_storage(outbox.failure)
            try:
                alerts = monitor.answered(now, poll())
            except RequestFailed as error:
                alerts = monitor.unanswered(now, str(error))
            for alert in alerts:
                publisher.publish(alert)
                terminal.show_alert(alert)

        terminal.notice(f"Watching {link.address}, read-only. Alerts go to {mqtt.topic}/alerts at {broker}.")
        run_apart([punctual(step, link.poll)], inf, stop)
