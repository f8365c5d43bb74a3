"""Runs a model over a recording, a piece at a time, and `tanklab detect`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...core.errors import LabError
from ...core.files import replacing
from ...core.tables import inert
from ...core.tables.base import listed
from ...core.times import spell_dates
from ...monitor.catalogue import LAB_DETECTORS, STANDARD_NAME
from ...monitor.checks import Stuck
from ...monitor.detector import Channel
from ...monitor.evidence import Floats
from ...monitor.fitted import DataModel, data_model
from ...monitor.model import Model
from ...monitor.monitor import Monitor, load_model
from ...monitor.recordings import Hints, Piece, Recording
from ...monitor.sampled import checked_scores
from .. import terminal
from .fitting import keep_pace
from .sources import RunRecording, open_recordings

_DECIMALS = 4
_HIGHEST_SCORE = 1e9
_ALERT_ROUNDING_S = 0.001


class Found(NamedTuple):
    piece: Piece
    score: Floats  # by row, of the channel that scores highest; 1 or more is an alarm
    suspect: NDArray[np.intp]  # that channel
    channels: Sequence[Channel]


def open_with_model(paths: Sequence[Path], model_file: Path, hints: Hints) -> list[tuple[Recording, DataModel | Model]]:
    if model := data_model(model_file):
        return [(each, model) for each in open_recordings(paths, hints._replace(unused=model.unused), model.signals)]
    pairs: list[tuple[Recording, DataModel | Model]] = []
    for each in open_recordings(paths, hints):
        if not isinstance(each, RunRecording):
            raise LabError(f"{model_file}: not a model of recordings, so it cannot score {each.path}; fit one on files")
        pairs.append((each, load_model(model_file, each.lab.with_detectors([STANDARD_NAME]))))
    return pairs


def findings(recording: Recording, model: DataModel | Model, labelled: bool = False) -> Iterator[Found]:
    if isinstance(model, DataModel):
        return _by_data(recording, model, labelled)
    assert isinstance(recording, RunRecording)
    return _by_physics(recording, model)


def _highest(scores: Floats) -> tuple[Floats, NDArray[np.intp]]:
    score = scores.max(axis=0)
    suspect = np.zeros(len(score), np.intp)
    suspect[score >= 1] = scores[:, score >= 1].argmax(axis=0)
    return score.clip(-_HIGHEST_SCORE, _HIGHEST_SCORE), suspect


def _by_data(recording: Recording, model: DataModel, labelled: bool) -> Iterator[Found]:
    keep_pace(recording, model.period_s)
    detector, names = None, list(model.signals)
    unread = list(range(len(names)))
    score, suspect = np.zeros(1), np.zeros(1, np.intp)
    for piece in recording.pieces(names, labelled):
        samples = piece.samples()
        # A run's resolutions are known.
        detector = detector or model.start(samples if piece.seen is None else None)
        before = score[-1:], suspect[-1:]
        score, suspect = _highest(checked_scores(detector, samples))
        unread = [n for n in unread if np.isnan(samples.matrix[:, n]).all()]
        if piece.fresh is not None:
            # Rows that bring no sample keep the score of the last one that did.
            latest = np.searchsorted(piece.fresh, np.arange(len(piece.readings.time)), "right")
            score, suspect = np.append(before[0], score)[latest], np.append(before[1], suspect)[latest]
        yield Found(piece, score, suspect, detector.channels)
    if unread:
        terminal.notice(f"{recording.path}: not watched, as they hold no values: {listed([names[n] for n in unread])}.")


def _by_physics(recording: RunRecording, model: Model) -> Iterator[Found]:
    lab = recording.lab.with_detectors(
        [STANDARD_NAME, *(name for name in model.detectors if name not in LAB_DETECTORS)]
    )
    # A sensor without noise does repeat itself.
    monitor = Monitor(lab, model, without=() if recording.drill.noise else (Stuck.name,))
    watching = [each for each in monitor.detectors if each.group == "process"]
    suspects: list[Channel] = []
    standing = -1  # which of them the alarm names, while there is one
    for piece in recording.pieces():
        assert piece.seen is not None
        alerts, _ = monitor.process(piece.seen)
        suspect = np.full(len(piece.seen), standing)
        for alert in (each for each in alerts if each.group == "process"):
            suspects.append(Channel(alert.signal, alert.zone))
            standing = -1 if alert.state == "cleared" else len(suspects) - 1
            suspect[np.searchsorted(piece.readings.time, alert.time_s - _ALERT_ROUNDING_S) :] = standing
        scores = np.nan_to_num([row for each in watching for row in monitor.scores[each.name]])
        # The model soon follows a steady lie, and it is the alarm that remembers it.
        yield Found(piece, np.maximum(_highest(scores)[0], suspect >= 0), suspect, suspects)


def _blamed(channel: Channel) -> str | None:
    return inert(channel.signal) if channel.signal else None if channel.zone is None else f"zone {channel.zone}"


def _as_rows(recording: Recording, found: Found) -> pl.DataFrame:
    time, alarm = found.piece.readings.time, found.score >= 1
    suspects = pl.Series([None, *map(_blamed, found.channels)], dtype=pl.String)
    return pl.DataFrame(
        {
            "time": spell_dates(time)
            if recording.dated
            else pl.Series(time.round(6)).cast(pl.String).str.strip_suffix(".0"),
            # Rounded down, so that only an alarm shows as 1.
            "score": np.floor(found.score * 10**_DECIMALS) / 10**_DECIMALS,
            "alarm": alarm.astype(np.int8),
            "signal": suspects.gather((found.suspect + 1) * alarm),
        }
    )


def detect(paths: Sequence[Path], model_file: Path, out: Path, hints: Hints, components: Path | None = None) -> None:
    pairs = open_with_model(paths, model_file, hints)
    if components:
        from .components import plot_components

        plot_components(components, *pairs[0])
        print(f"Plot: {components}")
    rows = alarms = 0
    with replacing(out) as draft, draft.open("wb") as file, terminal.ProgressBar(len(pairs)) as progress:
        for number, (recording, model) in enumerate(pairs):
            for found in findings(recording, model):
                frame = _as_rows(recording, found)
                if len(pairs) > 1:
                    frame = frame.with_columns(file=pl.lit(inert(str(recording.path))))
                file.write(frame.write_csv(include_header=not rows).encode())
                rows, alarms = rows + frame.height, alarms + int(frame["alarm"].sum())
                progress.update(number + found.piece.done)
    print(f"Wrote {out}: {alarms:,} of {rows:,} rows raise an alarm.")
