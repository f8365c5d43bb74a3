"""Sets a detector's alarms beside the labels, and `tanklab score`."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import LabError
from ...core.schema import spoken_duration
from ...core.tables.base import folded
from ...monitor.evidence import Flags, Floats
from ...monitor.fitted import DataModel
from ...monitor.metrics import Labelled, Metrics, Span, always_alarm, evaluate, spans
from ...monitor.model import Model
from ...monitor.recordings import Hints, Recording
from ...monitor.recordings.labels import Interval, read_intervals
from .. import terminal
from ..outputs import print_table
from .detecting import Found, findings, open_with_model
from .sources import RunRecording, open_recordings

BASELINE = "always alarm"
_INTERVALS_CURE = "name a file of the attacks' start and end times with --labels"


class Alarms(NamedTuple):
    """One recording's rows."""

    time: Floats
    score: Floats
    alarm: Flags
    labels: Floats | None  # its own


def gathered(pieces: Iterable[Found], progress: Callable[[float], None] = lambda _: None) -> Alarms:
    times, scores, labels = [], [], []
    for found in pieces:
        times.append(found.piece.readings.time)
        scores.append(found.score)
        if found.piece.labels is not None:
            labels.append(found.piece.labels)
        progress(found.piece.done)
    score = np.concatenate(scores)
    return Alarms(np.concatenate(times), score, score >= 1, np.concatenate(labels) if labels else None)


class Answers:
    """Where the attacks were: as a file or run at `path` says, or else as each recording does itself."""

    def __init__(self, path: Path | None, hints: Hints) -> None:
        self.own = path is None
        self._path = path
        self._intervals = None if path is None or path.is_dir() else read_intervals(path, hints.dates)
        self._other = open_recordings([path], hints)[0] if path and self._intervals is None else None
        self._placed: set[Interval] = set()
        self._said: set[str] = set()

    def label(self, recording: Recording, alarms: Alarms) -> Labelled:
        source = self._other or recording
        time, score, alarm, labels = alarms
        if self._intervals is not None:
            named = [each for each in self._intervals if each.file and Path(each.file).name == recording.path.name]
            # A file that has been renamed, or that `detect` wrote, is matched by its times alone.
            intervals = named + [each for each in self._intervals if not (named and each.file)]
            return Labelled(time, score, alarm, self._spans(time, intervals))
        if isinstance(source, RunRecording):
            return Labelled(time, score, alarm, self._spans(time, source.intervals))
        if not source.label:
            raise LabError(f"{source.path}: no column of labels; name one with --label, or {_INTERVALS_CURE}")
        if labels is None or source is not recording:
            labels = source.whole([], every_row=True)[1]
        if labels is None or len(labels) != len(time):
            raise LabError(f"{source.path}: not as many rows as {recording.path}; name the file that was scored")
        return Labelled(time, score, alarm, *self._from_column(f"{source.path}: {source.label}", labels))

    def _spans(self, time: Floats, intervals: Sequence[Interval]) -> list[Span]:
        found = []
        in_order = bool((np.diff(time) >= 0).all())
        for interval in intervals:
            if in_order:
                start, stop = np.searchsorted(time, interval.start), np.searchsorted(time, interval.end, "right")
                own = [(int(start), int(stop))] if start < stop else []
            else:
                own = spans((time >= interval.start) & (time <= interval.end))
            found += own
            self._placed |= {interval} if own else set()
        return found

    def _from_column(self, place: str, labels: Floats) -> tuple[list[Span], Flags | None]:
        if (unknown := labels < 0).any():
            raise LabError(
                f"{place} is {labels[unknown][0]:g} in {unknown.sum():,} rows, which means unlabelled, not normal; "
                f"{_INTERVALS_CURE}"
            )
        known = ~np.isnan(labels)
        if not known.all():
            if not (labels == 0).any():
                raise LabError(f"{place} marks no row as normal; write 0 in those that are, or {_INTERVALS_CURE}")
            if place not in self._said:
                self._said.add(place)
                terminal.notice(f"{place} is empty in {(~known).sum():,} rows. They count for nothing.")
        # Attacks that follow one another differ in their numbers.
        edges = [0, *(np.flatnonzero(np.diff(np.nan_to_num(labels))) + 1).tolist(), len(labels)]
        return [(start, stop) for start, stop in pairwise(edges) if labels[start] > 0], None if known.all() else known

    def check_placed(self) -> None:
        """Call once every recording is labelled."""
        astray = len({*(self._intervals or ())} - self._placed)
        if astray and not self._placed:
            raise LabError(f"{self._path}: no attack falls in the time recorded; write times as the recording does")
        if astray:
            terminal.notice(f"{self._path}: {astray} of the attacks fall outside the time recorded, and do not count.")


