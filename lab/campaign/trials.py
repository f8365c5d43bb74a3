"""One trial, as a worker runs it: a drill simulated, shown to each detector, and scored."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.description import Lab
from ...core.runs import Run
from ...core.view import Rows
from ...monitor.alerts import Alert
from ...monitor.catalogue import STANDARD_NAME
from ...monitor.model import Model
from ..commissioning import commissioned_model
from ..drills import Listeners, Plan, Recorder, run_virtual
from ..verdict import judge
from ..workspace import Workspace
from .file import Trial
from .parcel import Failure, attempt
from .score import COST, Score, score_of


class Errand(NamedTuple):
    """A trial, and those who watch one simulation of it."""

    trial: Trial
    detectors: tuple[str, ...]
    stem: str  # of its data files


class Finding(NamedTuple):
    scores: dict[str, Score | Failure]  # by detector
    files: dict[str, bytes]  # the worker's disk may not be ours


def monitor_matters(workspace: Workspace, trial: Trial) -> bool:
    """Whether the plant can fare otherwise under another detector."""
    return trial.case.drill.responds(workspace.lab)


def on_rig(workspace: Workspace, rig_seed: int, detectors: Sequence[str]) -> Workspace:
    mock = workspace.lab.mock.model_copy(update={"rig_seed": rig_seed})
    return replace(workspace, lab=workspace.lab.with_detectors(detectors).model_copy(update={"mock": mock}))


def fit_rig(workspace: Workspace, detectors: Sequence[str], rig_seed: int) -> str:
    return commissioned_model(on_rig(workspace, rig_seed, detectors)).model_dump_json()


def run_errand(rigs: Mapping[int, tuple[Workspace, Model]], data: str | None, errand: Errand) -> Finding:
    trial = errand.trial
    workspace, model = rigs[trial.rig_seed]
    with tempfile.TemporaryDirectory(prefix="tanklab-") as folder:

        def plan(detector: str) -> Plan:
            watched = on_rig(workspace, trial.rig_seed, [detector])
            return Plan(watched, "trial", trial.case.drill, model, trial.seed, Path(folder))

        if in_loop := monitor_matters(workspace, trial):
            run = run_virtual(plan(errand.detectors[0]))
        elif trial.case.drill.stealthy:
            # The attacker needs the model, but goes by its own `against`, whoever watches.
            run = run_virtual(plan(STANDARD_NAME))
        else:
            run = run_virtual(Plan(workspace, "trial", trial.case.drill, None, trial.seed, Path(folder)))
        output = _output(run, workspace.lab)

        def score(detector: str) -> Score:
            return score_of(judge(run, None if in_loop else replay(run, plan(detector))), workspace.lab, output)

        scores = {detector: attempt(partial(score, detector)) for detector in errand.detectors}
        return Finding(scores, dict(_exported(run, errand.stem, data)) if data else {})


def _output(run: Run, lab: Lab) -> float | None:
    """The mean of the flow by which the operating cost is counted, which is what the plant is there to make."""
    if COST not in lab.quantities or not (product := lab.quantities[COST].per):
        return None
    sums = np.array([(rows[product].sum(dtype=np.float64), len(rows)) for rows in run.blocks("truth")]).sum(axis=0)
    return round(float(sums[0] / sums[1]), 5)


def _exported(run: Run, stem: str, form: str) -> Iterator[tuple[str, bytes]]:
    from ..export import SUFFIXES, write_run

    for path in write_run(run, run.folder / f"{stem}{SUFFIXES[form]}", form, labels=True):
        yield path.name, path.read_bytes()


class _Nowhere:
    failure = None

    def append(self, table: str, rows: Rows) -> None:
        pass

    def log(self, journal: str, entry: Mapping[str, object]) -> None:
        pass


def replay(run: Run, plan: Plan) -> list[Alert]:
    """The alerts that the plan's monitor would have raised, had it watched this run."""
    alerts: list[Alert] = []
    recorder = Recorder(plan, _Nowhere(), Listeners(alert=alerts.append))
    changes = [label for label in reversed(run.journal("labels")) if label["event"] == "operator"]
    for rows in run.blocks("seen"):
        while changes and changes[-1]["time_s"] <= rows["time_s"][-1]:
            change = changes.pop()
            before, rows = np.split(rows, [np.searchsorted(rows["time_s"], change["time_s"])])
            if len(before):
                recorder.seen(before)
            recorder.approve(change["signal"], change["value"])
        recorder.seen(rows)
    return alerts
