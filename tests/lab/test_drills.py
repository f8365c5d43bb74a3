"""Whole virtual drills."""

import re
from dataclasses import replace

import pytest
from support import between, table

from tanklab.attacker.drill import load_drill, named_drills
from tanklab.lab.drills import Listeners, run_virtual
from tanklab.lab.report import write_report
from tanklab.lab.verdict import alerts_of, judge

# What becomes unsafe, and whom the alarm ends up blaming.
SHIPPED = {
    "dropped-register": (None, "T2", 2),
    "false-low-water": ("L1", "L2", 2),
    "flow-scale": (None, "F2", 1),
    "forced-valve": ("L1", "V1", 2),
    "frozen-level": ("L1", "L1", 1),
    "late-frames": (None, None, 2),
    "level-bias": (None, "L1", 1),
    "level-drift": ("L1", "L1", 1),
    "level-replay": (None, "L1", 1),
    "lost-frames": (None, None, 1),
    "noisy-temperature": (None, "T2", 2),
    "overflow": ("L1", "L1", 1),
    "overheat": ("T2", "T2", 2),
    "run-dry": ("L1", "L1", 1),
    "setpoint": (None, "L1_high", 1),
    "zone-capture": ("L1", ..., 2),
}
LOUD = [
    name
    for name, path in named_drills().items()
    if (drill := load_drill(path)).attack and not (drill.stealthy or drill.response or drill.floor)
    if not name.startswith("capture-")  # test_zones.py has those
]


@pytest.mark.parametrize("name", LOUD)
def test_a_shipped_drill_gives_one_alarm_in_time_that_blames_rightly_and_clears(workspace, plan_of, name):
    run = run_virtual(replace(plan_of(1), drill=workspace.drill(workspace.drills[name])))
    verdict = judge(run)
    unsafe, signal, zone = SHIPPED[name]
    (alarm,) = verdict.alarms
    assert all(attack.detected for attack in verdict.attacks)
    assert (verdict.unsafe_signal, alarm.zone, verdict.false_alarms) == (unsafe, zone, 0)
    assert signal in (..., alarm.signal)
    assert alarm.raised_s < (verdict.unsafe_at_s or verdict.simulated_s)
    assert alarm.cleared_s > verdict.attacks[0].end_s
    assert len(alerts_of(run)) <= 5


@pytest.mark.parametrize(
    ("kind", "signal", "value", "within_s"),
    [
        ("bias", "L1", 5, 2),
        ("bias", "T2", -1, 5),
        ("bias", "F1", 0.3, 10),
        ("ramp", "L2", 0.2, 30),
        ("replay", "L1", 0.5, 30),
    ],
)
def test_a_small_attack_is_one_alarm_for_as_long_as_it_lasts(run_of, kind, signal, value, within_s):
    verdict = judge(run_of(500, {"kind": kind, "signal": signal, "value": value, "start": 87, "end": 300}))
    (alarm,) = verdict.alarms
    assert verdict.attacks[0].delay_s < within_s
    assert alarm.signal == signal
    assert alarm.cleared_s > 300


def test_a_stopped_pump_is_told_from_a_shut_valve(run_of):
    for name in ("P", "V1"):
        attack = {"kind": "force", "signal": name, "value": 0, "start": 30, "when": "F1 > 1", "duration": 40}
        assert judge(run_of(120, attack)).alarms[0].signal == name


def test_a_second_attack_under_a_standing_alarm_is_announced(run_of):
    level = {"kind": "bias", "signal": "L1", "value": 10, "start": 30}
    verdict = judge(run_of(200, level, {"kind": "bias", "signal": "T2", "value": 2, "start": 120}))
    assert [attack.delay_s < 1 for attack in verdict.attacks] == [True, True]


def test_an_alarm_that_only_a_gap_holds_up_hides_no_later_attack(run_of):
    unseen = {"kind": "bias", "signal": "L1", "value": -20, "start": 0, "end": 60}
    first, second = judge(run_of(210, unseen, {"kind": "min", "signal": "L1", "start": 200})).attacks
    assert not first.detected, "its end was seen, but that is too late"
    assert 0 < second.delay_s < 1


def test_a_slow_link_hides_no_spoof(run_of):
    slow = {"kind": "delay", "value": 0.06, "start": 5}
    link, spoof = judge(run_of(70, slow, {"kind": "bias", "signal": "L1", "value": 20, "start": 60})).attacks
    assert (link.detector, link.delay_s < 30) == ("missing", True)
    assert 0 < spoof.delay_s < 3


