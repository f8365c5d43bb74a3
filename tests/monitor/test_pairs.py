"""The pair detectors' own arithmetic. test_data_conformance.py has what they share with all others."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from tanklab.monitor.metrics import auc
from tanklab.monitor.operational.methods import LinearSvm, Sos, Svm
from tanklab.monitor.operational.pair import features, pair_of
from tanklab.monitor.readings import Readings, SignalInfo


def test_the_complex_representation_is_modulus_and_angle():
    window = np.array([[[3.0, -1.0], [4.0, 0.0]]])  # 3 + 4i, then -1
    assert features(window, True)[0] == pytest.approx([5, 1, 0.6, -1, 0.8, 0])
    assert features(window, False)[0] == pytest.approx([3, -1, 4, 0])


def test_the_pair_is_the_one_marked_or_the_closest_of_the_sensors():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    columns = {"a": a, "b": b, "switch": b > 0, "lamp": b > 0, "c": c, "minus a": 0.3 * c - a}
    normal = Readings(tuple(columns), np.arange(200.0), np.column_stack([*columns.values()]), np.zeros(200, bool))
    signals = dict.fromkeys(columns, SignalInfo())
    assert pair_of(signals, normal) == ["a", "minus a"]
    assert pair_of(signals | dict.fromkeys("bc", SignalInfo(paired=True)), normal) == ["b", "c"]


def test_sos_agrees_with_pyods_on_each_window_appended_to_the_training_set():
    sos = pytest.importorskip("pyod.models.sos")
    random = np.random.default_rng(0)
    training, windows = random.normal(size=(40, 6)), random.normal(size=(12, 6)) * np.linspace(0.5, 2, 12)[:, None]
    theirs = [sos.SOS().fit(np.vstack((training, each))).decision_scores_[-1] for each in windows]
    ours = np.exp(-np.exp(-Sos.scorer(training, {})(windows)))
    assert spearmanr(ours, theirs).statistic > 0.97
    # Not equal, as PyOD fits every kernel width again with the window among the rest.
    assert np.abs(ours - theirs).mean() < 0.05


def test_only_the_linear_svm_is_blind_to_one_side():
    pytest.importorskip("sklearn")
    training, normal, odd = np.random.default_rng(0).normal(size=(3, 200, 4)) + 3
    odd += np.resize([6, -6], (4, 200)).T
    linear, radial = (auc(*map(kind.scorer(training, {}), (odd, normal))) for kind in (LinearSvm, Svm))
    assert (linear, radial) == pytest.approx((0.5, 1), abs=0.02)
