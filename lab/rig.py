"""A simulated plant with a node on each zone."""

import struct
from collections.abc import Callable, Mapping
from random import Random

import numpy as np

from ..attacker.drill import Drill
from ..attacker.faults import FAULT_KINDS
from ..core.calibration import Calibration
from ..core.description import Lab
from ..core.registers import RegisterMap
from ..core.schedule import Task
from ..core.view import Rows
from ..core.wiring import ZoneIO
from ..node.adc import AdcBus
from ..node.chips import ChipIO
from ..node.floor import FloorNode
from ..node.node import Node
from ..plant.base import Plant, SimulatedIO
from ..plant.floor import SimulatedFloor
from ..plant.panel import Panel


def truth_type(names: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([("time_s", "<f8")] + [(name, "<f4") for name in names])


class MockRig:
    """With `chips`, or a drill that needs them, the nodes run their real drivers on an emulated panel."""

    def __init__(
        self,
        lab: Lab,
        plant_type: type[Plant],
        drill: Drill,
        random: np.random.Generator,
        chips: bool,
        calibration: Calibration,
    ) -> None:
        scan = lab.timing.scan
        noise = random.spawn(1)[0] if drill.noise else None
        plant = self.plant = plant_type(scan, lab.mock.rig_seed, noise, drill.conditions)
        chips = (chips and lab.wired) or any(
            FAULT_KINDS[fault.kind].place in ("sensor", "zone") for fault in drill.fault
        )
        self.panel = Panel(lab, plant, Random(random.spawn(1)[0].random())) if chips else None
        self._step_plant = self.panel.step if self.panel else plant.step
        self._hung: set[int] = set()
        self.nodes = {zone: Node(lab, zone, self._wiring(lab, zone), calibration) for zone in RegisterMap(lab).zones}

        # Whatever the PLC has written since the last sample holds for the whole of a synchronous step.
        synchronous = lab.timing.synchronous
        self.tasks = [*(Task(node.act, scan) for node in self.nodes.values() if synchronous), Task(self._step, scan)]
        for node in self.nodes.values():
            step = self._unless_hung(node) if self.panel else node.scan
            self.tasks.append(Task(step, scan, first=0.0 if synchronous else scan * random.uniform(0.05, 0.95)))

        self.floor: SimulatedFloor | None = None
        self.floor_node: FloorNode | None = None
        if lab.floor:
            # With a stream of its own, so that the add-on changes none of the plant's noise.
            own = random.spawn(1)[0]
            self.floor = SimulatedFloor(lab, lab.floor, plant, own if drill.noise else None)
            adcs = AdcBus(self.floor.board(Random(0))) if chips else self.floor
            self.floor_node = FloorNode(lab.floor, adcs.volts)
            self.tasks += Task(self.floor.step, scan), Task(self.floor_node.scan, scan, first=scan / 2)

        names = plant.SENSORS + plant.ACTUATORS + plant.QUANTITIES
        self._dtype = truth_type(names)
        self._pack = struct.Struct(f"<d{len(names)}f").pack
        self._rows: list[bytes] = []
        self.record_to(lambda _: None, 1000)

    def record_to(self, record: Callable[[Rows], None], block_rows: int) -> None:
        """From now on, hand what is true, and what was applied, to `record` in blocks."""
        self._record, self._block_rows = record, block_rows

    def set_faults(self, faults: Mapping[tuple[str, str | int], float]) -> None:
        """The faults now in force, by kind and signal or zone."""
        self.plant.faults.clear()
        self.plant.faults.update({fault: faults[fault] for fault in self.plant.FAULTS if fault in faults})
        self._hung = {zone for zone in self.nodes if ("node-hang", zone) in faults}
        if self.panel:
            self.panel.set_faults(faults)

    def close(self) -> None:
        for node in self.nodes.values():
            node.stop()
        self._flush()

    def _wiring(self, lab: Lab, zone: int) -> ZoneIO:
        if self.panel is None:
            layout = RegisterMap(lab).zones[zone]
            return SimulatedIO(self.plant, layout.sensors, layout.outputs)
        board = self.panel.board(zone)
        return ChipIO(lab, zone, board, AdcBus(board))

    def _unless_hung(self, node: Node) -> Callable[[float], None]:
        return lambda now: None if node.zone in self._hung else node.scan(now)

    def _step(self, now: float) -> None:
        self._step_plant()
        plant, rows = self.plant, self._rows
        rows.append(self._pack(plant.sample[0], *plant.truth))
        if len(rows) >= self._block_rows:
            self._flush()

    def _flush(self) -> None:
        block = np.frombuffer(b"".join(self._rows), self._dtype)
        self._rows.clear()
        self._record(block)
