"""A lab that runs until it is stopped, and plays drills when it is told to."""

import secrets
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ...attacker.drill import Drill, OperatorChange
from ...core.errors import LabError
from ...core.registers import RegisterMap, RequestFailed
from ...core.schedule import punctual
from ...core.schema import errors_of
from ...core.view import Rows
from ...monitor.alerts import Alert
from ...monitor.model import Model
from ...monitor.monitor import Monitor
from ...monitor.wording import amount
from ..bench import Bench
from ..director import Label
from ..drills import Listeners, Plan, Recorder
from ..mishaps import Mishaps
from ..site import MockSite, Site
from ..workspace import Workspace
from .alarm_list import AlarmList
from .blind import Call, Calls
from .board import Board, TruthBoard
from .tape import Tape

_ANSWER_WITHIN_S = 10.0
_LABELS_SHOWN = 50


class Reset(Exception):
    """Ends `Session.run`, for a fresh lab to take its place."""


@dataclass
class Play:
    """The drill in progress."""

    plan: Plan
    folder: Path
    calls: Calls | None  # only in a blind drill
    mishaps: Mishaps | None
    borrowed: dict[str, float]  # the set points that its script changes, as they were
    labels: deque[Label] = field(default_factory=lambda: deque(maxlen=_LABELS_SHOWN))


