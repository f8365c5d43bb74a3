"""The attacker's shadow of the monitor, against the real one and against worked examples."""

import numpy as np
import pytest

from tanklab.attacker.drill import Drill
from tanklab.core.description import shipped_lab
from tanklab.lab.commissioning import commissioned_model, record_seen
from tanklab.lab.workspace import Workspace
from tanklab.monitor.foresight import Allowance, Foresight
from tanklab.monitor.monitor import Examiner
from tanklab.monitor.sequential import Cusum, NonParametricCusum, RunningSum, Stateless

CARDENAS = [(NonParametricCusum, {"b": 1.0, "threshold": 10.0})]


@pytest.mark.parametrize("plant", ["tanks", "reactor"])
def test_it_expects_exactly_what_the_monitor_does(plant):
    workspace = Workspace(lab := shipped_lab(plant))
    model = commissioned_model(workspace)
    rows = record_seen(workspace, Drill(plant=plant, duration=450 * lab.timing.scan), 2)
    evidence = Examiner(lab, model.sensors).examine(np.delete(rows, range(200, 220)))
    for name, estimate in evidence.estimates.items():
        shadow, foreseen = Foresight(lab, model, name, ["standard"], 0.1), []
        steps = np.diff(evidence.scans[lab.sensors[name].zone][estimate.rows], prepend=0)
        for row, step in zip(estimate.rows, steps.tolist(), strict=True):
            values = {signal: float(column[row]) for signal, column in evidence.values.items()}
            expected, deviation = shadow.expect(values, step) or (np.nan, np.nan)
            foreseen.append((values[name] - expected) / deviation)
            shadow.follow(values, step, {}, 0)
        known = ~np.isnan(foreseen)
        assert (~known).sum() == 2, "the start, and the restart after the gap"
        assert np.array(foreseen)[known] == pytest.approx(estimate.residual[known], abs=1e-6)


def test_a_surge_spends_the_threshold_at_once_and_then_lives_on_the_allowance():
    allowance, sent = Allowance(CARDENAS, margin=0), []
    for _ in range(3):
        sent.append(allowance.room(-1))
        allowance.add(-sent[-1])
    assert sent == pytest.approx([11, 1, 1])


def test_a_bias_spreads_the_threshold_over_its_samples():
    assert Allowance(CARDENAS, 0).largest_scale([1.0] * 10, 1) == pytest.approx(1 + 10 / 10)
    assert Allowance(CARDENAS, 0).largest_scale([1.0] * 10, 100) == pytest.approx(1 + 10 / 1000)
    assert Allowance([(Stateless, {"threshold": 3.29})], 0).largest_scale([1.0] * 10, 100) == pytest.approx(3.29)


def test_a_geometric_attack_takes_no_credit_for_its_small_early_samples():
    shape = 0.5 ** np.arange(10, 0, -1)
    beta = Allowance(CARDENAS, 0).largest_scale(shape.tolist(), 1)
    closed_form = 20 * 0.5 / (0.5 * (1 - 0.5**10))
    assert beta == pytest.approx(14.8571, abs=1e-4)
    assert [RunningSum(0).add(each * shape - 1)[-1] for each in (beta, closed_form)] == pytest.approx(
        [10, 14.768], 1e-4
    )


def test_a_margin_comes_off_both_the_threshold_and_each_residual():
    allowance = Allowance([(Cusum, {"shift": 1.5, "threshold": 18.0})], margin=0.25)
    assert allowance.room(1) == pytest.approx(0.75 * 18 / 1.5 + 0.75 - 0.25)
    allowance.add(allowance.room(1))
    assert allowance.room(1) == pytest.approx(0.5)