def _stored_alarms(recording: Recording) -> Alarms:
    """From what `detect` wrote, or one of IPAL's detectors."""
    columns = {folded(name) for name in recording.columns}
    if not (alarm := next((name for name in ("alarm", "ids") if name in columns), None)):
        raise LabError(f"{recording.path}: no column 'alarm'; name a --model to score this recording with")
    if "file" in columns:
        raise LabError(f"{recording.path}: the alarms of several files; score those files themselves, with --model")
    readings, labels = recording.whole([alarm, "score"] if "score" in columns else [alarm], every_row=True)
    flags, score = np.nan_to_num(readings.matrix.T[[0, -1]])
    return Alarms(readings.time, score, flags > 0, labels)


def _check_blind(recording: Recording, model: DataModel | Model) -> None:
    """A detector that reads the labels would score perfectly."""
    if isinstance(model, DataModel) and recording.label and folded(recording.label) in map(folded, model.signals):
        cure = f"fit again with --label {recording.label!r}"
        raise LabError(f"{recording.path}: the model takes the labels in '{recording.label}' for a signal; {cure}")


def score(
    paths: Sequence[Path], model_file: Path | None, labels: Path | None, hints: Hints, plot: Path, as_json: bool
) -> None:
    from .plots import plot_scores

    answers = Answers(labels, hints)
    judged: list[Labelled] = []
    if model_file:
        pairs = open_with_model(paths, model_file, hints)
        recordings = [recording for recording, _ in pairs]
        for recording, model in pairs:
            _check_blind(recording, model)
        with terminal.ProgressBar(len(pairs)) as bar:
            for recording, model in pairs:
                alarms = gathered(findings(recording, model, answers.own), lambda done: bar.update(len(judged) + done))
                judged.append(answers.label(recording, alarms))
    else:
        recordings = open_recordings(paths, hints._replace(label=None if labels else hints.label))
        judged = [answers.label(each, _stored_alarms(each)) for each in recordings]
    answers.check_placed()
    metrics, baseline = evaluate(judged), always_alarm(judged)
    plot_scores(plot, recordings, judged, metrics, baseline)
    if as_json:
        print(json.dumps({**asdict(metrics), "always_alarm": asdict(baseline), "plot": str(plot)}))
        return
    timed = all(each.period for each in recordings)
    print_measures({"this detector": cells(metrics, timed), BASELINE: cells(baseline, timed)})
    print(f"Plot: {plot}")


def cells(metrics: Metrics, timed: bool) -> dict[str, str]:
    """Without times, delays are in rows."""

    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    delay = metrics.mean_delay_s
    return {
        "found": f"{metrics.found}/{metrics.attacks}",
        "mean delay": "-" if delay is None else spoken_duration(delay) if timed else f"{delay:.1f} rows",
        "false episodes": f"{metrics.false_episodes:,}",
        "false rows": f"{metrics.false_rows:,} ({metrics.false_rate or 0:.1%})",
        "recall": share(metrics.recall),
        "F1": share(metrics.f1),
        "AUC": share(metrics.auc),
        "S": share(metrics.s),
    }


def print_measures(rows: Mapping[str, Mapping[str, str]]) -> None:
    heads = list(dict.fromkeys(head for row in rows.values() for head in row))
    lines = ([name, *(row.get(head, "") for head in heads)] for name, row in rows.items())
    print_table(["", *(head.replace(" ", "\n") for head in heads)], lines)
