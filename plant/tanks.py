"""The two-tank rig: mass and energy balances, and the instruments that measure them."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import exp, floor, nan, pi, sqrt
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from ..core.schema import Table
from .base import Plant

LITRES_PER_MM_1 = pi * 0.05**2  # 100 mm bore
LITRES_PER_MM_2 = pi * 0.06**2  # 120 mm bore
START_MM = 150.0
OVERFLOW_MM = 250.0
DROP_MM = 400.0  # from tank 1's floor to its drain's outlet
PUMP_HEAD_MM = 1500.0  # to spare at the starting level
PUMP_INLET_MM = 10.0  # the pump draws air below this
BYPASS_RISE = 0.08  # with V1 shut the pump's pressure rises
JOULES_PER_LITRE_KELVIN = 4186.0
FITTINGS_LITRES = 0.04  # walls and probe, as the water that holds as much heat

# The hardwired cut-outs of the heater.
FLOAT_SWITCH_MM = 40.0
THERMOSTAT_C = 55.0  # it stays open until it is reset by hand

SCATTER = 0.15
METER_SCATTER = 0.03
# How far new instruments may be out before calibration.
LEVEL_ZERO_ERROR_MM, LEVEL_GAIN_ERROR, THERMOMETER_ERROR_K, METER_ERROR = 15.0, 0.05, 0.8, 0.1
LEVEL_NOISE_MM = 1.0
TEMPERATURE_NOISE_K = 0.05
FLOW_NOISE = 0.01
# Slow disturbances: standard deviation, and correlation time in seconds.
LEVEL_DRIFT_MM = (1.0, 1800.0)
PUMP_WANDER = (0.02, 120.0)
ROOM_SWING_K = (1.0, 7200.0)

ADC_STEP_VOLTS = 4.096 / 32768
LEVEL_ZERO_VOLTS = 0.6  # a 1 V + 1 V/kPa pressure sensor behind a 3/5 divider
LEVEL_VOLTS_PER_MM = 0.6 * 0.00981
THERMISTOR_BETA = 3950.0  # 10 kΩ to ground, under 10 kΩ to 3.3 V
THERMISTOR_SUPPLY_VOLTS = 3.3
PULSES_PER_LITRE = 98.0 * 60.0


class TankConditions(Table):
    water: Annotated[float, Field(ge=5, le=60)] = 35.0  # °C at the start
    room: Annotated[float, Field(ge=5, le=45)] = 21.0  # °C
    fill: Annotated[float, Field(ge=0.5, le=1.15)] = 1.0  # share of the usual amount of water
    evaporation: Annotated[float, Field(ge=0, le=20)] = 0.3  # mm/h from each surface
    miscalibration: Annotated[float, Field(ge=0, le=1)] = 0.0  # 1 is instruments as bought


@dataclass(frozen=True)
class Rig:
    """What differs from one build to the next. Flows are in L/min at the starting levels."""

    inflow: float = 1.2
    bypass: float = 1.0
    outflow: float = 0.8
    heater_watts: float = 150.0
    loss_watts_per_kelvin_1: float = 1.0
    loss_watts_per_kelvin_2: float = 0.8
    valve_lag_s: float = 0.25
    pump_lag_s: float = 0.4
    heater_lag_s: float = 5.0
    probe_lag_s: float = 3.0
    meter_gains: tuple[float, ...] = (1.0, 1.0, 1.0)  # F1, F2, F3
    flaws: tuple[float, ...] = (0.0,) * 9  # -1 to 1: two level zeros, two level gains, two probes, three meters

    @classmethod
    def scattered(cls, seed: int) -> Self:
        random = np.random.default_rng(seed)
        nominal = {name: value for name, value in vars(cls()).items() if isinstance(value, float)}
        drawn = {name: value * random.uniform(1 - SCATTER, 1 + SCATTER) for name, value in nominal.items()}
        meter_gains = tuple(random.uniform(1 - METER_SCATTER, 1 + METER_SCATTER, 3).tolist())
        return cls(**drawn, meter_gains=meter_gains, flaws=tuple(random.uniform(-1, 1, 9).tolist()))


def _disturbances(noise: np.random.Generator | None, step_s: float) -> Iterator[tuple[float, ...]]:
    """Per step: errors of L1, L2, T1 and T2, factors on the three meters and on the pump, and the room's swing."""
    if noise is None:
        return itertools.repeat((0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0))
    spread, memory_s = np.array([LEVEL_DRIFT_MM, LEVEL_DRIFT_MM, PUMP_WANDER, ROOM_SWING_K]).T
    white_spread = np.array([LEVEL_NOISE_MM] * 2 + [TEMPERATURE_NOISE_K] * 2 + [FLOW_NOISE] * 3)
    steps = 1024
    # A first-order random process over a whole batch at once: x[n] = kept[n] * (x[0] + sum(kick / kept)).
    keep = np.exp(-step_s / memory_s)
    kept = keep[:, None] ** np.arange(1, steps + 1)
    kick = (spread * np.sqrt(1 - keep**2))[:, None]

    def batches() -> Iterator[Iterator[tuple[float, ...]]]:
        slow = (spread * noise.standard_normal(4))[:, None]
        while True:
            slow = kept * (slow[:, -1:] + np.cumsum(kick * noise.standard_normal((4, steps)) / kept, axis=1))
            errors = white_spread[:, None] * noise.standard_normal((7, steps))
            errors[:2] += slow[:2]
            errors[4:] += 1.0
            yield zip(*errors.tolist(), (1.0 + slow[2]).tolist(), slow[3].tolist(), strict=True)

    return itertools.chain.from_iterable(batches())


