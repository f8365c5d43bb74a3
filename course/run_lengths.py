"""Judges a student's sequential test on Gaussian noise, where the right answers are known."""

from math import ceil, sqrt
from numbers import Integral
from pathlib import Path

import numpy as np

from ..core.errors import LabError
from .exercise import Trial
from .isolation import defined_in
from .mark import Finding, Outcome

_LONGEST = 8  # mean lengths; a run outlasts that about once in 3,000
_STANDARD_ERRORS = 4.0


def _length(given: object, samples: int, place: str) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or not 1 <= int(given) <= samples:
        raise LabError(f"{place} gave {given!r:.40} for {samples} samples; count the samples used, from 1")
    return int(given)


def _near(lengths: list[int], known: float, spread: float, source: str, advice: tuple[str, str]) -> Finding:
    """`spread` is the standard deviation of one run's length, and `advice` is for too short and too long."""
    mean, slack = float(np.mean(lengths)), _STANDARD_ERRORS * spread / sqrt(len(lengths))
    text = f"mean length of {len(lengths)} runs: {mean:.4g} samples ({source}: {known:g} ± {float(f'{slack:.2g}'):g})"
    passed = abs(mean - known) <= slack
    return Finding(passed, text, "" if passed else advice[mean > known])


def judge_cusum(trial: Trial, seed: int, file: Path) -> Outcome:
    (first_alarm,) = defined_in(file, "first_alarm")
    case, lengths = trial.case, []
    samples = ceil(_LONGEST * case["length"])
    for residual in np.random.default_rng(seed).normal(case["mean"], 1, (int(case["runs"]), samples)):
        given = first_alarm(residual, case["threshold"])
        lengths.append(samples if given is None else _length(given, samples, f"{file}: first_alarm()"))
    advice = (
        "Too soon. Does each sample pay the allowance, and do you count from 1?",
        "Too late. Does the sum stop at zero, and do you watch both directions?",
    )
    # A run's length varies by no more than its mean.
    return Outcome(trial.title, [_near(lengths, case["length"], case["length"], "published", advice)])


def judge_sprt(trial: Trial, seed: int, file: Path) -> Outcome:
    (decide,) = defined_in(file, "decide")
    case, random = trial.case, np.random.default_rng(seed)
    runs, samples = int(case["runs"]), ceil(4 * _LONGEST * case["attacked_length"])
    lengths: dict[bool, list[int]] = {False: [], True: []}
    wrong = {False: 0, True: 0}
    # Shuffled, so that the order of the calls says nothing.
    for attacked in random.permutation([False, True] * runs).tolist():
        given = decide(random.normal(attacked * case["shift"], 1, samples), case["shift"], case["alpha"], case["beta"])
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise LabError(f"{file}: decide() gave {given!r:.40}; return whether it is an attack, and the samples used")
        wrong[attacked] += bool(given[0]) != attacked
        lengths[attacked].append(_length(given[1], samples, f"{file}: decide()"))
    findings = []
    advice = ("Too hasty. Check both bounds.", "Too slow. Stop at the first sample that reaches either bound.")
    for attacked, state, errors, rate in (
        (False, "normal", "false alarms", "alpha"),
        (True, "attacked", "misses", "beta"),
    ):
        # Wald's bounds keep the error rates under their aims, but a count of errors is itself noisy.
        most = case[rate] + _STANDARD_ERRORS * sqrt(case[rate] / runs)
        passed = wrong[attacked] / runs <= most
        text = (
            f"{state}: {wrong[attacked] / runs:.2%} {errors} ({rate} is {case[rate]:.0%}; by chance, up to {most:.1%})"
        )
        findings.append(Finding(passed, text, "" if passed else f"Which of the two bounds does {rate} mostly set?"))
        known = case[f"{state}_length"]
        near = _near(lengths[attacked], known, known, "long simulations", advice)
        findings.append(Finding(near.passed, f"{state}: {near.text}", near.advice))
    return Outcome(trial.title, findings)
