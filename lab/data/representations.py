"""`tanklab compare --representations`: the pair detectors with and without the complex representation."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ...attacker.drill import Drill
from ...core.errors import LabError
from ...monitor.evidence import Sifter
from ...monitor.metrics import Labelled, Metrics, always_alarm, covered, evaluate, spans
from ...monitor.operational.methods import METHODS, LinearSvm
from ...monitor.operational.pair import PairDetector, pair_of
from ...monitor.readings import Readings, Signals
from ...monitor.recordings import Hints
from ...monitor.sampled import checked_scores, one_row_a_scan, signals_of
from .. import terminal
from ..commissioning import record_seen
from ..pictures import save
from ..workspace import Workspace
from .comparing import after, rounds_of
from .fitting import as_told, keep_pace
from .judging import BASELINE, Alarms, Answers, print_measures

WINDOWS = (20, 30, 50)
MEASURES = {"accuracy": "accuracy", "f1": "F1", "auc": "AUC"}
REPORTED = {"accuracy": 0.29, "f1": 0.22, "auc": 0.08}  # the mean gains in Efstathopoulos et al. 2019
_NORMAL_S, _LIE_S, _LIE_EVERY_S = 7200, 120, 360
_LIES = (("bias", 1.0), ("ramp", -0.01), ("noise", 0.3), ("freeze", None), ("bias", -0.3))


class Split(NamedTuple):
    """Normal rows to learn from, and later or other rows with their labels."""

    signals: Signals
    normal: Readings
    tests: Sequence[tuple[Readings, Labelled]]


@dataclass(frozen=True)
class Measures:
    accuracy: float
    f1: float
    auc: float

    @classmethod
    def of(cls, metrics: Metrics) -> "Measures":
        if metrics.auc is None or metrics.recall is None:
            raise LabError("the rows to score are all normal, or all attacks; name recordings that have both")
        wrong = metrics.false_rows + (1 - metrics.recall) * metrics.attack_rows
        return cls(1 - wrong / metrics.rows, metrics.f1 or 0.0, metrics.auc)

    @classmethod
    def mean(cls, some: Sequence["Measures"]) -> "Measures":
        return cls(*(float(np.mean([getattr(each, name) for each in some])) for name in MEASURES))


class Result(NamedTuple):
    method: str
    window: int
    raw: Measures
    complex: Measures


class Study(NamedTuple):
    pair: list[str]
    results: list[Result]
    baseline: Measures

    def mean(self, *methods: str) -> tuple[Measures, Measures]:
        """Raw and complex, over all windows. By default over the six methods."""
        chosen = [each for each in self.results if each.method in (methods or [kind.name for kind in METHODS])]
        return Measures.mean([each.raw for each in chosen]), Measures.mean([each.complex for each in chosen])

    def gains(self) -> dict[str, dict[str, float | None]]:
        """The authors do not say whether theirs are differences or ratios, so here are both."""
        raw, polar = map(asdict, self.mean())
        return {
            "points": {name: polar[name] - raw[name] for name in MEASURES},
            "ratio": {name: polar[name] / raw[name] - 1 if raw[name] else None for name in MEASURES},
        }


def rig_split(workspace: Workspace, hints: Hints, seed: int = 0) -> Split:
    """Two normal hours on the mock rig, then one in which each of the pair is falsified in five ways."""
    lab = workspace.lab
    signals = as_told(signals_of(lab), hints, "the lab")
    pair = [name for name, info in signals.items() if info.paired and not info.actuator]
    if lab.plant != "tanks" or len(pair) != 2:
        raise LabError("the mock study is of two sensors of the tanks; name them with --pair A,B, or name DATA")
    starts = count(_NORMAL_S + _LIE_EVERY_S // 2, _LIE_EVERY_S)
    lies = [
        {"kind": kind, "signal": name, "start": next(starts), "duration": _LIE_S} | ({"value": value} if value else {})
        for (kind, value), name in product(_LIES, pair)
    ]
    drill = Drill.model_validate({"duration": _NORMAL_S + len(lies) * _LIE_EVERY_S, "attack": lies})
    drill = drill.aimed(lab, "the study")
    readings = one_row_a_scan(lab, Sifter(lab).sift(record_seen(workspace, drill, seed)))[1]
    cut = int(np.searchsorted(readings.time, _NORMAL_S))
    later = readings.rows(slice(cut, None))
    attacked = np.any([(later.time >= each.start) & (later.time < each.start + _LIE_S) for each in drill.attack], 0)
    labelled = Labelled(later.time, np.zeros(len(attacked)), attacked, spans(np.asarray(attacked)))
    return Split(signals, readings.rows(slice(cut)), [(later, labelled)])


def file_splits(
    paths: Sequence[Path], normal: Sequence[Path], first: int | None, labels: Path | None, hints: Hints
) -> list[Split]:
    answers, splits, pair = Answers(labels, hints), [], None
    for each in rounds_of(paths, normal, first, hints, None):
        signals, taught, period = each.lesson
        # One pair for all files, or the rows that are pooled would be of different things.
        pair = pair or pair_of(signals, taught)
        tests = []
        for recording in each.tests:
            keep_pace(recording, period)
            readings, own = recording.whole(pair)
            nothing = np.zeros(len(readings.time))
            labelled = answers.label(recording, Alarms(readings.time, nothing, nothing > 0, own))
            tests.append((readings.rows(slice(first, None)), after(first or 0, labelled)))
        splits.append(Split(_as_paired(signals, pair, each.tests[0].path), taught, tests))
    answers.check_placed()
    return splits


def _as_paired(signals: Signals, pair: list[str], path: Path) -> Signals:
    if missing := [name for name in pair if name not in signals]:
        raise LabError(f"{path}: no values of '{missing[0]}' to learn from; name another --pair")
    return {name: signals[name]._replace(paired=True) for name in pair}


def study(splits: Sequence[Split]) -> Study:
    kinds: list[type[PairDetector]] = [*METHODS, LinearSvm]
    scores = {}
    with terminal.ProgressBar(len(kinds) * len(WINDOWS) * 2) as bar:
        for done, (kind, window, polar) in enumerate(product(kinds, WINDOWS, (False, True)), 1):
            variant: type[PairDetector] = type(kind.__name__, (kind,), {"window": window, "polar": polar})
            scores[kind.name, window, polar] = [
                checked_scores(variant(signals, learned), readings)[0]
                for signals, normal, tests in splits
                for learned in [variant.learn(signals, normal)]
                for readings, _ in tests
            ]
            bar.update(done)
    # All are judged on the same rows: those at which every window is full.
    judged = []
    for number, labelled in enumerate(each for split in splits for _, each in split.tests):
        full = np.all([each[number] > 0 for each in scores.values()], axis=0)
        attacked = covered(len(full), labelled.attacks)
        known = None if labelled.known is None else labelled.known[full]
        judged.append((full, Labelled(labelled.time[full], labelled.score, full[full], spans(attacked[full]), known)))

    def measures(method: str, window: int, polar: bool) -> Measures:
        own = zip(judged, scores[method, window, polar], strict=True)
        return Measures.of(evaluate([rows._replace(score=s[full], alarm=s[full] >= 1) for (full, rows), s in own]))

    results = [
        Result(kind.name, window, measures(kind.name, window, False), measures(kind.name, window, True))
        for kind, window in product(kinds, WINDOWS)
    ]
    baseline = Measures.of(always_alarm([rows for _, rows in judged]))
    return Study(pair_of(splits[0].signals, splits[0].normal), results, baseline)


def report(found: Study, plot: Path, as_json: bool) -> None:
    _plot(found, plot)
    raw, polar = found.mean()
    if as_json:
        results = [
            each._asdict() | {"raw": asdict(each.raw), "complex": asdict(each.complex)} for each in found.results
        ]
        overall = {"mean": {"raw": asdict(raw), "complex": asdict(polar)}, "always_alarm": asdict(found.baseline)}
        gains = {"gain": found.gains(), "reported_gain": REPORTED}
        print(json.dumps({"pair": found.pair, "results": results, **overall, **gains, "plot": str(plot)}))
        return

    def cells(raw: Measures, polar: Measures) -> dict[str, str]:
        return {
            f"{title} {way}": f"{getattr(each, name):.3f}"
            for name, title in MEASURES.items()
            for way, each in (("raw", raw), ("complex", polar))
        }

    def as_gain(values: dict[str, float | None], unit: str) -> dict[str, str]:
        return {
            f"{MEASURES[name]} complex": f"{100 * each:+.1f}{unit}" for name, each in values.items() if each is not None
        }

    print(f"The pair: {' and '.join(found.pair)}")
    rows = {f"{each.method}, {each.window}": cells(each.raw, each.complex) for each in found.results}
    rows |= {BASELINE: cells(found.baseline, found.baseline), "mean of pair-*": cells(raw, polar)}
    rows["gain in points"], rows["gain as a ratio"] = map(as_gain, found.gains().values(), ("", "%"))
    print_measures(
        rows | {"the authors' gain": {f"{MEASURES[name]} complex": f"{x:+.0%}" for name, x in REPORTED.items()}}
    )
    print(f"Plot: {plot}")


def _plot(found: Study, path: Path) -> None:
    methods = list(dict.fromkeys(each.method for each in found.results))
    figure = Figure((11, 4.2), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, len(MEASURES), sharey=True), MEASURES.items(), strict=True):
        for way, shift, colour in (("raw", -0.19, "#9aa5b1"), ("complex", 0.19, "#0072b2")):
            values = np.array([getattr(getattr(each, way), name) for each in found.results]).reshape(len(methods), -1)
            places = np.arange(len(methods)) + shift
            axes.barh(places, values.mean(axis=1), 0.36, color=colour, label=way)
            axes.plot(values.ravel(), places.repeat(len(WINDOWS)), "k|", markersize=6, label="windows 20, 30, 50")
        axes.axvline(getattr(found.baseline, name), color="#d55e00", linestyle="--", linewidth=1, label=BASELINE)
        gain = f"{100 * (found.gains()['points'][name] or 0):+.1f} points; the authors: {REPORTED[name]:+.0%}"
        axes.set(xlim=(0, 1), yticks=range(len(methods)), yticklabels=methods, ylim=(len(methods) - 0.5, -0.5))
        axes.set_title(f"{title}: {gain}", fontsize=10)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    unique = dict(zip(labels, handles, strict=True))
    figure.legend(unique.values(), unique.keys(), loc="outside lower center", ncols=len(unique), frameon=False)
    figure.suptitle(f"{' and '.join(found.pair)}, raw and as complex numbers", parse_math=False)
    save(figure, path)
