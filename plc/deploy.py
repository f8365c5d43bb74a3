"""Puts the lab's program and slave devices on OpenPLC v3, and starts it."""

import re
import socket
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path

from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import read_text
from ..core.modbus import ModbusClient
from ..core.registers import FIRST_REMOTE_WORD, NODE_UNIT, READ_HOLDING, RegisterMap, RequestFailed, device_name
from ..core.schema import Endpoint
from .st import Program
from .stamp import Stamp, stamped
from .web_ui import WebUi

PROGRAM_NAME = "tanklab"
CONFIRM_S = 10.0
_OUR_DEVICE = re.compile(r"tanklab (zone \d+|floor)")
# The form asks for these even of a TCP device.
_SERIAL_FIELDS = {
    "device_cport": "",
    "device_baud": 115200,
    "device_parity": "None",
    "device_data": 8,
    "device_stop": 1,
}

Devices = Mapping[str, Mapping[str, object]]


def deploy(ui: WebUi, lab: Lab, program: Program, path: Path, direct: bool) -> dict[int, Endpoint]:
    """Returns where the PLC polls each zone. Whatever can be refused is refused before anything is changed."""
    source, stamp = stamped(program, read_text(path))
    polled = {number: _numeric(address) for number, address in lab.polled(direct).items()}
    wanted = _devices(lab, polled)
    present = ui.devices()
    kept = _kept(ui.url, list(present), list(wanted))
    settings = ui.settings()
    if "modbus_server_port" not in settings:
        raise LabError(f"{ui.url}: OpenPLC's Modbus server is off, and the lab needs it; enable it in Settings")

    if failure := ui.compile(ui.upload(PROGRAM_NAME, source)):
        raise LabError(
            f"{path}: OpenPLC cannot compile this, and is left stopped; correct it and deploy again, "
            f"as Start PLC would run the previous program\n{failure}"
        )

    for name, row in present.items():
        if _OUR_DEVICE.fullmatch(name) and name not in kept:
            ui.delete_device(row)
    for name, fields in wanted.items():
        ui.save_device(fields, present[name] if name in kept else None)
    timing = {"slave_polling_period": lab.timing.poll, "slave_timeout": lab.timing.modbus_timeout}
    ours = settings | {field: str(max(1, round(seconds * 1000))) for field, seconds in timing.items()}
    if ours != settings:
        ui.save_settings(ours)

    try:
        ui.start()
        _confirm(lab, stamp, settings["modbus_server_port"])
    except BaseException:
        with suppress(LabError):
            ui.stop()
        raise
    return polled


def _numeric(address: Endpoint) -> Endpoint:
    """OpenPLC resolves no names."""
    if not address.port:
        raise LabError(f"OpenPLC cannot poll {address}; give each zone a fixed port in the lab file")
    try:
        return address._replace(host=socket.gethostbyname(address.host))
    except (OSError, UnicodeError) as error:
        raise LabError(f"cannot find the host {address.host}; give its IPv4 address in the lab file") from error


def _devices(lab: Lab, polled: Mapping[int, Endpoint]) -> Devices:
    devices = {}
    for number, zone in RegisterMap(lab).devices.items():
        name = f"tanklab {device_name(number)}"
        sizes = {"di": 0, "do": len(zone.coils), "ai": len(zone.inputs), "aor": 0, "aow": len(zone.holding)}
        devices[name] = {
            "device_name": name,
            "device_protocol": "TCP",
            "device_id": NODE_UNIT,
            "device_ip": polled[number].host,
            "device_port": polled[number].port,
            "device_pause": 0,
            **_SERIAL_FIELDS,
            **{f"{block}_start": 0 for block in sizes},
            **{f"{block}_size": size for block, size in sizes.items()},
        }
    return devices


def _kept(url: str, present: list[str], wanted: list[str]) -> list[str]:
    """Our devices that are in their place. OpenPLC packs addresses in list order, and adds only at the end."""
    kept = [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], zip(present, wanted, strict=False))]
    others = [name for name in present if not _OUR_DEVICE.fullmatch(name)]
    if others and kept != wanted:
        raise LabError(
            f"{url}: other slave devices would shift the lab's addresses: {', '.join(map(repr, others))}; "
            "delete them under Slave Devices, deploy, and then add them again"
        )
    return kept


def _confirm(lab: Lab, stamp: Stamp, port: str) -> None:
    """The stamp shows which program is loaded, and a heartbeat that it is being scanned."""
    heartbeat = FIRST_REMOTE_WORD + len(next(iter(RegisterMap(lab).zones.values())).holding) - 1
    beats: set[int] = set()
    deadline = time.monotonic() + CONFIRM_S
    with closing(ModbusClient(lab.plc.address, lab.timing.modbus_timeout)) as plc:
        while True:
            try:
                if stamp.is_on(plc):
                    beats.update(plc.read(READ_HOLDING, heartbeat, 1))
                    fault = "the program's heartbeat stands still", "make the program count it up in each scan"
                else:
                    fault = "another program answers", "check that plc.address is this OpenPLC, and deploy again"
            except RequestFailed:
                fault = "no PLC answers", f"check plc.address (OpenPLC serves Modbus on port {port}), and its log"
            if len(beats) > 1:
                return
            if time.monotonic() > deadline:
                raise LabError(f"{lab.plc.address}: {fault[0]}, so OpenPLC was stopped again; {fault[1]}")
            time.sleep(lab.timing.scan)
