"""Drills and operators' changes on a lab that runs on."""

import csv
import errno
import io
import shutil

import numpy as np
import pytest
from peers import wait_until
from support import table

from tanklab.attacker.drill import Drill
from tanklab.core.errors import LabError
from tanklab.core.runs import Run, RunWriter
from tanklab.lab.room.archive import Archive
from tanklab.lab.room.tape import Tape
from tanklab.lab.verdict import judge


def test_a_drill_in_the_middle_of_a_session_is_a_run_like_any_other(room):
    room.wait(20)
    bias = {"kind": "bias", "signal": "L1", "value": -30, "start": 10, "end": 20}
    room.order("instructor/compose", duration=30, attack=[bias])
    assert "a drill is running" in room.refusal("instructor/start", name="leak")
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


def test_abort_ends_attacks_and_faults_and_restores_set_points_and_the_next_drill_waits_for_calm(room):
    attacks = [{"kind": "setpoint", "signal": "L1_high", "value": 200}, {"kind": "set", "signal": "T1", "value": 5}]
    room.order("instructor/compose", duration="1h", attack=attacks, fault=[{"kind": "open", "signal": "T2"}])
    wait_until(lambda: (room.value("L1_high"), room.value("T1"), room.value("T2")) == (200, 5, None))
    assert room.session.board.picture["doubts"]["T2"] == "bad"
    room.order("instructor/abort")
    wait_until(lambda: room.value("L1_high") == 170 and room.value("T1") > 30 and room.value("T2"))
    for path, body in (("start", {"name": "overflow"}), ("blind", {"seconds": 240})):
        assert "would be taken for this drill's" in room.refusal(f"instructor/{path}", **body)


def test_a_second_drill_plays_and_a_silent_zone_is_stale(room):
    room.order("instructor/start", name="overflow")
    room.order("instructor/abort")
    room.order("instructor/compose", duration="1h", attack=[{"kind": "drop", "zone": 2}])
    wait_until(lambda: room.session.board.picture["nodes"] == {1: True, 2: False})
    assert room.session.board.picture["doubts"] == dict.fromkeys(("L2", "T2", "F1", "F3"), "stale")


def test_a_drills_own_changes_are_undone_but_not_an_operators(room):
    script = [{"at": 0, "signal": "demand", "value": 30}, {"at": 0, "signal": "L1_low", "value": 120}]
    attack = [{"kind": "setpoint", "signal": "L1_high", "value": 200}]
    room.order("instructor/compose", duration="1h", operator=script, attack=attack)
    wait_until(lambda: (room.value("demand"), room.value("L1_high")) == (30, 200))
    room.order("setpoint", signal="L1_low", value=125, who="A")
    room.order("setpoint", signal="L1_high", value=175, who="A")
    room.order("instructor/abort")
    wait_until(lambda: [room.value(name) for name in ("demand", "L1_low", "L1_high")] == [40, 125, 175])


def test_a_drill_that_cannot_start_attacks_nothing(room):
    attack = [{"kind": "min", "signal": "L1"}]
    intruder = [{"kind": "intruder", "path": [[0, 0]]}]
    assert "--floor" in room.refusal("instructor/compose", duration="1h", attack=attack, fault=intruder)
    room.session.out.write_text("a file, where the folder should be")
    assert "cannot start a run here" in room.refusal("instructor/compose", duration="1h", attack=attack)
    room.wait(5)
    assert room.value("L1") > 100


def test_a_full_disk_is_told_to_the_instructor_and_gives_no_drill_away(room, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tanklab.core.runs._write_all", full)
    monkeypatch.setattr("tanklab.lab.room.web.draw", lambda *_: Drill(duration="1h"))
    room.order("instructor/blind", seconds=240)
    room.wait(5)
    assert "No space left" in room.session.trouble
    assert room.session.alarms.listing()["alarms"] == []
    assert "may be lost" in room.refusal("call", seat="12345678", who="A", call="nothing")


def test_a_damaged_run_spoils_only_itself(run_of):
    good = run_of(2).folder
    damage = {"labels.jsonl": b"[]\n", "run.json": b'{"format": 1}', "alerts.jsonl": b"7\n"}
    damage["truth.npy"] = (good / "monitor.npy").read_bytes()
    for filename, content in damage.items():
        (shutil.copytree(good, good.with_name(filename)) / filename).write_bytes(content)
    archive = Archive(good.parent)
    assert {run["name"] for run in archive.listing(None) if run.get("broken")} == damage.keys()
    assert "No attack took place" in archive.report(good.name)
    with pytest.raises(LabError, match="damaged"):
        archive.report("truth.npy")


def test_a_run_keeps_the_row_of_the_moment_at_which_it_begins(tmp_path):
    rows = np.array([(360.0,)], [("time_s", "<f8")])
    tape, writer = Tape(), RunWriter(tmp_path, "run", {}, {})
    tape.append("truth", rows)
    tape.begin(writer, 360.0)
    tape.end()
    assert list(table(Run(writer.folder), "truth")["time_s"]) == [0]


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
