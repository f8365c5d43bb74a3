"""Fits the sparse detector to normal rows, in two passes whose memory does not grow with their number."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import LabError
from ..evidence import Flags, Floats
from ..readings import Readings, Signals
from .features import Features, pieces
from .invariants import fit_bounds
from .limits import joint_limit, signal_limits
from .model import DOUBT, MEMORY, NOW, TESTS, Profile, Relations, SparseModel
from .predictors import fit_predictors
from .residuals import Residuals, whitening
from .statistics import FAST, JOINT, Statistics, distance
from .survey import THINNED_ROWS, memory_for, survey, without_glitches

FOLDS = 5
LEAST_ROWS, MOST_SIGNALS = 50, 2000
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
    smoothed = _layers(_sample(Features(profiles, round(1 / FAST)), matrix, breaks, sampled))[MEMORY]
    layers = _layers(features)
    known = (layers[DOUBT] < 1) & ~np.isnan(layers[NOW])
    sways = np.sqrt((np.where(known, layers[NOW] - layers[MEMORY], 0) ** 2).sum(1) / known.sum(1).clip(1))
    profiles = [each.model_copy(update={"sway": sway}) for each, sway in zip(profiles, sways.tolist(), strict=True)]

    edges = np.linspace(0, rows, FOLDS + 1).astype(int)
    folds = [slice(*ends) for ends in pairwise(np.searchsorted(sampled, edges))]
    *trials, final = (
        Relations(predictors=predictors, **_joint(profiles, layers[NOW], smoothed, left_out, rounding))
        for predictors, left_out in zip(
            fit_predictors(profiles, features, folds, rounding), [*folds, slice(0)], strict=True
        )
    )
    del features, layers, smoothed

    stream, statistics = Features(profiles, memory), Statistics()
    stride = max(rows // THINNED_ROWS, 1)
    thinned, distances, peaks, farthest = [], [], np.zeros((len(TESTS), count)), 0.0
    for trial, (begin, end) in zip(trials, pairwise(edges), strict=True):
        residuals = Residuals(profiles, trial, (), rounding)
        for piece in pieces(breaks[begin:end]):
            if breaks[start := begin + piece.start]:
                stream.restart()
                statistics.restart()
            own, gaps = stream.of(matrix[begin:end][piece], residuals.products)
            tests = statistics.of(own, residuals.of(own, gaps))
            joint = distance(tests[JOINT])
            tests[JOINT] = statistics.creep(np.ones(1))
            peaks, farthest = np.maximum(peaks, np.abs(tests).max(-1)), max(farthest, joint.max())
            thinned.append(tests[..., -start % stride :: stride].copy())
            distances.append(joint[-start % stride :: stride].copy())
    return SparseModel(
        rows=rows,
        memory=memory,
        profiles=dict(zip(signals, profiles, strict=True)),
        relations=final,
        bounds=tuple(fit_bounds(profiles, list(signals.values()), matrix)),
        limits=signal_limits(profiles, np.concatenate(thinned, -1), peaks, rows),
        joint_limit=joint_limit(np.concatenate(distances), farthest, rows),
    )


def _layers(features: Floats) -> Floats:
    return features[1:].reshape(DOUBT + 1, -1, features.shape[1])


def _sample(stream: Features, matrix: Floats, breaks: Flags, rows: NDArray[np.intp]) -> Floats:
    def parts() -> Iterator[Floats]:
        for piece in pieces(breaks):
            if breaks[piece.start]:
                stream.restart()
            first, last = np.searchsorted(rows, (piece.start, piece.stop))
            yield stream.of(matrix[piece])[0][:, rows[first:last] - piece.start]

    return np.concatenate(list(parts()), 1)


def _joint(
    profiles: Sequence[Profile], now: Floats, smoothed: Floats, left_out: slice, rounding: Floats
) -> dict[str, Any]:
    steady = [signal for signal, each in enumerate(profiles) if each.analogue and not each.drifts]
    now, smoothed = np.delete(np.nan_to_num(now), left_out, 1), np.delete(smoothed, left_out, 1)
    centre = now.mean(1, keepdims=True)
    now, smoothed = (now - centre)[steady], (smoothed - centre)[steady]
    covariance = smoothed @ smoothed.T / smoothed.shape[1]
    spread = (whitening(covariance, rounding[steady]) @ now).std(1).clip(1)
    return {
        "centre": centre[:, 0].tolist(),
        "steady": steady,
        "covariance": covariance.tolist(),
        "spread": spread.tolist(),
    }
