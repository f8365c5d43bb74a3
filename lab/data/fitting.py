"""`tanklab fit`."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import LabError, suggest
from ...core.files import replace_text
from ...core.runs import Run
from ...core.tables.base import folded, listed
from ...monitor.catalogue import STANDARD_NAME, data_detector
from ...monitor.fitted import DataModel, same_period
from ...monitor.readings import Readings, Signals
from ...monitor.recordings import Hints, Recording, normal_readings
from .. import terminal
from ..verdict import settings_of
from .sources import check_ignored, open_recordings

DEFAULT_DETECTOR = "sparse"
PHYSICS = "physics"
_LONGEST_STEP = 1.5  # in periods


def fit_physics(runs: Sequence[Path], out: Path, detectors: list[str], lab: Path | None, plant: str | None) -> None:
    """The lab's own model, with any other `detectors` in it too."""
    from ..commands import model_for, workspace_at
    from ..commissioning import fit_to_run

    if len(runs) > 1 or not all(map(Path.is_dir, runs)):
        raise LabError(f"{PHYSICS} learns a lab from one run's folder; name one, or choose another --detector")
    workspace = workspace_at(lab, [STANDARD_NAME if name == PHYSICS else name for name in detectors], plant)
    if runs:
        run = Run(runs[0])
        model = fit_to_run(workspace.for_plant(settings_of(run)[0].plant).lab, run)
    else:
        model = model_for(workspace, None)
    replace_text(out, model.model_dump_json(indent=1))
    print(f"Wrote {out}.")


def fit_data(
    paths: Sequence[Path], out: Path, detector: str, hints: Hints, resolution: float | None, described: Signals
) -> None:
    kind = data_detector(detector)
    recordings = open_recordings(paths, hints)
    check_ignored(recordings, hints)
    signals, normal, period = lessons(recordings, hints, resolution, described)
    unused = tuple(name for name in recordings[0].columns if name not in signals)
    if unused:
        terminal.notice(f"Not taken as signals: {listed(unused)}.")
    replace_text(out, DataModel.fit(kind, signals, normal, period).model_copy(update={"unused": unused}).text())
    print(f"Wrote {out}: {kind.name}, learned from {len(normal.time):,} rows of {len(signals)} signals.")


def lessons(
    recordings: Sequence[Recording],
    hints: Hints,
    resolution: float | None,
    described: Signals,
    first: int | None = None,
) -> tuple[Signals, Readings, float | None]:
    """The signals, their normal rows and the time between those. Columns that are `described` get their zones."""
    period = min((each.period for each in recordings if each.period), default=None)
    for recording in recordings:
        keep_pace(recording, period)
    signals, normal = normal_readings(recordings, hints, terminal.notice, first)
    described = {folded(name): info for name, info in described.items()}
    signals = {name: described.get(folded(name), info) for name, info in signals.items()}
    signals = as_told(signals, hints, recordings[0].path)
    if resolution:
        signals = {name: info._replace(resolution=resolution) for name, info in signals.items()}
    return signals, normal, period


def as_told(signals: Signals, hints: Hints, source: Path | str) -> Signals:
    """With the zones, commands and pair that the user has named, in place of any that were known."""
    spelled = {folded(name): name for name in signals}

    def found(names: Sequence[str], option: str) -> list[str]:
        own = [spelled.get(folded(name)) or spelled.get(f"column{name}") for name in names]
        for name, match in zip(names, own, strict=True):
            if match is None:
                raise LabError(f"{source}: no signal '{name}' for {option}; {suggest(name, [*signals][:100])}")
            if own.count(match) > 1:
                raise LabError(f"{option} names '{name}' twice; name it once")
        return [str(name) for name in own]

    zoned = found([name for zone in hints.zones for name in zone], "--zone")
    zones = dict(zip(zoned, (number for number, zone in enumerate(hints.zones, 1) for _ in zone), strict=True))
    commands, pair = found(hints.commands, "--commands"), found(hints.pair, "--pair")
    if len(pair) not in (0, 2):
        raise LabError(f"--pair names {listed(pair)}; name two signals, like --pair T1,T2")
    return {
        name: info._replace(
            zone=zones.get(name) if zones else info.zone,
            actuator=name in commands if commands else info.actuator,
            paired=name in pair if pair else info.paired,
        )
        for name, info in signals.items()
    }


def keep_pace(recording: Recording, period: float | None) -> None:
    """A detector that predicts one `period` ahead would alarm at every step of another length."""
    if not period or not recording.period or same_period(period, recording.period):
        return
    paces = f"{recording.path} has a row every {recording.period:g} s, and the model every {period:g} s"
    if recording.period < period:
        raise LabError(f"{paces}; resample one to match, or --ignore the time column to take the rows as they come")
    if recording.longest_step > (longest := _LONGEST_STEP * period):
        recording.longest_step = longest
        terminal.notice(f"{paces}. Its longer steps count as gaps, so less can be detected.")
