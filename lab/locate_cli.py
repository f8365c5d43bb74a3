"""`tanklab locate`, and `tanklab floor` for the lab's own vibration sensors."""

import json
import sys
from enum import StrEnum
from math import ceil, isfinite, log10
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import LabError
from .options import Json, LabFile

if TYPE_CHECKING:
    from ..core.description import Lab
    from ..core.floor import Floor
    from ..monitor.locating.mining import Located
    from ..monitor.locating.snapshots import Snapshot

floor = typer.Typer(help="Set up the optional vibration sensors on the floor.", no_args_is_help=True)


class Method(StrEnum):
    INTRUMINE = "intrumine"
    ML = "ml"
    TRUALARM = "trualarm"


def locate(
    table: Annotated[Path, Argument(metavar="CSV", help="Columns x, y and reading; for a series, also time.")],
    as_json: Json = False,
    map_file: Annotated[Path | None, Option("--map", metavar="FILE", help="Draw a map: .png, .svg or .pdf.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="The column that tells snapshots apart.")] = None,
    decay: Annotated[float | None, Option(metavar="X", help="The distance at which half a signal is left.")] = None,
    noise: Annotated[float | None, Option(metavar="X", help="A sound sensor's standard deviation.")] = None,
    threshold: Annotated[float | None, Option(metavar="X", help="The least energy to report.")] = None,
    spacing: Annotated[float | None, Option(metavar="X", help="The usual distance between sensors.")] = None,
    method: Annotated[Method, Option(case_sensitive=False, help="The last two are baselines.")] = Method.INTRUMINE,
    count: Annotated[int | None, Option(min=1, max=200, metavar="N", help="For ml: how many sources.")] = None,
) -> None:
    """Find the sources behind many sensors' readings, though some sensors are faulty.

    Decay, noise, threshold and spacing are in the file's own units, and are estimated unless given.
    """
    for name, value in {"decay": decay, "noise": noise, "threshold": threshold, "spacing": spacing}.items():
        if value is not None and not (isfinite(value) and 1e-100 < value < 1e100):
            raise LabError(f"--{name} cannot be {value:g}; give a number above 0, or leave it out")
    if (method is Method.ML) != (count is not None):
        raise LabError("only --method ml must be told the number of sources; give both it and --count, or neither")
    if map_file:
        from .outputs import check_picture_output

        check_picture_output(map_file, [table])
    from ..monitor.locating.mining import locate_series
    from ..monitor.locating.search import Settings
    from ..monitor.locating.snapshots import read_snapshots

    snapshots = read_snapshots(table, time)
    results = locate_series([each[1:] for each in snapshots], Settings(decay, noise, threshold, spacing))
    if method is not Method.INTRUMINE:
        results = [_by_baseline(*each, count) for each in zip(snapshots, results, strict=True)]
    if map_file:
        _draw(snapshots, results, map_file)
    rows = [
        ({} if snapshot.time is None else {"time": snapshot.time}) | source._asdict()
        for snapshot, result in zip(snapshots, results, strict=True)
        for source in result.sources
    ]
    if as_json:
        print(json.dumps(rows))
    else:
        _show(rows, results)


def _by_baseline(snapshot: "Snapshot", located: "Located", count: int | None) -> "Located":
    """The baselines estimate nothing, so they borrow what IntruMine did."""
    from ..monitor.locating.baselines import maximum_likelihood, trualarm

    used = located.settings
    assert used.spacing and used.decay and used.threshold  # noqa: PT018
    told = snapshot.layout, snapshot.readings, used.spacing, used.decay, used.threshold
    return located._replace(sources=maximum_likelihood(*told, count) if count else trualarm(*told))


def _draw(snapshots: "list[Snapshot]", results: "list[Located]", path: Path) -> None:
    import numpy as np

    from ..monitor.locating.drawing import draw_map
    from .pictures import save

    sensors, which = np.unique(np.concatenate([each.layout.places for each in snapshots]), return_inverse=True)
    readings = np.bincount(which, np.concatenate([each.readings for each in snapshots])) / np.bincount(which)
    sources = [source for result in results for source in result.sources]
    numbers = [number for number, result in enumerate(results, 1) for _ in result.sources]
    times = ("snapshot", numbers) if len(snapshots) > 1 else None
    save(draw_map(sensors, readings, sources, "mean reading" if times else "reading", times=times), path)
    print(f"Wrote {path}.", file=sys.stderr)


def _show(rows: list[dict[str, float | str]], results: "list[Located]") -> None:
    from statistics import median

    from .outputs import print_table

    if not rows:
        print("No source found.")
        return
    used = {
        name: median(getattr(each.settings, name) for each in results if each.sources)
        for name in ("spacing", "decay", "noise", "threshold")
    }
    place = f"z.{max(ceil(1.9 - log10(used['spacing'])), 0)}f"
    formats = {"time": "", "x": place, "y": place, "energy": ".4g", "confidence": ".2f"}
    print_table([*rows[0]], ([format(value, formats[name]) for name, value in row.items()] for row in rows), words=0)
    print("With " + ", ".join(f"{name} {value:.3g}" for name, value in used.items()) + ".")


@floor.command()
def add(lab: LabFile = None) -> None:
    """Append the shipped floor sensors to your lab file."""
    from ..core.description import find_lab, floor_add_on
    from ..core.files import read_text

    described, path = find_lab(lab)
    if path is None:
        raise LabError("there is no lab.toml here to add them to; run tanklab init first")
    if described.floor:
        raise LabError(f"{path}: it has floor sensors already; edit its [floor]")
    described.with_floor()
    with path.open("a", encoding="utf-8") as file:
        file.write("\n" + read_text(floor_add_on(described.plant)))
    print(f"Added [floor] to {path}. Enter your own sensors' places there.")


@floor.command()
def node(
    mock: Annotated[bool, Option("--mock", help="Serve the whole emulated rig, floor included.")] = False,
    lab: LabFile = None,
) -> None:
    """Serve the floor sensors over Modbus, on their Pi."""
    from ..core.interrupts import until_interrupted
    from ..node.pi import Pi
    from ..node.service import run_floor_node
    from .node_commands import serve_mock

    described, sensors = _floor_of(lab)
    if mock:
        serve_mock(described, lab, seed=1)
        return
    pi = Pi()
    pi.model, pi.i2c  # noqa: B018 - say what is missing now, not at the first scan
    with until_interrupted() as stop:
        run_floor_node(sensors, described.timing.scan, pi, stop, lambda words: print(words, file=sys.stderr))


@floor.command()
def read(
    seconds: Annotated[int, Option(min=1, max=86400, metavar="N", help="For how long.")] = 10, lab: LabFile = None
) -> None:
    """Print the floor node's readings each second, as CSV for tanklab locate."""
    import time
    from contextlib import closing

    from ..core.floor import FLOOR_SCALE
    from ..core.modbus import ModbusClient
    from ..core.registers import READ_INPUTS, RequestFailed
    from ..core.signals import NO_READING, from_word

    described, sensors = _floor_of(lab)
    with closing(ModbusClient(sensors.node, described.timing.modbus_timeout)) as client:
        for second in range(seconds):
            time.sleep(bool(second))
            try:
                words = client.read(READ_INPUTS, 0, len(sensors.names))
            except RequestFailed as error:
                raise LabError(f"no floor node answers at {sensors.node}; start it, or check floor.node") from error
            lines = [] if second else ["time,sensor,x,y,reading"]
            for name, sensor, word in zip(sensors.names, sensors.sensors, words, strict=True):
                reading = "" if word == NO_READING else f"{from_word(word, FLOOR_SCALE):.1f}"
                lines.append(f"{second},{name},{sensor.at[0]:g},{sensor.at[1]:g},{reading}")
            print("\n".join(lines), flush=True)


def _floor_of(lab: Path | None) -> "tuple[Lab, Floor]":
    from ..core.description import find_lab

    described, path = find_lab(lab)
    if described.floor is None:
        raise LabError(f"{path or 'the shipped lab'}: it has no floor sensors; run tanklab floor add")
    return described, described.floor
