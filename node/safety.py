"""What no Modbus write can override. It only ever switches outputs off.

OpenPLC leaves remote outputs as they were when it stops or crashes, so the node has to notice by itself.
"""

from collections.abc import Sequence
from math import inf

from ..core.description import Lab
from ..core.registers import ZoneMap, permit_of
from ..core.signals import Limit


def _window(limit: Limit, edge: float | None) -> tuple[float, float]:
    """The open interval that ends at `edge`, on the side where `limit` lies."""
    if edge is None:
        return -inf, inf
    return (-inf, edge) if limit.low is None else (edge, inf)


class Safety:
    def __init__(self, lab: Lab, layout: ZoneMap) -> None:
        # Less a millisecond, so that rounding cannot cost a whole scan.
        self._timeout_s = lab.timing.watchdog - 0.001
        self._heartbeat = 0
        self._deadline = -inf
        self._guards = []
        for index, name in enumerate(layout.sensors):
            if limit := lab.sensors[name].limit:
                cut = {*limit.cuts, *map(permit_of, limit.cuts)}
                outputs = [position for position, output in enumerate(layout.outputs) if output in cut]
                running = _window(limit, limit.high if limit.low is None else limit.low)
                self._guards.append((index, 1 << index, running, _window(limit, limit.resume), outputs))
        # One bit a sensor. Nothing is allowed until it has been seen to be safe.
        self.trips = sum(bit for _, bit, *_ in self._guards)

    def allow(self, wanted: list[int], heartbeat: int, readings: Sequence[float], now: float) -> list[int]:
        """Zeroes what may not be on. A bad reading is NaN, which lies in no interval."""
        trips = 0
        for index, bit, running, resuming, outputs in self._guards:
            low, high = resuming if self.trips & bit else running
            if not low < readings[index] < high:
                trips |= bit
                for position in outputs:
                    wanted[position] = 0
        self.trips = trips
        # Writing the same value again does not count.
        if heartbeat != self._heartbeat:
            self._heartbeat = heartbeat
            self._deadline = now + self._timeout_s
        return wanted if now < self._deadline else [0] * len(wanted)