def test_one_attacks_alarm_is_not_credited_to_another(run_of):
    attacks = [
        {"kind": "bias", "signal": name, "value": value, "start": 20}
        for name, value in (("L1", 8), ("T1", 0.001), ("T2", 1))
    ]
    loud, idle, other = judge(run_of(40, *attacks)).attacks
    assert max(loud.delay_s, other.delay_s) < 2
    assert idle.delay_s is None or idle.delay_s > 2


def test_a_replay_from_the_very_start_plays_no_missing_reading(run_of):
    seen = table(run_of(30, {"kind": "replay", "zone": 2, "start": 5}), "seen")
    assert between(seen, 1, 30)["F1"].min() == 0


def test_an_attack_that_changes_nothing_is_a_miss_and_one_that_never_starts_says_so(run_of):
    idle = {"kind": "bias", "signal": "L1", "value": 0, "start": 10}
    verdict = judge(run_of(60, idle, {"kind": "zero", "signal": "L1", "when": "L1 > 290"}))
    assert [(each.start_s, each.detected, each.delay_s) for each in verdict.attacks] == [
        (10, False, None),
        (None, False, None),
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"conditions": {"water": 15, "fill": 0.9}},
        {"conditions": {"room": 26, "fill": 1.1, "evaporation": 2}},
        {"operator": [{"at": 0, "signal": "T2_target", "value": 38}, {"at": 600, "signal": "L1_high", "value": 200}]},
        {"noise": False},
    ],
)
def test_normal_running_is_quiet_and_safe_without_refitting(run_of, settings):
    verdict = judge(run_of(1500, **settings))
    assert (verdict.alarms, verdict.unsafe_at_s, verdict.scans) == ([], None, 15000)


def test_the_plc_holds_level_and_temperature(run_of):
    truth = between(table(run_of(1500), "truth"), 900, 1500)
    assert (truth["L1"].min(), truth["L1"].max()) == pytest.approx((130, 170), abs=4)
    assert truth["T2"] == pytest.approx(35, abs=0.3)


def test_the_three_views_are_kept_apart(run_of):
    attacks = (
        {"kind": "set", "signal": "L1", "value": 200, "start": 10},
        {"kind": "force", "signal": "V1", "value": 1, "start": 10},
    )
    run = run_of(30, *attacks)
    truth, seen = (between(table(run, name), 11, 30) for name in ("truth", "seen"))
    assert (set(seen["L1"]), set(seen["V1"]), set(truth["V1"])) == ({200}, {0}, {1})
    assert truth["L1"].max() < 160


def test_a_silent_zone_drops_its_own_outputs_within_a_second_and_the_other_keeps_its_heartbeat(run_of):
    truth = table(run_of(8, {"kind": "drop", "zone": 1, "start": 5}), "truth")
    assert between(truth, 1, 5.5)["V2"].all()
    assert not between(truth, 6, 8)["V2"].any()
    assert between(truth, 1, 5.95)["P"].all()


def test_a_set_point_goes_back_to_the_operators_latest_value(run_of):
    attack = {"kind": "setpoint", "signal": "L1_high", "value": 210}
    operator = [{"at": 2, "signal": "L1_high", "value": 180}]
    run = run_of(30, {**attack, "start": 5, "end": 15}, {**attack, "start": 10, "end": 20}, operator=operator)
    seen = table(run, "seen")
    assert [set(between(seen, *span)["L1_high"]) for span in ((0, 2), (3, 5), (6, 20), (21, 30))] == [
        {170},
        {180},
        {210},
        {180},
    ]


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(run_of):
    def files(seed):
        run = run_of(
            90,
            {"kind": "noise", "signal": "L1", "value": 4, "start": 9},
            {"kind": "drop", "value": 0.1, "start": 50},
            seed=seed,
        )
        write_report(run, judge(run))
        return {path.name: path.read_bytes() for path in run.folder.iterdir()}

    first = files(1)
    assert files(1) == first
    assert files(2)["truth.npy"] != first["truth.npy"]


def test_an_aborted_run_ends_its_attack_and_says_it_is_short(plan_of):
    listeners = Listeners(progress=lambda now: now > 100 and listeners.stop.set())
    verdict = judge(run_virtual(plan_of(5000, {"kind": "min", "signal": "L1", "start": 10}), listeners))
    assert not verdict.complete
    assert verdict.attacks[0].end_s == verdict.simulated_s < 1000


def test_the_report_stands_alone_and_keeps_the_users_text_as_text(run_of):
    run = run_of(90, {"kind": "min", "signal": "L1", "start": 10}, story="<script>alert(1)</script>")
    page = write_report(run, judge(run)).read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|https?:|src=|href=|\bnan\b", page)
    for shown in (
        "The attack was caught after",
        "T1692.002",
        'class="attack"',
        'class="alarm"',
        "threshold",
        "commanded",
    ):
        assert shown in page
