"""What the PLC believes, as rows. This is all that the monitor is ever given."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .description import Lab
from .floor import FLOOR_SCALE
from .registers import RegisterMap, Registers, RequestFailed, reader

# A structured array: `time_s`, then one named column a signal.
Rows = NDArray[Any]


class PlcView:
    """Collects polls of a PLC. While the PLC does not answer, rows repeat its last values with `plc_up` off."""

    def __init__(self, lab: Lab, plc: Registers) -> None:
        blocks = RegisterMap(lab).plc
        names = [name for block in blocks for name in block.names]
        self._scales = {name: signal.scale for name, signal in lab.signals.items()}
        self._scales |= dict.fromkeys(lab.floor.names if lab.floor else (), FLOOR_SCALE)
        head = [("time_s", "<f8"), ("plc_up", "?")]
        self.dtype = np.dtype(head + [(name, "<f4" if name in self._scales else "<u2") for name in names])
        self._wire = np.dtype(head + [(name, "<i2" if name in self._scales else "<u2") for name in names])
        self._pack = struct.Struct(f"<d?{len(names)}H").pack
        self._read = reader(plc, [(block.function, block.address, len(block.names)) for block in blocks])
        self._words = [0] * len(names)
        self._polled: list[bytes] = []
        self._kept_at = float("-inf")
        self._repeat_after = 0.9 * lab.timing.scan

    def poll(self, now: float) -> None:
        """Add a row, unless it would only repeat one from less than a scan ago."""
        try:
            words, up = self._read(), True
        except RequestFailed:
            words, up = self._words, False
        if now - self._kept_at > self._repeat_after or words != self._words:
            self._words, self._kept_at = words, now
            self._polled.append(self._pack(now, up, *words))

    def take(self) -> Rows:
        """The rows since the last call, in the signals' own units."""
        wire = np.frombuffer(b"".join(self._polled), self._wire)
        self._polled.clear()
        rows = wire.astype(self.dtype)
        for name, scale in self._scales.items():
            rows[name] = wire[name] * scale
        return rows
