import csv
from dataclasses import replace

import pytest

from tanklab.attacker.drill import Drill
from tanklab.lab.campaign.conduct import Result
from tanklab.lab.campaign.file import Case, Trial
from tanklab.lab.campaign.intervals import middle, rate, share
from tanklab.lab.campaign.parcel import Failure
from tanklab.lab.campaign.score import Score, score_of
from tanklab.lab.campaign.scoreboard import scoreboard, trial_row
from tanklab.lab.outputs import write_csv
from tanklab.lab.verdict import Alarm, Outcome, judge

CAUGHT = Score(300, True, 1.0, 0, 3600.0, 0.0, None, None, None, None, None, {}, {})


def results(detector, scores, seeds=None, name="drill"):
    case = Case(name, "", Drill(duration=1))
    seeds = seeds or range(len(scores))
    return [Result(Trial(case, 1, seed), detector, score, None) for seed, score in zip(seeds, scores, strict=True)]


def test_the_intervals_agree_with_the_tables():
    assert share(8, 10) == pytest.approx((0.8, 0.4439, 0.9748), abs=1e-4)
    assert share(20, 20) == pytest.approx((1, 0.025 ** (1 / 20), 1))
    assert rate(0, 10) == pytest.approx((0, 0, 0.3689), abs=1e-4)
    assert rate(5, 1) == pytest.approx((5, 1.623, 11.668), abs=1e-3)
    assert middle(range(1, 101)) == (50.5, 40, 61)
    assert middle(range(1, 7)) == (3.5, 1, 6)
    assert middle(range(1, 6)) == (3, None, None)


def test_drills_that_share_a_seed_count_as_one_in_the_intervals():
    (shared,), _ = scoreboard(results("a", [CAUGHT] * 20, seeds=[1, 2] * 10))
    (two,), _ = scoreboard(results("a", [CAUGHT] * 2))
    assert shared.detection_rate == pytest.approx(two.detection_rate)
    assert shared.false_alarms_per_h == pytest.approx(two.false_alarms_per_h)


def test_neither_crying_wolf_nor_failing_wins():
    missed = CAUGHT._replace(detected=False, delay_s=None)
    board = scoreboard(
        results("always", [CAUGHT._replace(delay_s=0.0, false_alarms=1, false_s=3600.0)] * 2)
        + results("broken", [CAUGHT, Failure("no")])
        + results("half", [CAUGHT, missed])
        + results("slow", [CAUGHT._replace(delay_s=9.0)] * 2)
        + results("quick", [CAUGHT] * 2)
    )
    assert [line.detector for line in board.detectors] == ["quick", "slow", "half", "always", "broken"]


def test_overlapping_attacks_are_one_incident_and_quiet_time_is_what_is_left(run_of, lab):
    def attack(start, end, delay):
        return Outcome("bias", "L1", 1, start, end, delay is not None, delay, None)

    attacks = [attack(100, 200, None), attack(150, 250, 5), attack(600, 700, 2)]
    alarms = [Alarm(80, 400, None, None, True), Alarm(950, None, None, None, True)]
    verdict = replace(judge(run_of(1)), simulated_s=1000, attacks=attacks, alarms=alarms, false_alarms=2)
    score = score_of(verdict, lab)
    assert (score.detected, score.delay_s) == (True, 55)
    # Alarms are excused from 100 s to 310 s, and from 600 s to 760 s.
    assert (score.quiet_s, score.false_s) == (630, 20 + 90 + 50)
    assert score_of(replace(verdict, attacks=[*attacks, attack(800, 810, None)]), lab).detected is False
    assert score_of(replace(verdict, attacks=[]), lab).detected is None


def test_names_stay_text_and_seeds_stay_whole_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "trials.csv", [trial_row(each) for each in results("a", [CAUGHT], [2**40 - 1], "=1+1")])
    (row,) = csv.DictReader((tmp_path / "trials.csv").read_text().splitlines())
    assert (row["drill"], row["seed"], row["detected"]) == ("'=1+1", "1099511627775", "1")
