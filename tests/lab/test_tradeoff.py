import csv
import json
from statistics import NormalDist

import numpy as np
import pytest
from support import tanklab

from tanklab.lab.tradeoff import LEVELS, between_false_alarms, tally


def level(share):
    return int(np.argmin(np.abs(LEVELS - share)))


def test_findings_close_together_are_one_alarm_and_its_time_does_not_count():
    score = np.zeros(1001)
    score[[100, 105, 500, 995]] = 0.9, 0.6, 0.6, 1.2
    counts = tally(np.arange(1001.0), score, clear_after=20)
    assert [counts.alarms[level(share)] for share in (0.5, 0.8, 1.0, 1.5)] == [3, 2, 1, 0]
    assert [counts.quiet_s[level(share)] for share in (0.5, 0.8, 1.5)] == [1000 - 25 - 20 - 5, 1000 - 20 - 5, 1000]


def test_a_measured_time_agrees_with_the_normal_distribution():
    score = np.abs(np.random.default_rng(3).standard_normal(200_000)) / NormalDist().inv_cdf(1 - 0.5 / 1000)
    basis, (value, low, high) = between_false_alarms(tally(np.arange(200_000.0), score, 0.5), level(1))
    assert (basis, value) == ("measured", pytest.approx(200_000 / (score >= 1).sum(), rel=0.01))
    assert 0.7 * value < low < 1000 < high < 1.3 * value


def test_extrapolated_intervals_hold_the_truth_about_as_often_as_they_say():
    random, time, held = np.random.default_rng(2), np.arange(1000.0), 0
    for _ in range(100):
        basis, (_, low, high) = between_false_alarms(tally(time, random.exponential(1 / 12, 1000), 0.001), level(1))
        assert basis == "extrapolated"
        held += low < np.exp(12) < high
    assert 88 <= held < 100


def test_without_any_alarm_there_is_only_a_bound():
    basis, estimate = between_false_alarms(tally(np.arange(1001.0), np.zeros(1001), 1), level(1))
    assert (basis, estimate) == ("bound", (None, pytest.approx(1000 / -np.log(0.025)), None))


def test_the_command_ranks_the_detectors_on_the_reactor(tmp_path):
    done = tanklab(
        "tradeoff", "--plant", "reactor", "--seeds", 2, "--rounds", 1, "--workers", 1, "--json", cwd=tmp_path
    )
    result = json.loads(done.stdout)
    fitted = {point["detector"]: point for point in result["points"] if point["threshold"] == 1}
    harm = [fitted[name]["deviation"] for name in ("range", "stateless", "sprt", "cusum", "standard")]
    assert harm[:4] == sorted(harm[:4], reverse=True)
    assert harm[4] == pytest.approx(harm[3], rel=0.15), "the reactor conserves nothing, so CUSUM decides"
    assert harm[-1] < result["unsafe_at"] < harm[0]
    assert {point["basis"] for point in result["points"]} == {"measured", "extrapolated", "bound"}
    assert (tmp_path / result["folder"] / "tradeoff.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / result["folder"] / "tradeoff.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == len(result["points"])


def test_a_drill_that_does_not_hide_is_refused(tmp_path):
    done = tanklab("tradeoff", "overflow", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "no stealthy attack" in done.stderr
