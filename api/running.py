"""Runs a virtual drill, and reads what a run holds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from ..attacker.drill import Drill
from ..core.errors import LabError, suggest
from ..core.runs import Run
from ..core.schema import errors_of
from ..core.view import Rows
from ..lab.campaign.trials import on_rig
from ..lab.commands import plan_for
from ..lab.commissioning import commissioned_model
from ..lab.drills import Plan, run_virtual
from ..lab.report import write_report
from ..lab.summary import headline
from ..lab.verdict import Verdict, alerts_of, judge
from ..lab.workspace import Workspace
from ..monitor.alerts import Alert
from ..monitor.catalogue import chosen
from ..monitor.model import Model
from ..monitor.monitor import load_model

if TYPE_CHECKING:
    import polars

TableName = Literal["seen", "truth", "monitor"]
AnyDrill = str | Path | Mapping[str, Any]


class Result:
    """A run. Its tables are numpy structured arrays with the column `time_s`, read when first used."""

    def __init__(self, stored: Run) -> None:
        self._run = stored
        self.folder = stored.folder

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self._run)

    @cached_property
    def alerts(self) -> list[Alert]:
        return alerts_of(self._run)

    @cached_property
    def labels(self) -> list[dict[str, Any]]:
        return self._run.journal("labels")

    @cached_property
    def seen(self) -> Rows:
        return self._table("seen")

    @cached_property
    def truth(self) -> Rows:
        return self._table("truth")

    @cached_property
    def monitor(self) -> Rows:
        return self._table("monitor")

    def frame(self, table: TableName | None = None) -> "polars.DataFrame":
        """One table or, by default, what the PLC saw beside the truth and the labels, as `tanklab export` writes it."""
        import polars

        from ..lab.export import frames

        if table is None:
            return polars.concat(list(frames(self._run, labels=True)) or [polars.DataFrame()])
        if table not in get_args(TableName):
            raise LabError(f"a run has no table {table!r}; {suggest(table, get_args(TableName))}")
        rows: Rows = getattr(self, table)
        # Few libraries compute in half precision.
        wide = {
            name: np.float32 if rows[name].dtype == np.float16 else rows[name].dtype for name in rows.dtype.names or ()
        }
        return polars.DataFrame({name: rows[name].astype(kind) for name, kind in wide.items()})

    def report(self) -> Path:
        return write_report(self._run, self.verdict)

    def __repr__(self) -> str:
        return headline(self.verdict)

    def _table(self, name: TableName) -> Rows:
        if not (blocks := list(self._run.blocks(name))):
            raise LabError(f"{self.folder}: this run has no {name} rows; it ended before it recorded any")
        return np.concatenate(blocks)


def open_run(folder: str | Path) -> Result:
    return Result(Run(Path(folder)))


class Setup:
    """A lab and its monitor, for many runs. The monitor learns once, at the first."""

    def __init__(
        self,
        *,
        detectors: str | Iterable[str] = (),
        rig: int | None = None,
        lab: str | Path | None = None,
        model: str | Path | None = None,
        out: str | Path = "runs",
    ) -> None:
        found = Workspace.find(None if lab is None else Path(lab))
        self._workspace = replace(
            found, lab=found.lab.with_detectors([detectors] if isinstance(detectors, str) else detectors)
        )
        chosen(self._workspace.lab.monitor.detectors)
        self._rig = None if rig is None else _whole(rig, "rig")
        self._model_file, self._out = model, Path(out)
        self._models: dict[str, Model] = {}

    def run(self, drill: AnyDrill, *, seed: int = 1) -> Result:
        """Run a drill in virtual time: a name, a file, or a dict with the keys of a drill file."""
        plan = self._plan(drill, _whole(seed, "seed"))
        workspace = plan.workspace if self._rig is None else on_rig(plan.workspace, self._rig, ())
        if (plant := workspace.lab.plant) not in self._models:
            file = self._model_file
            self._models[plant] = load_model(Path(file), workspace.lab) if file else commissioned_model(workspace)
        return Result(run_virtual(replace(plan, workspace=workspace, model=self._models[plant])))

    def _plan(self, drill: AnyDrill, seed: int) -> Plan:
        if not isinstance(drill, Mapping):
            return plan_for(self._workspace, str(drill), seed, self._out, pcap=False)
        own_plant = {"plant": self._workspace.lab.plant} if "plant" not in map(str.lower, drill) else {}
        with errors_of("the drill"):
            typed = Drill.model_validate(own_plant | _plain(drill))
        workspace, typed = self._workspace.aim(typed, "the drill")
        return Plan(workspace, "drill", typed, None, seed, self._out)


def run(
    drill: AnyDrill,
    *,
    seed: int = 1,
    detectors: str | Iterable[str] = (),
    rig: int | None = None,
    lab: str | Path | None = None,
    model: str | Path | None = None,
    out: str | Path = "runs",
) -> Result:
    """One run on a `Setup` of its own."""
    return Setup(detectors=detectors, rig=rig, lab=lab, model=model, out=out).run(drill, seed=seed)


def _whole(number: object, what: str) -> int:
    if not isinstance(number, Integral) or not 0 <= int(number) < 2**63:
        raise LabError(f"{number!r} cannot be a {what}; use a whole number from 0 to 2**63 - 1")
    return int(number)


def _plain(value: Any) -> Any:
    """With numpy's numbers as Python's, as a sweep over an array gives the former."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
