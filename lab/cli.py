"""The `tanklab` command. Each command imports what it needs, so that --help stays quick."""

import gc
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import LabError
from .campaign_cli import campaign, export, risk
from .data_cli import compare, detect, fit, score
from .exercise_cli import exercise
from .locate_cli import floor, locate
from .options import Detectors, Json, LabFile, ModelFile, Out, PlantName, Plugins, Rehearse, Respond, Seed, Zones
from .plc_cli import plc
from .plugins import own_faults
from .room_cli import up
from .rules_cli import rules
from .tradeoff_cli import tradeoff

DEMO_DRILL = "overflow"
DEMO_SPEED = 10.0
INTERRUPTED = 130
# With Python's own 700, searching freshly imported modules for garbage takes a tenth of a short drill.
# Services keep to it, as more would cost a node some megabytes.
_NEW_OBJECTS_PER_COLLECTION = 50_000

app = typer.Typer(
    help="A PLC security testbed: a two-tank rig, attacks on its Modbus traffic, and a monitor that catches them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def demo(out: Out = Path("runs"), lab: LabFile = None) -> None:
    """Attack the live mock lab and watch the alerts arrive."""
    drill(DEMO_DRILL, live=True, speed=DEMO_SPEED, out=out, lab=lab)


app.command()(up)


@app.command()
def drill(
    name: Annotated[str | None, Argument(metavar="[NAME|FILE]", help="Leave it out to list the drills.")] = None,
    seed: Seed = 1,
    live: Annotated[bool, Option("--live", help="Use real Modbus TCP and MQTT, by the wall clock.")] = False,
    speed: Annotated[
        float | None,
        Option(min=0.1, max=100_000, metavar="N", help="Run live, up to N times as fast as real time."),
    ] = None,
    rig: Annotated[bool, Option("--rig", help="Run on the physical rig, once it is ready.")] = False,
    mock: Annotated[bool, Option("--mock", help="With --rig: rehearse on the emulated rig.")] = False,
    pcap: Annotated[bool, Option("--pcap", help="Also keep the Modbus traffic, with a label a packet.")] = False,
    out: Out = Path("runs"),
    as_json: Json = False,
    model: ModelFile = None,
    detector: Detectors = None,
    plugin: Plugins = None,
    respond: Respond = False,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Run a drill, or list them. Ctrl-C aborts it."""
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    from .commands import conclude, detectors_in, list_drills, plan_for, run_mock, workspace_at

    if name is None and (live or speed or rig or pcap):
        raise LabError("name a drill to run; tanklab drill alone lists them")
    if name is None:
        list_drills(workspace_at(lab, plant=plant), as_json)
        return
    if rig and (live or speed):
        raise LabError("water runs at its own pace; leave out --live and --speed, or --rig")
    if pcap and not (live or speed or (rig and not mock)):
        raise LabError("only real sockets carry packets; add --live or --speed N")
    plan = plan_for(workspace_at(lab, detector or detectors_in(model), plant), name, seed, out, pcap, respond)
    if rig:
        from . import rig_commands

        run = rig_commands.drill(rig_commands.Rig(plan.workspace, mock), plan, model)
    else:
        run = run_mock(plan, speed or (1.0 if live else None), model)
    if not conclude(run, as_json).complete:
        raise typer.Exit(INTERRUPTED)


@app.command()
def report(
    run: Annotated[Path, Argument(help="A run's folder.")], as_json: Json = False, plugin: Plugins = None
) -> None:
    """Score a run again and rewrite its report."""
    from ..core.runs import Run
    from .commands import conclude

    conclude(Run(run), as_json)


@app.command()
def init(folder: Annotated[Path, Argument(help="Where to put them.")] = Path(), plant: PlantName = None) -> None:
    """Copy out the lab file, program, drills and a campaign for editing."""
    from ..core.description import DEFAULT_PLANT
    from .workspace import copy_out

    lab_file, program, sweep, *drills = copy_out(folder, plant or DEFAULT_PLANT)
    print(f"Wrote {lab_file}, {program}, {sweep} and {len(drills)} drills in {drills[0].parent}.")
    print("Commands use them when run from that folder, or when given --lab.")


@app.command("map")
def register_map(plant: PlantName = None, lab: LabFile = None) -> None:
    """Print the register map."""
    from ..core.description import find_lab
    from .register_table import register_table

    print(register_table(find_lab(lab, plant)[0]))


@app.command()
def doctor(zones: Zones = None, mock: Rehearse = False, lab: LabFile = None) -> None:
    """Check the lab or, with --zone, the Pi that this runs on."""
    if zones:
        from ..core.description import find_lab
        from ..node.inspection import run_checks
        from .node_commands import emulated_checks, pi_checks

        described, lab = find_lab(lab)
        healthy = not run_checks(emulated_checks(described, lab, zones) if mock else pi_checks(described, zones))
    else:
        from . import rig_commands

        healthy = rig_commands.doctor(rig_commands.rig_at(lab, mock))
    raise typer.Exit(0 if healthy else 1)


@app.command()
def calibrate(
    zero: Annotated[bool, Option("--zero", help="Only set the levels' zeros again; no water moves.")] = False,
    mock: Rehearse = False,
    lab: LabFile = None,
) -> None:
    """Calibrate the rig's levels, temperatures and flows."""
    from . import rig_commands

    rig_commands.calibrate(rig_commands.rig_at(lab, mock), zero)


@app.command()
def record(
    out: Annotated[
        Path, Option(metavar="DIR", help="Where to make the run's folder; for a device, this may be a CSV file.")
    ] = Path("runs"),
    duration: Annotated[str | None, Option(metavar="TIME", help="For a device: stop after this, such as 8h.")] = None,
    mock: Rehearse = False,
    lab: LabFile = None,
) -> None:
    """Record the rig and fit its monitor, or record a device."""
    from ..core.device import find_device

    if device := find_device(lab):
        if mock:
            raise LabError("only the rig has a mock, and this lab file describes a device; leave out --mock")
        from . import devices

        devices.record(device, out, duration)
        return
    if duration:
        raise LabError("the rig's commissioning drill sets how long it is recorded; leave out --duration")
    from . import rig_commands

    rig_commands.record(rig_commands.rig_at(lab, mock), out)


@app.command()
def ready(mock: Rehearse = False, lab: LabFile = None) -> None:
    """Bring a cold or just-attacked rig back to normal."""
    from . import rig_commands

    rig_commands.ready(rig_commands.rig_at(lab, mock))


@app.command()
def node(
    zones: Zones = None,
    mock: Annotated[bool, Option("--mock", help="Serve every zone, over the emulated rig.")] = False,
    port: Annotated[int | None, Option(min=1, max=65519, metavar="P", help="Put zone n on port P+n-1.")] = None,
    off: Annotated[bool, Option("--off", help="Only drive the zones' outputs low, and exit.")] = False,
    seed: Seed = 1,
    plugin: Plugins = None,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Serve a zone's sensors and actuators over Modbus."""
    if mock == bool(zones) or (mock and off):
        raise LabError("give either --zone N on a Pi, or --mock alone for every zone of the emulated rig")
    from ..core.description import find_lab
    from .node_commands import on_ports, serve_mock, serve_on_pi, switch_off

    described, lab = find_lab(lab, plant)
    if not zones:
        serve_mock(on_ports(described, port), lab, seed)
    elif off:
        switch_off(described, zones)
    else:
        serve_on_pi(on_ports(described, port), lab, zones)


@app.command()
def attacker(
    name: Annotated[str | None, Argument(metavar="[NAME|FILE]", help="A drill; with none, it only relays.")] = None,
    seed: Seed = 1,
    model: ModelFile = None,
    plugin: Plugins = None,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Relay between the PLC and the nodes, and play a drill."""
    from ..attacker.drill import load_drill
    from .commands import served_model, workspace_at
    from .services import serve_attacker

    workspace, drill = workspace_at(lab, plant=plant), None
    if name:
        workspace, drill = workspace.aim(load_drill(path := workspace.drill_file(name)), path)
    serve_attacker(workspace, drill, seed, served_model(workspace, model) if drill and drill.stealthy else None)


@app.command()
def monitor(
    model: ModelFile = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to keep alerts that wait for the broker.")] = Path("runs"),
    detector: Detectors = None,
    plugin: Plugins = None,
    respond: Respond = False,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Watch the PLC, or any Modbus device, and publish alerts."""
    from ..core.device import find_device

    if not plant and (device := find_device(lab)):
        if detector:
            raise LabError("a device is watched by the detector in its model; give --detector to tanklab fit instead")
        from . import devices

        devices.watch(device, model, out)
        return
    from .commands import detectors_in, served_model, workspace_at
    from .services import serve_monitor

    workspace = workspace_at(lab, detector or detectors_in(model), plant)
    serve_monitor(workspace, served_model(workspace, model), out, respond)


for command in (fit, detect, score, compare, locate, campaign, risk, tradeoff, export):
    app.command()(command)
app.add_typer(floor, name="floor")
app.add_typer(plc, name="plc")
app.add_typer(exercise, name="exercise")
app.add_typer(rules, name="rules")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("tanklab"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        with own_faults():
            app()
    except LabError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename or 'cannot go on'}: {error.strerror}; check the path, its permissions and the disk"
    print(f"tanklab: {cause}", file=sys.stderr)
    sys.exit(2)
