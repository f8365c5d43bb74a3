import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import mahalanobis

from tanklab.core.errors import LabError
from tanklab.monitor.learned.features import PIECE, Features, Smoother
from tanklab.monitor.learned.model import DOUBT, LAST, MEMORY, NOW, ONE, SparseModel, feature
from tanklab.monitor.learned.residuals import Residuals
from tanklab.monitor.learned.sparse import Sparse
from tanklab.monitor.learned.survey import effective_samples
from tanklab.monitor.readings import Readings, SignalInfo

NAMES = ("level", "pump", "flow", "demand", "pressure", "spare", "room")
LEVEL, PUMP, FLOW, DEMAND, PRESSURE, SPARE, ROOM = range(len(NAMES))
START, END = 300, 400


def tank(rows, seed):
    """A pump keeps a level between 2 and 4 m. The spare never runs, and the room's temperature is a random walk."""
    random = np.random.default_rng(seed)
    demand = 5 + lfilter([0.3], [1, -0.8], random.normal(size=rows))
    matrix, level, pump, gain = np.zeros((rows, len(NAMES))), 3.0, 0.0, 0.0
    for row in range(rows):
        level += gain
        pump = 1.0 if level < 2 else 0.0 if level > 4 else pump
        flow = pump * (14 - level) + random.normal(0, 0.05) * pump
        gain = 0.03 * (flow - demand[row]) + random.normal(0, 0.005)
        matrix[row, :5] = level, pump, flow, demand[row], 10 * level + 0.5 * flow + random.normal(0, 0.1)
    matrix[:, ROOM] = 20 + random.normal(0, 0.01, rows).cumsum()
    return matrix


def readings(matrix, breaks=()):
    names = NAMES if matrix.shape[1] == len(NAMES) else tuple(map(str, range(matrix.shape[1])))
    return Readings(names, np.arange(len(matrix), dtype=float), matrix, np.isin(np.arange(len(matrix)), breaks))


def signals(matrix, resolution=None):
    return dict.fromkeys(readings(matrix).names, SignalInfo(resolution=resolution))


def learn(matrix, resolution=None):
    return json.loads(json.dumps(Sparse.learn(signals(matrix, resolution), readings(matrix)), allow_nan=False))


def scores(parameters, matrix, resolution=None, breaks=()):
    return Sparse(signals(matrix, resolution), parameters).score(readings(matrix, breaks))


def alarms(*arguments, **keywords):
    return scores(*arguments, **keywords).max(0) >= 1


def with_holes(matrix, share):
    return np.where(np.random.default_rng(5).random(matrix.shape) < share, np.nan, matrix)


@pytest.fixture(scope="module")
def normal():
    return tank(4000, 1)


@pytest.fixture(scope="module")
def parameters(normal):
    return learn(normal)


@pytest.fixture
def later():
    return tank(700, 2)


@pytest.mark.parametrize("rate", [0.2, 0.0125])
def test_smoothing_in_any_pieces_agrees_with_scipy(rate):
    values, smoother = np.random.default_rng(0).normal(size=(3, 600)), Smoother(rate)
    parts = np.split(values, np.cumsum([1, 16, 17, PIECE, 5, 48, 1, 100]), axis=1)
    smoothed = np.hstack([smoother.smooth(part.copy()) for part in parts])
    assert smoothed == pytest.approx(lfilter([rate], [1, rate - 1], values), abs=1e-12)


def test_memory_is_the_weighted_mean_of_the_values_that_came(parameters, later):
    model, matrix = SparseModel.model_validate(parameters), with_holes(later[:40], 0.2)
    features, gaps = Features(list(model.profiles.values()), 10).of(matrix)
    profile, came = model.profiles["level"], ~np.isnan(matrix[:-1, LEVEL])
    weights = 0.1 * 0.9 ** np.arange(39)[::-1][came]
    mean = np.average(matrix[:-1, LEVEL][came], weights=weights)
    assert gaps
    assert features[MEMORY, LEVEL, -1] * profile.scale + profile.mean == pytest.approx(mean)
    assert features[DOUBT, LEVEL, -1] == pytest.approx(1 / weights.sum() - 1)


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_effective_samples_agree_with_the_formula_for_a_first_order_process(correlation):
    series = lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(50, 4000)))
    assert np.median(effective_samples(series)) == pytest.approx(4000 * (1 - correlation) / (1 + correlation), rel=0.15)


def test_it_finds_the_true_inputs_among_many_with_their_coefficients():
    matrix = np.random.default_rng(0).normal(size=(3000, 30))
    matrix[1:, 0] = 2 * matrix[:-1, 7] - matrix[:-1, 20] + 0.1 * matrix[1:, 0]
    model = SparseModel.model_validate(learn(matrix))
    predictor, scale = model.relations.predictors[0], matrix.std(0)
    terms = {second: coefficient * scale[0] for first, second, coefficient in predictor.terms if second != ONE}
    assert terms == pytest.approx({feature(LAST, 7, 30): 2 * scale[7], feature(LAST, 20, 30): -scale[20]}, abs=0.01)
    assert predictor.error * scale[0] == pytest.approx(0.1, rel=0.08)
    assert len(model.relations.predictors[3].terms) == 1


