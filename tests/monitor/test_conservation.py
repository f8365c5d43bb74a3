import numpy as np
import pytest

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import record_seen
from tanklab.monitor.conservation import conserved_totals
from tanklab.monitor.model import SensorModel
from tanklab.monitor.monitor import Examiner, Monitor


@pytest.fixture(scope="module")
def normal(workspace):
    return record_seen(workspace, Drill(duration=900, conditions={"fill": 0.9, "evaporation": 2}), 6)


def balance(**rates):
    return SensorModel(terms=tuple(rates), integrates=True, coefficients=tuple(rates.values()), least_divisors={})


def alarms(lab, model, rows, **options):
    return [alert for alert in Monitor(lab, model, **options).process(rows)[0] if alert.state == "raised"]


def test_it_learns_that_the_levels_add_up_by_the_tanks_bores(model):
    (total,) = model.detectors["conservation"].values()
    assert total["weights"] == pytest.approx({"L1": 1, "L2": (120 / 100) ** 2}, rel=0.01)


def test_a_ring_of_three_tanks_has_a_total_and_an_open_chain_has_none():
    ring = {"a": balance(p=1, q=-1), "b": balance(q=0.5, r=-500), "c": balance(r=4000, p=-4), "d": balance(h=1)}
    (total,) = conserved_totals(ring)
    assert total == pytest.approx({"a": 1, "b": 2, "c": 0.25})
    assert list(conserved_totals({**ring, "c": balance(r=4000, out=-4)})) == []
    assert list(conserved_totals({"a": balance(p=1, q=-1), "b": balance(p=-1, q=1.3)})) == []


@pytest.mark.parametrize(("name", "slope"), [("L1", -0.03), ("L1", 0.02), ("L2", 0.02), ("L2", -0.015)])
def test_a_ramp_that_the_filter_follows_is_caught_and_blamed(lab, model, normal, name, slope):
    rows = normal.copy()
    rows[name] += slope * np.maximum(rows["time_s"] - 100, 0)
    assert alarms(lab, model, rows, without=["conservation"]) == []
    first = alarms(lab, model, rows)[0]
    assert (first.detector, first.signal) == ("conservation", name)
    assert abs(slope) * (first.time_s - 100) < 15
    assert ("too high" if slope > 0 else "too low") in first.message


def test_new_zeros_after_a_restart_of_the_nodes_are_taken_as_they_are(lab, model, normal):
    rows = normal.copy()
    rows[3000:3100][[name for name in rows.dtype.names if name != "time_s"]] = rows[2999].tolist()[1:]
    rows["L1"][3100:] += 20
    monitor = Monitor(lab, model)
    assert monitor.process(rows)[0][0].detector == "stale"
    assert np.max(monitor.scores["conservation"]) < 0.6


def test_a_spike_moves_the_filter_no_further_than_the_tests_count_it(lab, model, normal):
    def shift(spike):
        rows = normal[:1000].copy()
        rows["L1"][np.flatnonzero(np.diff(rows["zone1_sequence"]))[-5] + 1] -= spike
        return Examiner(lab, model.sensors).examine(rows).estimates["L1"].offset[-1]

    assert shift(100) == pytest.approx(shift(12))
    assert shift(100) < shift(0)
