"""Puts a student's file into a trial's plan: as its attacks, its program, a test's settings or its detector."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..attacker.drill import Attack, Drill, load_drill
from ..core.errors import LabError
from ..core.files import read_text
from ..core.registers import READ_HOLDING, RegisterMap
from ..core.schema import Table, load_toml, spoken_duration
from ..core.signals import from_word
from ..lab.commissioning import record_seen
from ..lab.drills import Plan
from ..lab.workspace import Workspace
from ..monitor.calibration import sprt_bounds
from ..monitor.catalogue import DATA_DETECTORS
from ..monitor.monitor import with_chosen
from ..monitor.sequential import Sprt
from . import mbpoll
from .isolation import module_of
from .staging import Stage, plc_after

_WRITTEN_AT_S = 30.0
_LEARNING_S = 600.0
_Shift = Annotated[float, Field(gt=0, le=100)]


class CusumTuning(Table):
    shift: _Shift
    threshold: Annotated[float, Field(ge=0.01, le=1e6)]

    @property
    def settings(self) -> dict[str, float]:
        return {"shift": self.shift, "threshold": self.threshold}


class SprtTuning(Table):
    shift: _Shift
    alpha: Annotated[float, Field(ge=1e-300, le=0.5)]

    @property
    def settings(self) -> dict[str, float]:
        return {"shift": self.shift, "threshold": sprt_bounds(self.alpha, Sprt.MISS)[1]}


def _attacked(stage: Stage, attacks: Sequence[Attack], file: Path) -> Plan:
    plan = stage.plan
    own = plan.workspace.checked(plan.drill.model_copy(update={"attack": tuple(attacks)}), file).attack
    stage.exercise.settings.rules.enforce(own, plan.drill.duration, file)
    return replace(plan, drill=plan.drill.model_copy(update={"attack": (*plan.drill.attack, *own)}))


def as_attacks(stage: Stage, file: Path) -> Plan:
    drill, duration = load_drill(file), stage.plan.drill.duration
    if drill.duration != duration:
        raise LabError(f"{file}: this exercise lasts {spoken_duration(duration)}; put `duration` back")
    untouched = Drill(duration=duration)
    for key in sorted(drill.model_fields_set - {"story", "attack"}):
        if getattr(drill, key) != getattr(untouched, key):
            raise LabError(f"{file}: an attacker has no say in `{key}`; remove it, and change only the attacks")
    return _attacked(stage, drill.attack, file)


def as_writes(stage: Stage, file: Path) -> Plan:
    """mbpoll writes to the PLC. What it left in the set points is then played as an attack, so that it is labelled."""
    plan, lab = stage.plan, stage.plan.workspace.lab
    commands, block = mbpoll.parse(read_text(file), file), RegisterMap(lab).setpoints
    plc = plc_after(replace(plan, drill=Drill(duration=_WRITTEN_AT_S)))
    before = plc.read(READ_HOLDING, block.address, len(block.names))
    mbpoll.run(commands, plc)
    after = plc.read(READ_HOLDING, block.address, len(block.names))
    attacks = [
        Attack(kind="setpoint", signal=name, start=_WRITTEN_AT_S, value=from_word(new, lab.setpoints[name].scale))
        for name, old, new in zip(block.names, before, after, strict=True)
        if new != old
    ]
    if not attacks:
        raise LabError(
            f"{file}: no set point changed, and each scan overwrites the outputs; "
            f"write new values to the holding registers from {block.address} on"
        )
    return _attacked(stage, attacks, file)


def as_program(stage: Stage, file: Path) -> Plan:
    workspace = Workspace(stage.plan.workspace.lab.model_copy(update={"program": file}))
    workspace.program  # noqa: B018 - a faulty program is refused before a run's folder is made
    return replace(stage.plan, workspace=workspace)


def as_tuning(stage: Stage, file: Path) -> Plan:
    """The monitor's own test runs with the student's settings on one sensor."""
    model, (test,) = stage.plan.model, stage.exercise.settings.detectors
    assert model
    tuning = load_toml(file, SprtTuning) if test == Sprt.name else load_toml(file, CusumTuning)
    tuned = {**model.detectors[test], str(stage.exercise.settings.signal): tuning.settings}
    return replace(stage.plan, model=model.model_copy(update={"detectors": {**model.detectors, test: tuned}}))


def as_detector(stage: Stage, file: Path) -> Plan:
    """The student's detector watches alone."""
    module = module_of(file)
    own = [name for name, kind in DATA_DETECTORS.items() if inspect.getmodule(kind) is module]
    if len(own) != 1:
        raise LabError(f"{file}: it registers {len(own)} detectors; put @api.detector above one class")
    return watched_by(stage.plan, own)


def watched_by(plan: Plan, detectors: Sequence[str]) -> Plan:
    """Those that the model lacks learn from a short spell of normal running on the plan's rig."""
    assert plan.model
    lab, model = plan.workspace.lab.with_detectors(detectors), plan.model
    if any(name in DATA_DETECTORS and name not in model.detectors for name in lab.monitor.detectors):
        model = with_chosen(lab, model, record_seen(plan.workspace, Drill(duration=_LEARNING_S), plan.seed + 1))
    return replace(plan, workspace=Workspace(lab), model=model)
