import json
from collections import Counter
from random import Random

import pytest

from tanklab.lab.room.blind import draw, marks
from tanklab.lab.verdict import judge


def test_an_attack_a_fault_and_nothing_are_equally_likely_and_look_alike(workspace):
    drills, random = list(map(workspace.drill, workspace.drills.values())), Random(1)
    drawn = [draw(drills, "tanks", 240, random) for _ in range(900)]
    kinds = Counter((bool(drill.attack), bool(drill.fault)) for drill in drawn)
    assert kinds.keys() == {(True, False), (False, True), (False, False)}
    assert min(kinds.values()) > 255
    assert {(drill.duration, drill.operator) for drill in drawn} == {(240, ())}
    assert all(48 <= each.start <= 120 for drill in drawn for each in drill.attack + drill.fault)
    assert not any(drill.stealthy for drill in drawn)
    assert workspace.drill(workspace.drills["hidden-pump"]).story not in {drill.story for drill in drawn}


@pytest.mark.parametrize(
    ("happening", "points"),
    [
        ({"attack": [{"kind": "force", "signal": "V1", "value": 1}]}, {"attack": 3, "fault": 3, "nothing": 0}),
        ({"fault": [{"kind": "stuck-valve", "signal": "V1"}]}, {"attack": 3, "fault": 3, "nothing": 0}),
        ({"fault": [{"kind": "leak", "signal": "L1", "value": 1}]}, {"attack": 0, "fault": 2, "nothing": 0}),
    ],
)
def test_what_looks_the_same_as_attack_and_as_fault_may_be_called_either(run_of, happening, points):
    run = run_of(2, *happening.get("attack", ()), fault=happening.get("fault", ()))
    calls = [{"time_s": 1, "seat": call, "who": call, "call": call, "suspect": "V1"} for call in points]
    (run.folder / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    assert {mark.call: mark.points for mark in marks(run, judge(run))} == points
