"""What an hour of stealthy spoofing does to the tanks, unseen by the standard monitor."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import RIGS, Figure, on_each_rig, workspace_of

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.drills import Plan, run_virtual
from tanklab.lab.verdict import alerts_of

START_S, ATTACK_S = 300, 3600
BANDS = {"L1": (130, 170), "T2": (35, 35)}
LOW, HIGH = -1000, 1000


class Outcome(NamedTuple):
    case: str
    outside: float  # until the first alarm
    silent: bool
    speed: float


def _play(rig: int, number: int, case: str, watched: str, *attacks: dict[str, object]) -> Outcome:
    workspace = workspace_of(rig)
    model = commissioned_model(workspace)
    workspace = replace(workspace, lab=workspace.lab.with_detectors([str(attacks[0].get("against", "standard"))]))
    drill = Drill(duration=START_S + ATTACK_S, attack=[{"kind": "surge", "start": START_S, **each} for each in attacks])
    with tempfile.TemporaryDirectory() as out:
        plan = Plan(workspace, "stealth", drill.aimed(workspace.lab, case), model, 100 * rig + number, Path(out))
        began = time.process_time()
        run = run_virtual(plan)
        speed = drill.duration / (time.process_time() - began)
        alarm_s = min((alert.time_s for alert in alerts_of(run)), default=inf)
        truth = np.concatenate(list(run.blocks("truth")))
    values = truth[watched][(truth["time_s"] >= START_S) & (truth["time_s"] <= alarm_s)]
    low, high = BANDS[watched]
    return Outcome(case, float(np.maximum(values - high, low - values).max(initial=0.0)), alarm_s == inf, speed)


def _attack_rig(rig: int) -> list[Outcome]:
    one, other = (LOW, HIGH) if rig % 2 else (HIGH, LOW)
    cases: list[tuple] = [
        ("level", "L1", {"signal": "L1", "value": one}),
        # Freed from every other test, and as near to the threshold as it can be held.
        ("bold", "L1", {"signal": "L1", "value": other, "margin": 0.06, "against": "conservation"}),
        ("level", "L1", {"kind": "stealthy-bias", "signal": "L1", "value": other}),
        ("level", "L1", {"kind": "geometric", "signal": "L1", "value": one}),
    ]
    if rig in RIGS[:2]:
        cases += [
            ("level", "L1", {"signal": "L2", "value": one}),
            ("both levels", "L1", {"signal": "L1", "value": one}, {"signal": "L2", "value": other}),
            ("temperature", "T2", {"signal": "T2", "value": one}),
            ("both temperatures", "T2", {"signal": "T1", "value": one}, {"signal": "T2", "value": one}),
        ]
    return [_play(rig, number, *case) for number, case in enumerate(cases)]


def measure() -> Iterator[Figure]:
    outcomes = on_each_rig(_attack_rig)

    def worst(*cases: str) -> tuple[float, int]:
        return max(found := [each.outside for each in outcomes if each.case in cases]), len(found)

    most, count = worst("level", "bold")
    what = "Unseen in an hour: L1 outside its band, one level spoofed"
    yield Figure(what, "at most 25 mm", f"{most:.1f} mm (worst of {count})", most <= 25)
    for case, words, unit in (
        ("both levels", "L1 outside its band, both levels", "mm"),
        ("temperature", "T2 off its set point, T2", "K"),
        ("both temperatures", "T2 off its set point, T1 and T2", "K"),
    ):
        most, count = worst(case)
        yield Figure(f"Unseen in an hour: {words} spoofed", "", f"{most:.1f} {unit} (worst of {count})")
    silent = [each.silent for each in outcomes]
    yield Figure("Stealthy attacks of an hour that raise no alarm", "", f"{sum(silent)} of {len(silent)}")
    for words, several in (("one sensor", False), ("two sensors", True)):
        speed = float(np.median([each.speed for each in outcomes if each.case.startswith("both") == several]))
        yield Figure(
            f"Virtual drill with a stealthy attack on {words}", "500 times", f"{speed:,.0f} times", speed > 500
        )
