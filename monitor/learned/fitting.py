"""Fits the sparse detector to normal rows, in a few passes that each keep only a sample of them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import LabError
from ..evidence import Flags, Floats
from ..readings import Readings, Signals
from .features import Features, pieces
from .invariants import STRETCHES, fit_bounds
from .limits import caution, joint_limit, signal_limits
from .model import DOUBT, MEMORY, NOW, TESTS, Predictor, Profile, Relations, SparseModel
from .predictors import fit_predictors
from .residuals import Residuals, whitening
from .statistics import MEDIUM, Statistics, distance
from .survey import THINNED_ROWS, memory_for, survey, without_glitches

FOLDS = 5
# A short recording has not shown how its instruments drift. The joint test allows for this share of a reading,
# divided by the number of rows: 0.3% after 400.
UNSEEN_DRIFT = 1.25
LEAST_ROWS, MOST_SIGNALS = 50, 1000
# The relations are fitted on a sample of the rows. Ranges and limits rest on all of them.
_SAMPLED_ROWS, _SAMPLED_VALUES = 50_000, 5_000_000


def fit(signals: Signals, normal: Readings) -> SparseModel:
    """The columns are in the order of `signals`."""
    rows, count = normal.matrix.shape
    if rows < LEAST_ROWS:
        raise LabError(f"the sparse detector needs {LEAST_ROWS} normal rows and has {rows}; record for longer")
    if not 0 < count <= MOST_SIGNALS:
        raise LabError(f"the sparse detector takes 1 to {MOST_SIGNALS} signals, not {count}; choose with --ignore")
    matrix, breaks = without_glitches(normal.matrix), normal.breaks
    profiles = survey(normal._replace(matrix=matrix))
    rounding = np.array([each.rounding(info.resolution) for each, info in zip(profiles, signals.values(), strict=True)])
    memory = memory_for(profiles, matrix)

    size = min(rows, _SAMPLED_ROWS, _SAMPLED_VALUES // count)
    sampled = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    features = _sample(Features(profiles, memory), matrix, breaks, sampled)
    smoothed = _sample(Features(profiles, round(1 / MEDIUM)), matrix, breaks, sampled)[MEMORY].copy()
    known = (features[DOUBT] < 1) & ~np.isnan(features[NOW])
    sways = np.sqrt((np.where(known, features[NOW] - features[MEMORY], 0) ** 2).sum(1) / known.sum(1).clip(1))
    profiles = [each.model_copy(update={"sway": sway}) for each, sway in zip(profiles, sways.tolist(), strict=True)]

    edges = np.arange(FOLDS + 1) * rows // FOLDS
    folds = [slice(*ends) for ends in pairwise(np.searchsorted(sampled, edges))]
    actuators = np.array([info.actuator for info in signals.values()])
    *trials, final = (
        Relations(predictors=predictors, **_joint(profiles, features[NOW], smoothed, left_out, rounding, rows))
        for predictors, left_out in zip(
            fit_predictors(profiles, features, folds, rounding, actuators), [*folds, slice(0)], strict=True
        )
    )
    del features, smoothed

    series, peaks = _rehearse(profiles, memory, trials, final.spread, rounding, normal._replace(matrix=matrix))
    # Widening a predictor's error widens its clipping along with its limits, so no test is put out of reach.
    wider = caution(profiles, rows)
    predictors = {
        signal: Predictor(terms=each.terms, error=each.error * wider[signal])
        for signal, each in final.predictors.items()
    }
    return SparseModel(
        rows=rows,
        memory=memory,
        profiles=dict(zip(signals, profiles, strict=True)),
        relations=final.model_copy(update={"predictors": predictors}),
        bounds=tuple(fit_bounds(profiles, list(signals.values()), matrix, breaks)),
        limits=signal_limits(
            profiles, series[:-1].reshape(len(TESTS), count, -1), peaks[:, :-1].reshape(-1, len(TESTS), count), rows
        ),
        joint_limit=joint_limit(series[-1], peaks[:, -1], rows),
    )


def _rehearse(
    profiles: Sequence[Profile],
    memory: int,
    trials: Sequence[Relations],
    spread: Sequence[float],
    rounding: Floats,
    normal: Readings,
) -> tuple[Floats, Floats]:
    """Score each fold with the relations that were fitted without it.

    Gives the statistics at evenly spaced rows, and their peaks by stretch. The last one is the joint distance.
    """
    stream, statistics, rows = Features(profiles, memory), Statistics(spread), len(normal.matrix)
    residuals = [Residuals(profiles, trial, (), rounding) for trial in trials]
    stride = max(rows // THINNED_ROWS, 1)
    thinned, peaks = [], np.zeros((STRETCHES, len(TESTS) * len(profiles) + 1))
    for stretch, (begin, end) in enumerate(pairwise(np.arange(STRETCHES + 1) * rows // STRETCHES)):
        trial, (*_, matrix, breaks) = residuals[stretch * FOLDS // STRETCHES], normal.rows(slice(begin, end))
        for piece in pieces(breaks):
            if breaks[piece.start]:
                stream.restart()
                statistics.restart()
            features, gaps = stream.of(matrix[piece])
            quick = statistics.quick(features, trial.of(features, gaps))
            creep, whitened = statistics.slow()
            values = np.vstack((*quick, creep, distance(whitened)))
            np.maximum(peaks[stretch], np.abs(values).max(1), out=peaks[stretch])
            thinned.append(values[:, -(begin + piece.start) % stride :: stride].copy())
    return np.hstack(thinned), peaks


def _sample(stream: Features, matrix: Floats, breaks: Flags, rows: NDArray[np.intp]) -> Floats:
    def parts() -> Iterator[Floats]:
        for piece in pieces(breaks):
            if breaks[piece.start]:
                stream.restart()
            first, last = np.searchsorted(rows, (piece.start, piece.stop))
            yield stream.of(matrix[piece])[0][..., rows[first:last] - piece.start]

    return np.concatenate(list(parts()), -1)


def _joint(
    profiles: Sequence[Profile], now: Floats, smoothed: Floats, left_out: slice, rounding: Floats, rows: int
) -> dict[str, Any]:
    steady = [signal for signal, each in enumerate(profiles) if each.analogue and not each.drifts]
    now, smoothed = np.delete(np.nan_to_num(now), left_out, 1), np.delete(smoothed, left_out, 1)
    centre = now.mean(1, keepdims=True)
    now, smoothed = (now - centre)[steady], (smoothed - centre)[steady]
    covariance = smoothed @ smoothed.T / smoothed.shape[1]
    sizes = np.array([abs(profiles[signal].mean) / profiles[signal].scale for signal in steady])
    covariance += np.diag((UNSEEN_DRIFT * sizes / rows) ** 2)
    spread = np.ones(len(profiles))
    spread[steady] = (whitening(covariance, rounding[steady]) @ now).std(1).clip(1)
    return {
        "centre": centre[:, 0].tolist(),
        "steady": steady,
        "covariance": covariance.tolist(),
        "spread": spread.tolist(),
    }
