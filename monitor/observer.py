"""The Kalman filter that says what each sensor should read."""

from collections.abc import Iterable
from math import copysign, exp, inf, sqrt
from typing import Any

import numpy as np

from ..core.description import Lab
from .evidence import Estimate, Evidence, Floats, as_floats
from .model import HISTORY, SensorModel
from .samples import RESTART, Sampler

# What a change of drive may leave behind for good: for a flow, a share of it, as the pump wanders;
# for a balance, this many scans of it, as nobody knows just when the change came.
_GAIN_DOUBT = 0.06
_TIMING_DOUBT_SCANS = 1.0
_TIMING_DOUBT_OF_LAGS = 0.08
# After this many samples in a row beyond STRAY deviations, the tests have had their say, and the filter
# moves over to the reading. Else a large jump would take minutes to die away.
PATIENCE = 30
STRAY = 3.0
# No single sample counts for more deviations, to the tests or to the filter. So one glitch is not an alarm,
# and no spike moves the filter further than the tests have seen.
CLIP = 6.0
_SETTLING_WALK = 0.05  # of the noise variance, per sample, while the lags settle after a restart
_SETTLING_REACHES = 20.0  # times a flow's largest offset, which is more than its whole size


def lag_rate(lag_scans: float) -> float:
    return 1.0 - exp(-1.0 / lag_scans)


def unrest_weights(model: SensorModel) -> Floats:
    """How much a change of drive still unsettles the reading, by samples since."""
    lags = model.actuator_lag + model.sensor_lag
    overdue: Floats = np.maximum(np.arange(HISTORY) - model.delay - lags, 0.0)
    return np.exp(-3.0 * overdue / lags)


def unrest(drive: Floats, weights: Floats) -> Floats:
    """The recent squared changes of `drive`, for all but its first HISTORY samples."""
    return np.convolve((drive[1:] - drive[:-1]) ** 2, weights, "valid")


class Observer:
    """Follows one sensor. Blocks of any size give the same estimates."""

    def __init__(self, lab: Lab, name: str, model: SensorModel) -> None:
        self._model = model
        self._sampler = Sampler(lab, name, model.least_divisors)
        self._weights = unrest_weights(model)
        lags = model.actuator_lag + model.sensor_lag
        timing_doubt = 0.0 if lab.timing.synchronous else _TIMING_DOUBT_SCANS
        doubt = timing_doubt + _TIMING_DOUBT_OF_LAGS * lags if model.integrates else _GAIN_DOUBT
        self._walk_per_unrest = doubt**2 / self._weights.sum()
        self._settling_samples = int(3 * lags) if model.integrates else model.delay + int(4 * lags)
        self._history = np.zeros((2, HISTORY))
        self._state = (0.0, 0.0, 0.0, 0.0, 0.0, 0, 0)

    def update(self, evidence: Evidence) -> Estimate:
        model = self._model
        samples = self._sampler.take(evidence)
        count = len(samples.rows)
        if not count:
            return Estimate(samples.rows, samples.readings, samples.readings, samples.readings)
        drives = np.zeros((2, count))
        for commanded, coefficient, term in zip(
            self._sampler.commanded, model.coefficients, samples.terms, strict=True
        ):
            drives[int(commanded)] += coefficient * term
        measured, command = recent = np.concatenate((self._history, drives), axis=1)
        self._history = recent[:, -HISTORY:]
        variances = self._variances(samples.steps, unrest(measured + command, self._weights))
        columns = (samples.readings, samples.steps, command[HISTORY - model.delay :][:count], drives[0], *variances)
        expected, offset, variance = map(as_floats, self._filter(zip(*(each.data for each in columns), strict=True)))
        return Estimate(samples.rows, expected, (samples.readings - expected) / np.sqrt(variance), offset)

    def _variances(self, steps: Any, unsettled: Any) -> tuple[Any, Any]:
        """Of the walk and of the noise, for one sample or an array of them."""
        model = self._model
        walk = model.walk_variance * steps + self._walk_per_unrest * unsettled
        return walk, model.noise_variance + model.transient_variance * unsettled

    def _filter(self, samples: Iterable[tuple[Any, ...]]) -> tuple[list[float], list[float], list[float]]:
        model = self._model
        actuator_rate, sensor_rate = lag_rate(model.actuator_lag), lag_rate(model.sensor_lag)
        memory, lead = float(model.integrates), model.lead
        highest = model.largest_offset or inf
        lowest = -highest
        # After a restart the lags' states are a guess. A balance keeps the error, and anything else forgets it.
        settling_walk = _SETTLING_WALK * model.noise_variance * memory
        settling_noise = 0.0 if memory else (_SETTLING_REACHES * (model.largest_offset or 0.0)) ** 2
        acting, sensed, modelled, offset, doubt, settling, strays = self._state
        stray_squared = STRAY**2
        expectations, offsets, variances = [], [], []
        for reading, steps, command, measured, walk, noise in samples:
            if steps == RESTART:
                acting = command if memory else reading - measured
                sensed = acting + measured
                modelled, offset = reading - lead * sensed, 0.0
                doubt, settling = model.noise_variance, self._settling_samples
            while steps:
                acting += actuator_rate * (command - acting)
                sensed += sensor_rate * (acting + measured - sensed)
                modelled = memory * modelled + sensed
                steps -= 1
            if settling:
                settling -= 1
                doubt += settling_walk
                noise += settling_noise
            doubt += walk
            expected = modelled + lead * sensed + offset
            variance = doubt + noise
            expectations.append(expected)
            offsets.append(offset)
            variances.append(variance)

            error = reading - expected
            if error * error < stray_squared * variance:
                strays = 0
            elif (strays := strays + 1) > PATIENCE:
                doubt += error * error
                variance = doubt + noise
            else:
                error = copysign(min(abs(error), CLIP * sqrt(variance)), error)
            gain = doubt / variance
            offset += gain * error
            doubt -= gain * doubt
            if not lowest < offset < highest:
                offset = copysign(highest, offset)
        self._state = (acting, sensed, modelled, offset, doubt, settling, strays)
        return expectations, offsets, variances
