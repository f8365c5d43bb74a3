"""The worst undetected physical deviation, against the mean time between false alarms (Urbina et al. 2016)."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import exp, inf, sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..attacker.drill import Drill
from ..core.description import Lab
from ..core.errors import LabError
from ..core.schema import errors_of, known_name
from ..monitor.catalogue import STANDARD_NAME, chosen
from ..monitor.checks import Range, Setpoint
from ..monitor.conservation import Conservation
from ..monitor.detector import LabDetector
from ..monitor.evidence import Floats
from ..monitor.model import Model
from ..monitor.monitor import Monitor
from ..monitor.sequential import CEILING, Cusum, ResidualTest, Sprt, Stateless
from .campaign.intervals import Estimate, rate
from .campaign.runner import Runner
from .commissioning import commissioning_drill, record_seen
from .drills import Plan, run_virtual
from .verdict import alerts_of, judge
from .workspace import Workspace

COMPARED = (Range.name, Stateless.name, Sprt.name, Cusum.name, STANDARD_NAME)
FEWEST_ALARMS = 5  # for a rate to count as measured
_STEP = 0.005
LEVELS = np.arange(1, round(CEILING / _STEP)) * _STEP  # thresholds, as shares of the fitted ones
_FITTED = round(1 / _STEP) - 1
_TAIL_ALARMS, _RARE_ALARMS = 40, 8  # in all the normal running, at the two thresholds that are chosen from it
_NORMAL_SEEDS = 2**62  # apart from the attacks' seeds, and from the recording's
_Z = 1.96
_LARGEST_EXPONENT = 100.0


class Tally(NamedTuple):
    """At each of LEVELS: the false alarms, and the seconds in which one could have begun."""

    alarms: Floats
    quiet_s: Floats


class Spell(NamedTuple):
    """One run's true extremes until its first alarm, and whether the attack was over by then."""

    low: float
    high: float
    silent: bool


@dataclass(frozen=True)
class Point:
    detector: str
    threshold: float  # as a share of the fitted one
    false_alarms: int
    basis: str  # of the time between them: measured, extrapolated, or bound
    between_false_alarms_s: Estimate
    deviation: Estimate  # the mean over runs, of each one's worst
    worst: float
    silent_runs: int
    runs: int


@dataclass(frozen=True)
class Tradeoff:
    plant: str
    drill: str
    spoofed: list[str]
    signal: str
    unit: str
    attack_s: float
    normal_s: float
    unsafe_at: float | None  # the deviation that reaches an unsafe mark
    points: list[Point]


def _adjustable(kind: type[LabDetector]) -> bool:
    return issubclass(kind, ResidualTest | Conservation)


def with_thresholds(model: Model, detector: str, share: float) -> Model:
    scaled = {
        kind.name: {key: {**each, "threshold": share * each["threshold"]} for key, each in own.items()}
        for kind in chosen([detector])
        if _adjustable(kind) and (own := model.detectors[kind.name])
    }
    return model.model_copy(update={"detectors": model.detectors | scaled})


def tally(time: Floats, score: Floats, clear_after: float) -> Tally:
    """Findings less than `clear_after` apart are one alarm, as they are to the monitor."""
    alarms, quiet_s = np.zeros(len(LEVELS)), np.full(len(LEVELS), float(time[-1] - time[0]))
    end = time[-1]
    for index, level in enumerate(LEVELS):
        time, score = time[loud := score >= level], score[loud]
        if not len(time):
            break
        pauses = np.diff(time, append=end)
        alarms[index] = 1 + (pauses[:-1] > clear_after).sum()
        quiet_s[index] -= np.minimum(pauses, clear_after).sum()
    return Tally(alarms, quiet_s)


def _tally_normal(workspace: Workspace, model: Model, seed: int) -> dict[str, Tally]:
    lab = workspace.lab.with_detectors(COMPARED)
    rows = record_seen(workspace, commissioning_drill(workspace), seed)
    monitor = Monitor(lab, model, without=[Setpoint.name])
    monitor.process(rows)
    highest = {}
    for detector in monitor.detectors:
        score = np.max(np.reshape(monitor.scores[detector.name], (-1, len(rows))), axis=0, initial=0.0)
        highest[detector.name] = score if _adjustable(type(detector)) else np.where(score >= 1, inf, 0.0)
    scores = {name: [highest[kind.name] for kind in chosen([name]) if kind.name in highest] for name in COMPARED}
    return {name: tally(rows["time_s"], np.max(each, axis=0), lab.monitor.clear_after) for name, each in scores.items()}


def _last_with(counts: Tally, alarms: int) -> int:
    """The highest level with that many alarms, or else with the most."""
    return int(np.flatnonzero(counts.alarms >= min(alarms, counts.alarms.max()))[-1])


def between_false_alarms(counts: Tally, index: int) -> tuple[str, Estimate]:
    """Counted where there are enough. Beyond that, the alarms' peaks are taken to have an exponential tail."""
    base = _last_with(counts, _TAIL_ALARMS)
    alarms, peaks = int(counts.alarms[index]), float(counts.alarms[base])
    if alarms < FEWEST_ALARMS <= peaks and index > base:
        mean_excess = (counts.alarms[base:].sum() / peaks - 0.5) * _STEP
        reach = (LEVELS[index] - LEVELS[base]) / mean_excess
        # Both the number of peaks and their mean excess are uncertain by one part in its root.
        doubt = _Z * sqrt((1 + reach**2) / peaks)
        times = (counts.quiet_s[base] / peaks * exp(min(reach + by, _LARGEST_EXPONENT)) for by in (0, -doubt, doubt))
        return "extrapolated", Estimate(*map(float, times))
    often = rate(alarms, float(counts.quiet_s[index]))
    seconds = Estimate(*(1 / each if each else None for each in (often.value, often.high, often.low)))
    return "measured" if alarms else "bound", seconds


