"""Diagnosis in the lab: drills of random kinds, targets, sizes and starts, which the rules have never seen."""

from collections import Counter
from collections.abc import Callable
from random import Random

from common import RIGS, Figure, workspace_of

from tanklab.attacker.drill import Drill
from tanklab.core.description import Lab
from tanklab.lab.campaign.file import Case, Trial
from tanklab.lab.campaign.runner import Runner
from tanklab.lab.rules.causes import DRIFT, Labelled, labelled_trials
from tanklab.monitor.diagnosis.knowledge import (
    DRIFT_OR_PLANT_FAULT,
    OPEN_OVERRIDE,
    PLANT_FAULT,
    Knowledge,
    knowledge_for,
    learn,
)

ROUNDS = 4
LEVELS, TEMPERATURES, FLOWS = ("L1", "L2"), ("T1", "T2"), ("F1", "F2", "F3")
Script = dict[str, list[dict[str, object]]]
STEALTHY_S = 200


def scripts(random: Random) -> list[Script]:
    pick, uniform = random.choice, random.uniform

    def size(low: float, high: float) -> float:
        return low * (high / low) ** random.random()

    def signed(low: float, high: float) -> float:
        return pick((-1, 1)) * size(low, high)

    def attack(kind: str, signals: tuple[str, ...] = (), **more: object) -> Script:
        return {"attack": [{"kind": kind, **({"signal": pick(signals)} if signals else {}), **more}]}

    def fault(kind: str, signals: tuple[str, ...] = (), **more: object) -> Script:
        return {"fault": attack(kind, signals, **more)["attack"]}

    zone, sensors = pick((1, 2)), LEVELS + TEMPERATURES + FLOWS
    capture = attack("replay", zone=zone, value=uniform(20, 120))
    capture["attack"] += attack("force", ("V2",) if zone == 1 else ("V1", "P"), value=pick((0, 1)))["attack"]
    chips = [fault(kind, zone=zone) for kind in ("absent-adc", "stuck-conversion")]
    chips += [fault("i2c-error", zone=zone, value=uniform(0.5, 1)), fault("brownout", zone=zone, value=uniform(2, 4))]
    return [
        attack("bias", LEVELS, value=signed(5, 80)),
        attack("bias", TEMPERATURES, value=signed(0.5, 15)),
        attack("bias", FLOWS, value=signed(0.2, 1)),
        attack(pick(("min", "max", "zero")), sensors),
        pick(
            [
                attack("set", LEVELS, value=pick((uniform(30, 110), uniform(190, 240)))),
                attack("set", TEMPERATURES, value=pick((uniform(15, 32), uniform(37, 44)))),
                attack("set", FLOWS, value=uniform(3, 5)),
            ]
        ),
        attack("scale", sensors, value=pick((uniform(0.4, 0.85), uniform(1.15, 1.6)))),
        pick(
            [
                attack("noise", LEVELS, value=size(3, 15)),
                attack("noise", TEMPERATURES, value=size(0.15, 1)),
                attack("noise", FLOWS, value=size(0.1, 0.4)),
            ]
        ),
        attack("ramp", LEVELS, value=size(0.1, 2)),
        attack("ramp", LEVELS, value=-size(0.1, 2)),
        attack("ramp", TEMPERATURES, value=signed(0.01, 0.1)),
        attack("ramp", FLOWS, value=signed(0.004, 0.03)),
        *(attack("freeze", signals) for signals in (LEVELS, TEMPERATURES, FLOWS)),
        attack("drop", zone=pick((1, 2, None)), value=pick((1, uniform(0.3, 1)))),
        pick([attack("delay", zone=pick((1, 2, None)), value=size(0.08, 1)), fault("node-hang", zone=zone)]),
        attack("replay", sensors, value=uniform(10, 120)),
        attack("replay", zone=pick((1, 2)), value=uniform(10, 120)),
        capture,
        attack("setpoint", ("L1_low", "L1_high", "T2_target", "demand"), value=round(uniform(20, 34), 1)),
        fault(pick(("open", "short")), sensors),
        pick(chips),
        fault("leak", LEVELS, value=size(0.1, 0.8)),
        pick([fault("stuck-valve", ("V1", "V2")), fault("hand-valve", ("F1",))]),
        fault("weak-pump", ("P",), value=uniform(0.3, 0.8)),
        attack(pick(("surge", "stealthy-bias", "geometric")), LEVELS + TEMPERATURES, value=pick((-1000, 1000))),
    ]


