"""Runs a virtual drill, and reads what a run holds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from ..attacker.drill import Drill
from ..core.errors import LabError, suggest
from ..core.runs import Run
from ..core.schema import errors_of
from ..core.view import Rows
from ..lab.commands import plan_for
from ..lab.commissioning import commissioned_model
from ..lab.drills import Plan, run_virtual
from ..lab.report import write_report
from ..lab.summary import headline
from ..lab.verdict import Verdict, alerts_of, judge
from ..lab.workspace import Workspace
from ..monitor.alerts import Alert
from ..monitor.monitor import load_model

if TYPE_CHECKING:
    import polars

TableName = Literal["seen", "truth", "monitor"]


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

    def frame(self, table: TableName = "seen") -> "polars.DataFrame":
        import polars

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


def run(
    drill: str | Path | Mapping[str, Any],
    *,
    seed: int = 1,
    detectors: str | Iterable[str] = (),
    lab: str | Path | None = None,
    model: str | Path | None = None,
    out: str | Path = "runs",
) -> Result:
    """Run a drill in virtual time: a name, a file, or a dict with the keys of a drill file."""
    if not 0 <= seed < 2**63:
        raise LabError(f"{seed} cannot be a seed; use a whole number from 0 to 2**63 - 1")
    found = Workspace.find(None if lab is None else Path(lab))
    workspace = replace(found, lab=found.lab.with_detectors([detectors] if isinstance(detectors, str) else detectors))
    if isinstance(drill, Mapping):
        with errors_of("the drill"):
            typed = Drill.model_validate(dict(drill))
        workspace, typed = workspace.aim(typed, "the drill")
        plan = Plan(workspace, "drill", typed, None, seed, Path(out))
    else:
        plan = plan_for(workspace, str(drill), seed, Path(out), pcap=False)
    fitted = load_model(Path(model), plan.workspace.lab) if model else commissioned_model(plan.workspace)
    return Result(run_virtual(replace(plan, model=fitted)))
