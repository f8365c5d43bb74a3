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
from .residuals import Departures, Residuals
from .statistics import CREEP, LEVEL, SPIKE, STUCK, Statistics, distance
from .wording import failed_test, out_of_bounds

HOLD = 2  # rows for which a single row's finding stands
_SMALLEST_STEP_SEEN = 0.3  # rounding beyond this share of a signal's usual change makes it repeat itself


class _Findings(NamedTuple):
    """What a piece with an alarm leaves for `explain`."""

    start: int
    cause: NDArray[np.int8]  # by signal and row, the test that scored highest; -1 for no finding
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
        self._statistics = Statistics(model.relations.spread)

        limits = np.array([[limit or np.inf for limit in model.limits[test]] for test in TESTS])
        limits[LEVEL] += rounding / 2
        limits[STUCK, rounding > _SMALLEST_STEP_SEEN * np.array([each.step for each in profiles])] = np.inf
        self._quick_weights, self._creep_weights = 1 / limits[:CREEP, :, None], 1 / limits[CREEP, :, None]
        self._joint_weight = np.array(1 / (model.joint_limit or np.inf))
        drifts = column([each.drifts for each in profiles])
        self._drift_per_row = drifts / model.rows if drifts.any() else None
        self._age = 0
        self._one = np.array(1.0)
        self._findings: list[_Findings] = []
        self._workings: tuple[int, Floats, Floats, Floats, Departures] | None = None
        self._restart()

    def _restart(self) -> None:
        self._features.restart()
        self._statistics.restart()
        self._held: Floats | None = None
        self._latest = np.zeros((len(self._names), 1))

    def score(self, readings: Readings) -> Floats:
        matrix = _in_order(self._names, readings)
        self._findings, self._workings = [], None
        if len(matrix) == 1 and not readings.breaks[0]:
            return self._score_piece(matrix, 0).copy()
        scores = np.empty(matrix.shape[::-1])
        for piece in pieces(readings.breaks):
            self._note_findings()
            if readings.breaks[piece.start]:
                self._restart()
            scores[:, piece] = self._score_piece(matrix[piece], piece.start)
        return scores

    def _score_piece(self, matrix: Floats, start: int) -> Floats:
        features, gaps = self._features.of(matrix)
        departures = self._residuals.of(features, gaps)
        quick = self._statistics.quick(features, departures)
        np.abs(quick, quick)
        quick *= self._quick_weights
        if self._drift_per_row is not None:
            # A signal that drifted may go on drifting as fast.
            quick[LEVEL] /= self._drift_per_row * np.arange(self._age, self._age + len(matrix)) + self._one
            self._age += len(matrix)
        sudden = quick[SPIKE]
        np.maximum(sudden, departures.bounds, out=sudden)
        scores: Floats = np.maximum.reduce(quick)

        heeded = None
        if self._held is not None or np.count_nonzero(scores >= self._one):
            self._hold(sudden)
            np.maximum(scores, sudden, out=scores)
            # The slow tests skip what the quick ones have found, or they would go on ringing long after.
            heeded = np.maximum.reduce(scores) < self._one
        creep, joint = self._statistics.slow(heeded)
        np.abs(creep, creep)
        creep *= self._creep_weights
        # The signal that adds most to the joint distance gets all of it, and the others their share.
        np.abs(joint, joint)
        joint *= distance(joint) * self._joint_weight / np.maximum.reduce(joint, initial=1e-12)
        np.maximum(scores, np.maximum(creep, joint), out=scores)

        # A rare state hides most of the evidence, so it cannot clear an alarm.
        for row in departures.rare.tolist():
            np.maximum(scores[:, row], scores[:, row - 1] if row else self._latest[:, -1], out=scores[:, row])
        self._latest = scores
        self._workings = (start, quick, creep, joint, departures)
        return scores

    def _note_findings(self) -> None:
        """Keeps the little of the last piece's workings that `explain` needs."""
        if self._workings is not None and (places := np.flatnonzero(self._latest >= 1)).size:
            start, quick, creep, joint, departures = self._workings
            tests = np.vstack((quick.reshape(CREEP, -1).take(places, 1), creep.take(places), joint.take(places)))
            cause = np.full(creep.shape, -1, np.int8)
            cause.put(places, np.where(tests.max(0) >= 1, tests.argmax(0), SPIKE))
            self._findings.append(_Findings(start, cause, departures.residual.astype("f"), departures.bounds >= 1))
        self._workings = None

    def _hold(self, sudden: Floats) -> None:
        """Lets each finding stand for the next rows too, in place."""
        before = np.zeros((len(sudden), HOLD)) if self._held is None else self._held
        recent, rows = np.concatenate((before, sudden * (sudden >= self._one)), 1), sudden.shape[1]
        for back in range(HOLD):
            np.maximum(sudden, recent[:, back : back + rows], out=sudden)
        self._held = recent[:, rows:] if np.count_nonzero(recent[:, rows:]) else None

    def explain(self, channel: Channel, readings: Readings, row: int) -> str:
        self._note_findings()
        signal, values = self.channels.index(channel), _in_order(self._names, readings.rows(slice(row, row + 1)))[0]
        if before := bisect_right(self._findings, row, key=lambda each: each.start):
            start, cause, residual, outside = self._findings[before - 1]
            if row - start < cause.shape[1] and cause[at := (signal, row - start)] >= 0:
                if outside[at] and (words := out_of_bounds(self._model, signal, values)):
                    return words
                return failed_test(self._model, signal, cause[at], values[signal], float(residual[at]), outside[at])
        return super().explain(channel, readings, row)


def _in_order(names: tuple[str, ...], readings: Readings) -> Floats:
    if readings.names == names:
        return readings.matrix
    return np.column_stack([readings.column(name) for name in names])
