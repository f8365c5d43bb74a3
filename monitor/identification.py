"""Identifies each sensor's model from a normal recording, by least prediction error."""

from math import log
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter

from ..core.description import Lab
from ..core.errors import LabError
from ..core.signals import PulseInput, Sensor
from .evidence import Evidence, Floats
from .model import HISTORY, SensorModel
from .observer import lag_rate, unrest, unrest_weights
from .samples import RESTART, Sampler, Samples

LEAST_SAMPLES = 6000
# Kalman gains to choose from. The least forgets an offset in 100 samples, which rides out a warmer room;
# above the usual greatest, a step would be swallowed before the tests had seen it.
_GAINS = (0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.25, 0.33, 0.5)
_USUAL_GREATEST_GAIN = 0.05
_SETTLING = 500  # samples left out after a restart
_SEARCH_SAMPLES = 15000
_NEGLIGIBLE = 1e-9
_DELAYS = range(6)
# A flow may stray from its prediction this much further than it did, and by at least this share of its size.
_WANDER_MARGIN = 1.75
_LEAST_WANDER = 0.08
_WANDER_SAMPLES = 30.0
_SHORTEST_LAG, _LONGEST_LAG = 0.1, 1000.0


class _Dynamics(NamedTuple):
    delay: int
    actuator_lag: float
    sensor_lag: float
    lead: float


def identify(lab: Lab, name: str, normal: Evidence) -> SensorModel:
    sensor = lab.sensors[name]
    least_divisors = {
        driver: max(0.25 * float(np.median(np.abs(normal.values[driver]))), lab.signals[driver].scale)
        for driver in sensor.drivers
    }
    sampler = Sampler(lab, name, least_divisors)
    samples = sampler.take(normal)
    whole = _Regression(samples, sampler.commanded, sensor, len(samples.rows))
    if whole.settled.sum() < LEAST_SAMPLES:
        raise LabError(
            f"the recording has {whole.settled.sum()} usable samples of {name}, and the monitor needs "
            f"{LEAST_SAMPLES}; record normal running for longer, with every sensor valid"
        )
    searched = int(np.searchsorted(whole.settled.cumsum(), _SEARCH_SAMPLES))
    dynamics = _Regression(samples, sampler.commanded, sensor, searched).best_dynamics()
    coefficients, misfit = whole.solve(dynamics)
    model = SensorModel(
        terms=sensor.rate or sensor.follows,
        integrates=bool(sensor.rate),
        coefficients=tuple(coefficients.tolist()),
        least_divisors=least_divisors,
        **dynamics._asdict(),
    )
    drive = np.concatenate((np.zeros(HISTORY), coefficients @ whole.terms))
    unsettled = unrest(drive, unrest_weights(model))
    noise = _noise(misfit, unsettled, whole, _least_noise(sensor, lab.timing.scan))
    if not model.integrates:
        wandered = np.abs(_lagged(misfit * whole.settled, _WANDER_SAMPLES)).max()
        noise["largest_offset"] = float(
            max(_WANDER_MARGIN * wandered, _LEAST_WANDER * np.abs(drive).max(), sensor.scale)
        )
    return model.model_copy(update=noise)


def _least_noise(sensor: Sensor, scan_s: float) -> float:
    """Counting pulses is noiseless at some flows and not at others, and a recording may show only the first."""
    if isinstance(source := sensor.input, PulseInput):
        return max(sensor.scale, 0.6 / (source.hertz_per_unit * source.window_scans * scan_s))
    return sensor.scale


def _innovations(series: Floats, gain: float) -> Floats:
    """What a steady Kalman filter on a random walk leaves of `series`."""
    return np.asarray(lfilter([1.0, -1.0], [1.0, gain - 1.0], series), np.float64)


def _lagged(series: Floats, lag_scans: float) -> Floats:
    rate = lag_rate(lag_scans)
    return np.asarray(lfilter([rate], [1.0, rate - 1.0], series), np.float64)


