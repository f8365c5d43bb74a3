"""The command `tanklab up`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Detectors, LabFile, ModelFile, Out, PlantName, Plugins, Seed

PORT = 15080


def up(
    speed: Annotated[
        float | None, Option(min=1, max=100_000, metavar="N", help="Begin at up to N times real time.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="P", help="The page's port; 0 takes a free one.")] = PORT,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Serve the classroom, on this address of the computer.")
    ] = "127.0.0.1",
    rig: Annotated[bool, Option("--rig", help="Use the physical rig.")] = False,
    floor: Annotated[bool, Option("--floor", help="Give the mock rig its floor vibration sensors.")] = False,
    plant: PlantName = None,
    seed: Seed = 1,
    out: Out = Path("runs"),
    model: ModelFile = None,
    detector: Detectors = None,
    plugin: Plugins = None,
    lab: LabFile = None,
) -> None:
    """Run the lab with its control room, until Ctrl-C."""
    from ..core.schema import Endpoint
    from .commands import detectors_in, model_for, workspace_at
    from .rig_commands import Rig
    from .room import serving

    workspace = workspace_at(lab, detector or detectors_in(model), plant)
    if floor and not rig:
        workspace = workspace.with_floor()
    fitted = Rig(workspace, rehearsal=False).model(model) if rig else model_for(workspace, model)
    serving.up(workspace, fitted, Endpoint(host, port), speed, rig, seed, out)