class Session:
    """Other threads change the lab only through `order`, which has the lab's own thread do it between scans."""

    def __init__(
        self,
        workspace: Workspace,
        model: Model,
        site: Site,
        out: Path,
        publish: Callable[[Alert], None] = lambda _: None,
        alarm_prefix: str = "",
        other_failure: Callable[[], str | None] = lambda: None,
    ) -> None:
        lab = self.lab = workspace.lab
        self.workspace, self.site, self.out = workspace, site, out
        self.rig = site.rig if isinstance(site, MockSite) else None
        self.board, self.truth, self.alarms = Board(lab), TruthBoard(lab), AlarmList()
        self.play: Play | None = None
        self.last_run: Path | None = None
        self.resettable = self.rig is not None and not site.apart
        self._trouble: str | None = None
        self._resetting = False
        self.now = self.origin = 0.0
        self._orders: SimpleQueue[tuple[Callable[[], object], Future[object]]] = SimpleQueue()
        self._tape = Tape()

        def alert(message: Alert) -> None:
            self.alarms.hear(message)
            publish(message)

        self._idle = Plan(workspace, "idle", idle_drill(workspace), model, 0, out)
        self._recorder = Recorder(self._idle, self, Listeners(alert), alarm_prefix, other_failure)
        assert isinstance(self._recorder.monitor, Monitor)
        self.monitor = self._recorder.monitor
        self._plc = site.plc_client()
        self._bench = Bench(site, self._idle.drill, 0, model)
        self._director = self._bench.direct(self._idle.drill, 0, self._label)

    @property
    def trouble(self) -> str | None:
        """With the running drill, or else the last."""
        return self._tape.failure or self._trouble

    def run(self, stop: threading.Event) -> None:
        """However this ends, attacks end and set points are restored."""
        try:
            self._bench.run(self._recorder, stop, punctual(self._step, self.lab.timing.scan))
        finally:
            self.finish()

    def order(self, action: Callable[[], object]) -> None:
        done: Future[object] = Future()
        self._orders.put((action, done))
        try:
            done.result(_ANSWER_WITHIN_S)
        except TimeoutError:
            if done.cancel():
                raise LabError("the lab has stalled, so nothing was done; look at its terminal") from None
            done.result()

    def start(self, name: str, drill: Drill, blind: bool = False) -> None:
        self._check_ready(drill, blind)
        # A running lab has its own conditions and its own noise.
        drill = drill.model_copy(update={"noise": True, "conditions": {}})
        plan = replace(self._idle, name=name, drill=drill, seed=secrets.randbelow(2**31))
        mishaps = Mishaps(drill, self.rig, self._label) if self.rig else None
        borrowed = {change.signal: self.board.picture["values"][change.signal] for change in drill.operator}
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self._director, self.origin, self._trouble = self._bench.direct(drill, plan.seed, self._label), self.now, None
        try:
            writer = plan.writer(mode="live" if self.rig else "physical", started=started, blind=blind)
        except BaseException:
            self._stand_down()  # the attacker already has its orders
            raise
        self._tape.begin(writer, self.origin)
        if blind:
            self.alarms.tidy()
        self.play = Play(plan, writer.folder, Calls() if blind else None, mishaps, borrowed)

    def finish(self) -> None:
        """End the drill, if there is one, whether or not its time is up."""
        if (play := self.play) is None:
            return
        if play.mishaps:
            play.mishaps.abort(self.now - self.origin)
        self._stand_down()
        self._bench.flush()
        self._trouble = self._trouble or self._tape.failure
        self._tape.end()
        self.last_run = play.folder  # first, as a page that sees no drill asks for the last
        self.play = None
        for signal, value in play.borrowed.items():
            self._set(OperatorChange(at=0, signal=signal, value=value))

    def reset(self) -> None:
        if not self.resettable:
            raise LabError("only a lab that is wholly simulated can be reset")
        self._check_idle()
        self._resetting = True

    def change(self, signal: str, value: float, who: str) -> None:
        with errors_of("the change"):
            change = OperatorChange(at=0, signal=signal, value=value).aimed(self.lab)
            words = self._described(change)
        if not self.board.picture.get("plc"):
            raise LabError("the PLC does not answer, so nothing was changed")
        if self.play:
            self.play.borrowed.pop(change.signal, None)
        self._set(change)
        self.alarms.note(f"{who} {words}.")

    def call(self, call: Call) -> None:
        if not (self.play and self.play.calls):
            raise LabError("no blind drill is running, so the call was not taken")
        if call.suspect not in (None, *self.lab.signals, *(f"zone {zone}" for zone in self.lab.zones)):
            raise LabError("the lab has no such signal or zone; choose one from the list")
        self.play.calls.admit(call)
        self._tape.log("calls", {"time_s": self.now, **call.model_dump()})
        if self._tape.failure:
            raise LabError("the lab cannot write to its disk, so the call may be lost; tell the instructor")

    def rearm(self, who: str) -> None:
        """Ends the safe state of a response. A physical rig's safety relay still needs a person at its button."""
        try:
            RegisterMap(self.lab).rearm(self._plc)
        except RequestFailed as error:
            raise LabError("the PLC does not answer, so nothing was re-armed") from error
        if self.rig and self.rig.panel:
            self.rig.panel.rearm()
        self._label({"time_s": round(self.now - self.origin, 3), "event": "rearm"})
        self.alarms.note(f"{who} pressed RE-ARM.")

    # The recorder's store: it feeds the boards, and the tape.

    failure = None  # an alarm would give the drill and its name away, so the instructor is told through `trouble`

    def append(self, table: str, rows: Rows) -> None:
        if table == "truth":
            self.truth.update(rows)
        elif table == "monitor":
            self.board.update(self.monitor)
            self.alarms.advance(float(rows["time_s"][-1]))
        self._tape.append(table, rows)

    def log(self, journal: str, entry: Mapping[str, Any]) -> None:
        self._tape.log(journal, entry)

    def _step(self, now: float) -> None:
        if self._resetting:
            raise Reset
        self.now = now
        if self.play and now - self.origin >= self.play.plan.drill.duration:
            self.finish()
        self._obey()
        if self.play and self.play.mishaps:
            self.play.mishaps.step(now - self.origin)
        self._director.task.step(now - self.origin)

    def _set(self, change: OperatorChange) -> None:
        self._director.change(change)
        self._director.task.step(self.now - self.origin)

    def _stand_down(self) -> None:
        try:
            self._director.abort(self.now - self.origin)
        except LabError as error:
            self._trouble = str(error)
        self._bench.respond_as(self._idle.drill)

    def _obey(self) -> None:
        for _ in range(self._orders.qsize()):
            action, done = self._orders.get()
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(action())
                except Exception as error:
                    done.set_exception(error)

    def _label(self, label: Label) -> None:
        if self.play:
            self.play.labels.append(label)
            self._tape.log("labels", {**label, "time_s": label["time_s"] + self.origin})

    def _described(self, change: OperatorChange) -> str:
        name, value = change.signal, change.value
        setpoint = self.lab.setpoints[name]
        if actuator := setpoint.overrides:
            if value == setpoint.AUTOMATIC:
                return f"put {actuator} back to automatic"
            kind = self.lab.actuators[actuator]
            if kind.kind == "switch" and value in (0, 1):
                return f"switched {actuator} {'on' if value else 'off'} by hand"
            if kind.kind == "switch" or not 0 <= value <= kind.full:
                raise ValueError(f"{actuator} cannot be {value:g}; keep it from 0 to {kind.full:g}")
            return f"set {actuator} to {amount(self.lab, name, value)} by hand"
        if setpoint.allowed and not setpoint.allowed[0] <= value <= setpoint.allowed[1]:
            raise ValueError(
                f"{name} cannot be {value:g}; keep it from {setpoint.allowed[0]:g} to {setpoint.allowed[1]:g}"
            )
        return f"set {name} to {amount(self.lab, name, value)}"

    def _check_idle(self) -> None:
        if self.play:
            raise LabError("a drill is running; wait for its end, or abort it")

    def _check_ready(self, drill: Drill, blind: bool) -> None:
        """What an earlier drill left behind must not be taken for this one's doing."""
        self._check_idle()
        if drill.fault and not self.rig:
            raise LabError("faults can be injected only into the mock rig; choose a drill without them")
        self._bench.flush()
        if not (self._director.settled and self.board.picture.get("plc")):
            raise LabError("the PLC does not answer; check that it runs")
        or_reset = ", or reset the lab" * self.resettable
        if place := self.alarms.standing():
            raise LabError(f"the alarm on {place} would be taken for this drill's; wait until it clears{or_reset}")
        for name, sensor in self.lab.sensors.items() if blind or not self.rig else ():
            low, high = sensor.ready or sensor.safe
            if (value := self.truth.values.get(name)) is None:
                raise LabError(f"the rig is not ready, as {name} cannot be read; press RE-ARM, or run tanklab doctor")
            if not low <= value <= high:
                cure = f"wait until it is from {low:g} to {high:g}{or_reset}"
                raise LabError(f"the rig is not ready, as {name} is at {amount(self.lab, name, value)}; {cure}")


def idle_drill(workspace: Workspace) -> Drill:
    return Drill(plant=workspace.lab.plant, duration=1).model_copy(update={"duration": inf})
