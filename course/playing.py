"""Judges a file by playing a drill with it."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from ..api import Result
from ..core.schedule import Task
from ..lab.drills import Plan, run_virtual
from ..lab.summary import headline
from .isolation import overdue
from .mark import Outcome
from .staging import Stage

_LOOK_EVERY_S = 1.0  # of plant time; a program's loop can be slow without being endless


def judge_drill(enter: Callable[[Stage, Path], Plan], stage: Stage, file: Path) -> Outcome:
    """Only the run that ends the check is kept: one that fails, or else the last."""
    plan, settings = enter(stage, file), stage.exercise.settings
    deadline = time.monotonic() + stage.limit_s

    def keep_time(now: float) -> None:
        if time.monotonic() > deadline:
            raise overdue(file, stage.limit_s)

    run = Result(run_virtual(plan, None, Task(keep_time, _LOOK_EVERY_S)))
    findings = [each.judge(run, plan.workspace.lab) for each in (*settings.expect, *stage.trial.expect)]
    happened = [headline(run.verdict)]
    happened += [f"At {alert.time_s:.1f} s, {alert.detector}: {alert.message}" for alert in run.alerts[:1]]
    if all(finding.passed for finding in findings) and stage.trial is not settings.trial[-1]:
        shutil.rmtree(run.folder)
        return Outcome(stage.trial.title, findings, happened)
    return Outcome(stage.trial.title, findings, happened, str(run.report()))
