"""What every detector of any data must do. A new one is held to this as soon as it is in DATA_DETECTORS."""

import json
import sys
from functools import cache
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
import pytest

from tanklab.core.errors import LabError
from tanklab.monitor.catalogue import DATA_DETECTORS, data_detector
from tanklab.monitor.fitted import DataModel
from tanklab.monitor.readings import Readings, SignalInfo
from tanklab.monitor.sampled import checked_scores

SIGNALS = {
    "warm": SignalInfo(zone=1, paired=True),
    "hot": SignalInfo(zone=2, paired=True),
    "valve": SignalInfo(zone=2, actuator=True),
    "still": SignalInfo(zone=1),
}
ROWS_A_SECOND = 2
GAP, ATTACK, END = 90, 200, 270  # rows
ML = ("torch", "sklearn", "pyod")

pytestmark = pytest.mark.parametrize("name", list(DATA_DETECTORS))


def plant(rows, seed):
    random, time = np.random.default_rng(seed), np.arange(rows) / ROWS_A_SECOND
    wave = np.sin(2 * np.pi * time / 20)
    warm, hot = (middle + wave + random.normal(0, 0.1, rows) for middle in (30, 40))
    return Readings(tuple(SIGNALS), time, np.column_stack((warm, hot, wave > 0, np.full(rows, 7.0))), time == 0)


def troubled():
    readings = plant(END, 2)
    readings.matrix[20:24, 0] = readings.matrix[120] = readings.matrix[0, 1] = np.nan
    readings.breaks[GAP], readings.time[GAP:] = True, readings.time[GAP:] + 20
    readings.matrix[ATTACK:, 0] -= 6
    readings.matrix[ATTACK:, 1] += 9
    return readings


def fit(name, normal):
    return DataModel.fit(data_detector(name), SIGNALS, normal, 1 / ROWS_A_SECOND)


@cache
def fitted(name):
    normal = plant(800, 1)
    normal.matrix[100:103, 1] = np.nan
    try:
        return fit(name, normal)
    except LabError as error:
        if not all(map(find_spec, ML)):
            pytest.skip(str(error))
        raise


def scores(model, readings, cuts=()):
    detector, edges = model.start(), [0, *cuts, len(readings.time)]
    return np.hstack([np.array(detector.score(readings.rows(slice(*span)))) for span in pairwise(edges)])


def test_it_is_causal_and_the_same_for_any_blocks_and_from_its_file(name):
    whole, stored = scores(fitted(name), troubled()), DataModel.model_validate(json.loads(fitted(name).text()))
    for cuts in ([1, 2, 51, GAP, 233], range(1, END)):
        assert scores(stored, troubled(), cuts) == pytest.approx(whole, rel=1e-6, abs=1e-9)


def test_it_bears_missing_values_and_gaps_and_finds_and_explains_an_attack(name):
    detector, readings = fitted(name).start(), troubled()
    scored = np.array(detector.score(readings))
    assert scored.shape == (len(detector.channels), END)
    assert (np.isfinite(scored) & (scored >= 0)).all()
    alarm = scored.max(axis=0) >= 1
    assert alarm[:ATTACK].mean() < 0.1
    assert alarm[-10:].all()
    row = ATTACK + alarm[ATTACK:].argmax()
    words = detector.explain(detector.channels[scored[:, row].argmax()], readings, row)
    assert "warm" in words or "hot" in words


def test_nothing_is_carried_over_a_gap(name):
    attacked, calm = troubled(), plant(70, 3)
    detector = fitted(name).start()
    detector.score(attacked)
    assert np.array(detector.score(calm)) == pytest.approx(scores(fitted(name), calm), rel=1e-3, abs=1e-9)


def test_columns_match_by_name_and_wild_values_do_no_harm(name):
    names, time, matrix, breaks = readings = plant(70, 3)
    turned = Readings(names[::-1], time, matrix[:, ::-1], breaks)
    assert scores(fitted(name), turned) == pytest.approx(scores(fitted(name), readings))
    matrix[40:, 0], matrix[40:, 1] = 1e30, -1e30
    assert checked_scores(fitted(name).start(), readings)[:, -1].max() >= 1


def test_too_few_rows_or_a_damaged_model_are_refused_in_words(name):
    model = fitted(name)
    with pytest.raises(LabError):
        fit(name, plant(5, 1))
    for key in list(model.parameters)[:2]:
        with pytest.raises(LabError):
            model.model_copy(update={"parameters": model.parameters | {key: "x"}}).start()


def test_without_the_ml_extra_it_works_or_says_what_to_install(name, monkeypatch):
    for module in [*ML, *(each for each in sys.modules if each.partition(".")[0] in ML)]:
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "tanklab.monitor.zones.training", raising=False)
    try:
        outcome = scores(fit(name, plant(800, 1)), troubled())[:, -1].max() >= 1
    except LabError as error:
        outcome = str(error).endswith("needs the ml extra; in tanklab's folder, run: pip install '.[ml]'")
    assert outcome