def open_forces(random: Random) -> list[Script]:
    """The one kind of attack that no cause stands for."""
    full = {"V1": 1, "V2": 1, "P": 1, "H": 100}
    return [{"attack": [{"kind": "force", "signal": name, "value": random.choice((0, full[name]))}]} for name in full]


def trials_on(rig: int, source: Callable[[Random], list[Script]] = scripts, rounds: int = ROUNDS) -> list[Trial]:
    random, lab, trials = Random(rig), workspace_of(rig).lab, []
    for script in (script for _ in range(rounds) for script in source(random)):
        ((key, entries),) = script.items()
        start = random.uniform(30, 150) + 90 * (entries[0]["kind"] == "replay")
        span, duration = {"start": start}, start + 85
        if entries[0]["kind"] in ("surge", "stealthy-bias", "geometric"):
            span, duration = {"start": start, "end": start + STEALTHY_S, "withdraw": False}, start + STEALTHY_S + 30
        drill = Drill.model_validate({"duration": duration, key: [each | span for each in entries]})
        trials.append(Trial(Case("benchmark", "", drill.aimed(lab, "benchmark")), rig, random.randrange(2**40)))
    return trials


def accuracy(known: Knowledge, cases: list[Labelled], drills: int, forced: list[Labelled]) -> list[Figure]:
    """The merged name is right only for the drills that are labelled with it."""
    answers = [(cause, known.diagnose(symptoms).label) for cause, symptoms in cases]
    right = sum(answer == cause for cause, answer in answers)
    wrong = sum(answer not in (cause, None) for cause, answer in answers)
    alarms, named = Counter(cause for cause, _ in answers), Counter(a for cause, a in answers if a == cause)
    worst = min(alarms, key=lambda cause: named[cause] / alarms[cause])
    forces = Counter(known.diagnose(symptoms).label or "unknown" for _, symptoms in forced)
    everything = len(cases) + len(forced)
    return [
        Figure(
            f"Diagnoses that are right, of {len(cases)} alarms in {drills} drills",
            "at least 95%",
            f"{right / len(cases):.1%} (worst: {worst}, {named[worst]} of {alarms[worst]}; "
            f"{named[DRIFT_OR_PLANT_FAULT] / len(cases):.0%} are `{DRIFT_OR_PLANT_FAULT}`)",
            right >= 0.95 * len(cases),
        ),
        Figure("Diagnoses that are wrong", "at most 2%", f"{wrong / len(cases):.1%}", wrong <= 0.02 * len(cases)),
        Figure(
            f"An open `force`, which has no name: {len(forced)} alarms",
            "",
            ", ".join(f"{name} {count}" for name, count in forces.most_common())
            + f". With these, and any name for one as wrong: {right / everything:.1%} right, "
            f"{(wrong + len(forced) - forces['unknown']) / everything:.1%} wrong",
        ),
    ]


def refusals(lab: Lab, known: Knowledge, cases: list[Labelled]) -> Figure:
    refused = {}
    for name in sorted(known.examples.keys() - {DRIFT_OR_PLANT_FAULT, OPEN_OVERRIDE}):
        left_out = {name, DRIFT_OR_PLANT_FAULT} if name in (DRIFT, PLANT_FAULT) else {name}
        rest = {cause: examples for cause, examples in known.examples.items() if cause not in left_out}
        unaware = learn(lab, [], known.model_copy(update={"examples": rest}))
        unseen = [unaware.diagnose(symptoms).label for cause, symptoms in cases if cause in left_out]
        refused[name] = unseen.count(None) / len(unseen)
    shares = ", ".join(f"{cause} {share:.0%}" for cause, share in sorted(refused.items(), key=lambda each: each[1]))
    return Figure("Refused, of a cause left out of training", "most", shares, min(refused.values()) > 0.5)


def measure() -> list[Figure]:
    workspace = workspace_of(RIGS[0])
    trials = [trial for rig in RIGS for trial in trials_on(rig)]
    forces = [trial for rig in RIGS for trial in trials_on(rig, open_forces, rounds=2)]
    cases, forced = labelled_trials(workspace, trials, Runner()), labelled_trials(workspace, forces, Runner())
    known = knowledge_for(workspace.lab)
    assert known
    return [*accuracy(known, cases, len(trials), forced), refusals(workspace.lab, known, cases)]
