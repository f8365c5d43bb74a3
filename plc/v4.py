"""A project for OpenPLC v4's editor, which makes the runtime's program and Modbus settings from it."""

import json
from pathlib import Path

from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import read_text
from ..core.floor import FLOOR
from ..core.registers import (
    MEMORY_WORDS_AT,
    NODE_UNIT,
    READ_INPUTS,
    WRITE_COILS,
    WRITE_REGISTERS,
    RegisterMap,
    device_name,
)
from ..core.schema import Endpoint
from .binding import check_binding
from .image import BITS, WORDS
from .st import Program, syntax
from .st.errors import Refusal
from .v4_units import MAIN, unit_files


def write_project(lab: Lab, program: Program, source: Path, folder: Path, direct: bool) -> list[Path]:
    """Write `program`, compiled from `source`, into a new or empty folder. With `direct` it polls the nodes."""
    check_binding(program, source, lab)
    try:
        files, setup = unit_files(read_text(source))
    except Refusal as refusal:
        raise LabError(f"{source}:{refusal}") from None
    settings = {
        "project.json": _project(program, setup),
        "devices/configuration.json": _target(lab.plc.address),
        "devices/pin-mapping.json": [],
        "devices/servers/modbus.json": _server(_fixed(lab.plc.address, "plc.address")),
        **{f"devices/remote/{_device_id(n)}.json": _remote_device(lab, n, direct) for n in lab.polled(direct)},
    }
    return _write(folder, {name: json.dumps(each, indent=2) + "\n" for name, each in settings.items()} | files)


def _write(folder: Path, files: dict[str, str]) -> list[Path]:
    try:
        # The editor loads every unit and device that it finds, so a leftover would join the project.
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise LabError(f"{folder}: already in use, and nothing is overwritten; name a new or empty folder")
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
    except OSError as error:
        raise LabError(f"{folder}: {error.strerror}; name a new folder that you can write to") from error
    return [folder / name for name in files]


def _fixed(address: Endpoint, key: str) -> Endpoint:
    if not address.port:
        raise LabError(f"{key}: OpenPLC cannot use port 0; give it a fixed port in the lab file")
    return address


def _milliseconds(seconds: float) -> int:
    """The runtime takes only whole numbers above 0."""
    return max(1, round(seconds * 1000))


def _project(program: Program, setup: syntax.Configuration) -> object:
    task = setup.task.name.text
    interval = f"T#{program.interval_s * 1000:.10g}ms"
    resource = {
        "tasks": [{"name": task, "triggering": "Cyclic", "interval": interval, "priority": 1}],
        "instances": [{"name": setup.instance.text, "task": task, "program": MAIN}],
        "globalVariables": [],
    }
    return {
        "meta": {"name": program.name, "type": "plc-project"},
        "data": {"dataTypes": [], "pous": [], "configuration": {"resource": resource}},
    }


def _target(plc: Endpoint) -> object:
    # Only microcontrollers use these settings, but editor 4.1 opens no project without them.
    unused = {
        "modbusRTU": {"rtuInterface": "Serial", "rtuBaudRate": "115200", "rtuSlaveId": None, "rtuRS485ENPin": None},
        "modbusTCP": {
            "tcpInterface": "Ethernet",
            "tcpMacAddress": None,
            "tcpStaticHostConfiguration": dict.fromkeys(("ipAddress", "dns", "gateway", "subnet"), ""),
        },
        "communicationPreferences": dict.fromkeys(("enabledRTU", "enabledTCP", "enabledDHCP"), False),
    }
    return {
        "deviceBoard": "OpenPLC Runtime v4",
        "communicationPort": "",
        "runtimeIpAddress": plc.host,
        "communicationConfiguration": unused,
    }


def _server(plc: Endpoint) -> object:
    # Segments lie end to end, and one whose size is not stated shrinks to fit the program. These give v3's map.
    sizes = {
        "holdingRegisters": {"qwCount": MEMORY_WORDS_AT, "mwCount": WORDS, "mdCount": WORDS, "mlCount": WORDS},
        "coils": {"qxBits": BITS, "mxBits": 0},
        "discreteInputs": {"ixBits": BITS},
        "inputRegisters": {"iwCount": WORDS},
    }
    return {
        "name": "modbus",
        "protocol": "modbus-tcp",
        "modbusSlaveConfig": {"enabled": True, "networkInterface": plc.host, "port": plc.port, "bufferMapping": sizes},
    }


def _device_id(number: int) -> str:
    return device_name(number).replace(" ", "")


def _remote_device(lab: Lab, zone: int, direct: bool) -> object:
    key = "floor.node" if zone == FLOOR else f"zones.{zone}.{'node' if direct else 'proxy'}"
    address = _fixed(lab.polled(direct)[zone], key)
    registers = RegisterMap(lab)
    located = {name: block.located(name) for block in registers.plc for name in block.names}
    layout = registers.devices[zone]
    groups = [
        {
            "id": f"{_device_id(zone)}_{group}",
            "name": group,
            "functionCode": str(function),
            "cycleTime": _milliseconds(lab.timing.poll),
            "offset": "0",
            "length": len(names),
            # As in v3. A zero would pass for a reading, and the program watches the sequence counter.
            "errorHandling": "keep-last-value",
            "ioPoints": [{"id": name, "name": name, "type": group, "iecLocation": located[name]} for name in names],
        }
        for group, function, names in (
            ("inputs", READ_INPUTS, layout.inputs),
            ("coils", WRITE_COILS, layout.coils),
            ("holding", WRITE_REGISTERS, layout.holding),
        )
        if names
    ]
    return {
        "name": _device_id(zone),
        "protocol": "modbus-tcp",
        "modbusTcpConfig": {
            "transport": "tcp",
            "host": address.host,
            "port": address.port,
            "slaveId": NODE_UNIT,
            "timeout": _milliseconds(lab.timing.modbus_timeout),
            "ioGroups": groups,
        },
    }
