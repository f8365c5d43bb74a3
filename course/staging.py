"""Sets a trial up: the shipped lab on the trial's rig, whatever lab file the student has."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ..attacker.drill import Drill
from ..core.description import Mock, shipped_lab
from ..core.registers import Registers
from ..core.schema import errors_of
from ..lab.bench import Bench
from ..lab.drills import Listeners, Plan, run_unpublished
from ..lab.media import Calls
from ..lab.site import MockSite
from ..lab.workspace import Workspace
from .exercise import SETTINGS, Exercise, Trial


@dataclass(frozen=True)
class Stage:
    exercise: Exercise
    trial: Trial
    plan: Plan
    limit_s: float


def workspace_on(rig: int) -> Workspace:
    lab = shipped_lab()
    if rig != lab.mock.rig_seed:
        # One hour to learn from, as a physical rig gets, so that a student's first check is not a long wait.
        lab = lab.model_copy(update={"mock": Mock(rig_seed=rig, commissioning_rounds=1)})
    return Workspace(lab)


def drill_of(exercise: Exercise, trial: Trial, workspace: Workspace) -> Drill:
    place = f"{exercise.folder / SETTINGS}: the trial {trial.title!r}"
    with errors_of(place):
        drill = Drill.model_validate({"story": trial.title, **exercise.settings.drill, **trial.drill})
        for expectation in (*exercise.settings.expect, *trial.expect):
            expectation.check_fits(workspace.lab, drill.duration)
    return workspace.checked(drill, place)


def plc_after(plan: Plan) -> Registers:
    """The PLC as the drill leaves it. Time stands still for it, so what a client should read is known exactly."""
    site = MockSite(plan.workspace, plan.drill, plan.seed, Calls(plan.workspace.lab))
    with tempfile.TemporaryDirectory() as scratch:
        unwatched = replace(plan, model=None, out=Path(scratch))
        run_unpublished(unwatched, Bench(site, plan.drill, plan.seed), "virtual", Listeners())
    return site.plc_client()