class _Regression:
    """With the delay and lags fixed, the prediction is linear in the coefficients."""

    def __init__(self, samples: Samples, commanded: list[bool], sensor: Sensor, count: int) -> None:
        self.integrates = bool(sensor.rate)
        # In a closed loop, what the terms leave unexplained moves the commands too, and would bias their coefficients.
        self._whitening = 1 / sensor.forgets_in if sensor.forgets_in else _GAINS[0]
        self.greatest_gain = 1 / sensor.forgets_in if sensor.forgets_in else _USUAL_GREATEST_GAIN
        self.terms = np.array(samples.terms)[:, :count]
        self._commanded = np.array(commanded)
        self._readings = samples.readings[:count]
        self._steps = np.maximum(samples.steps[:count], 1)
        index = np.arange(len(self._steps))
        self.settled = index - np.maximum.accumulate(np.where(samples.steps[:count] == RESTART, index, 0)) > _SETTLING

    def solve(self, dynamics: _Dynamics) -> tuple[Floats, Floats]:
        """The best coefficients, and the readings less their prediction."""
        terms = self.terms.copy()
        terms[self._commanded] = np.roll(terms[self._commanded], dynamics.delay, axis=1)
        by_scan = np.repeat(terms, self._steps, axis=1)
        if self._commanded.any():
            by_scan[self._commanded] = _lagged(by_scan[self._commanded], dynamics.actuator_lag)
        by_scan = _lagged(by_scan, dynamics.sensor_lag)
        if self.integrates:
            by_scan = by_scan.cumsum(axis=1) + dynamics.lead * by_scan
        responses = by_scan[:, self._steps.cumsum() - 1]
        readings = self._readings - (self._readings[0] if self.integrates else 0.0)
        design, target = self._whitened(responses), self._whitened(readings)
        # The normal equations, scaled so that a term which never moved gets no weight.
        scales = np.linalg.norm(design, axis=1)
        scales[scales < _NEGLIGIBLE] = np.inf
        gram = design @ design.T / np.outer(scales, scales)
        coefficients = np.linalg.lstsq(gram, design @ target / scales, rcond=1e-10)[0] / scales
        return coefficients, readings - coefficients @ responses

    def _whitened(self, series: Floats) -> Floats:
        return (_innovations(series, self._whitening) if self.integrates else series)[..., self.settled]

    def best_dynamics(self) -> _Dynamics:
        commanded = self._commanded.any()

        def dynamics(logs: Floats, delay: int) -> _Dynamics:
            first, sensor_lag = np.exp(logs).tolist()
            if commanded:
                return _Dynamics(delay, first, sensor_lag, lead=0.0)
            return _Dynamics(delay, _SHORTEST_LAG, sensor_lag, lead=first if self.integrates else 0.0)

        def error(logs: Floats, delay: int) -> float:
            _, misfit = self.solve(dynamics(logs, delay))
            return float(np.log(np.mean(self._whitened(misfit) ** 2) + 1e-300))

        # A balance smooths a short delay beyond recognition, and its lags take it up.
        delays = _DELAYS if commanded and not self.integrates else [0]
        start = np.log([[2.0, 2.0], [6.0, 2.0], [2.0, 6.0]])
        searches = {
            delay: minimize(
                error,
                start[0],
                args=(delay,),
                method="Nelder-Mead",
                bounds=[(log(_SHORTEST_LAG), log(_LONGEST_LAG))] * 2,
                options={"initial_simplex": start, "xatol": 0.1, "fatol": 1e-3, "maxfev": 80},
            )
            for delay in delays
        }
        best = min(searches, key=lambda delay: searches[delay].fun)
        return dynamics(searches[best].x, best)


def _noise(misfit: Floats, unsettled: Floats, fit: _Regression, least_noise: float) -> dict[str, float]:
    # A balance takes a change of drive in its stride. Anything else is briefly far from its prediction.
    changing = np.zeros_like(fit.settled) if fit.integrates else unsettled > 1e-4 * unsettled.max()
    if (fit.settled & ~changing).sum() < LEAST_SAMPLES // 2:
        changing = unsettled > np.median(unsettled)
    calm = fit.settled & ~changing
    held = misfit[np.maximum.accumulate(np.where(changing, 0, np.arange(len(misfit))))]
    errors = {gain: _innovations(held, gain)[calm] ** 2 for gain in _GAINS if gain <= fit.greatest_gain}
    least = min(squares.mean() for squares in errors.values())
    gain = next(gain for gain, squares in errors.items() if squares.mean() <= 1.01 * least)
    # The noisier stretches set the level: a closed valve's silence must not vouch for an open one.
    stretches = errors[gain][: calm.sum() // 100 * 100].reshape(-1, 100).mean(axis=1)
    variance = max(float(np.quantile(stretches, 0.8)), least_noise**2)
    transient = 0.0
    if (violent := fit.settled & changing & (unsettled > 0.01 * unsettled.max())).any():
        # The worst misfit seen in a change counts as two deviations, as live timing is looser still.
        transient = float(np.max(misfit[violent] ** 2 / unsettled[violent])) / 4.0
    return {
        "noise_variance": variance * (1 - gain),
        "walk_variance": variance * gain**2,
        "transient_variance": transient,
    }
