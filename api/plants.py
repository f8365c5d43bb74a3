"""A user's plant: only the physics. The lab file says which signals it has."""

from abc import abstractmethod
from collections.abc import Mapping
from math import isfinite
from typing import ClassVar, Self

import numpy as np

from ..core.description import Lab
from ..core.errors import LabError, suggest
from ..core.schema import Table
from ..plant import base


class _NoConditions(Table):
    pass


class Plant(base.Plant):
    """It keeps the true value of each sensor and quantity in an attribute of that name, in the lab file's unit."""

    NOISE: ClassVar[Mapping[str, float]] = {}  # by sensor, the standard deviation of its readings
    Conditions: ClassVar[type[Table]] = _NoConditions
    _FULL: ClassVar[tuple[float, ...]]

    @abstractmethod
    def start(self, conditions: Table, rig: np.random.Generator) -> None:
        """Set the state at time zero. `rig` gives the same numbers in every run on one rig."""

    @abstractmethod
    def advance(self, seconds: float, actuators: Mapping[str, float]) -> None:
        """Move on by one scan. A switch is 0 or 1, and any other actuator is in percent."""

    @classmethod
    def for_lab(cls, lab: Lab) -> type[Self]:
        if lab.wired or lab.permits:
            raise LabError(f"{cls.__name__} has no electronics; take the pins, inputs and permits out of its lab file")
        for name in cls.NOISE.keys() - lab.sensors.keys():
            raise LabError(f"{cls.__name__}: NOISE names {name}, which is no sensor; {suggest(name, lab.sensors)}")
        signals = {
            "SENSORS": tuple(lab.sensors),
            "ACTUATORS": tuple(lab.actuators),
            "QUANTITIES": tuple(lab.quantities),
            "_FULL": tuple(actuator.full for actuator in lab.actuators.values()),
        }
        return type(cls.__name__, (cls,), signals)

    def __init__(
        self, step_s: float, rig_seed: int, noise: np.random.Generator | None, conditions: Mapping[str, float]
    ) -> None:
        self.outputs = [0.0] * len(self.ACTUATORS)
        self.faults = {}
        self.__step_s, self.__noise, self.__steps = step_s, noise, 0
        self.__spread = np.array([self.NOISE.get(name, 0.0) for name in self.SENSORS])
        self.start(self.Conditions(**conditions), np.random.default_rng(rig_seed))
        self.sample = (0.0, self.__true(self.SENSORS))

    def step(self) -> None:
        applied = tuple(share * full for share, full in zip(self.outputs, self._FULL, strict=True))
        if self.__steps:
            self.advance(self.__step_s, dict(zip(self.ACTUATORS, applied, strict=True)))
        measured = sensors = self.__true(self.SENSORS)
        if self.__noise:
            measured = tuple((self.__noise.standard_normal(len(sensors)) * self.__spread + sensors).tolist())
        self.truth = (*sensors, *applied, *self.__true(self.QUANTITIES))
        self.sample = (self.__steps * self.__step_s, measured)
        self.__steps += 1

    def __true(self, names: tuple[str, ...]) -> tuple[float, ...]:
        values = []
        for name in names:
            try:
                values.append(value := float(getattr(self, name)))
            except (AttributeError, TypeError, ValueError) as error:
                cure = f"set self.{name} to a number in start()"
                raise LabError(f"{type(self).__name__} has no value for the lab file's {name}; {cure}") from error
            if not isfinite(value) or abs(value) > 1e30:
                raise LabError(
                    f"{type(self).__name__}: {name} is {value:g} after {self.__steps * self.__step_s:g} s; "
                    "check advance(), and take smaller steps in it if the process is faster than the scan"
                )
        return tuple(values)
