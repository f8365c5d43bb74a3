"""Checks that a program's located variables are where the lab file puts the registers."""

from math import isclose
from pathlib import Path

from ..core.description import Lab
from ..core.errors import LabError
from ..core.registers import RegisterMap
from ..core.response import REQUEST, STATE, estimate_of
from .st import Program


def takes_response(program: Program) -> bool:
    return any(variable.name.casefold() == REQUEST for variable in program.located)


def check_binding(program: Program, path: Path, lab: Lab) -> None:
    """Inputs, and the response as a whole, may be left out. A name must stand at its address, and keep its sign."""
    if not isclose(program.interval_s, lab.timing.scan):
        raise LabError(
            f"{path}: the task runs every {program.interval_s:g} s but the lab scans every {lab.timing.scan:g} s; "
            "make INTERVAL and timing.scan agree"
        )
    by_name = {variable.name.casefold(): variable for variable in program.located}
    by_address = {variable.address: variable for variable in program.located}
    registers = RegisterMap(lab)
    signed = {*lab.signals, *map(estimate_of, lab.sensors)}
    absent = () if takes_response(program) else (STATE, *registers.response.names)
    for block in (*registers.plc, registers.response):
        for name in block.names:
            address = block.located(name)
            scaled = name in signed and block.area != "qx"
            kind = "BOOL" if block.area == "qx" else "INT" if scaled else "WORD" if name in (STATE, REQUEST) else "UINT"
            cure = f"declare `{name} AT {address} : {kind};`"
            variable = by_name.get(name.casefold()) or by_address.get(address)
            if name in absent:
                if variable and variable.name.casefold() != name.casefold():
                    raise LabError(f"{path}:{variable.line}: the lab keeps {address} for {name}; use another address")
            elif variable is None:
                if block.area != "iw":
                    raise LabError(f"{path}: the lab's {name} is missing; {cure}")
            elif variable.address != address:
                raise LabError(f"{path}:{variable.line}: the lab puts {name} at {address}; {cure}")
            elif scaled and variable.type != "INT":
                raise LabError(f"{path}:{variable.line}: {name} is a signed value; {cure}")
