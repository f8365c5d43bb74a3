"""A drill in the control room is diagnosed there, and can be learned from afterwards."""

import json

from peers import wait_until
from typer.testing import CliRunner

from tanklab.core.runs import Run
from tanklab.lab.cli import app
from tanklab.lab.verdict import judge


def test_a_run_that_began_in_the_middle_of_a_session_teaches_what_the_monitor_saw(room, tmp_path):
    room.wait(20)
    room.order("instructor/compose", duration=28, attack=[{"kind": "bias", "signal": "L1", "value": -30, "start": 1}])
    wait_until(lambda: room.session.last_run)
    assert [alarm.diagnosis for alarm in judge(Run(room.session.last_run)).alarms] == ["spoof"]
    arguments = ["rules", "learn", str(room.session.last_run), "--out", str(tmp_path / "rules.json"), "--json"]
    report = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert (report["added"], report["named"]) == (1, 1)
