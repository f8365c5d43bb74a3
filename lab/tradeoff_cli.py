"""`tanklab tradeoff`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import LabError
from .options import Json, LabFile, ModelFile, PlantName, Plugins, Scheduler, Seed, Workers

DEFAULT_DRILL = "stealthy-surge"


def tradeoff(
    name: Annotated[
        str | None, Argument(metavar="[NAME|FILE]", help=f"A stealthy drill; by default the plant's {DEFAULT_DRILL}.")
    ] = None,
    plant: PlantName = None,
    signal: Annotated[
        str | None, Option(metavar="NAME", help="The sensor whose true value counts; by default a spoofed one.")
    ] = None,
    seeds: Annotated[int, Option(min=2, max=1000, metavar="N", help="Attacks for each point.")] = 5,
    rounds: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="Runs of the commissioning drill to count false alarms in.")
    ] = 8,
    seed: Seed = 1,
    out: Annotated[Path, Option(metavar="DIR", help="Where to make the folder of results.")] = Path("runs"),
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    model: ModelFile = None,
    plugin: Plugins = None,
    lab: LabFile = None,
) -> None:
    """Plot what an attacker can do unseen, against false alarms."""
    from ..core.runs import new_folder
    from .campaign.runner import Runner
    from .commands import model_for, plan_for, workspace_at
    from .outputs import write_csv
    from .terminal import notice
    from .tradeoff import COMPARED, measured_signal, trade_off

    if workers and scheduler:
        raise LabError("a cluster brings its own workers; leave out --workers, or --scheduler")
    workspace = workspace_at(lab, list(COMPARED), plant)
    if name is None:
        own = f"{workspace.lab.plant}-{DEFAULT_DRILL}"
        name = next((each for each in (own, DEFAULT_DRILL) if each in workspace.drills), None)
    if name is None:
        raise LabError(f"this plant has no drill named {DEFAULT_DRILL}; name a drill with a stealthy attack")
    plan = plan_for(workspace, name, seed, out, pcap=False)
    signal, fitted = measured_signal(plan, signal), model_for(plan.workspace, model)
    folder = new_folder(out, f"tradeoff-{plan.name}")
    notice(f"Counting false alarms, and then playing {plan.name} against each detector.")
    result = trade_off(plan, fitted, signal, seeds, rounds, Runner(workers, scheduler))

    from . import tradeoff_report

    write_csv(folder / "tradeoff.csv", list(map(tradeoff_report.row_of, result.points)))
    tradeoff_report.draw(result, picture := folder / "tradeoff.png")
    if as_json:
        print(json.dumps({"folder": str(folder), **tradeoff_report.as_json(result)}))
    else:
        tradeoff_report.show(result)
        print(f"Picture: {picture}")
