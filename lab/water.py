"""Sites where nobody knows the truth but the nodes: the physical lab, and a rehearsal of it."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from ..attacker.drill import Drill
from ..attacker.engine import Attacker, OnChange
from ..core.calibration import Calibration
from ..core.description import Lab
from ..core.registers import Registers
from ..core.schedule import Lockstep, Task, punctual
from ..monitor.model import Model
from .director import Adversary
from .media import Calls, Role
from .mishaps import Mishaps
from .remote import RemoteAttacker
from .rig import truth_type
from .site import Audience, MockParts, Site
from .sockets import Sockets
from .survey import Lookout, Survey, Surveyor
from .workspace import Workspace

_AS_BUILT = {"water": 21.0, "miscalibration": 1.0}


class WaterSite(Site):
    """Its parts run on between one use and the next."""

    def __init__(self, lab: Lab, speed: float | None) -> None:
        super().__init__(lab, speed)
        self._lookout = Lookout(lab)

    @abstractmethod
    def node_clients(self) -> dict[int, Registers]:
        """A connection of its own to each node."""

    def watch(self, look: Callable[[Survey], bool], end: float, stop: threading.Event, *tasks: Task) -> float:
        """Survey the nodes each scan, beside `tasks`, until `look` returns True. Returns the time reached."""
        surveyor, over, reached = Surveyor(self.lab, self.node_clients()), threading.Event(), 0.0

        def step(now: float) -> None:
            nonlocal reached
            if not over.is_set():
                reached = now + self.lab.timing.scan
                if look(surveyor.survey(now)) or stop.is_set():
                    over.set()

        self._run([punctual(step, self.lab.timing.scan), *tasks], end, over)
        return min(reached, end)

    def wait(self, seconds: float, stop: threading.Event) -> Survey:
        """Let time pass, and return the last survey."""
        latest = Survey()

        def look(survey: Survey) -> bool:
            nonlocal latest
            latest = survey
            return False

        self.watch(look, seconds, stop)
        return latest

    def play(self, tasks: Sequence[Task], end: float, stop: threading.Event, audience: Audience) -> float:
        names = (*self.lab.sensors, *self.lab.actuators)
        rows: list[tuple[float, ...]] = []
        self._lookout = Lookout(self.lab)

        def flush() -> None:
            audience.truth(np.array(rows, truth_type(names)))
            rows.clear()

        def look(survey: Survey) -> bool:
            self._lookout.look(survey)
            rows.append((survey.time, *(survey.values[name] for name in names)))
            if len(rows) >= self.block_scans:
                flush()
            return False

        try:
            return self.watch(look, end, stop, *tasks)
        finally:
            flush()

    def danger(self) -> str | None:
        return self._lookout.danger


class PhysicalSite(WaterSite):
    """Nodes and a PLC at the lab file's addresses. The proxies are ours, unless it names an attacker."""

    def __init__(self, sockets: Sockets) -> None:
        super().__init__(sockets.lab, speed=1.0)
        self.sockets = sockets
        self._nodes = {number: sockets.client(zone.node) for number, zone in self.lab.zones.items()}

    def plc_client(self, role: Role = "lab") -> Registers:
        return self.sockets.plc_client(role)

    def recruit(self, drill: Drill, seed: int, model: Model | None, on_change: OnChange) -> Adversary:
        self._lookout.danger = None
        if control := self.lab.attacker.control:
            return RemoteAttacker(self.lab, control, drill, seed, on_change, model)
        return super().recruit(drill, seed, model, on_change)

    def node_clients(self) -> dict[int, Registers]:
        return self._nodes

    def connect(self, attacker: Attacker) -> None:
        for number, zone in self.lab.zones.items():
            self.sockets.serve_proxy(number, zone.node, attacker)


class RehearsalSite(WaterSite):
    """The emulated rig, flat out, treated as if it were water."""

    def __init__(
        self, workspace: Workspace, calibration: Calibration, seed: int = 1, drill: Drill | None = None
    ) -> None:
        super().__init__(workspace.lab, speed=None)
        self.block_scans = 10
        self._drill = drill or Drill(duration=1)
        self._medium = Calls(self.lab)
        as_built = self._drill.model_copy(update={"conditions": {**_AS_BUILT, **self._drill.conditions}})
        self._parts = MockParts(workspace, as_built, seed, self._medium, True, calibration)
        self.rig = self._parts.rig
        self._lockstep: Lockstep | None = None
        self._scans = 0
        self._jug_under: str | None = None
        self.jug_ml = 0.0

    def plc_client(self, role: Role = "lab") -> Registers:
        return self._medium.plc_client(role)

    def node_clients(self) -> dict[int, Registers]:
        return dict(self.rig.nodes)

    def connect(self, attacker: Attacker) -> None:
        self._parts.connect(attacker)

    def play(self, tasks: Sequence[Task], end: float, stop: threading.Event, audience: Audience) -> float:
        mishaps = Task(Mishaps(self._drill, self.rig, audience.label).step, self.lab.timing.scan)
        return super().play([mishaps, *tasks], end, stop, audience)

    def true_value(self, name: str) -> float:
        """What a person would measure by hand."""
        return self.rig.plant.truth[self.rig.plant.SENSORS.index(name)]

    def hold_jug(self, meter: str) -> None:
        self._jug_under, self.jug_ml = meter, 0.0

    def _run(self, tasks: Sequence[Task], end: float, stop: threading.Event) -> None:
        lockstep = self._lockstep = self._lockstep or Lockstep([*self.rig.tasks, *self._parts.plc_tasks])

        def advance(now: float) -> None:
            self._scans += 1
            lockstep.run_until(self._scans * self.lab.timing.scan)
            if self._jug_under:
                self.jug_ml += self.true_value(self._jug_under) * 1000 * self.lab.timing.scan / 60

        super()._run([Task(advance, self.lab.timing.scan), *tasks], end, stop)
