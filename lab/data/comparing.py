"""`tanklab compare`: fits every detector on the same rows, and ranks them on the same others."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ...core.errors import LabError
from ...monitor.catalogue import DATA_DETECTORS, STANDARD_NAME, data_detector
from ...monitor.fitted import DataModel
from ...monitor.metrics import Labelled, Metrics, always_alarm, evaluate
from ...monitor.model import Model
from ...monitor.readings import Readings, Signals
from ...monitor.recordings import Hints, Recording
from .. import terminal
from ..commissioning import fit_to_run
from .detecting import findings
from .fitting import PHYSICS, lessons
from .judging import BASELINE, Alarms, Answers, cells, gathered, print_measures
from .sources import RunRecording, check_ignored, open_recordings


class Round(NamedTuple):
    """What to learn from, and the recordings to score with that."""

    normal: Sequence[Recording]
    lesson: tuple[Signals, Readings, float | None]
    tests: Sequence[Recording]

    def fit(self, name: str) -> DataModel | Model:
        if name != PHYSICS:
            return DataModel.fit(data_detector(name), *self.lesson)
        taught = self.normal[0]
        if not _physics_applies(self.normal, self.tests) or not isinstance(taught, RunRecording):
            raise LabError("it needs one normal run, and runs of the same plant to score")
        return fit_to_run(taught.lab.with_detectors([STANDARD_NAME]), taught.run)


class _Entry(NamedTuple):
    detector: str
    metrics: Metrics
    fit_s: float  # of CPU time, as is the next
    detect_s: float


def _physics_applies(normal: Sequence[Recording], tests: Sequence[Recording]) -> bool:
    return len(normal) == 1 and all(
        isinstance(each, RunRecording) and each.columns == normal[0].columns for each in (*normal, *tests)
    )


def after(first: int, rows: Labelled) -> Labelled:
    attacks = [(max(start - first, 0), stop - first) for start, stop in rows.attacks if stop > first]
    known = None if rows.known is None else rows.known[first:]
    return Labelled(rows.time[first:], rows.score[first:], rows.alarm[first:], attacks, known)


def rounds_of(
    paths: Sequence[Path], normal_paths: Sequence[Path], first: int | None, hints: Hints, resolution: float | None
) -> list[Round]:
    tests = open_recordings(paths, hints)
    normal = open_recordings(normal_paths, hints._replace(label_optional=True))
    check_ignored([*normal, *tests], hints)
    if first and any(isinstance(each, RunRecording) for each in tests):
        raise LabError("--first is for files; name a run without attacks with --normal")
    if normal:
        return [Round(normal, lessons(normal, hints, resolution, {}), tests)]
    return [Round([each], lessons([each], hints, resolution, {}, first), [each]) for each in tests]


def compare(
    paths: Sequence[Path],
    normal_paths: Sequence[Path],
    first: int | None,
    detectors: Sequence[str],
    labels: Path | None,
    hints: Hints,
    resolution: float | None,
    as_json: bool,
) -> None:
    for name in {*detectors} - {PHYSICS}:
        data_detector(name)
    rounds = rounds_of(paths, normal_paths, first, hints, resolution)
    normal, tests = rounds[0].normal, [test for each in rounds for test in each.tests]
    names = detectors or [*DATA_DETECTORS, *[PHYSICS] * _physics_applies(normal, tests)]
    answers = Answers(labels, hints)
    entries, failed, judged = [], {}, []
    with terminal.ProgressBar(len(names) * len(rounds)) as bar:
        played = count(1)

        for name in dict.fromkeys(names):
            try:
                scored, fit_s, detect_s = _play(name, rounds, answers.own, lambda: bar.update(next(played)))
            except LabError as error:
                failed[name] = str(error)
                continue
            judged = [after(first or 0, answers.label(*each)) for each in scored]
            entries.append(_Entry(name, evaluate(judged), fit_s, detect_s))
    if not entries:
        raise LabError(next(iter(failed.values())))
    if not entries[0].metrics.rows:
        raise LabError(f"no rows are left to score after the first {first:,}; lower --first")
    answers.check_placed()
    entries.sort(key=lambda each: (-(each.metrics.f1 or 0), each.metrics.false_rows, -(each.metrics.auc or 0)))
    _report(entries, always_alarm(judged), failed, all(each.period for each in tests), as_json)


def _play(
    name: str, rounds: Sequence[Round], labelled: bool, on_round: Callable[[], None]
) -> tuple[list[tuple[Recording, Alarms]], float, float]:
    """The alarms, and the CPU seconds that fitting and detecting took."""
    if name != PHYSICS:
        data_detector(name)  # Loading its libraries is no part of fitting.
    scored, fit_s, began = [], 0.0, time.process_time()
    for each in rounds:
        fit_s -= time.process_time()
        model = each.fit(name)
        fit_s += time.process_time()
        scored += [(test, gathered(findings(test, model, labelled))) for test in each.tests]
        on_round()
    return scored, fit_s, time.process_time() - began - fit_s


def _report(entries: Sequence[_Entry], baseline: Metrics, failed: dict[str, str], timed: bool, as_json: bool) -> None:
    if as_json:
        ranking = [
            {"detector": name, **asdict(metrics), "fit_s": round(fit_s, 3), "detect_s": round(detect_s, 3)}
            for name, metrics, fit_s, detect_s in entries
        ]
        print(json.dumps({"ranking": ranking, "always_alarm": asdict(baseline), "failed": failed}))
        return
    rows = {
        name: cells(metrics, timed) | {"fit": f"{fit_s:.1f} s", "detect": f"{detect_s:.1f} s"}
        for name, metrics, fit_s, detect_s in entries
    }
    print_measures(rows | {BASELINE: cells(baseline, timed)})
    for name, cause in failed.items():
        print(f"Left out {name}: {cause}")
