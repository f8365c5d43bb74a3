"""Judges a file by playing a drill with it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ..api import Result
from ..lab.drills import Plan, run_virtual
from ..lab.summary import headline
from .mark import Outcome
from .staging import Stage


def judge_drill(enter: Callable[[Stage, Path], Plan], stage: Stage, file: Path) -> Outcome:
    """Only the run that ends the check is kept: one that fails, or else the last."""
    plan, settings = enter(stage, file), stage.exercise.settings
    run = Result(run_virtual(plan))
    findings = [each.judge(run, plan.workspace.lab) for each in (*settings.expect, *stage.trial.expect)]
    happened = [headline(run.verdict)]
    happened += [f"At {alert.time_s:.1f} s, {alert.detector}: {alert.message}" for alert in run.alerts[:1]]
    if all(finding.passed for finding in findings) and stage.trial is not settings.trial[-1]:
        shutil.rmtree(run.folder)
        return Outcome(stage.trial.title, findings, happened)
    return Outcome(stage.trial.title, findings, happened, str(run.report()))
