"""The slow test: what one balance loses another gains, so their weighted sum must stay put.

Each filter's random walk follows a slow enough ramp for ever. A total has no such walk, only a slow creep.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from math import inf, sqrt
from typing import Any

import numpy as np

from ..core.description import Lab
from .detector import Channel, LabDetector
from .evidence import Evidence, Floats, as_floats, held
from .model import Parameters, SensorModel
from .wording import amount, listed, titled

_SMOOTHING = 50  # samples
_CANCELS = 0.05  # at most this share of the flows is left in a total that is conserved
_LEAST_SHARE = 0.01  # of the largest weight, for a sensor to count as part of a total
# A sensor's zero wanders about as far as its noise reaches, and a recording may be too short to show it.
_LEAST_DEVIATIONS = 5.5
_WANDER_MARGIN = 1.75  # times the furthest that the recording's total strayed
_CREEP_PER_HOUR = 0.65  # of the threshold: room for evaporation, and for zeros that follow the room's temperature
_NEARLY_RIGHT = 0.25  # of the threshold


def conserved_totals(models: Mapping[str, SensorModel]) -> Iterator[dict[str, float]]:
    """The weights, by sensor, under which the rates of some balances cancel. The first weight is 1."""
    flows = {
        name: dict(zip(model.terms, model.coefficients, strict=True))
        for name, model in models.items()
        if model.integrates and any(model.coefficients)
    }
    groups: list[list[str]] = []
    for name, own in flows.items():
        joined = [group for group in groups if any(own.keys() & flows[other].keys() for other in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), name])
    for group in (group for group in groups if len(group) > 1):
        terms = sorted({term for name in group for term in flows[name]})
        rates = np.array([[flows[name].get(term, 0.0) for term in terms] for name in group])
        # Terms and sensors come in any units, so each is first brought to one size.
        rates /= np.maximum(np.abs(rates).max(axis=0), np.finfo(float).tiny)
        sizes = np.linalg.norm(rates, axis=1)
        shares = np.linalg.svd(rates / sizes[:, None])[0][:, -1]
        if np.linalg.norm(shares / sizes @ rates) < _CANCELS:
            (members,) = np.nonzero(np.abs(shares) > _LEAST_SHARE * np.abs(shares).max())
            weights = shares / sizes
            yield {group[each]: float(weights[each] / weights[members[0]]) for each in members}


class Ledger:
    """How far a total lies from where it began. That mark creeps after it, and is set anew after a finding."""

    def __init__(self, lab: Lab, settings: Mapping[str, Any]) -> None:
        self._threshold = settings["threshold"]
        self.creep = settings["creep_per_hour"] * lab.timing.scan / 3600
        # So long a silence has raised an alarm of its own. It may be a restart, with more water or new zeros.
        self._longest_gap = 2 * lab.monitor.stale_after / lab.timing.scan
        self._state = (0.0, 0.0, 0)

    def add(self, totals: Iterable[float], steps: Iterable[int]) -> list[float]:
        """`steps` are the scans since the sample before."""
        threshold, creep, longest_gap = self._threshold, self.creep, self._longest_gap
        smoothed, mark, count = self._state
        departures = []
        for total, scans in zip(totals, steps, strict=True):
            if count < _SMOOTHING or scans > longest_gap:
                count = 1 if scans > longest_gap else count + 1
                mark = smoothed = smoothed + (total - smoothed) / count
            else:
                smoothed += (total - smoothed) / _SMOOTHING
                mark += creep * scans if smoothed > mark else -creep * scans
            departures.append(departure := smoothed - mark)
            if not -threshold < departure < threshold:
                count = 0
        self._state = (smoothed, mark, count)
        return departures


class _Total:
    def __init__(self, lab: Lab, settings: Mapping[str, Any]) -> None:
        self.weights: dict[str, float] = settings["weights"]
        self._threshold = settings["threshold"]
        self._ledger = Ledger(lab, settings)
        self._zone = lab.sensors[next(iter(self.weights))].zone
        self._last_scan = 0
        self._drifts_when_right = np.zeros((len(self.weights), 1))
        self._latest = np.zeros((len(self.weights), 1))

    def follow(self, evidence: Evidence) -> None:
        """Leaves the `rows` at which every member has a sample, and the `departures` there."""
        sampled = np.zeros(len(evidence.time), np.intp)
        for name in self.weights:
            sampled[evidence.estimates[name].rows] += 1
        (self.rows,) = np.nonzero(sampled == len(self.weights))
        scans = np.concatenate(([self._last_scan], evidence.scans[self._zone][self.rows]))
        self._last_scan = int(scans[-1])
        totals = reduce(np.add, (weight * evidence.values[name][self.rows] for name, weight in self.weights.items()))
        self.departures = as_floats(self._ledger.add(totals.data, np.diff(scans).data))

    def score(self, evidence: Evidence) -> Floats:
        """The score goes to the member that has drifted most from its own balance since the total was right."""
        self.follow(evidence)
        estimates = [(weight, evidence.estimates[name]) for name, weight in self.weights.items()]
        drifts = np.array([weight * each.offset[np.searchsorted(each.rows, self.rows)] for weight, each in estimates])
        scores = np.abs(self.departures) / self._threshold
        last_right = np.maximum.accumulate(np.where(scores < _NEARLY_RIGHT, np.arange(1, len(scores) + 1), 0))
        before = np.concatenate((self._drifts_when_right, drifts), axis=1)[:, np.concatenate(([0], last_right))]
        suspects = ((drifts - before[:, 1:]) * self.departures).argmax(axis=0)
        by_sample = np.concatenate((self._latest, scores * (suspects == np.arange(len(drifts))[:, None])), axis=1)
        self._drifts_when_right, self._latest = before[:, -1:], by_sample[:, -1:]
        return held(by_sample, self.rows, len(evidence.time))


class Conservation(LabDetector):
    """Watches each total that the fitted balances conserve. A plant that has none gives it no channels."""

    name = "conservation"
    basis = "physics"

    @classmethod
    def learn(cls, lab: Lab, normal: Evidence) -> Parameters:
        learned = {}
        for weights in conserved_totals(normal.models):
            noise = sqrt(sum(weight**2 * normal.models[name].noise_variance for name, weight in weights.items()))
            least = _LEAST_DEVIATIONS * noise
            settings = {"weights": weights, "threshold": inf, "creep_per_hour": _CREEP_PER_HOUR * least}
            total = _Total(lab, settings)
            total.follow(normal)
            strayed = float(np.abs(total.departures).max(initial=0.0))
            learned[" + ".join(weights)] = {**settings, "threshold": max(least, _WANDER_MARGIN * strayed)}
        return learned

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._lab = lab
        self._totals = [_Total(lab, settings) for settings in parameters.values()]
        self.channels = [Channel(name, lab.sensors[name].zone) for total in self._totals for name in total.weights]

    def score(self, evidence: Evidence) -> list[Floats]:
        return [scores for total in self._totals for scores in total.score(evidence)]

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        lab, name = self._lab, str(channel.signal)
        total = next(total for total in self._totals if name in total.weights)
        error = total.departures[np.searchsorted(total.rows, row)] / total.weights[name]
        return (
            f"{listed(list(total.weights))} no longer add up: most likely {titled(lab, name)} reads "
            f"{amount(lab, name, abs(error))} too {'high' if error > 0 else 'low, or there is a leak'}"
        )
