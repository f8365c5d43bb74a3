"""Sums a campaign's results up by detector and by drill, for the terminal, as CSV and as JSON."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...core.schema import spoken_duration
from ..outputs import print_table
from .conduct import Result
from .intervals import Estimate, middle, rate, share
from .score import Score

Key = TypeVar("Key", bound=Hashable)
_HOUR_S = 3600.0


class Line(NamedTuple):
    detector: str
    drill: str | None  # None for all together
    parameters: str | None
    runs: int
    failed: int
    attacked: int
    detection_rate: Estimate
    delay_s: Estimate  # the median, of those caught
    false_alarms: int
    false_alarms_per_h: Estimate
    time_in_false_alarm: float  # as a share of the quiet time
    unsafe: Estimate
    unsafe_unwarned: Estimate
    cost: float | None

    @property
    def merit(self) -> float:
        """An alarm that is always on catches everything, and merits nothing."""
        return (self.detection_rate.value or 0.0) - self.time_in_false_alarm

    def as_row(self) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for name, value in self._asdict().items():
            if isinstance(value, Estimate):
                row |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
            else:
                row[name] = value
        return row


class Scoreboard(NamedTuple):
    detectors: list[Line]  # the best first
    drills: list[Line]


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def _line(results: Sequence[Result], drill: str | None = None, parameters: str | None = None) -> Line:
    scored = [(result.trial.seed, result.score) for result in results if isinstance(result.score, Score)]

    def those(wanted: Callable[[Score], object]) -> tuple[list[Score], float]:
        """And their worth: trials with one seed share their noise, and together count as one."""
        seeds = [seed for seed, score in scored if wanted(score)]
        return [score for _, score in scored if wanted(score)], len(set(seeds)) / max(len(seeds), 1)

    scores, worth = those(lambda _: True)
    attacked, worth_attacked = those(lambda score: score.detected is not None)
    caught, worth_caught = those(lambda score: score.detected)
    unsafe = [score for score in scores if score.unsafe_at_s is not None]
    false_alarms, quiet_s = sum(score.false_alarms for score in scores), sum(score.quiet_s for score in scores)
    costs = [score.cost for score in scores if score.cost is not None]
    return Line(
        detector=results[0].detector,
        drill=drill,
        parameters=parameters,
        runs=len(scores),
        failed=len(results) - len(scores),
        attacked=len(attacked),
        detection_rate=share(len(caught), len(attacked), worth_attacked),
        delay_s=middle([score.delay_s or 0.0 for score in caught], worth_caught),
        false_alarms=false_alarms,
        false_alarms_per_h=rate(false_alarms, quiet_s / _HOUR_S, worth),
        time_in_false_alarm=sum(score.false_s for score in scores) / quiet_s if quiet_s else 0.0,
        unsafe=share(len(unsafe), len(scores), worth),
        unsafe_unwarned=share(sum(score.warning_s is None for score in unsafe), len(scores), worth),
        cost=fmean(costs) if costs else None,
    )


def scoreboard(results: Sequence[Result]) -> Scoreboard:
    overall = [_line(group) for group in grouped(results, lambda result: result.detector).values()]
    # A detector that failed on some drills was not tried on the same ones as the rest.
    overall.sort(key=lambda line: (line.failed, -line.merit, line.false_alarms, line.delay_s.value or 0.0))
    by_drill = grouped(results, lambda result: (result.trial.case[:2], result.detector))
    cases = dict.fromkeys(case for case, _ in by_drill)
    return Scoreboard(overall, [_line(by_drill[case, best.detector], *case) for case in cases for best in overall])


def trial_row(result: Result) -> dict[str, Any]:
    (case, rig_seed, seed), score = result.trial, result.score
    row = {"drill": case.name, "parameters": case.parameters, "rig_seed": rig_seed, "seed": seed}
    row |= {"detector": result.detector, "file": result.file, "error": None}
    if not isinstance(score, Score):
        return row | {"error": score.reason}
    for name, value in score._asdict().items():
        row |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    return row


def _spoken(estimate: Estimate, spell: Callable[[float], str]) -> str:
    value, low, high = estimate
    if value is None:
        return "-"
    if low is None or high is None:
        return spell(value)
    unit = spell(high).lstrip("<>0123456789.")
    dash = " to " if spell(high).startswith(("<", ">")) else "-"
    return f"{spell(value)}\n{spell(low).removesuffix(unit)}{dash}{spell(high)}"


def percent(value: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<0.1%" if 0 < value < 0.001 else ">99.9%" if 0.999 < value < 1 else f"{100 * value:.3g}%"


def show(board: Scoreboard) -> None:
    print_table(
        ("#", "detector", "caught", "median\ndelay", "false alarms\nan hour", "unsafe", "unsafe with\nno alarm"),
        (
            (
                str(rank),
                line.detector + (f"\n({line.failed} failed)" if line.failed else ""),
                _spoken(line.detection_rate, percent),
                _spoken(line.delay_s, spoken_duration),
                _spoken(
                    line.false_alarms_per_h,
                    lambda value: np.format_float_positional(value, 2, fractional=False, trim="-"),
                ),
                _spoken(line.unsafe, percent),
                _spoken(line.unsafe_unwarned, percent),
            )
            for rank, line in enumerate(board.detectors, 1)
        ),
        words=2,
    )
