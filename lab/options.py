"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

LabFile = Annotated[
    Path | None,
    Option("--lab", metavar="FILE", help="The lab file; by default ./lab.toml, or else the shipped one."),
]
PlantName = Annotated[
    str | None,
    Option("--plant", metavar="NAME", help="tanks or reactor: use its shipped lab, unless ./lab.toml describes it."),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where to make the run's folder.")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, metavar="N", help="The same seed gives the same noise.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
ModelFile = Annotated[
    Path | None,
    Option("--model", metavar="FILE", help="The monitor's model; by default the recorded or the mock rig's."),
]
Zones = Annotated[list[int] | None, Option("--zone", metavar="N", help="A zone that this Pi serves; may be repeated.")]
Respond = Annotated[bool, Option("--respond", help="On an alarm, have the PLC use estimates, then its safe state.")]
Rehearse = Annotated[bool, Option("--mock", help="Rehearse on the emulated rig.")]
Detectors = Annotated[
    list[str] | None,
    Option("--detector", metavar="NAME", help="Watch with this one; may be repeated. `standard` is the usual set."),
]


def _load_plugins(paths: list[Path] | None) -> list[Path] | None:
    if paths:
        from .plugins import load_plugins

        load_plugins(paths)
    return paths


Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_load_plugins,
        help="Run this Python file first, for its detectors, attacks and plants; may be repeated.",
    ),
]
Workers = Annotated[int | None, Option(min=1, max=1024, metavar="N", help="How many cores to use; by default all.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://127.0.0.1:8786.")
]


def listed_names(options: list[str] | None) -> list[str]:
    """From an option like A,B that may be repeated."""
    return [name.strip() for each in options or () for name in each.split(",") if name.strip()]
