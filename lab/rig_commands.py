"""What the commands for a physical rig do. With --mock they are rehearsed on the emulated one."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from math import isfinite
from pathlib import Path

import typer

from ..attacker.drill import Drill
from ..core.calibration import CALIBRATION_FILE, Calibration, load_calibration
from ..core.errors import LabError
from ..core.files import replace_text
from ..core.interrupts import until_interrupted
from ..core.runs import Run
from ..core.schema import spoken_duration
from ..monitor.model import Model
from ..monitor.monitor import load_model
from ..node.inspection import run_checks
from . import terminal
from .bench import Bench
from .calibrating import Calibrator
from .capture import Capture
from .commands import announce, conclude, load_any_model, workspace_at
from .commissioning import COMMISSIONING_DRILL, commissioning_drill, fit_to_run
from .doctor import check_calibrated, lab_checks, moving_checks
from .drills import MODEL_FILE, Listeners, Plan, run_unpublished
from .live import run_published
from .manual import Hands
from .readiness import make_ready
from .sockets import Sockets
from .water import PhysicalSite, RehearsalSite, WaterSite
from .workspace import Workspace


@dataclass(frozen=True)
class Rig:
    workspace: Workspace
    rehearsal: bool

    def __post_init__(self) -> None:
        self.workspace.lab.require_hardware()

    def file(self, name: str) -> Path:
        return self.workspace.kept(name, self.rehearsal)

    @property
    def calibration(self) -> Calibration:
        return load_calibration(self.file(CALIBRATION_FILE), self.workspace.lab)

    def model(self, named: Path | None) -> Model:
        if named:
            return load_any_model(named, self.workspace, lambda rest, _: replace(self, workspace=rest).model(None))
        if not (path := self.file(MODEL_FILE)).exists():
            raise LabError(f"the monitor has not learned this rig, as there is no {path}; run tanklab record first")
        return load_model(path, self.workspace.lab)

    @contextmanager
    def site(self, seed: int = 1, drill: Drill | None = None, pcap: bool = False) -> Iterator[WaterSite]:
        if self.rehearsal:
            yield RehearsalSite(self.workspace, self.calibration, seed, drill)
            return
        with ExitStack() as stack:
            yield PhysicalSite(Sockets(self.workspace.lab, stack, capture=Capture() if pcap else None))


def rig_at(lab_file: Path | None, rehearsal: bool) -> Rig:
    return Rig(workspace_at(lab_file), rehearsal)


class _Keyboard:
    """The person at the rig. In a rehearsal, each question offers what they would have measured."""

    def __init__(self, site: WaterSite) -> None:
        self._rehearsal = site if isinstance(site, RehearsalSite) else None

    def read(self, name: str, question: str) -> float:
        return _ask_number(question, self._rehearsal.true_value(name) if self._rehearsal else None)

    def get_jug(self, name: str, words: str) -> None:
        typer.prompt(f"{words}, then press Enter", default="", show_default=False, err=True)
        if self._rehearsal:
            self._rehearsal.hold_jug(name)

    def read_jug(self, question: str) -> float:
        return _ask_number(question, self._rehearsal.jug_ml if self._rehearsal else None)


def _ask_number(question: str, offer: float | None) -> float:
    def number(typed: str) -> float:
        try:
            if isfinite(value := float(typed.replace(",", "."))):
                return value
        except ValueError:
            pass
        raise typer.BadParameter("type a number, without its unit")

    return float(typer.prompt(question, None if offer is None else f"{offer:.1f}", value_proc=number, err=True))


def _may_move() -> bool:
    try:
        return typer.confirm("The pump, valves and heater will run. Is the rig filled, armed and watched?", err=True)
    except typer.Abort:
        return False


def doctor(rig: Rig) -> bool:
    stop = threading.Event()
    with rig.site() as site:
        failed = run_checks(lab_checks(site, rig.calibration, stop))
        if any(what.startswith("node") for what in failed) or not _may_move():
            terminal.notice("Nothing was moved, so the wiring is untested.")
        else:
            with until_interrupted() as stop:
                failed += run_checks(moving_checks(site, stop, terminal.notice))
    return not failed


def calibrate(rig: Rig, zero: bool) -> None:
    if not zero and not _may_move():
        raise LabError("calibration moves water, so nothing was done; answer y when the rig is ready")
    with rig.site() as site:
        calibrator = Calibrator(site.lab, Hands(site, threading.Event()), _Keyboard(site), terminal.notice)
        calibration = calibrator.zero(rig.calibration) if zero else calibrator.everything()
    path = rig.file(CALIBRATION_FILE)
    replace_text(path, calibration.model_dump_json(indent=1))
    # scp carries the mode over, and the node runs as another user.
    path.chmod(0o644)
    for name, correction in calibration.sensors.items():
        print(f"{name}: gain {correction.gain:.3f}, offset {correction.offset:+.2f} {site.lab.sensors[name].unit}")
    print(
        f"Wrote {path}." + ("" if rig.rehearsal else " Copy it to /var/lib/tanklab on each Pi, and restart its node.")
    )
    if not zero and rig.file(MODEL_FILE).exists():
        print("The monitor learned the rig as it read before, so run tanklab record again.")


def _wait(rig: Rig, site: WaterSite, stop: threading.Event, in_band: bool = True) -> None:
    survey = site.wait(site.lab.timing.watchdog, stop)
    for name in site.lab.sensors:
        check_calibrated(site.lab, name, survey, rig.calibration)
    with terminal.status_line() as status:
        make_ready(site, rig.workspace.program, stop, status, in_band)


def ready(rig: Rig) -> None:
    with until_interrupted() as stop, rig.site() as site:
        Bench(site, Drill(duration=1), seed=0)
        _wait(rig, site, stop)
    print("The rig is ready.")


def _play(rig: Rig, plan: Plan, in_band: bool) -> Run:
    if plan.drill.fault and not rig.rehearsal:
        raise LabError(f"{plan.name}: faults can be injected only into the mock rig; leave out --rig")
    if plan.workspace.floor_added and not rig.rehearsal:
        raise LabError(f"{plan.name}: the lab file has no floor sensors; build them, or leave out --rig")
    # Whatever the drill says of the simulation, water has its own conditions and its own noise.
    plan = replace(plan, drill=plan.drill.model_copy(update={"noise": True, "conditions": {}}))
    with until_interrupted() as stop, rig.site(plan.seed, plan.drill, plan.pcap) as site, ExitStack() as shown:
        bench = Bench(site, plan.drill, plan.seed, plan.model)
        progress = terminal.ProgressBar(plan.drill.duration)
        listeners = Listeners(terminal.show_alert, terminal.show_label, progress.update, terminal.aside, stop)

        def prepare() -> None:
            _wait(rig, site, stop, in_band)
            announce(plan, " as a rehearsal" if rig.rehearsal else " on the rig")
            shown.enter_context(progress)

        if isinstance(site, PhysicalSite):
            return run_published(plan, bench, site.sockets, listeners, prepare, mode="physical")
        prepare()
        return run_unpublished(plan, bench, "rehearsal", listeners)


def drill(rig: Rig, plan: Plan, model_file: Path | None) -> Run:
    if plan.pcap and rig.workspace.lab.attacker.control:
        raise LabError("--pcap needs the attacker in this process; remove attacker.control, or capture on its host")
    return _play(rig, replace(plan, model=rig.model(model_file)), in_band=True)


def record(rig: Rig, out: Path) -> None:
    workspace = rig.workspace
    plan = Plan(workspace, COMMISSIONING_DRILL, commissioning_drill(workspace), None, 1, out)
    # A cold start is part of what there is to learn.
    run = _play(rig, plan, in_band=False)
    path = rig.file(MODEL_FILE)
    verdict = conclude(run, as_json=False)
    if not verdict.complete:
        raise LabError(
            f"the recording was cut short; record again, or make do with "
            f"tanklab fit {run.folder} --detector physics --out {path}"
        )
    if verdict.unsafe_signal:
        raise LabError(
            f"{verdict.unsafe_signal} became unsafe, which is not normal running; put that right, and record again"
        )
    model = fit_to_run(workspace.lab, run).model_dump_json(indent=1)
    for target in (run.folder / MODEL_FILE, path):
        replace_text(target, model)
    print(f"Wrote {path}, learned from {spoken_duration(verdict.simulated_s)} of normal running.")
