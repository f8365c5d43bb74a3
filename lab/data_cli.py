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
Zones = Annotated[
    list[str] | None, Option("--zone", metavar="A,B", help="The columns of one zone; repeat it for each zone.")
]
Commands = Annotated[list[str] | None, Option(metavar="A,B", help="The columns that are commands to actuators.")]
Pair = Annotated[str | None, Option(metavar="A,B", help="The two columns that the pair detectors watch.")]


def _hints(ignore: list[str] | None, label: str | None, time: str | None, dates: _Order | None) -> "Hints":
    from ..monitor.recordings import Hints

    return Hints(listed_names(ignore), label, time, None if dates is None else dates.value)


def _grouped(hints: "Hints", zones: list[str] | None, commands: list[str] | None, pair: str | None) -> "Hints":
    return hints._replace(
        zones=[listed_names([each]) for each in zones or ()],
        commands=listed_names(commands),
        pair=listed_names([pair or ""]),
    )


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
    zone: Zones = None,
    commands: Commands = None,
    pair: Pair = None,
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
        if ignore or resolution or label or time or dates or zone or commands or pair:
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
        hints = _grouped(_hints(ignore, label, time, dates), zone, commands, pair)
        fit_data(data, out, names[0] if names else DEFAULT_DETECTOR, hints, resolution, described)


def detect(
    data: Data,
    model: Annotated[Path, Option("--model", metavar="MODEL", help="What tanklab fit wrote.")],
    out: Annotated[Path, Option(metavar="CSV", help="The file to write: time, score, alarm and signal.")],
    components: Annotated[
        Path | None, Option(metavar="FILE", help="For zone-pca, a plot to write of three components, T² and Q.")
    ] = None,
    ignore: Ignore = None,
    time: Time = None,
    dates: Dates = None,
    plugin: Plugins = None,
) -> None:
    """Run a fitted detector over recordings."""
    from .data import detecting
    from .outputs import check_csv_output, check_picture_output

    check_csv_output(out, [*data, *(plugin or ()), model])
    if components:
        check_picture_output(components, [*data, model])
        if len(data) > 1:
            raise LabError("--components plots one recording; name only one")
    detecting.detect(data, model, out, _hints(ignore, None, time, dates), components)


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
    data: Annotated[list[Path] | None, Argument(metavar="[DATA]...", help=f"Recordings: {_KINDS}.")] = None,
    normal: Annotated[
        list[Path] | None, Option(metavar="FILE|RUN", help="Normal running to fit on; may be repeated.")
    ] = None,
    first: Annotated[
        int | None, Option(min=1, metavar="N", help="Instead, fit on each file's first N rows, and score the rest.")
    ] = None,
    detector: Annotated[list[str] | None, Option(metavar="A,B", help="Only these; by default all.")] = None,
    representations: Annotated[
        bool,
        Option(
            "--representations",
            help="Instead, compare the pair detectors with and without the complex representation. "
            "Without DATA, on the mock rig's T1 and T2.",
        ),
    ] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="The plot of --representations; by default representations.png.")
    ] = None,
    zone: Zones = None,
    commands: Commands = None,
    pair: Pair = None,
    labels: Labels = None,
    label: Label = None,
    as_json: Json = False,
    ignore: Ignore = None,
    resolution: Resolution = None,
    time: Time = None,
    dates: Dates = None,
    plugin: Plugins = None,
    lab: LabFile = None,
) -> None:
    """Rank all detectors on the same recordings."""
    from .data import comparing

    if not data and (not representations or normal or first or labels):
        raise LabError("nothing to compare on; name recordings, like: tanklab compare DATA --normal FILE")
    if data and bool(normal) == bool(first):
        raise LabError("say what to fit on; give either --normal FILE or --first N")
    if data and lab:
        raise LabError("--lab is for --representations on the mock rig; leave it out, or leave out DATA")
    _check_resolution(resolution)
    names = [name.lower() for name in listed_names(detector)]
    hints = _grouped(_hints(ignore, label, time, dates), zone, commands, pair)
    if not representations:
        if plot:
            raise LabError("only --representations has a plot; for one detector's, use tanklab score")
        comparing.compare(data or [], normal or [], first, names, labels, hints, resolution, as_json)
        return
    from .commands import workspace_at
    from .data.representations import file_splits, report, rig_split, study
    from .outputs import check_picture_output

    if names:
        raise LabError("--representations runs every pair detector; leave out --detector")
    check_picture_output(plot := plot or Path("representations.png"), [*(data or ()), *(normal or ()), labels])
    splits = file_splits(data, normal or [], first, labels, hints) if data else [rig_split(workspace_at(lab), hints)]
    report(study(splits), plot, as_json)
