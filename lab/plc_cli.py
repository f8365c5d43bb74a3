"""The `tanklab plc` commands."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import LabError
from .options import LabFile, PlantName

OPENPLC_WEB_PORT = 8080

plc = typer.Typer(help="Check, replay, serve, deploy or export a Structured Text program.", no_args_is_help=True)

ProgramFile = Annotated[Path, Argument(metavar="FILE", help="A .st file.")]
Direct = Annotated[bool, Option("--direct", help="Poll the nodes themselves, not the attacker.")]


@plc.command()
def check(
    file: ProgramFile,
    lab: Annotated[Path | None, Option(metavar="FILE", help="Check its addresses against this lab file too.")] = None,
) -> None:
    """Refuse what OpenPLC v3 would refuse."""
    from ..plc.st import load_program

    program = load_program(file)
    if lab:
        from ..core.description import load_lab
        from ..plc.binding import check_binding

        check_binding(program, file, load_lab(lab))
    print(f"{file}: no faults found in program {program.name}.")


@plc.command("run")
def run_program(
    file: ProgramFile,
    inputs: Annotated[Path, Option(metavar="CSV", help="One row a scan, one column an input.")],
) -> None:
    """Replay inputs and print the outputs as CSV."""
    from ..plc.replay import replay
    from ..plc.st import load_program

    replay(load_program(file), inputs, sys.stdout)


@plc.command()
def serve(direct: Direct = False, plant: PlantName = None, lab: LabFile = None) -> None:
    """Run the lab's program as the mock PLC."""
    from .commands import workspace_at
    from .services import serve_plc

    serve_plc(workspace_at(lab, plant=plant), direct)


@plc.command()
def deploy(
    url: Annotated[
        str | None,
        Option(
            "--url",
            metavar="URL",
            envvar="TANKLAB_OPENPLC_URL",
            help=f"Its web pages; by default port {OPENPLC_WEB_PORT} on the host of plc.address.",
        ),
    ] = None,
    direct: Direct = False,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Run the lab's program on OpenPLC v3.

    The login comes from TANKLAB_OPENPLC_USER and TANKLAB_OPENPLC_PASSWORD, or else from a prompt.
    """
    from ..core.registers import device_name
    from ..plc.deploy import deploy
    from ..plc.web_ui import checked_url, logged_in
    from .commands import workspace_at

    workspace = workspace_at(lab, plant=plant)
    program, address = workspace.program, workspace.lab.plc.address
    url = checked_url(url or f"http://{address.host}:{OPENPLC_WEB_PORT}")
    with logged_in(url, _credential("user"), _credential("password")) as ui:
        print(f"Deploying {workspace.program_file} to {url}; compiling can take minutes on a Pi.", file=sys.stderr)
        polled = deploy(ui, workspace.lab, program, workspace.program_file, direct)
    zones = ", ".join(f"{device_name(number)} at {where}" for number, where in polled.items())
    print(f"OpenPLC at {address} runs program {program.name}, and polls {zones}.")


@plc.command()
def export(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new or empty folder.")],
    direct: Direct = False,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Write the lab's program as a project for OpenPLC v4's editor."""
    from ..plc.v4 import write_project
    from .commands import workspace_at

    workspace = workspace_at(lab, plant=plant)
    print(*write_project(workspace.lab, workspace.program, workspace.program_file, folder, direct), sep="\n")


@plc.command()
def rearm(plant: PlantName = None, lab: LabFile = None) -> None:
    """Take the running PLC out of the safe state that a response put it in."""
    from contextlib import closing

    from ..core.description import find_lab
    from ..core.modbus import ModbusClient
    from ..core.registers import RegisterMap, RequestFailed

    described, _ = find_lab(lab, plant)
    described.response_sensors()
    address = described.plc.address
    try:
        with closing(ModbusClient(address, described.timing.modbus_timeout)) as client:
            RegisterMap(described).rearm(client)
    except RequestFailed as error:
        raise LabError(f"no PLC answers at {address}; start it, or check plc.address") from error
    print(f"Re-armed the PLC at {address}. If the alarm still stands, the monitor will halt it again.")


def _credential(name: str) -> str:
    variable = f"TANKLAB_OPENPLC_{name.upper()}"
    if variable in os.environ:
        return os.environ[variable]
    if not sys.stdin.isatty():
        raise LabError(f"no terminal to ask for OpenPLC's {name}; set {variable}")
    return str(typer.prompt(f"OpenPLC {name}", hide_input=name == "password", err=True))
