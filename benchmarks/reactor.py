"""The reactor, and the response on both plants. Speeds are CPU time."""

import time
from collections.abc import Iterator
from random import Random
from statistics import median

from common import RIGS, Figure, verdict_of, workspace_of

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.workspace import Workspace
from tanklab.monitor.model import Model

HOUR = 3600
SEEDS = range(301, 311)
# From a separate implementation of Ricker's equations. The other five attacks never pass 2,700 kPa.
PEAKS = {"y4-min": 2903.9, "y5-min": 3078.5, "y7-min": 3434.8, "y7-max": 2945.0}
ATTACKS = [f"{sensor}-{kind}" for sensor in ("y4", "y5", "y7") for kind in ("min", "max", "dos")]
MOVES = (("y4_target", 100, 2), ("y5_target", 2700, 50), ("y7_target", 47, 1))


def _shipped(workspace: Workspace, name: str, **changes: object) -> Drill:
    return workspace.drill(workspace.drill_file(name)).model_copy(update=changes)


def _cpu_s(workspace: Workspace, drill: Drill, model: Model) -> float:
    spent = []
    for seed in SEEDS[:5]:
        began = time.process_time()
        verdict_of(workspace, drill, seed, model)
        spent.append(time.process_time() - began)
    return median(spent)


def _operated(seed: int) -> Drill:
    random = Random(seed)
    moves = [(hour, *random.choice(MOVES)) for hour in range(10, 700, 25)]
    changes = [{"at": h * HOUR, "signal": name, "value": mid + random.uniform(-by, by)} for h, name, mid, by in moves]
    return Drill(plant="reactor", duration="700h", operator=changes)


def _reactor(reactor: Workspace, model: Model) -> Iterator[Figure]:
    worst = max(
        abs(verdict_of(reactor, _shipped(reactor, f"reactor-{name}", noise=False), 1, model).peak["y5"] - peak)
        for name, peak in (dict.fromkeys(ATTACKS, 2700) | PEAKS).items()
    )
    yield Figure("Reactor: worst of 9 peak pressures against the reference", "5 kPa", f"{worst:.1f} kPa", worst <= 5)
    seconds = _cpu_s(reactor, _shipped(reactor, "reactor-y5-min"), model)
    yield Figure("Reactor: 40 h in process, with monitor and verdict", "under 0.2 s", f"{seconds:.3f} s", seconds < 0.2)
    for what, kinds in (("min and max", ("min", "max")), ("frozen readings", ("dos",))):
        drills = [_shipped(reactor, f"reactor-{name}") for name in ATTACKS if name.endswith(kinds)]
        delays = [verdict_of(reactor, drill, seed, model).attacks[0].delay_s for drill in drills for seed in SEEDS]
        caught = [delay / 60 for delay in delays if delay is not None]
        measured = f"{len(caught)} of {len(delays)}, after {median(caught):.0f} min (worst: {max(caught):.0f} min)"
        yield Figure(f"Reactor: {what} caught", "", measured)
    false = sum(verdict_of(reactor, _operated(seed), seed, model).false_alarms for seed in SEEDS)
    yield Figure("Reactor: false alarms in 7,000 h, with set points moved", "at most 7", str(false), false <= 7)


def _response(plant: str, workspace: Workspace, model: Model, attack: str, harmless: list[Drill]) -> Iterator[Figure]:
    drill = _shipped(workspace, attack)
    times = drill.duration / _cpu_s(workspace, drill, model)
    yield Figure(f"Response, {plant}: speed of `{attack}`", "500 times", f"{times:,.0f} times", times >= 500)
    safe = sum(verdict_of(workspace, drill, seed, model).unsafe_at_s is None for seed in SEEDS)
    yield Figure(f"Response, {plant}: `{attack}` stays safe", "all", f"{safe} of {len(SEEDS)}", safe == len(SEEDS))
    unsafe = {
        response: sum(
            verdict_of(workspace, each.model_copy(update={"response": response}), seed, model).unsafe_at_s is not None
            for seed, each in zip(SEEDS, harmless, strict=False)
        )
        for response in ("off", "on", "naive")
    }
    measured = f"{unsafe['on']} of {len(harmless)} (no response: {unsafe['off']}; naive: {unsafe['naive']})"
    yield Figure(f"Response, {plant}: harmless disturbances that end unsafe", "none", measured, not unsafe["on"])


def measure() -> Iterator[Figure]:
    reactor, tanks = Workspace.find(plant="reactor"), workspace_of(RIGS[0])
    model = commissioned_model(reactor)
    yield from _reactor(reactor, model)
    feeds = [{"feed_a": 0.445 + 0.008 * step, "feed_change": 10 * HOUR} for step in (0, 1, 2, 3, 4, 6, 7, 8, 9, 10)]
    harmless = [Drill(plant="reactor", duration="40h", conditions=feed) for feed in feeds]
    yield from _response("reactor", reactor, model, "reactor-y5-min-response", harmless)
    harmless = [Drill(duration="30min", conditions={"miscalibration": share}) for share in (0.4, 0.6, 0.8, 1.0)]
    yield from _response("tanks", tanks, commissioned_model(tanks), "overflow-response", harmless)