@pytest.mark.parametrize("absent", [[], [1], [0, 3]])
def test_the_joint_distance_is_that_of_mahalanobis_among_the_values_present(absent):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(2000, 4)) @ (np.eye(4) + 0.4)
    model = SparseModel.model_validate(learn(matrix))
    profiles, row = list(model.profiles.values()), np.array([[1.0, -2.0, 0.5, 1.5]])
    row[0, absent] = np.nan
    features, gaps = Features(profiles, 10).of(row)
    whitened = Residuals(profiles, model.relations, (), np.zeros(4)).of(features, gaps).misfits[4:]
    there = ~np.isnan(row[0])
    precision = np.linalg.inv(np.array(model.relations.covariance)[there][:, there])
    expected = mahalanobis(features[NOW, there, 0], np.array(model.relations.centre)[there], precision)
    assert np.linalg.norm(whitened) == pytest.approx(expected, rel=0.01)


def test_it_is_quiet_in_normal_running_and_notices_only_the_room_drifting(parameters):
    assert not alarms(parameters, tank(4000, 3)).any()
    assert [name for name, each in parameters["profiles"].items() if each["drifts"]] == ["room"]


@pytest.mark.parametrize(
    ("signal", "lie", "blamed", "words"),
    [
        (SPARE, lambda x: x + 1, {SPARE}, "spare reads 1, but in normal running it was always 0"),
        (DEMAND, lambda x: x + 20, {DEMAND}, "outside its normal range of"),
        (DEMAND, lambda x: x[0] + 0 * x, {DEMAND, LEVEL}, ""),
        (PRESSURE, lambda x: x + 3, {PRESSURE}, "but going by"),
        (PRESSURE, lambda x: x + 0.3, {PRESSURE}, "what it should read"),
        (PRESSURE, lambda x: x + np.resize([0.35, -0.35], len(x)), {PRESSURE}, "strays further than usual"),
        (ROOM, lambda x: x[0] + 0 * x, {ROOM}, "room has kept one value"),
    ],
)
def test_an_alarm_names_the_signal_holds_through_the_attack_and_clears(parameters, later, signal, lie, blamed, words):
    later[START:END, signal] = lie(later[START:END, signal])
    detector, block = Sparse(signals(later), parameters), readings(later)
    scored = detector.score(block)
    alarm = scored.max(0) >= 1
    first = int(alarm.argmax())
    assert START <= first < START + 20
    assert alarm[START + 20 : END].mean() > 0.95
    assert not alarm[END + 25 :].any()
    assert (top := scored[:, first].argmax()) in blamed
    assert words in detector.explain(detector.channels[top], block, first)


def test_the_expected_reading_that_it_gives_is_near_the_truth(parameters, later):
    truth = later[START, PRESSURE]
    later[START, PRESSURE] += 3
    detector, block = Sparse(signals(later), parameters), readings(later)
    detector.score(block)
    assert float(detector.explain(detector.channels[PRESSURE], block, START).split()[-1]) == pytest.approx(
        truth, abs=0.4
    )


def test_a_jump_in_a_drifting_signal_is_found_but_further_drift_is_not(parameters, later):
    later[:, ROOM] += np.arange(len(later)) * 0.002
    assert not alarms(parameters, later).any()
    later[START:, ROOM] += 0.3
    assert alarms(parameters, later).argmax() == START


def test_it_learns_the_control_rule():
    """The level's readings obey the physics, but the pump runs on above the level at which it always stopped."""
    level = 3 + np.sin(np.arange(3000) / 7) + np.random.default_rng(0).normal(0, 0.02, 3000)
    matrix = np.column_stack((level, level < 2.8))
    parameters = learn(matrix[:2500])
    row = 2600 + int(level[2600:2700].argmax())
    matrix[row, 1] = 1
    detector, block = Sparse(signals(matrix), parameters), readings(matrix)
    assert (detector.score(block).max(0) >= 1).argmax() == row
    assert "higher than it ever was while 1 was 1" in detector.explain(detector.channels[0], block, row)


def test_a_rare_state_may_come_again_but_not_stay(normal, later):
    def run_spare(matrix, rows):
        matrix = matrix.copy()
        matrix[rows, SPARE] = 1
        matrix[rows, PRESSURE] += np.random.default_rng(len(rows)).uniform(1, 2, len(rows))
        return matrix

    parameters = learn(run_spare(normal, [500, 501, 2500, 2501]))
    assert not alarms(parameters, run_spare(later, [START, START + 1])).any()
    assert alarms(parameters, run_spare(later, list(range(START, END))))[START + 8 : END].all()


