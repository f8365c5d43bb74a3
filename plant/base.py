"""What every simulated plant offers, and how a node is wired to one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import ClassVar, Self

import numpy as np

from ..core.description import Lab
from ..core.schema import Table


class Plant(ABC):
    """Physics and instruments. It has no clock: the first `step` gives time zero, and each one after it moves on."""

    SENSORS: ClassVar[tuple[str, ...]]
    ACTUATORS: ClassVar[tuple[str, ...]]
    PERMITS: ClassVar[tuple[str, ...]] = ()
    QUANTITIES: ClassVar[tuple[str, ...]] = ()  # what it reports beside its sensors
    FAULTS: ClassVar[Collection[tuple[str, str]]] = ()  # kind and signal
    Conditions: ClassVar[type[Table]]  # what a drill's [conditions] may say

    truth: tuple[float, ...]  # per sensor, actuator and quantity, in its unit
    sample: tuple[float, tuple[float, ...]]  # plant time, and per sensor its volts, pulse count or direct reading
    outputs: list[float]  # per actuator and then per permit, 0 to 1
    faults: dict[tuple[str, str], float]  # those in force, and their values

    @classmethod
    def for_lab(cls, lab: Lab) -> type[Self]:
        """A plant that takes its signals from the lab file gives a subclass here."""
        return cls

    @abstractmethod
    def __init__(
        self, step_s: float, rig_seed: int, noise: np.random.Generator | None, conditions: Mapping[str, float]
    ) -> None: ...

    @abstractmethod
    def step(self) -> None: ...


class SimulatedIO:
    """A zone's share of a plant, as `ZoneIO`."""

    def __init__(self, plant: Plant, sensors: Sequence[str], outputs: Sequence[str]) -> None:
        self._plant = plant
        # With a single index, itemgetter would not give a tuple; a spare one at the end does no harm.
        self._pick = itemgetter(*map(plant.SENSORS.index, sensors), 0)
        self._outputs = list(enumerate(map((plant.ACTUATORS + plant.PERMITS).index, outputs)))

    def read(self) -> tuple[float, Sequence[float]]:
        time, raw = self._plant.sample
        return time, self._pick(raw)

    def write(self, outputs: Sequence[float]) -> None:
        wired = self._plant.outputs
        for position, index in self._outputs:
            wired[index] = outputs[position]

    def tick(self) -> None:
        """Without chips there is no watchdog pin to toggle."""
