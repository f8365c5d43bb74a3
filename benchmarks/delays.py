"""How soon attacks are caught, from random start times."""

from collections.abc import Iterator
from math import inf
from random import Random
from statistics import median

from common import Figure, on_each_rig, verdict_of, workspace_of

from tanklab.attacker.drill import Drill

TRIALS = 6  # on each rig
ATTACK_S = 120


def _attacks(random: Random) -> dict[tuple[str, float], list[dict[str, object]]]:
    def either(kind: str, signals: str, size: float) -> list[dict[str, object]]:
        return [{"kind": kind, "signal": random.choice(signals.split()), "value": random.choice((size, -size))}]

    level = random.choice(("L1", "L2"))
    forced_off = [{"kind": "force", "signal": name, "value": 0} for name in ("V1", "P")]
    return {
        ("5 mm level bias", 2): either("bias", "L1 L2", 5),
        ("frozen level", 10): [{"kind": "freeze", "signal": level}],
        # A replay this short repeats a few noisy readings, which gets past the check for a stuck register.
        ("frozen level with noise", 10): [{"kind": "replay", "signal": level, "value": 0.5}],
        ("level ramp of 0.2 mm/s", 30): either("ramp", "L1 L2", 0.2),
        ("1 K temperature bias", 5): either("bias", "T1 T2", 1),
        ("0.3 L/min flow bias", 10): either("bias", "F1 F2 F3", 0.3),
        ("concealed capture of zone 2", 15): [{"kind": "replay", "zone": 2}, *forced_off],
    }


def _delays(rig: int) -> list[tuple[tuple[str, float], float]]:
    random, workspace = Random(rig), workspace_of(rig)
    delays = []
    for _ in range(TRIALS):
        for case, attacks in _attacks(random).items():
            start = random.uniform(130, 600)
            drill = Drill(duration=start + ATTACK_S, attack=[{**attack, "start": start} for attack in attacks])
            delay = verdict_of(workspace, drill, random.randrange(2**32)).attacks[0].delay_s
            delays.append((case, inf if delay is None else delay))
    return delays


def _shipped(rig: int) -> list[tuple[float | None, int]]:
    """Per shipped attack drill, the warning before it became unsafe, and the number of alarms."""
    workspace = workspace_of(rig)
    drills = [workspace.drill(path) for path in workspace.drills.values()]
    results = []
    for verdict in (
        verdict_of(workspace, drill, rig) for drill in drills if drill.attack and not (drill.stealthy or drill.response)
    ):
        first = min((alarm.raised_s for alarm in verdict.alarms), default=inf)
        results.append((None if verdict.unsafe_at_s is None else verdict.unsafe_at_s - first, len(verdict.alarms)))
    return results


def measure() -> Iterator[Figure]:
    trials = on_each_rig(_delays)
    for case in dict(trials):
        delays = [delay for each, delay in trials if each == case]
        measured = f"{median(delays):.1f} s (worst of {len(delays)}: {max(delays):.1f} s)"
        yield Figure(f"Median delay: {case[0]}", f"at most {case[1]} s", measured, median(delays) <= case[1])
    shipped = on_each_rig(_shipped)
    warnings = [warning for warning, _ in shipped if warning is not None]
    measured = f"{sum(each > 0 for each in warnings)} of {len(warnings)} (least warning: {min(warnings):.0f} s)"
    yield Figure("Shipped drills that alarm before they become unsafe", "all", measured, min(warnings) > 0)
    single = sum(alarms == 1 for _, alarms in shipped)
    yield Figure("Shipped drills that give exactly one alarm", "", f"{single} of {len(shipped)}")
