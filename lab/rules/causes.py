"""Labelled symptoms, from stored runs and from campaigns of drills."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

from ...attacker.drill import Attack, Drill
from ...attacker.faults import FAULT_KINDS, Fault
from ...core.description import Lab
from ...core.errors import LabError
from ...core.runs import Run
from ...monitor.diagnosis.diagnoser import Case, Casebook
from ...monitor.diagnosis.knowledge import DRIFT_OR_PLANT_FAULT, OPEN_OVERRIDE, PLANT_FAULT
from ...monitor.diagnosis.symptoms import Symptoms, completed, is_heated, is_level
from ...monitor.model import Model
from ...monitor.monitor import load_model
from ..campaign.file import Trial
from ..campaign.runner import Runner
from ..campaign.trials import fit_rig, on_rig
from ..drills import MODEL_FILE, Plan, run_virtual
from ..verdict import alerts_of, settings_of
from ..workspace import Workspace

Labelled = tuple[str, Symptoms]

DRIFT, REPLAY = "drift", "replay or concealed override"
# A stealthy attack is found, if at all, by the leap at its end.
_AFTERMATH_S = 5.0
_KINDS = {
    "spoof": ("set", "min", "max", "zero", "bias", "scale", "noise"),
    DRIFT: ("ramp", "surge", "stealthy-bias", "geometric"),
    DRIFT_OR_PLANT_FAULT: ("leak",),
    "frozen": ("freeze",),
    "lost frames": ("drop", "delay", "node-hang"),
    REPLAY: ("replay",),
    "set-point change": ("setpoint",),
    "sensor fault": ("open", "short", "absent-adc", "i2c-error", "stuck-conversion", "brownout"),
    PLANT_FAULT: ("stuck-valve", "weak-pump", "hand-valve"),
    OPEN_OVERRIDE: ("force",),
}
CAUSES = {kind: cause for cause, kinds in _KINDS.items() for kind in kinds}


def cause_of(lab: Lab, entries: Sequence[Attack | Fault]) -> str | None:
    """The name for what these do together, if they have one."""

    def named(entry: Attack | Fault) -> str | None:
        # To the PLC, a level that is made to sink is a leak, and a heated tank that drifts has a faulty heater.
        if entry.kind == "ramp" and (name := str(entry.signal)) in lab.sensors:
            mistakable = is_heated(lab, name) or (is_level(lab, name) and (entry.value or 0) < 0)
            return DRIFT_OR_PLANT_FAULT if mistakable else DRIFT
        return CAUSES.get(entry.kind)

    replayed = any(entry.kind == "replay" for entry in entries)
    causes = {named(entry) for entry in entries if not (replayed and entry.kind == "force")}
    return causes.pop() if len(causes) == 1 else None


def _cases(run: Run, lab: Lab) -> Iterator[Case]:
    if not (run.folder / MODEL_FILE).exists():
        raise LabError(f"{run.folder}: no monitor watched this run, so it has no alarms; name a drill's run")
    casebook = Casebook(lab, load_model(run.folder / MODEL_FILE, lab))
    alerts = alerts_of(run)
    # A run from the control room lacks the rows from before its drill, which the monitor had.
    noted = {alert.alarm: completed(alert.symptoms) for alert in alerts if alert.symptoms}
    alerts = [alert for alert in alerts if not alert.is_diagnosis]
    for rows in run.blocks("seen"):
        end_s = round(float(rows["time_s"][-1]), 3)
        due, alerts = [a for a in alerts if a.time_s <= end_s], [a for a in alerts if a.time_s > end_s]
        for event in casebook.take(rows, due):
            if isinstance(event, Case):
                yield event._replace(symptoms=noted.get(event.raised.alarm, event.symptoms))


def _running(run: Run, drill: Drill, moment_s: float) -> list[Attack | Fault]:
    labels = run.journal("labels")
    running: list[Attack | Fault] = []
    scripts: dict[str, Sequence[Attack | Fault]] = {"attack": drill.attack, "fault": drill.fault}
    for key, entries in scripts.items():
        moments = {(label[key], label["event"]): label["time_s"] for label in labels if key in label}
        for number, entry in enumerate(entries, 1):
            aftermath_s = _AFTERMATH_S * (entry in drill.stealthy)
            if moments.get((number, "start"), inf) <= moment_s < moments.get((number, "end"), inf) + aftermath_s:
                running.append(entry)
    # Footsteps are no part of what the process sensors show.
    return [each for each in running if not (isinstance(each, Fault) and FAULT_KINDS[each.kind].place == "floor")]


def labelled_alarms(run: Run, cause: str | None = None) -> Iterator[tuple[str, Case]]:
    """The run's alarms, each with `cause`, or else with the name for what its drill was doing when it was raised."""
    lab, drill = settings_of(run)
    for case in _cases(run, lab):
        is_setpoint = case.raised.group == "setpoint"
        entries = [
            each for each in _running(run, drill, case.raised.time_s) if (each.kind == "setpoint") == is_setpoint
        ]
        if label := cause or cause_of(lab, entries):
            yield label, case


def _first_alarm(rigs: Mapping[int, tuple[Workspace, Model]], cause: str | None, trial: Trial) -> Labelled | None:
    workspace, model = rigs[trial.rig_seed]
    with tempfile.TemporaryDirectory(prefix="tanklab-") as folder:
        run = run_virtual(Plan(workspace, "trial", trial.case.drill, model, trial.seed, Path(folder)))
        return next(((label, case.symptoms) for label, case in labelled_alarms(run, cause)), None)


def labelled_trials(
    workspace: Workspace, trials: Sequence[Trial], runner: Runner, cause: str | None = None
) -> list[Labelled]:
    """Runs the drills, for the first alarm of each. Those that raise none in time teach nothing."""
    seeds = sorted({trial.rig_seed for trial in trials})
    # The rules that are being added to may not be there yet.
    workspace = replace(workspace, lab=workspace.lab.without_rules())
    models = runner.map(partial(fit_rig, workspace, ()), seeds)
    rigs = {
        seed: (on_rig(workspace, seed, ()), Model.model_validate_json(model))
        for seed, model in zip(seeds, models, strict=True)
    }
    return [each for each in runner.map(partial(_first_alarm, rigs, cause), trials) if each]