def _levels_for(detector: str, counts: Tally) -> list[int]:
    if not any(map(_adjustable, chosen([detector]))) or not counts.alarms.any():
        return [_FITTED]
    rare = _last_with(counts, _RARE_ALARMS)
    return sorted({_last_with(counts, _TAIL_ALARMS), rare, (rare + _FITTED) // 2, _FITTED})


def play(workspace: Workspace, model: Model, drill: Drill, signal: str, job: tuple[str | None, float, int]) -> Spell:
    """`job` is the detector to hide from or None for no attack, its threshold, and the seed."""
    detector, share, seed = job
    attacks = [
        each.model_copy(update={"against": (detector,)}) if each in drill.stealthy else each for each in drill.attack
    ]
    drill = drill.model_copy(update={"attack": tuple(attacks) if detector else ()})
    workspace = replace(workspace, lab=workspace.lab.with_detectors([detector or STANDARD_NAME]))
    with tempfile.TemporaryDirectory(prefix="tanklab-") as folder:
        aware = with_thresholds(model, detector, share) if detector else None
        run = run_virtual(Plan(workspace, "tradeoff", drill, aware, seed, Path(folder)))
        alarm_s = min((alert.time_s for alert in alerts_of(run) if alert.group == "process"), default=inf)
        over_s = max((each.end_s or 0.0 for each in judge(run).attacks), default=0.0)
        blocks = [values for rows in run.blocks("truth") if len(values := rows[signal][rows["time_s"] <= alarm_s])]
        return Spell(float(min(map(np.min, blocks))), float(max(map(np.max, blocks))), alarm_s >= over_s)


def _mean(values: Sequence[float]) -> Estimate:
    """With Student's interval."""
    if len(values) < 2:
        return Estimate(values[0])
    mean, reach = fmean(values), float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / sqrt(len(values))
    return Estimate(mean, max(mean - reach, 0.0), mean + reach)


def _spoofed(lab: Lab, drill: Drill) -> Iterator[str]:
    for attack in drill.stealthy:
        yield from [attack.signal] if attack.signal else lab.sensors_in(attack.zone or 0)


def measured_signal(plan: Plan, signal: str | None) -> str:
    """The one named, or else the first spoofed sensor that has an unsafe mark, or else the first."""
    lab = plan.workspace.lab
    if not (spoofed := list(_spoofed(lab, plan.drill))):
        raise LabError(f"{plan.name}: this drill has no stealthy attack; name one that has, or none")
    if signal:
        with errors_of("--signal"):
            return known_name(signal, lab.sensors, "sensor")
    return next((name for name in spoofed if np.isfinite(lab.sensors[name].safe).any()), spoofed[0])


def trade_off(plan: Plan, model: Model, signal: str, runs: int, rounds: int, runner: Runner) -> Tradeoff:
    workspace, drill, lab = plan.workspace, plan.drill, plan.workspace.lab
    normal_seeds = [_NORMAL_SEEDS + (plan.seed + n) % _NORMAL_SEEDS for n in range(rounds)]
    tallies = runner.map(partial(_tally_normal, workspace, model), normal_seeds)
    counts = {name: Tally(*np.sum([each[name] for each in tallies], axis=0)) for name in COMPARED}
    settings = [(name, index) for name in COMPARED for index in _levels_for(name, counts[name])]

    seeds = range(plan.seed, plan.seed + runs)
    jobs: list[tuple[str | None, float, int]] = [(None, 1.0, seed) for seed in seeds]
    jobs += [(name, float(LEVELS[index]), seed) for name, index in settings for seed in seeds]
    spells = runner.map(partial(play, workspace, model, drill, signal), jobs)
    honest, *attacked = (spells[start : start + runs] for start in range(0, len(spells), runs))

    points = []
    for (name, index), own in zip(settings, attacked, strict=True):
        beyond = [max(it.high - band.high, band.low - it.low, 0.0) for it, band in zip(own, honest, strict=True)]
        # An alarm, true or false, cuts a run short. Those that met none show what the attack can do.
        unseen = [deviation for deviation, spell in zip(beyond, own, strict=True) if spell.silent]
        alarms = int(counts[name].alarms[index])
        basis, between = between_false_alarms(counts[name], index)
        share, deviation = round(float(LEVELS[index]), 3), _mean(unseen or beyond)
        points.append(Point(name, share, alarms, basis, between, deviation, max(beyond), len(unseen), runs))

    low, high = lab.sensors[signal].safe
    rose = sum(spell.high - honest[0].high - honest[0].low + spell.low for own in attacked for spell in own) > 0
    to_unsafe = high - fmean(each.high for each in honest) if rose else fmean(each.low for each in honest) - low
    return Tradeoff(
        plant=lab.plant,
        drill=plan.name,
        spoofed=list(dict.fromkeys(_spoofed(lab, drill))),
        signal=signal,
        unit=lab.sensors[signal].unit,
        attack_s=max(each.duration or min(each.end or inf, drill.duration) - each.start for each in drill.stealthy),
        normal_s=rounds * commissioning_drill(workspace).duration,
        unsafe_at=to_unsafe if to_unsafe < inf else None,
        points=points,
    )
