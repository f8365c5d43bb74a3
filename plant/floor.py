"""The floor around the rig: what running machines and footsteps do to its vibration sensors."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import exp, inf
from random import Random
from typing import NamedTuple

import numpy as np

from ..core.description import Lab
from ..core.floor import REST_VOLTS, Floor, Point
from .ads1115 import Ads1115, I2cBus
from .base import Plant
from .gpio import Header
from .panel import EmulatedBoard

# Signals are in mV at the ADC, as a sensor right at the source would give them.
MACHINE_MV = 400.0
WALKING_MV, HANDLING_MV = 500.0, 350.0  # on the move, and at work in one place
WALKING_M_PER_S = 0.5
NOISE_MV = 5.0
DECAY_M = 1.0
ENVELOPE_LAG_S = 0.5
# What calibration leaves, and how much a source varies from moment to moment.
GAIN_SCATTER, DECAY_SCATTER, UNSTEADINESS = 0.05, 0.1, 0.1
ERRATIC_MV = 500.0
_SENSOR_FAULTS = ("erratic", "stuck", "open")
_SUPPLY_VOLTS = 3.3


class Walk(NamedTuple):
    """Someone follows `path`, stays at its end, and goes back in time to be gone at `end`."""

    path: Sequence[Point]
    start: float
    end: float = inf

    def at(self, now: float) -> tuple[complex, bool]:
        """Where they are, and whether they are on the move."""
        corners = np.array([complex(*point) for point in self.path])
        along = np.concatenate(([0.0], abs(np.diff(corners)).cumsum()))
        walked = WALKING_M_PER_S * min(now - self.start, self.end - now)
        return complex(np.interp(walked, along, corners)), bool(walked < along[-1])


class SimulatedFloor:
    """The rig's seed picks the floor, the sensors' gains, and which of them are faulty."""

    def __init__(self, lab: Lab, floor: Floor, plant: Plant, noise: np.random.Generator | None) -> None:
        build = np.random.default_rng([lab.mock.rig_seed, len(floor.sensors)])
        self._plant, self._noise, self._chips = plant, noise, floor.chips
        self._places = np.array([complex(*sensor.at) for sensor in floor.sensors])
        self._decay = DECAY_M * build.uniform(1 - DECAY_SCATTER, 1 + DECAY_SCATTER)
        self._gains = build.uniform(1 - GAIN_SCATTER, 1 + GAIN_SCATTER, len(floor.sensors))
        broken = build.choice(len(floor.sensors), floor.mock_faulty, replace=False).tolist()
        self.faulty = {index: _SENSOR_FAULTS[number % len(_SENSOR_FAULTS)] for number, index in enumerate(broken)}
        self._stuck_mv = build.uniform(0, ERRATIC_MV)
        signals = plant.SENSORS + plant.ACTUATORS
        self._machines = [
            (signals.index(name), MACHINE_MV / lab.actuators[name].full * self._reach(complex(*point)))
            for name, point in floor.machines.items()
        ]
        self._follow = 1 - exp(-lab.timing.scan / ENVELOPE_LAG_S)
        self._envelope = np.zeros(len(floor.sensors))
        self._volts = [REST_VOLTS] * len(floor.sensors)
        self.walks: list[Walk] = []

    def step(self, now: float) -> None:
        shaking = [self._plant.truth[index] * reach for index, reach in self._machines]
        for walk in self.walks:
            place, moving = walk.at(now)
            shaking.append((WALKING_MV if moving else HANDLING_MV) * self._reach(place))
        noise = self._noise
        arriving = sum(each * (noise.normal(1, UNSTEADINESS) if noise else 1) for each in shaking)
        self._envelope += self._follow * (arriving - self._envelope)
        millivolts = self._envelope + (noise.normal(0, NOISE_MV, len(self._envelope)) if noise else 0)
        for index, fault in self.faulty.items():
            erratic = noise.uniform(0, ERRATIC_MV) if noise and fault == "erratic" else self._stuck_mv
            millivolts[index] = -1000 * REST_VOLTS if fault == "open" else erratic
        self._volts = np.minimum(REST_VOLTS + millivolts / 1000, _SUPPLY_VOLTS).tolist()

    def volts(self, address: int, channels: Iterable[int]) -> list[float]:
        return [self._on_input(address, channel) for channel in channels]

    def board(self, random: Random) -> EmulatedBoard:
        """A Pi with the emulated ADCs on its bus."""
        adcs = {address: Ads1115(partial(self._on_input, address)) for address in self._chips}
        return EmulatedBoard(self._plant, Header(), I2cBus(adcs, random))

    def _on_input(self, address: int, channel: int) -> float:
        wired = self._chips[address]
        return self._volts[wired[channel]] if channel in wired else 0.0

    def _reach(self, source: complex) -> np.ndarray:
        return self._gains / (1 + abs(self._places - source) ** 2 / self._decay**2)  # type: ignore[no-any-return]
