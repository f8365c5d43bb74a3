"""Drills and operators' changes on a lab that runs on."""

import csv
import io

from peers import wait_until
from support import table

from tanklab.core.runs import Run
from tanklab.lab.verdict import judge


def test_a_drill_in_the_middle_of_a_session_is_a_run_like_any_other(room):
    room.wait(20)
    bias = {"kind": "bias", "signal": "L1", "value": -30, "start": 10, "end": 20}
    room.order("instructor/compose", duration=30, attack=[bias])
    assert "a drill is running" in room.instructor.post("/api/instructor/start", json={"name": "leak"}).json()["error"]
    wait_until(lambda: room.session.last_run)
    run = Run(room.session.last_run)
    verdict, (attack,) = judge(run), judge(run).attacks
    assert verdict.complete
    assert (round(attack.start_s), round(attack.end_s), verdict.false_alarms) == (10, 20, 0)
    assert 0 < attack.delay_s < 1
    for name in ("truth", "seen", "monitor"):
        times = table(run, name)["time_s"]
        assert 0 <= times[0] < 0.3
        assert 29.7 < times[-1] < 30.3
    (listed,) = room.instructor.get("/api/instructor/runs").json()
    assert listed["headline"].startswith("The attack was caught")


def test_abort_ends_attacks_and_faults_and_restores_set_points_and_the_next_drill_plays(room):
    attacks = [{"kind": "setpoint", "signal": "L1_high", "value": 200}, {"kind": "set", "signal": "T1", "value": 5}]
    room.order("instructor/compose", duration="1h", attack=attacks, fault=[{"kind": "open", "signal": "T2"}])
    wait_until(lambda: (room.value("L1_high"), room.value("T1"), room.value("T2")) == (200, 5, None))
    assert room.session.board.picture["doubts"]["T2"] == "bad"
    room.order("instructor/abort")
    wait_until(lambda: room.value("L1_high") == 170 and room.value("T1") > 30 and room.value("T2"))
    room.order("instructor/compose", duration="1h", attack=[{"kind": "drop", "zone": 2}])
    wait_until(lambda: room.session.board.picture["nodes"] == {1: True, 2: False})
    assert room.session.board.picture["doubts"] == dict.fromkeys(("L2", "T2", "F1", "F3"), "stale")


def test_an_operators_changes_raise_no_alarm_and_the_interlock_stops_a_valve_left_open(room):
    for signal, value in (("T2_target", 35.5), ("V2_manual", 0), ("V1_manual", 1)):
        assert room.operator.post("/api/setpoint", json={"signal": signal, "value": value, "who": "A"}).is_success
    wait_until(lambda: room.value("L1") > 215 and room.value("V1") == 0)
    room.wait(10)
    assert room.session.truth.values["L1"] < 225
    listing = room.session.alarms.listing()
    assert listing["alarms"] == []
    assert [words for _, words in listing["journal"]][:2] == ["A switched V1 on by hand.", "A switched V2 off by hand."]


def test_a_blind_drill_is_scored_and_exported(room, monkeypatch):
    overflow = room.room.drills()[0]["overflow"]
    monkeypatch.setattr("tanklab.lab.room.web.draw", lambda *_: overflow)

    def call(who, what, suspect=None, seat=None):
        body = {"seat": seat or f"seat of {who}", "who": who, "call": what, "suspect": suspect}
        assert room.operator.post("/api/call", json=body).is_success

    room.session.site.speed = 1
    room.order("instructor/blind", seconds=240)
    call("early", "attack", "L1")
    call("changed", "nothing")
    room.session.site.speed = 100
    wait_until(lambda: room.value("L1") == -10)
    room.session.site.speed = 10
    call("=1+1", "attack", "L1")
    call("changed", "attack", "F2")
    call("Zoë", "fault", "L1")
    call("=1+1", "nothing", seat="a namesake")
    room.order("instructor/abort")
    exported = room.instructor.get("/api/instructor/runs/blind-001/debrief.csv").content.decode("utf-8-sig")
    rows = [(row["operator"], row["points"], row["remark"]) for row in csv.DictReader(io.StringIO(exported))]
    assert rows == [
        ("'=1+1", "3", "right"),
        ("changed", "2", "right, but not the place"),
        ("Zoë", "1", "only the place was right"),
        ("early", "0", "called before anything had happened"),
        ("'=1+1", "0", "missed it"),
    ]
