"""Locating sources among faulty sensors, against the two baselines, and following an intruder in the lab."""

import time
from collections.abc import Callable, Iterator, Sequence
from statistics import median

from common import RIGS, Figure, verdict_of, workspace_of
from scenes import Scene, precision_and_recall, scene

from tanklab.lab.commissioning import commissioned_model
from tanklab.monitor.locating.baselines import maximum_likelihood, trualarm
from tanklab.monitor.locating.layout import Layout
from tanklab.monitor.locating.mining import Source, locate
from tanklab.monitor.locating.search import Settings

# The method's constants were set on seeds under 100.
SEEDS = range(1000, 1200)
SPACING, DECAY, THRESHOLD = 1.0, 1.0, 20.0
OTHER_SCENES = {
    "sensors placed at random": {"layout": "random"},
    "five sources": {"sources": 5},
    "half the decay length": {"decay": 0.5},
}


def _places(sources: list[Source]) -> list[complex]:
    return [complex(each.x, each.y) for each in sources]


def intrumine(given: Scene) -> list[complex]:
    return _places(locate(Layout(given.sensors), given.readings).sources)


def intrumine_told(given: Scene) -> list[complex]:
    told = Settings(decay=DECAY, threshold=THRESHOLD, spacing=SPACING)
    return _places(locate(Layout(given.sensors), given.readings, told).sources)


def ml(given: Scene) -> list[complex]:
    layout = Layout(given.sensors)
    return _places(maximum_likelihood(layout, given.readings, SPACING, DECAY, THRESHOLD, len(given.sources)))


def tru(given: Scene) -> list[complex]:
    return _places(trualarm(Layout(given.sensors), given.readings, SPACING, DECAY, THRESHOLD))


def _pair(scores: tuple[float, float]) -> str:
    return "{:.2f} / {:.2f}".format(*scores)


def _cpu_s(method: Callable[[Scene], object], scenes: Sequence[Scene]) -> float:
    def once(given: Scene) -> float:
        began = time.process_time()
        method(given)
        return time.process_time() - began

    return median(map(once, scenes))


def _accuracy() -> Iterator[Figure]:
    for faulty, target in ((0.2, 0.9), (0.4, 0.75)):
        scenes = [scene(seed, faulty) for seed in SEEDS]
        ours, by_ml, by_tru = (precision_and_recall(method, scenes) for method in (intrumine, ml, tru))
        measured = f"{_pair(ours)} (ML {_pair(by_ml)}, TruAlarm {_pair(by_tru)})"
        yield Figure(f"Locating, {faulty:.0%} faulty: precision / recall", f"{target}", measured, min(ours) >= target)
    for name, change in OTHER_SCENES.items():
        both = [precision_and_recall(intrumine, [scene(seed, f, **change) for seed in SEEDS[:100]]) for f in (0.2, 0.4)]
        yield Figure(f"Locating, 20% and 40% faulty, {name}", "", " and ".join(map(_pair, both)))
    found = sum(len(intrumine(scene(seed, faulty, sources=0))) for seed in SEEDS for faulty in (0.2, 0.4))
    yield Figure(f"Sources reported in {2 * len(SEEDS)} such scenes with none", "", str(found))


def _speed() -> Iterator[Figure]:
    large = [scene(seed, 0.2, sources=50, side=100) for seed in SEEDS[:9]]
    ours = _cpu_s(intrumine, large)
    measured = f"{ours:.3f} s, at {_pair(precision_and_recall(intrumine, large))}"
    yield Figure("Locating 50 sources among 10,000 sensors", "under 1 s", measured, ours < 1)
    told = _cpu_s(intrumine_told, large)
    measured = f"{told:.3f} s, at {_pair(precision_and_recall(intrumine_told, large))}"
    yield Figure("The same, told what the baselines are", "", measured)
    for name, method in (("ML", ml), ("TruAlarm", tru)):
        theirs = _cpu_s(method, large)
        for how, took in (("told nothing", ours), ("told the same", told)):
            measured = f"{took / theirs:.2f} (of {theirs:.3f} s)"
            yield Figure(f"Its time over {name}'s, {how}", "0.2", measured, 5 * took <= theirs)
    growth = _cpu_s(intrumine, [scene(seed, 0.2, sources=500, side=316) for seed in SEEDS[:3]]) / ours
    yield Figure("With ten times the sensors and sources", "linear", f"{growth:.0f} times as long", growth < 15)


def _in_the_lab() -> Iterator[Figure]:
    walks, pumps, errors, false = [], [], [], 0
    for rig in RIGS:
        workspace = workspace_of(rig).with_floor()
        model = commissioned_model(workspace)
        walk, pump, normal = (workspace.drill(workspace.drills[name]) for name in ("intruder", "hidden-pump", "normal"))
        verdict = verdict_of(workspace, walk, rig, model)
        walks.append(verdict.faults[0].delay_s)
        standing = [each for each in verdict.sources if each["time_s"] < walk.fault[1].end][-1]
        errors.append(abs(complex(standing["x"], standing["y"]) - complex(*walk.fault[0].path[-1])))
        pumps.append(verdict_of(workspace, pump, rig, model).attacks[0].delay_s)
        false += verdict_of(workspace, normal.model_copy(update={"duration": 3600.0}), rig, model).false_alarms
    for what, delays in (("intruder", walks), ("hidden-pump", pumps)):
        caught = [delay for delay in delays if delay is not None]
        measured = f"{len(caught)} of {len(delays)}, within {max(caught, default=0):.1f} s"
        placed = f", placed within {max(errors):.2f} m" if delays is walks else ""
        yield Figure(f"The drill `{what}`: rigs on which it is caught", "", measured + placed, caught == delays)
    yield Figure(f"False alarms in {len(RIGS)} h with the floor sensors", "", str(false))


def measure() -> Iterator[Figure]:
    yield from _accuracy()
    yield from _speed()
    yield from _in_the_lab()
