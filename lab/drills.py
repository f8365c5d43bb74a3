"""Runs a drill with the monitor on, into a run folder."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from ..attacker.drill import Drill
from ..core.files import read_text
from ..core.runs import Run, RunWriter
from ..core.schedule import Task
from ..core.view import Rows
from ..monitor import response
from ..monitor.alerts import DIAGNOSIS, Alert
from ..monitor.checks import Stuck
from ..monitor.model import Model
from ..monitor.monitor import Monitor
from .bench import Bench
from .director import Label
from .media import Calls
from .site import MockSite
from .workspace import Workspace

MODEL_FILE = "model.json"


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Listeners:
    """Who is told of a drill as it runs, and the event that aborts it."""

    alert: Callable[[Alert], None] = _ignore
    label: Callable[[Label], None] = _ignore
    progress: Callable[[float], None] = _ignore
    notice: Callable[[str], None] = _ignore
    stop: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    name: str
    drill: Drill
    model: Model | None
    seed: int
    out: Path
    pcap: bool = False

    def __post_init__(self) -> None:
        if self.drill.needs_floor:
            object.__setattr__(self, "workspace", self.workspace.with_floor())

    def writer(self, **mode: object) -> RunWriter:
        workspace = self.workspace
        lab = workspace.lab.model_dump(mode="json", exclude={"program": True, "mqtt": True}, exclude_none=True)
        drill = self.drill.model_dump(mode="json", exclude_none=True)
        files = {"program.st": read_text(workspace.program_file)}
        if self.model:
            files[MODEL_FILE] = self.model.model_dump_json(indent=1)
        settings = {"tanklab": version("tanklab"), "name": self.name, "seed": self.seed, **mode}
        return RunWriter(self.out, self.name, files, {**settings, "drill": drill, "lab": lab})


class Store(Protocol):
    """Takes a run's tables and journals, as a `RunWriter` does."""

    @property
    def failure(self) -> str | None: ...

    def append(self, table: str, rows: Rows) -> None: ...

    def log(self, journal: str, entry: Mapping[str, object]) -> None: ...


class Recorder:
    """The audience that stores everything, and runs the monitor if there is a model.

    Only `seen` and `approve` reach the monitor.
    """

    def __init__(
        self,
        plan: Plan,
        writer: Store,
        listeners: Listeners,
        alarm_prefix: str = "",
        other_failure: Callable[[], str | None] = lambda: None,
    ) -> None:
        # A sensor without noise does repeat itself, and the rules of diagnosis rest on noise.
        without = () if plan.drill.noise else (Stuck.name, DIAGNOSIS)
        self.monitor = plan.model and Monitor(plan.workspace.lab, plan.model, alarm_prefix, without)
        self._writer = writer
        self._listeners = listeners
        self._other_failure = other_failure
        self.now = 0.0

    def seen(self, rows: Rows) -> None:
        if self.monitor:
            self.monitor.report_storage(self._writer.failure or self._other_failure())
            alerts, trace = self.monitor.process(rows)
            for alert in alerts:
                self._listeners.alert(alert)
                self._writer.log("alerts", alert.as_json())
                if alert.group == response.GROUP:
                    stage = {"stage": alert.detector, "signals": alert.involved, "words": alert.message}
                    self._writer.log("labels", {"time_s": alert.time_s, "event": "response", **stage})
            self._writer.append("monitor", trace)
        self._writer.append("seen", rows)
        self.now = float(rows["time_s"][-1])
        self._listeners.progress(self.now)

    def approve(self, setpoint: str, value: float) -> None:
        if self.monitor:
            self.monitor.approve(setpoint, value)

    def truth(self, rows: Rows) -> None:
        self._writer.append("truth", rows)

    def label(self, label: Label) -> None:
        self._writer.log("labels", label)
        self._listeners.label(label)


def run_unpublished(plan: Plan, bench: Bench, mode: str, listeners: Listeners, *also: Task) -> Run:
    with plan.writer(mode=mode) as writer:
        bench.run(Recorder(plan, writer, listeners), listeners.stop, *also)
    return writer.finished()


def run_virtual(plan: Plan, listeners: Listeners | None = None, *also: Task) -> Run:
    site = MockSite(plan.workspace, plan.drill, plan.seed, Calls(plan.workspace.lab))
    bench = Bench(site, plan.drill, plan.seed, plan.model)
    return run_unpublished(plan, bench, "virtual", listeners or Listeners(), *also)
