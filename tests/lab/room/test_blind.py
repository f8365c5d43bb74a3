from collections import Counter
from random import Random

from tanklab.attacker.kinds import KINDS
from tanklab.lab.room.blind import draw


def test_an_attack_a_fault_and_nothing_are_equally_likely_and_look_alike(workspace):
    drills, random = list(map(workspace.drill, workspace.drills.values())), Random(1)
    drawn = [draw(drills, "tanks", 240, random) for _ in range(900)]
    kinds = Counter((bool(drill.attack), bool(drill.fault)) for drill in drawn)
    assert kinds.keys() == {(True, False), (False, True), (False, False)}
    assert min(kinds.values()) > 255
    assert {(drill.duration, drill.operator) for drill in drawn} == {(240, ())}
    assert all(48 <= each.start <= 120 for drill in drawn for each in drill.attack + drill.fault)
    assert not any(KINDS[attack.kind].stealthy for drill in drawn for attack in drill.attack)
