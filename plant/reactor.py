"""Ricker's (1993) simplified Tennessee Eastman process: A + C -> D in a two-phase reactor, with an inert B.

Units are hours, kmol, kPa and percent.
"""

import itertools
from collections.abc import Iterator, Mapping
from math import ceil, exp, nan, sqrt
from typing import Annotated

import numpy as np
from pydantic import Field

from ..core.schema import Seconds, Table
from .base import Plant

EULER_STEP_H = 0.002
ANALYSER_H = 0.1  # it takes a sample this often, and reports it as it takes the next
VESSEL_M3, LIQUID_FULL_M3, LIQUID_KMOL_PER_M3 = 122.0, 30.0, 8.3
GAS_CONSTANT_TIMES_KELVIN = 8.314 * 373.0
OUTSIDE_KPA = 100.0
FEED_1, FEED_2, PURGE, PRODUCT = 3.3046, 0.2246, 0.00352, 0.0417  # valve constants
VALVE_LAG_H = 0.00277
REACTION = 0.00117
PRICE_A, PRICE_C = 2.206, 6.177  # $/kmol

# The steady state at 100 kmol/h, 2,700 kPa and 47% of A in the purge.
HOLDUPS = (44.49999958429348, 13.53296996509594, 36.64788062995841, 110.0)
VALVES = (60.95327313484253, 25.02232231706676, 39.25777017606444, 47.03024823457651)
FEED_A, FEED_B = 0.485, 0.005
# The product valve belongs to a level controller that is part of the process.
LEVEL_TARGET, LEVEL_GAIN = 44.17670682730923, 1.4

# These are tanklab's own choice: the instruments' standard deviations, and a slow wander of A in feed 1.
NOISE = (0.1, 3.0, 0.05)
FEED_WANDER, FEED_MEMORY_H = 0.0002, 20.0


class ReactorConditions(Table):
    """Feed 1's mole fractions from `feed_change` on. The rest of it is C."""

    feed_a: Annotated[float, Field(ge=0.3, le=0.7)] = FEED_A
    feed_b: Annotated[float, Field(ge=0, le=0.1)] = FEED_B
    feed_change: Seconds = 0.0


def _disturbances(noise: np.random.Generator | None, step_h: float) -> Iterator[tuple[float, ...]]:
    """Per step: the errors of y4, y5 and y7, and how far feed 1's share of A has wandered."""
    if noise is None:
        yield from itertools.repeat((0.0, 0.0, 0.0, 0.0))
        return
    keep, wander = exp(-step_h / FEED_MEMORY_H), 0.0
    spread = np.array([*NOISE, FEED_WANDER * sqrt(1 - keep**2)])
    while True:
        for *errors, kick in (spread * noise.standard_normal((256, 4))).tolist():
            wander = keep * wander + kick
            yield *errors, wander


def _saturated(percent: float) -> float:
    """A valve neither shuts tight nor opens fully."""
    if percent <= 1.0:
        return exp(percent - 1.0)
    return 100.0 - exp(99.0 - percent) if percent >= 99.0 else percent


class Reactor(Plant):
    SENSORS = ("y4", "y5", "y7")
    ACTUATORS = ("u1", "u2", "u3")
    QUANTITIES = ("cost", "level")
    Conditions = ReactorConditions

    def __init__(
        self, step_s: float, rig_seed: int, noise: np.random.Generator | None, conditions: Mapping[str, float]
    ) -> None:
        self.outputs = [valve / 100.0 for valve in VALVES[:3]]
        self.faults = {}
        self._steps = self._simulate(step_s, ReactorConditions(**conditions), _disturbances(noise, step_s / 3600.0))
        self.sample = (0.0, (nan,) * len(self.SENSORS))

    def step(self) -> None:
        next(self._steps)

    def _simulate(
        self, step_s: float, conditions: ReactorConditions, disturbances: Iterator[tuple[float, ...]]
    ) -> Iterator[None]:
        parts = ceil(step_s / 3600.0 / EULER_STEP_H - 1e-9)
        dt = step_s / 3600.0 / parts
        valve_rate = dt / VALVE_LAG_H
        analyser_steps = max(1, round(ANALYSER_H * 3600.0 / step_s))

        a, b, c, d = HOLDUPS
        x1, x2, x3, x4 = VALVES
        applied = VALVES[:3]
        analysed = analysing = 100.0 * a / (a + b + c)

        for step, (off_y4, off_y5, off_y7, wander) in enumerate(disturbances):
            gas, liquid = a + b + c, d / LIQUID_KMOL_PER_M3
            pressure = GAS_CONSTANT_TIMES_KELVIN * gas / (VESSEL_M3 - liquid)
            head = sqrt(max(pressure - OUTSIDE_KPA, 0.0))
            product = PRODUCT * x4 * head if d > 0.0 else 0.0
            loss = PURGE * x3 * head * (PRICE_A * a + PRICE_C * c) / gas
            if step % analyser_steps == 0:
                analysed, analysing = analysing, 100.0 * a / gas
            cost = loss / product if product else nan
            self.truth = (product, pressure, 100.0 * a / gas, *applied, cost, 100.0 * liquid / LIQUID_FULL_M3)
            self.sample = (step * step_s, (product + off_y4, pressure + off_y5, analysed + off_y7))
            yield

            applied = (100.0 * self.outputs[0], 100.0 * self.outputs[1], 100.0 * self.outputs[2])
            v1, v2, v3 = map(_saturated, applied)
            changed = step * step_s >= conditions.feed_change
            feed_a, feed_b = (conditions.feed_a, conditions.feed_b) if changed else (FEED_A, FEED_B)
            feed_a += wander
            feed_c = 1.0 - feed_a - feed_b
            for _ in range(parts):
                gas, liquid = a + b + c, d / LIQUID_KMOL_PER_M3
                kpa_per_kmol = GAS_CONSTANT_TIMES_KELVIN / (VESSEL_M3 - liquid)
                over = kpa_per_kmol * gas - OUTSIDE_KPA
                head = sqrt(over) if over > 0.0 else 0.0
                made = REACTION * (a * kpa_per_kmol) ** 1.2 * (c * kpa_per_kmol) ** 0.4 if a > 0.0 < c else 0.0
                feed, purged = FEED_1 * x1, PURGE * x3 * head / gas
                a += dt * (feed_a * feed + FEED_2 * x2 - a * purged - made)
                b += dt * (feed_b * feed - b * purged)
                c += dt * (feed_c * feed - c * purged - made)
                d += dt * (made - (PRODUCT * x4 * head if d > 0.0 else 0.0))
                v4 = _saturated(VALVES[3] - LEVEL_GAIN * (LEVEL_TARGET - 100.0 * liquid / LIQUID_FULL_M3))
                x1 += valve_rate * (v1 - x1)
                x2 += valve_rate * (v2 - x2)
                x3 += valve_rate * (v3 - x3)
                x4 += valve_rate * (v4 - x4)
