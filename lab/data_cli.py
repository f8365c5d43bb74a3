"""The commands that work on recordings: fit, detect, score and compare."""

from enum import StrEnum
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.errors import LabError
from .options import Json, LabFile, PlantName, Plugins, listed_names

if TYPE_CHECKING:
    from ..monitor.recordings import Hints


class _Order(StrEnum):
    DAY = "day-first"
    MONTH = "month-first"


_KINDS = "runs, or CSV, Parquet or IPAL state files"
Data = Annotated[list[Path], Argument(metavar="DATA...", help=f"Recordings: {_KINDS}.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that are no signals.")]
Resolution = Annotated[float | None, Option(metavar="X", help="The step to which later data may be rounded.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column that marks attacks, if it is not recognised.")]
Labels = Annotated[
    Path | None, Option(metavar="FILE|RUN", help="Where the attacks are listed, if the data does not say.")
]
Time = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds the time, if it is not recognised.")]
Dates = Annotated[_Order | None, Option(help="How to read 01/02/24, if no row shows it.")]


def _hints(ignore: list[str] | None, label: str | None, time: str | None, dates: _Order | None) -> "Hints":
    from ..monitor.recordings import Hints

    return Hints(listed_names(ignore), label, time, None if dates is None else dates.value)


def _check_resolution(resolution: float | None) -> None:
    if resolution is not None and not 0 < resolution < inf:
        raise LabError(f"--resolution {resolution:g} is no step; give one above 0, such as 0.01")


def fit(
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA]...", help=f"Normal running: {_KINDS}. Without any, the mock rig's physics."),
    ] = None,
    detector: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="By default sparse. `physics` is the lab's own monitor, which needs a run."),
    ] = None,
    ignore: Ignore = None,
    resolution: Resolution = None,
    label: Label = None,
    time: Time = None,
    dates: Dates = None,
    plugin: Plugins = None,
    plant: PlantName = None,
    lab: LabFile = None,
) -> None:
    """Fit a detector to recordings of normal running."""
    from ..core.description import find_lab
    from ..core.device import find_device
    from ..monitor.readings import SignalInfo, Signals
    from ..monitor.sampled import signals_of
    from .data.fitting import DEFAULT_DETECTOR, PHYSICS, fit_data, fit_physics
    from .outputs import check_model_output

    _check_resolution(resolution)
    check_model_output(out, [*(data or ()), *(plugin or ()), lab])
    names = [name.lower() for name in listed_names(detector)]
    if not data or {PHYSICS, "standard"} & {*names}:
        if ignore or resolution or label or time or dates:
            raise LabError(
                f"{PHYSICS} takes its signals from the lab file; name DATA, and leave out --detector {PHYSICS}"
            )
        fit_physics(data or [], out, names, lab, plant)
    elif len(names) > 1:
        raise LabError("a model of recordings holds one detector; name one, or rank several with tanklab compare")
    else:
        described: Signals = {}
        if lab and (device := find_device(lab)):
            described = {name: SignalInfo(each.zone, None, each.actuator) for name, each in device.registers.items()}
        elif lab or plant:
            described = signals_of(find_lab(lab, plant)[0])
        hints = _hints(ignore, label, time, dates)
        fit_data(data, out, names[0] if names else DEFAULT_DETECTOR, hints, resolution, described)


def detect(
    data: Data,
    model: Annotated[Path, Option("--model", metavar="MODEL", help="What tanklab fit wrote.")],
    out: Annotated[Path, Option(metavar="CSV", help="The file to write: time, score, alarm and signal.")],
    ignore: Ignore = None,
    time: Time = None,
    dates: Dates = None,
    plugin: Plugins = None,
) -> None:
    """Run a fitted detector over recordings."""
    from .data import detecting
    from .outputs import check_csv_output

    check_csv_output(out, [*data, *(plugin or ()), model])
    detecting.detect(data, model, out, _hints(ignore, None, time, dates))


def score(
    data: Data,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Without one, DATA is what tanklab detect wrote.")
    ] = None,
    labels: Labels = None,
    label: Label = None,
    plot: Annotated[Path, Option(metavar="FILE", help="The plot to write: PNG, SVG or PDF.")] = Path("score.png"),
    as_json: Json = False,
    ignore: Ignore = None,
    time: Time = None,
    dates: Dates = None,
    plugin: Plugins = None,
) -> None:
    """Measure a detector against labelled attacks."""
    from .data import judging
    from .outputs import check_picture_output

    check_picture_output(plot, [*data, model, labels])
    judging.score(data, model, labels, _hints(ignore, label, time, dates), plot, as_json)


def compare(
    data: Data,
    normal: Annotated[
        list[Path] | None, Option(metavar="FILE|RUN", help="Normal running to fit on; may be repeated.")
    ] = None,
    first: Annotated[
        int | None, Option(min=1, metavar="N", help="Instead, fit on each file's first N rows, and score the rest.")
    ] = None,
    detector: Annotated[list[str] | None, Option(metavar="A,B", help="Only these; by default all.")] = None,
    labels: Labels = None,
    label: Label = None,
    as_json: Json = False,
    ignore: Ignore = None,
    resolution: Resolution = None,
    time: Time = None,
    dates: Dates = None,
    plugin: Plugins = None,
) -> None:
    """Rank all detectors on the same recordings."""
    from .data import comparing

    if bool(normal) == bool(first):
        raise LabError("say what to fit on; give either --normal FILE or --first N")
    _check_resolution(resolution)
    names, hints = [name.lower() for name in listed_names(detector)], _hints(ignore, label, time, dates)
    comparing.compare(data, normal or [], first, names, labels, hints, resolution, as_json)
