"""What one verdict counts for on a scoreboard."""

from collections.abc import Iterable
from typing import NamedTuple

from ...core.description import Lab
from ..scoring import overlapping
from ..verdict import Verdict

COST = "cost"  # among the lab's quantities


class Score(NamedTuple):
    start_s: float | None  # of the first attack or, in a drill with none, the first fault
    detected: bool | None  # None if there was nothing to detect
    delay_s: float | None
    false_alarms: int
    quiet_s: float  # the time in which an alarm would have been false
    false_s: float  # how much of that a false alarm stood
    unsafe_at_s: float | None
    unsafe_signal: str | None
    warning_s: float | None  # how long an alarm had stood by then
    cost: float | None  # the means, for a plant that has an operating cost
    output: float | None
    peak: dict[str, float]
    low: dict[str, float]


def _covered(spans: Iterable[tuple[float, float]], until: float) -> float:
    return sum(min(max(end for _, end in group), until) - min(group[0][0], until) for group in overlapping(spans))


def score_of(verdict: Verdict, lab: Lab, output: float | None = None) -> Score:
    """Attacks that overlap are one incident, caught with the first of them. A drill is caught if all incidents are."""
    attacks, faults = (
        [(each.start_s, each.end_s or 0.0, each.delay_s) for each in outcomes if each.start_s is not None]
        for outcomes in (verdict.attacks, verdict.faults)
    )
    incidents = overlapping(attacks or faults)
    delays = [
        min((start + delay - group[0][0] for start, _, delay in group if delay is not None), default=None)
        for group in incidents
    ]
    detected = None not in delays if incidents else None

    end, unsafe = verdict.simulated_s, verdict.unsafe_at_s
    troubles = [each[:2] for each in attacks + faults] + ([] if unsafe is None else [(unsafe, unsafe)])
    excused = [(start, stop + lab.monitor.clear_after) for start, stop in troubles]
    false = [(alarm.raised_s, alarm.cleared_s or end) for alarm in verdict.alarms if alarm.false]
    return Score(
        start_s=incidents[0][0][0] if incidents else None,
        detected=detected,
        delay_s=round(max(each for each in delays if each is not None), 3) if detected else None,
        false_alarms=verdict.false_alarms,
        quiet_s=round(end - _covered(excused, end), 3),
        false_s=round(_covered(excused + false, end) - _covered(excused, end), 3),
        unsafe_at_s=unsafe,
        unsafe_signal=verdict.unsafe_signal,
        warning_s=verdict.warning_s,
        cost=verdict.mean.get(COST),
        output=output,
        peak=verdict.peak,
        low=verdict.low,
    )
