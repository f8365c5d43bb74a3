"""Polls the PLC, feeds the monitor, and passes on what comes of it."""

import threading
from collections.abc import Callable

from ..core.description import Lab
from ..core.registers import Registers
from ..core.view import PlcView, Rows

LIVE_POLLS_PER_SCAN = 4


class Watch:
    """Hands rows to `consume` once `batch_s()` of them have gathered: at once when live, in bulk when virtual."""

    def __init__(
        self,
        lab: Lab,
        plc: Registers,
        consume: Callable[[Rows], None],
        period: float,
        batch_s: Callable[[], float] = float,
    ) -> None:
        self._view = PlcView(lab, plc)
        self._consume = consume
        self._period = period
        self._batch_s = batch_s
        self._due = 0.0
        self._lock = threading.RLock()

    def step(self, now: float) -> float:
        with self._lock:
            self._view.poll(now)
            if now >= self._due:
                self._due = now + self._batch_s()
                self.flush()
        # Counted from now, so that polls missed while the PLC hung are not made up in a burst.
        return now + self._period

    def flush(self) -> None:
        with self._lock:
            if len(rows := self._view.take()):
                self._consume(rows)
