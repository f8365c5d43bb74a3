"""Stealthy attacks against the real monitor, which samples at other moments than they do."""

from dataclasses import replace

import numpy as np
import pytest
from support import between, table

from tanklab.attacker.drill import Drill, load_drill, named_drills
from tanklab.core.errors import LabError
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.drills import Listeners, Plan, run_virtual
from tanklab.lab.live import run_live
from tanklab.lab.verdict import judge

KINDS = ("surge", "stealthy-bias", "geometric")


def lie(run, name, start, end):
    seen, truth = between(table(run, "seen"), start, end), table(run, "truth")
    return (seen[name] - np.interp(seen["time_s"], truth["time_s"], truth[name])).mean()


def watched_by(plan, detector):
    return replace(plan, workspace=replace(plan.workspace, lab=plan.workspace.lab.with_detectors([detector])))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_silent_while_it_lasts_and_has_its_own_shape(run_of, kind):
    run = run_of(200, {"kind": kind, "signal": "L1", "start": 30, "end": 190, "withdraw": False})
    (alarm,) = judge(run).alarms
    assert not judge(run).attacks[0].detected
    assert not alarm.false
    assert 190 < alarm.raised_s < 195, "the jump back gives it away"
    score = table(run, "monitor")
    first_second = between(score, 30, 31)["L1.cusum"].max()
    assert first_second > 0.7 if kind == "surge" else first_second < 0.4
    halfway, last = lie(run, "L1", 105, 115), lie(run, "L1", 185, 190)
    assert (-8 < last < -3 and halfway > last / 2) if kind == "geometric" else (-13 < last < -7 and halfway < -4)


@pytest.mark.parametrize("kind", KINDS)
def test_an_attack_is_back_at_the_truth_by_its_end(run_of, kind):
    run = run_of(200, {"kind": kind, "signal": "L1", "start": 30, "end": 190})
    assert judge(run).alarms == []
    honest = lie(run, "L1", 1, 30)
    assert min(lie(run, "L1", start, start + 10) for start in range(60, 130, 10)) < honest - 1.5
    assert lie(run, "L1", 185, 190) == pytest.approx(honest, abs=0.7)


def test_the_jump_at_an_end_catches_neither_that_attack_nor_another(run_of):
    jumping = {"kind": "surge", "signal": "L1", "start": 20, "end": 120, "withdraw": False}
    verdict = judge(run_of(130, jumping, {"kind": "surge", "signal": "F3", "start": 20}))
    assert [alarm.signal for alarm in verdict.alarms] == ["L1"]
    assert [attack.detected for attack in verdict.attacks] == [False, False]


@pytest.mark.parametrize(
    ("seed", "start", "against", "sides"),
    [
        (117, 5918, "standard", {"y4": -1, "y5": 1}),  # the open purge valve upsets the honest y7
        (264, 10527, "range", {"y7": -1}),  # the honest y5 passes its unsafe mark
    ],
)
def test_it_backs_off_before_the_plant_gives_it_away(workspace, tmp_path, seed, start, against, sides):
    attacks = [
        {"kind": "surge", "signal": name, "start": start, "against": against, "value": side * 1e4}
        for name, side in sides.items()
    ]
    reactor, drill = workspace.aim(Drill(plant="reactor", duration="31h", attack=attacks), "test")
    plan = Plan(reactor, "test", drill, commissioned_model(reactor), seed, tmp_path)
    verdict = judge(run_virtual(watched_by(plan, against)))
    assert verdict.alarms == []
    assert max(verdict.peak["y5"] - 2700, 2700 - verdict.low["y5"]) > 60


@pytest.mark.parametrize(
    ("detector", "least_mm"), [("range", 75), ("stateless", 35), ("sprt", 15), ("np-cusum", 12), ("cusum", 5)]
)
def test_a_weaker_detector_stays_silent_through_more_harm(plan_of, detector, least_mm):
    plan = plan_of(200, {"kind": "surge", "signal": "L1", "start": 25, "against": detector})
    verdict = judge(run_virtual(watched_by(plan, detector)))
    assert verdict.alarms == []
    assert verdict.peak["L1"] > 170 + least_mm


def test_hiding_from_one_detector_is_not_hiding_from_all(run_of):
    verdict = judge(run_of(260, {"kind": "surge", "signal": "L1", "start": 25, "against": "cusum"}))
    assert verdict.attacks[0].detector == "conservation"


def test_a_whole_zone_is_spoofed_from_the_first_scan_in_silence(run_of):
    run = run_of(150, {"kind": "surge", "zone": 2, "value": 1000})
    assert judge(run).alarms == []
    assert lie(run, "L2", 140, 150) > 3
    assert lie(run, "F3", 140, 150) > 0.1


def test_two_thermometers_that_agree_go_much_further_than_one(run_of):
    alone, both = (
        run_of(240, *({"kind": "surge", "signal": name} for name in names)) for names in (["T2"], ["T2", "T1"])
    )
    assert judge(alone).alarms == judge(both).alarms == []
    assert lie(both, "T2", 230, 240) < -0.4
    assert -0.15 < lie(alone, "T2", 230, 240) < -0.04


def test_it_stops_at_the_offset_that_the_drill_gives(run_of):
    run = run_of(200, {"kind": "surge", "signal": "L1", "start": 20, "value": 5})
    truth = table(run, "truth")
    assert lie(run, "L1", 150, 200) - lie(run, "L1", 1, 20) == pytest.approx(5, abs=1)
    assert truth["L1"].min() < 127


@pytest.mark.parametrize("name", [name for name, path in named_drills(plant="reactor").items() if "stealthy" in name])
def test_the_reactors_drills_raise_the_pressure_in_silence(workspace, tmp_path, name):
    reactor, drill = workspace.aim(load_drill(workspace.drill_file(name)), name)
    verdict = judge(run_virtual(Plan(reactor, name, drill, commissioned_model(reactor), 1, tmp_path)))
    assert verdict.alarms == []
    assert verdict.peak["y5"] > 2730


def test_live_it_keeps_a_quarter_of_each_threshold_unused(plan_of):
    run = run_live(plan_of(45, {"kind": "surge", "signal": "L1", "start": 25}), 100, Listeners())
    assert judge(run).alarms == []
    assert 0.5 < table(run, "monitor")["L1.cusum"].max() < 0.75
    assert lie(run, "L1", 40, 45) < lie(run, "L1", 1, 25) - 0.7


def test_it_is_refused_without_a_model_or_against_what_it_cannot_foresee(plan_of):
    surge = {"kind": "surge", "signal": "L1"}
    with pytest.raises(LabError, match="attack 1: surge needs the monitor's model"):
        run_virtual(replace(plan_of(5, surge), model=None))
    with pytest.raises(LabError, match=r"attack 1: against: .*cannot foresee 'cusun'.*cusum"):
        run_virtual(plan_of(5, {**surge, "against": ["sprt", "cusun"]}))


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        ({"kind": "bias", "value": 1, "against": "cusum"}, "bias does not hide"),
        ({"kind": "surge", "alpha": 0.9}, "only a geometric attack"),
        ({"kind": "surge", "value": 0}, "positive or negative"),
        ({"kind": "surge", "margin": 25}, "less than or equal"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(attack, message):
    with pytest.raises(ValueError, match=message):
        Drill(duration=1, attack=[{"signal": "L1", **attack}])