class Tanks(Plant):
    SENSORS = ("L1", "T1", "F2", "L2", "T2", "F1", "F3")
    ACTUATORS = ("V2", "H", "V1", "P")
    PERMITS = ("H_permit",)
    FAULTS = (
        ("leak", "L1"),
        ("leak", "L2"),
        ("stuck-valve", "V1"),
        ("stuck-valve", "V2"),
        ("weak-pump", "P"),
        ("hand-valve", "F1"),
    )
    Conditions = TankConditions

    def __init__(
        self, step_s: float, rig_seed: int, noise: np.random.Generator | None, conditions: Mapping[str, float]
    ) -> None:
        self.rig = Rig.scattered(rig_seed)
        self.outputs = [0.0] * len(self.ACTUATORS) + [1.0] * len(self.PERMITS)
        self.faults = {}
        self._steps = self._simulate(step_s, TankConditions(**conditions), _disturbances(noise, step_s))
        self.sample = (0.0, (nan,) * len(self.SENSORS))

    def step(self) -> None:
        next(self._steps)

    def _simulate(
        self, dt: float, conditions: TankConditions, disturbances: Iterator[tuple[float, ...]]
    ) -> Iterator[None]:
        """Euler steps. The state lives in a generator's locals, which Python reaches fastest."""
        rig, outputs, faults, room = self.rig, self.outputs, self.faults, conditions.room
        valve_rate, pump_rate, heater_rate, probe_rate = (
            1 - exp(-dt / lag) for lag in (rig.valve_lag_s, rig.pump_lag_s, rig.heater_lag_s, rig.probe_lag_s)
        )
        # Flows are litres a step, and heat is litre-kelvins a step.
        per_minute = 60.0 / dt
        full_in, full_bypass, full_out = (flow / per_minute for flow in (rig.inflow, rig.bypass, rig.outflow))
        full_heat, loss1, loss2 = (
            watts * dt / JOULES_PER_LITRE_KELVIN
            for watts in (rig.heater_watts, rig.loss_watts_per_kelvin_1, rig.loss_watts_per_kelvin_2)
        )
        flaws = [flaw * conditions.miscalibration for flaw in rig.flaws]
        zero1, zero2 = (LEVEL_ZERO_ERROR_MM * flaw for flaw in flaws[:2])
        span1, span2 = (1 + LEVEL_GAIN_ERROR * flaw for flaw in flaws[2:4])
        bias1, bias2 = (THERMOMETER_ERROR_K * flaw for flaw in flaws[4:6])
        gain1, gain2, gain3 = (
            gain * (1 + METER_ERROR * flaw) * PULSES_PER_LITRE
            for gain, flaw in zip(rig.meter_gains, flaws[6:], strict=True)
        )
        evaporated = conditions.evaporation * dt / 3600.0

        level1 = START_MM
        level2 = START_MM + (conditions.fill - 1.0) * START_MM * (1.0 + LITRES_PER_MM_1 / LITRES_PER_MM_2)
        temp1 = temp2 = probe1 = probe2 = conditions.water
        valve1 = valve2 = pump = heater = inflow = outflow = discharge = pulses1 = pulses2 = pulses3 = 0.0
        want_valve2 = want_heater = want_valve1 = want_pump = 0.0
        thermostat_open = False

        for step, errors in enumerate(disturbances):
            off_l1, off_l2, off_t1, off_t2, meter1, meter2, meter3, wander, room_swing = errors
            pulses1 += inflow * gain1 * meter1
            pulses2 += outflow * gain2 * meter2
            pulses3 += discharge * gain3 * meter3
            self.truth = (
                level1,
                temp1,
                outflow * per_minute,
                level2,
                temp2,
                inflow * per_minute,
                discharge * per_minute,
                want_valve2,
                100.0 * want_heater,
                want_valve1,
                want_pump,
            )
            self.sample = (
                step * dt,
                (
                    _level_volts(span1 * level1 + zero1 + off_l1),
                    _thermistor_volts(probe1 + bias1 + off_t1),
                    floor(pulses2),
                    _level_volts(span2 * level2 + zero2 + off_l2),
                    _thermistor_volts(probe2 + bias2 + off_t2),
                    floor(pulses1),
                    floor(pulses3),
                ),
            )
            yield

            want_valve2, want_heater, want_valve1, want_pump, permit = outputs
            if temp2 >= THERMOSTAT_C:
                thermostat_open = True
            if not permit or thermostat_open or level2 < FLOAT_SWITCH_MM:
                want_heater = 0.0
            if faults:
                want_valve1 = round(valve1) if ("stuck-valve", "V1") in faults else want_valve1
                want_valve2 = round(valve2) if ("stuck-valve", "V2") in faults else want_valve2
                wander *= faults.get(("weak-pump", "P"), 1.0)
                level1 = _leak(level1, faults.get(("leak", "L1"), 0.0) / per_minute / LITRES_PER_MM_1)
                level2 = _leak(level2, faults.get(("leak", "L2"), 0.0) / per_minute / LITRES_PER_MM_2)
            valve1 += valve_rate * (want_valve1 - valve1)
            valve2 += valve_rate * (want_valve2 - valve2)
            pump += pump_rate * (want_pump - pump)
            heater += heater_rate * (want_heater - heater)

            pressure = pump * wander * sqrt(1.0 + (level2 - START_MM) / PUMP_HEAD_MM)
            if level2 < PUMP_INLET_MM:
                pressure *= level2 / PUMP_INLET_MM
            opening = 0.0 if faults and ("hand-valve", "F1") in faults else valve1
            inflow = full_in * pressure * opening
            discharge = inflow + full_bypass * pressure * (1.0 + BYPASS_RISE * (1.0 - opening))
            outflow = full_out * valve2 * sqrt((level1 + DROP_MM) / (START_MM + DROP_MM))

            level1 += (inflow - outflow) / LITRES_PER_MM_1 - evaporated
            returned = outflow
            if level1 > OVERFLOW_MM:
                returned += (level1 - OVERFLOW_MM) * LITRES_PER_MM_1
                level1 = OVERFLOW_MM
            elif level1 < 0.0:
                returned = outflow = max(0.0, outflow + level1 * LITRES_PER_MM_1)
                level1 = 0.0
            level2 += (returned - inflow) / LITRES_PER_MM_2 - evaporated
            if level2 < 0.0:
                level2 = 0.0

            air = room + room_swing
            warmer = temp2 - temp1
            temp1 += (inflow * warmer - loss1 * (temp1 - air)) / (level1 * LITRES_PER_MM_1 + FITTINGS_LITRES)
            temp2 += (full_heat * heater - returned * warmer - loss2 * (temp2 - air)) / (
                level2 * LITRES_PER_MM_2 + FITTINGS_LITRES
            )
            probe1 += probe_rate * (temp1 - probe1)
            probe2 += probe_rate * (temp2 - probe2)


def _leak(level_mm: float, mm_at_start: float) -> float:
    return max(0.0, level_mm - mm_at_start * sqrt(level_mm / START_MM))


def _level_volts(level_mm: float) -> float:
    return floor((LEVEL_ZERO_VOLTS + LEVEL_VOLTS_PER_MM * level_mm) / ADC_STEP_VOLTS + 0.5) * ADC_STEP_VOLTS


def _thermistor_volts(celsius: float) -> float:
    volts = THERMISTOR_SUPPLY_VOLTS / (1.0 + exp(THERMISTOR_BETA * (1 / 298.15 - 1 / (celsius + 273.15))))
    return floor(volts / ADC_STEP_VOLTS + 0.5) * ADC_STEP_VOLTS
