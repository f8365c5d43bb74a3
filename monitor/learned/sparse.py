"""The sparse detector: each signal's tests against their limits, and what to tell the operator."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.errors import LabError
from ...core.schema import errors_of
from ..detector import Channel, DataDetector
from ..evidence import Flags, Floats
from ..model import Parameters
from ..readings import Readings, Signals
from ..wording import listed
from .features import Features, column, pieces
from .model import TESTS, SparseModel
from .residuals import Residuals
from .statistics import CREEP, JOINT, LEVEL, SPIKE, STUCK, Statistics, distance
from .wording import failed_test, out_of_bounds

HOLD = 2  # rows for which a single row's finding stands
_SMALLEST_STEP_SEEN = 0.3  # rounding beyond this share of a signal's usual change makes it repeat itself


class _Findings(NamedTuple):
    """What a piece with an alarm leaves for `explain`."""

    start: int
    cause: NDArray[np.int8]  # by signal and row, the layer that scored highest; -1 for no finding
    residual: NDArray[np.float32]
    out_of_bounds: Flags


class Sparse(DataDetector):
    """One channel a signal: the one with the highest score is the one to blame."""

    name = "sparse"

    @classmethod
    def learn(cls, signals: Signals, normal: Readings) -> Parameters:
        from .fitting import fit

        names = tuple(signals)
        return fit(signals, normal._replace(names=names, matrix=_in_order(names, normal))).model_dump(mode="json")

    def __init__(self, signals: Signals, parameters: Parameters) -> None:
        with errors_of("the sparse detector's model"):
            self._model = model = SparseModel.model_validate(parameters)
        if odd := sorted(set(signals) ^ set(model.profiles)):
            raise LabError(f"the sparse detector was fitted on other signals ({listed(odd)} differ); fit it again")
        self._names = tuple(model.profiles)
        self.channels = [Channel(name, signals[name].zone) for name in self._names]
        profiles = list(model.profiles.values())
        rounding = np.array([each.rounding(signals[name].resolution) for name, each in model.profiles.items()])
        self._features = Features(profiles, model.memory)
        self._residuals = Residuals(profiles, model.relations, model.bounds, rounding)
        self._statistics = Statistics()

        limits = np.array([[limit or np.inf for limit in model.limits[test]] for test in TESTS])
        limits[LEVEL] += rounding / 2
        limits[STUCK, rounding > _SMALLEST_STEP_SEEN * np.array([each.step for each in profiles])] = np.inf
        self._creep_weights = column(1 / limits[-1])
        limits[JOINT] = model.joint_limit or np.inf
        self._weights = 1 / limits[:, :, None]
        drifts = column([each.drifts for each in profiles])
        self._drift_per_row = drifts / model.rows if drifts.any() else None
        self._age = 0
        self._tiny, self._one = np.array(1e-12), np.array(1.0)
        self._findings: list[_Findings] = []
        self._restart()

    def _restart(self) -> None:
        self._features.restart()
        self._statistics.restart()
        self._held = np.zeros((len(self._names), HOLD))

    def score(self, readings: Readings) -> Floats:
        matrix = _in_order(self._names, readings)
        scores = np.empty(matrix.shape[::-1])
        self._findings = []
        for piece in pieces(readings.breaks):
            if readings.breaks[piece.start]:
                self._restart()
            scores[:, piece] = self._score_piece(matrix[piece], piece.start)
        return scores

    def _score_piece(self, matrix: Floats, start: int) -> Floats:
        rows = len(matrix)
        features, gaps = self._features.of(matrix, self._residuals.products)
        departures = self._residuals.of(features, gaps)
        tests = self._statistics.of(features, departures)
        np.abs(tests, tests)
        tests *= self._weights
        if self._drift_per_row is not None:
            # A signal that drifted may go on drifting as fast.
            tests[LEVEL] /= self._drift_per_row * np.arange(self._age, self._age + rows) + self._one
            self._age += rows

        # The signal that adds most to the joint distance gets all of it, and the others their share.
        joint = tests[JOINT]
        joint *= distance(joint) / (np.maximum.reduce(joint) + self._tiny)

        sudden = tests[SPIKE]
        recent = np.concatenate((self._held, np.maximum(sudden, departures.bounds, out=sudden)), 1)
        self._held = recent[:, rows:]
        for back in range(HOLD):
            np.maximum(sudden, recent[:, back : back + rows], out=sudden)

        # The slow test skips what the quick ones have found, or it would go on ringing long after.
        scores: Floats = np.maximum.reduce(tests)
        creep = np.abs(self._statistics.creep(np.maximum.reduce(scores) < self._one))
        creep *= self._creep_weights
        np.maximum(scores, creep, out=scores)

        if (found := (scores >= self._one).nonzero())[0].size:
            cause = np.full(scores.shape, -1, np.int8)
            cause[found] = np.where(creep[found] < scores[found], tests[:, found[0], found[1]].argmax(0), CREEP)
            self._findings.append(_Findings(start, cause, departures.residual.astype("f"), departures.bounds >= 1))
        return scores

    def explain(self, channel: Channel, readings: Readings, row: int) -> str:
        signal, values = self.channels.index(channel), _in_order(self._names, readings.rows(slice(row, row + 1)))[0]
        if before := bisect_right(self._findings, row, key=lambda each: each.start):
            start, cause, residual, outside = self._findings[before - 1]
            if row - start < cause.shape[1] and cause[at := (signal, row - start)] >= 0:
                if outside[at]:
                    return out_of_bounds(self._model, signal, values)
                return failed_test(self._model, signal, int(cause[at]), float(values[signal]), float(residual[at]))
        return super().explain(channel, readings, row)


def _in_order(names: tuple[str, ...], readings: Readings) -> Floats:
    if readings.names == names:
        return readings.matrix
    return np.column_stack([readings.column(name) for name in names])
