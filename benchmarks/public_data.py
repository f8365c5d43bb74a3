"""The sparse detector on BATADAL, Tennessee Eastman and SKAB, beside PyOD's detectors. Speeds are CPU time."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import Figure

from tanklab.monitor.evidence import Flags, Floats
from tanklab.monitor.fitted import DataModel
from tanklab.monitor.learned.sparse import Sparse
from tanklab.monitor.metrics import Labelled, Metrics, evaluate, spans
from tanklab.monitor.readings import Readings, SignalInfo
from tanklab.monitor.recordings import Hints, TableRecording, normal_readings
from tanklab.monitor.recordings.labels import read_intervals

PEERS = {"KNN": "knn", "PCA": "pca"}
PEERS_FALSE_SHARE = 0.01  # PyOD's default of 0.1 would do it no favours
TEP_ONSET, SKAB_NORMAL_ROWS = 160, 400
Scorer = Callable[[Readings], Floats]  # 1 or more is an alarm


class Case(NamedTuple):
    normal: Readings
    tests: Sequence[tuple[Readings, Flags]]  # each with its attacked rows


def _read(path: Path) -> Readings:
    return TableRecording(path).whole()[0]


def _unattacked(readings: Readings) -> tuple[Readings, Flags]:
    return readings, np.zeros(len(readings.time), bool)


def batadal(data: Path) -> list[Case]:
    test = _read(data / "batadal/BATADAL_dataset04.csv")
    attacks = read_intervals(data / "batadal/attack_intervals.csv") or []
    attacked = np.any([(test.time >= each.start) & (test.time <= each.end) for each in attacks], axis=0)
    return [Case(_read(data / "batadal/BATADAL_dataset03.csv"), [(test, attacked)])]


def tep(data: Path) -> list[Case]:
    _, normal = normal_readings(
        [TableRecording(data / f"tep/{name}.dat") for name in ("d00", "d00_te")], Hints(), print
    )
    faults = [_read(data / f"tep/d{fault:02}_te.dat") for fault in range(1, 12)]
    return [Case(normal, [(each, np.arange(len(each.time)) >= TEP_ONSET) for each in faults])]


def skab(data: Path) -> list[Case]:
    files = [TableRecording(path).whole() for path in sorted(data.glob("skab/valve1/*.csv"))]
    rest = slice(SKAB_NORMAL_ROWS, None)
    return [Case(each.rows(slice(SKAB_NORMAL_ROWS)), [(each.rows(rest), labels[rest] > 0)]) for each, labels in files]


def normal_only(data: Path) -> dict[str, list[Case]]:
    def both_ways(one: Readings, other: Readings) -> list[Case]:
        return [Case(one, [_unattacked(other)]), Case(other, [_unattacked(one)])]

    year, free = _read(data / "batadal/BATADAL_dataset03.csv"), _read(data / "skab/anomaly-free/anomaly-free.csv")
    half, length = len(year.time) // 2, 1100  # about that of SKAB's other files
    cuts = [free.rows(slice(start, start + length)) for start in range(0, len(free.time) - length, length // 3)]
    return {
        "BATADAL's normal year, each half from the other": both_ways(
            year.rows(slice(half)), year.rows(slice(half, None))
        ),
        "Tennessee Eastman's normal files, each from the other": both_ways(
            _read(data / "tep/d00.dat"), _read(data / "tep/d00_te.dat")
        ),
        "SKAB's anomaly-free file, 700 rows from the 400 before": [
            Case(cut.rows(slice(SKAB_NORMAL_ROWS)), [_unattacked(cut.rows(slice(SKAB_NORMAL_ROWS, None)))])
            for cut in cuts
        ],
    }


def _fitted(normal: Readings, resolution: float | None = None) -> DataModel:
    return DataModel.fit(Sparse, dict.fromkeys(normal.names, SignalInfo(resolution=resolution)), normal, None)


def sparse(normal: Readings, resolution: float | None = None) -> Scorer:
    model = _fitted(normal, resolution)
    return lambda readings: np.max(model.start(readings).score(readings), axis=0)


def peer(name: str, normal: Readings) -> Scorer:
    varies = normal.matrix.std(0) > 0
    mean, scale = normal.matrix.mean(0)[varies], normal.matrix.std(0)[varies]
    kind = getattr(import_module(f"pyod.models.{PEERS[name]}"), name)
    detector = kind(contamination=PEERS_FALSE_SHARE).fit((normal.matrix[:, varies] - mean) / scale)
    return lambda rows: detector.decision_function((rows.matrix[:, varies] - mean) / scale) / detector.threshold_


def judged(learn: Callable[[Readings], Scorer], cases: Sequence[Case]) -> Metrics:
    recordings = []
    for normal, tests in cases:
        scorer = learn(normal)
        for readings, attacked in tests:
            score = scorer(readings)
            recordings.append(Labelled(readings.time, score, score >= 1, spans(attacked)))
    return evaluate(recordings)


def _accuracy(data: Path, peers: Sequence[str]) -> Iterator[Figure]:
    water = (
        batadal(data),
        "7 of 7, S 0.97, F1 0.94, at most 1 false episode",
        lambda m: f"{m.found} of {m.attacks}, S {m.s:.3f}, F1 {m.f1:.3f}, false episodes: {m.false_episodes}",
        lambda m: m.found == m.attacks and m.s >= 0.97 and m.f1 >= 0.94 and m.false_episodes <= 1,
    )
    targets = {
        "BATADAL": water,
        "Tennessee Eastman": (
            tep(data),
            "0.80, at most 1% false rows",
            lambda m: f"detection {m.recall:.3f}, {m.false_rate:.1%} false rows",
            lambda m: m.recall >= 0.8 and m.false_rate <= 0.01,
        ),
        "SKAB": (
            skab(data),
            "F1 0.80, at most 13% false rows",
            lambda m: f"F1 {m.f1:.3f}, {m.false_rate:.1%} false rows",
            lambda m: m.f1 >= 0.8 and m.false_rate <= 0.13,
        ),
    }
    for name, (cases, target, words, met) in targets.items():
        metrics = judged(sparse, cases)
        yield Figure(f"{name}: `sparse`", target, words(metrics), met(metrics))
        if name == "BATADAL":
            metrics = judged(partial(sparse, resolution=0.01), cases)
            yield Figure(f"{name}: `sparse` with `--resolution 0.01`", target, words(metrics), met(metrics))
        for each in peers:
            yield Figure(f"{name}: PyOD's {each}", "", words(judged(partial(peer, each), cases)))
    for name, cases in normal_only(data).items():
        metrics = judged(sparse, cases)
        yield Figure(
            f"`sparse` on {name}", "", f"{metrics.false_rate:.1%} false rows; episodes: {metrics.false_episodes}"
        )


def _cpu_s(work: Callable[[], object]) -> float:
    """The least of three."""
    spent = []
    for _ in range(3):
        began = time.process_time()
        work()
        spent.append(time.process_time() - began)
    return min(spent)


def _speed(data: Path, peers: Sequence[str]) -> Iterator[Figure]:
    ((normal, [(test, _)]),) = batadal(data)
    seconds = _cpu_s(lambda: _fitted(normal))
    yield Figure("`sparse`: fitting BATADAL's year", "under 1 s", f"{seconds:.2f} s", seconds < 1)
    rows = [test.rows(slice(row, row + 1)) for row in range(len(test.time))]
    long = Readings(test.names, *(np.concatenate([column] * 25) for column in test[1:]))
    scorers = {"": _fitted(normal).start(test).score} | {name: peer(name, normal) for name in peers}
    for how, target, blocks, few in (
        ("one at a time", 30_000, rows, rows[:300]),
        ("in batch", 500_000, [long], [test]),
    ):
        rates = {}
        for name, scorer in scorers.items():
            given = few if name else blocks
            rates[name] = sum(len(each.time) for each in given) / _cpu_s(lambda s=scorer, g=given: list(map(s, g)))
        others = "".join(f"; PyOD's {name}: {rates[name]:,.0f}" for name in peers)
        yield Figure(
            f"`sparse`: rows/s of 43 signals, {how}", f"{target:,}", f"{rates['']:,.0f}{others}", rates[""] >= target
        )


def measure() -> Iterator[Figure]:
    if "TANKLAB_DATA" not in os.environ:
        yield Figure("`sparse` on public data", "", "not measured: TANKLAB_DATA is not set")
        return
    data, peers = Path(os.environ["TANKLAB_DATA"]), list(PEERS) if find_spec("pyod") else []
    yield from _accuracy(data, peers)
    yield from _speed(data, peers)
