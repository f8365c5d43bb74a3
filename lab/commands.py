"""What the drill commands do. `cli` imports this late, so that --help stays quick."""

import json
import re
import textwrap
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from ..attacker.drill import load_drill
from ..core.errors import LabError
from ..core.interrupts import until_interrupted
from ..core.runs import Run
from ..core.schema import spoken_duration
from ..monitor.catalogue import chosen
from ..monitor.checks import Stale
from ..monitor.model import Model
from ..monitor.monitor import load_model
from . import terminal
from .commissioning import commissioned_model
from .drills import MODEL_FILE, Listeners, Plan, run_virtual
from .report import write_report
from .summary import headline
from .verdict import Verdict, alerts_of, judge
from .workspace import Workspace

_LISTING_WIDTH = 79


def workspace_at(lab_file: Path | None, detectors: list[str] | None = None, plant: str | None = None) -> Workspace:
    workspace = Workspace.find(lab_file, plant)
    workspace = replace(workspace, lab=workspace.lab.with_detectors(detectors or ()))
    chosen(workspace.lab.monitor.detectors)
    if lab_file is None and workspace.lab_file:
        terminal.notice(f"Using {workspace.lab_file} from this folder.")
    return workspace


def detectors_in(model_file: Path | None) -> list[str] | None:
    """What to watch with, if this is a model of recordings: its detector, and the check that data still comes."""
    if model_file is None:
        return None
    from ..monitor.fitted import data_model

    model = data_model(model_file)
    return [model.detector, Stale.name] if model else None


def load_any_model(path: Path, workspace: Workspace, physics: Callable[[Workspace, None], Model]) -> Model:
    """A model of recordings needs the lab's `physics` around it."""
    from ..monitor.fitted import data_model

    lab = workspace.lab
    if (model := data_model(path)) is None:
        return load_model(path, lab)
    model.check_suits(lab, path)
    others = [name for name in lab.monitor.detectors if name != model.detector]
    around = physics(replace(workspace, lab=lab.with_detectors(others or [Stale.name])), None)
    return around.model_copy(update={"detectors": {**around.detectors, model.detector: model.parameters}})


def model_for(workspace: Workspace, model_file: Path | None) -> Model:
    if model_file:
        return load_any_model(model_file, workspace, model_for)
    words = "Teaching the monitor this rig from simulated normal running; this takes a few seconds, once."
    return commissioned_model(workspace, on_fit=lambda: terminal.notice(words))


def served_model(workspace: Workspace, model_file: Path | None) -> Model:
    """For a service, which may have water behind it: the named model, or the recorded one, or the mock rig's."""
    if model_file:
        return load_any_model(model_file, workspace, served_model)
    recorded = workspace.kept(MODEL_FILE, False)
    return model_for(workspace, recorded if workspace.lab.wired and recorded.exists() else None)


def list_drills(workspace: Workspace, as_json: bool) -> None:
    entries = []
    for name, path in (workspace.drills if workspace.chosen else workspace.all_drills).items():
        try:
            drill = load_drill(path)
        except LabError as error:
            terminal.notice(f"Left out: {error}")
            continue
        entries.append(
            {
                "name": name,
                "plant": drill.plant,
                "story": drill.story,
                "duration_s": drill.duration,
                "techniques": drill.techniques,
            }
        )
        if not as_json:
            print(f"{name:<26}{spoken_duration(drill.duration):<10}{', '.join(drill.techniques)}".rstrip())
            print(textwrap.fill(drill.story, _LISTING_WIDTH, initial_indent="    ", subsequent_indent="    "))
    if as_json:
        print(json.dumps(entries))


def folder_name(drill: str) -> str:
    return re.sub(r"[^\w-]+", "-", drill)[:60].strip("-") or "drill"


def plan_for(workspace: Workspace, name: str, seed: int, out: Path, pcap: bool, respond: bool = False) -> Plan:
    """The plan for a drill, as yet without a model. Its workspace is the one that the drill picks."""
    path = workspace.drill_file(name)
    drill = load_drill(path)
    workspace, drill = workspace.aim(drill.model_copy(update={"response": "on"}) if respond else drill, path)
    return Plan(workspace, folder_name(path.stem), drill, None, seed, out, pcap)


def announce(plan: Plan, how: str) -> None:
    terminal.notice(f"Running {plan.name} ({spoken_duration(plan.drill.duration)}){how}. {plan.drill.story}".strip())


def run_mock(plan: Plan, speed: float | None, model_file: Path | None) -> Run:
    """Virtual without a speed, live with one."""
    plan = replace(plan, model=model_for(plan.workspace, model_file))
    if speed not in (None, 1) and plan.workspace.lab.plc.external:
        terminal.notice("The lab file's PLC keeps its own time, so this runs at speed 1.")
        speed = 1.0
    announce(plan, "" if speed is None else " live" if speed == 1 else f" live, at {speed:g} times real time")
    with until_interrupted() as stop, terminal.ProgressBar(plan.drill.duration) as progress:
        if speed is not None:
            from .live import run_live

            listeners = Listeners(terminal.show_alert, terminal.show_label, progress.update, terminal.aside, stop)
            return run_live(plan, speed, listeners)
        run = run_virtual(plan, Listeners(progress=progress.update, stop=stop))
    terminal.show_timeline(run.journal("labels"), alerts_of(run))
    return run


def conclude(run: Run, as_json: bool) -> Verdict:
    verdict = judge(run)
    report = write_report(run, verdict)
    print(json.dumps(asdict(verdict)) if as_json else f"{headline(verdict)}\nReport: {report}")
    return verdict
