"""Where a drill takes place: a rig, its nodes and a PLC, whether they are ours to run or not."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from ..attacker.drill import Drill
from ..attacker.engine import Attacker, OnChange
from ..core.calibration import Calibration
from ..core.description import Lab
from ..core.errors import LabError
from ..core.floor import FLOOR
from ..core.registers import WRITE_REGISTERS, RegisterMap, Registers, RequestFailed
from ..core.schedule import Task, run_apart, run_in_step, together
from ..core.view import Rows
from ..monitor.model import Model
from ..plc.controller import Controller
from ..plc.polling import Poller, RemoteIO
from ..plc.st import Program
from .director import Adversary, Label
from .media import Medium, Role
from .mishaps import Mishaps
from .rig import MockRig
from .shadows import shadows_of
from .workspace import Workspace

# No two clocks agree, so the PLC slides through every phase of the nodes' scan.
_PLC_CLOCK = 1.0005
_VIRTUAL_BLOCK_SCANS = 4096
_LIVE_BLOCK_SCANS = 5


class Audience(Protocol):
    """Whoever takes what a drill produces."""

    def truth(self, rows: Rows) -> None: ...

    def seen(self, rows: Rows) -> None: ...

    def approve(self, setpoint: str, value: float) -> None: ...

    def label(self, label: Label) -> None: ...


class Site(ABC):
    """No speed is flat out. At speed 1 each part keeps its own time; at any other they step together.

    A `steerable` site always steps, so that its speed can be changed as it runs.
    """

    def __init__(self, lab: Lab, speed: float | None, steerable: bool = False) -> None:
        self.lab = lab
        self.speed = speed
        self.apart = speed == 1 and not steerable and (lab.plc.external or not lab.timing.synchronous)
        self.naive = False  # its PLC runs without the response's guards
        self._attacker: Attacker | None = None
        self.block_scans = _LIVE_BLOCK_SCANS if speed else _VIRTUAL_BLOCK_SCANS

    @abstractmethod
    def plc_client(self, role: Role = "lab") -> Registers:
        """A connection of its own to the PLC's server."""

    @abstractmethod
    def connect(self, attacker: Attacker) -> None:
        """Let the PLC reach the nodes, through `attacker`."""

    @abstractmethod
    def play(self, tasks: Sequence[Task], end: float, stop: threading.Event, audience: Audience) -> float:
        """Run `tasks` from time zero, and give `audience` the truth. Returns the time reached."""

    def recruit(self, drill: Drill, seed: int, model: Model | None, on_change: OnChange) -> Adversary:
        """Any earlier drill must be over."""
        if self._attacker is None:
            self._attacker = Attacker(self.lab, self.plc_client("attacker"))
            self.connect(self._attacker)
        return self._attacker.assign(drill, seed, on_change, shadows_of(self.lab, model, live=self.speed is not None))

    def reset_setpoints(self, program: Program) -> None:
        """Write the values that the program starts with to a PLC that may have been running, and re-arm it."""
        registers, plc = RegisterMap(self.lab), self.plc_client()
        block = registers.setpoints
        initial = {each.address: int(each.initial) & 0xFFFF for each in program.located if each.area == block.area}
        try:
            if block.names:
                words = [initial[block.located(name)] for name in block.names]
                plc.write(WRITE_REGISTERS, block.address, words)
            registers.rearm(plc)
        except RequestFailed as error:
            raise LabError(f"no PLC answers at {self.lab.plc.address}; start it, or check plc.address") from error

    def danger(self) -> str | None:
        """Why no attack may go on. A simulation takes any harm."""
        return None

    def _run(self, tasks: Sequence[Task], end: float, stop: threading.Event) -> None:
        if self.apart:
            run_apart(tasks, end, stop)
        else:
            run_in_step(
                tasks, end, stop, self.lab.timing.scan * (1 if self.speed else self.block_scans), lambda: self.speed
            )


class MockParts:
    """The simulated rig and, with `own_plc`, our PLC, joined by `medium`."""

    def __init__(
        self,
        workspace: Workspace,
        drill: Drill,
        seed: int,
        medium: Medium,
        chips: bool,
        calibration: Calibration,
        own_plc: bool = True,
    ) -> None:
        lab = self._lab = workspace.lab
        self._medium = medium
        self._random = np.random.default_rng(seed)
        self.rig = MockRig(lab, workspace.plant, drill, self._random, chips, calibration)
        self._remote = RemoteIO(RegisterMap(lab).devices)
        self.plc_tasks: list[Task] = []
        if own_plc:
            controller = Controller(
                workspace.naive_program() if drill.response == "naive" else workspace.program, self._remote
            )
            medium.serve_plc(controller)
            self.plc_tasks.append(Task(controller.scan, lab.timing.scan * _PLC_CLOCK, self._phase()))

    def connect(self, attacker: Attacker) -> None:
        links = {zone: self._medium.link(zone, node, attacker) for zone, node in self.rig.nodes.items()}
        if self.rig.floor_node:
            links[FLOOR] = self._medium.link_floor(self.rig.floor_node)
        poll = self._lab.timing.poll
        poller = Poller(self._remote, links, poll)
        if self.plc_tasks and self._lab.timing.synchronous:
            self.plc_tasks = [Task(partial(poller.around, self.plc_tasks[0].step), self._lab.timing.scan)]
        elif self.plc_tasks:
            self.plc_tasks.append(Task(poller.step, poll, self._phase()))

    def _phase(self) -> float:
        return self._lab.timing.scan * self._random.uniform(0.01, 1.0)


class MockSite(Site):
    """Mock mode: virtual without a speed, live with one."""

    def __init__(
        self,
        workspace: Workspace,
        drill: Drill,
        seed: int,
        medium: Medium,
        speed: float | None = None,
        steerable: bool = False,
    ) -> None:
        super().__init__(workspace.lab, speed, steerable)
        self._drill, self._medium = drill, medium
        live = speed is not None
        self._parts = MockParts(
            workspace, drill, seed, medium, live, Calibration(), not (live and self.lab.plc.external)
        )
        self.rig = self._parts.rig
        self.naive = drill.response == "naive" and bool(self._parts.plc_tasks)

    def plc_client(self, role: Role = "lab") -> Registers:
        return self._medium.plc_client(role)

    def connect(self, attacker: Attacker) -> None:
        self._parts.connect(attacker)

    def play(self, tasks: Sequence[Task], end: float, stop: threading.Event, audience: Audience) -> float:
        rig, scan = self.rig, self.lab.timing.scan
        rig.record_to(audience.truth, self.block_scans)
        on_rig = [Task(Mishaps(self._drill, rig, audience.label).step, scan), *rig.tasks]
        try:
            # On threads of their own, a busy computer could step the plant past a node, and drop the relay.
            self._run([*([together(on_rig)] if self.apart else on_rig), *tasks, *self._parts.plc_tasks], end, stop)
        finally:
            rig.close()
        return min(rig.plant.sample[0] + scan, end)
