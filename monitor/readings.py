"""Rows of signals from any source: a lab, a file or a Modbus device."""

from collections.abc import Mapping
from typing import NamedTuple

from .evidence import Flags, Floats


class SignalInfo(NamedTuple):
    """What is known of a signal beside its values."""

    zone: int | None = None
    resolution: float | None = None  # the step to which its values may be rounded
    actuator: bool = False
    integrates: bool = False  # it is a balance, such as a level: other signals set its rate of change
    moved_by: tuple[str, ...] = ()  # the actuators that act on it, directly or through a flow
    paired: bool = False  # it is one of the two that the pair detectors watch


Signals = Mapping[str, SignalInfo]


class Readings(NamedTuple):
    names: tuple[str, ...]
    time: Floats  # in seconds
    matrix: Floats  # by row and signal, in the order of `names`; NaN is missing
    breaks: Flags  # the row does not follow the one before: there was a gap, or another recording begins

    def column(self, name: str) -> Floats:
        if name not in self.names:
            raise KeyError(f"no signal is named {name!r}; there are {', '.join(self.names)}")
        return self.matrix[:, self.names.index(name)]

    def rows(self, which: slice) -> "Readings":
        return Readings(self.names, self.time[which], self.matrix[which], self.breaks[which])