def test_rows_one_at_a_time_score_as_a_batch_does(parameters, later):
    later[START:END, FLOW] *= 0.8
    later[500, LEVEL] = np.inf
    later[100:200] = with_holes(later[100:200], 0.1)
    block = readings(later, breaks=[0, 150, 151, 350])
    whole = Sparse(signals(later), parameters).score(block)
    for cuts in (range(701), [0, 3, 3, 40, 299, 302, 700]):
        detector = Sparse(signals(later), parameters)
        parts = [detector.score(block.rows(slice(*ends))) for ends in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
        assert np.hstack(parts) == pytest.approx(whole, rel=1e-7, abs=1e-7)
    assert np.isfinite(whole).all()
    assert (whole.max(0) >= 1)[[START + 40, 500]].all()


def test_columns_are_matched_by_name(parameters, later):
    turned = readings(later)._replace(names=NAMES[::-1], matrix=later[:, ::-1])
    assert Sparse(signals(later), parameters).score(turned) == pytest.approx(scores(parameters, later))


def test_nothing_is_predicted_across_a_break(parameters, later):
    joined = np.vstack((later[:317], later[500:]))
    assert alarms(parameters, joined).any()
    assert not alarms(parameters, joined, breaks=[317]).any()


def test_missing_values_raise_no_alarm_and_hide_no_attack(normal, later):
    parameters = learn(with_holes(normal, 0.05))
    later[50:200, LEVEL] = later[220:240] = np.nan
    later[START:END, PRESSURE] += 3
    alarm = alarms(parameters, with_holes(later, 0.05))
    assert not alarm[:START].any()
    assert alarm[START:END].mean() > 0.9


@pytest.mark.parametrize("told_at_fit", [False, True])
def test_coarser_rounding_widens_the_limits(normal, parameters, later, told_at_fit):
    later[START:END, PRESSURE] += 12
    rounded = (later * 2).round() / 2
    assert alarms(parameters, rounded)[:START].mean() > 0.5
    alarm = alarms(learn(normal, 0.5) if told_at_fit else parameters, rounded, 0.5)
    assert not alarm[:START].any()
    assert alarm[START:END].mean() > 0.9


def test_a_loggers_glitch_in_the_normal_data_blinds_nothing(normal, later):
    spoilt = normal.copy()
    spoilt[1000, PRESSURE], spoilt[2000, LEVEL] = -9999, np.inf
    later[START:END, PRESSURE] += 1
    assert alarms(learn(spoilt), later)[START + 5 : END].all()
    assert spoilt[1000, PRESSURE] == -9999


def test_a_lie_that_a_controller_follows_is_found():
    random = np.random.default_rng(0)
    temperature = lfilter([0.1], [1, -0.9], random.normal(size=2500))
    temperature[2200:] += random.normal(0, 0.3, 300)
    matrix = np.column_stack((temperature, 50 - 20 * temperature))
    known = {"0": SignalInfo(), "1": SignalInfo(actuator=True)}
    scored = Sparse(known, Sparse.learn(known, readings(matrix[:2000]))).score(readings(matrix[2000:]))
    assert scored[:, :200].max() < 1
    assert (scored[0, 200:] >= 1).mean() > 0.6


@pytest.mark.parametrize(
    "make",
    [
        lambda random: random.normal(size=(1400, 20)),
        lambda random: lfilter([1], [1, -0.98], random.normal(size=(1400, 5)), axis=0),
        lambda random: random.poisson(3, (1400, 2)).cumsum(0) + 1.7e9,
        lambda random: np.tile(random.normal(size=(1400, 1)), 3) * 1e-12,
        lambda random: random.integers(0, 2, (1400, 4)).astype(float),
        lambda random: np.full((1400, 1), 0.3),
    ],
    ids=["noise", "slow", "counters", "copies", "bits", "constant"],
)
def test_limits_from_400_rows_hold(make):
    matrix = make(np.random.default_rng(0))
    assert alarms(learn(matrix[:400]), matrix[400:]).mean() < 0.01


def test_what_it_cannot_use_is_refused_with_the_cause(normal, parameters):
    with pytest.raises(LabError, match="needs 50 normal rows and has 49"):
        learn(normal[:49])
    with pytest.raises(LabError, match="1 to 1000 signals"):
        learn(np.zeros((60, 1001)))
    with pytest.raises(LabError, match="flow has 0 values"):
        learn(np.where(np.arange(len(NAMES)) == FLOW, np.nan, normal))
    with pytest.raises(LabError, match="other signals"):
        Sparse({"level": SignalInfo()}, parameters)
    with pytest.raises(LabError, match="do not fit together"):
        Sparse(signals(normal), parameters | {"bounds": [{"signal": 99, "side": 1, "offset": 0, "margin": 1}]})


@pytest.mark.skipif("TANKLAB_DATA" not in os.environ, reason="needs the public data")
def test_it_meets_its_targets_on_the_public_data():
    from public_data import batadal, judged, skab, sparse, tep

    water, chemical, loop = (judged(sparse, each(Path(os.environ["TANKLAB_DATA"]))) for each in (batadal, tep, skab))
    assert (water.found, water.attack_rows) == (7, 492)
    assert (water.s >= 0.97, water.f1 >= 0.94, water.false_episodes <= 1) == (True,) * 3
    assert (chemical.recall >= 0.8, chemical.false_rate <= 0.01) == (True,) * 2
    assert (loop.f1 >= 0.8, loop.false_rate <= 0.13) == (True,) * 2
