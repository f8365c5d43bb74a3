"""The floor add-on, from its emulated chips to the alert."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from pydantic import ValidationError
from support import table

from tanklab.core.description import Lab
from tanklab.core.floor import FLOOR_SEQUENCE
from tanklab.core.registers import READ_INPUTS, RegisterMap
from tanklab.core.signals import NO_READING, from_word
from tanklab.lab.drills import Listeners, run_virtual
from tanklab.lab.live import run_live
from tanklab.lab.report import write_report
from tanklab.lab.verdict import alerts_of, judge
from tanklab.monitor.locating.watch import FloorWatch
from tanklab.monitor.monitor import Monitor
from tanklab.node.adc import AdcBus
from tanklab.node.floor import FloorNode
from tanklab.plant.ads1115 import Ads1115, I2cBus
from tanklab.plant.gpio import Header
from tanklab.plant.panel import EmulatedBoard

WALK = {"kind": "intruder", "path": [[2.5, 0], [2.5, 0.7]], "start": 8, "end": 20}


@pytest.fixture(scope="module")
def floored(lab):
    return lab.with_floor()


def shipped(plan_of, workspace, name):
    return run_virtual(replace(plan_of(1), drill=workspace.drill(workspace.drills[name])))


def of_floor(run):
    return [alert for alert in alerts_of(run) if alert.group == "floor"]


def test_the_add_on_moves_no_address(lab, floored):
    before, after = ({n: b.located(n) for b in RegisterMap(each).plc for n in b.names} for each in (lab, floored))
    assert before.items() < after.items()
    assert len(after) == len(before) + 18


def test_the_real_driver_reads_one_chip_a_scan_and_a_missing_chip_costs_only_its_own(floored):
    floor = floored.floor
    adcs = {a: Ads1115(lambda channel, a=a: 0.3 + 0.1 * floor.chips[a][channel]) for a in floor.chips}
    adcs[0x4A].absent = True
    bus = I2cBus(adcs, Random(1))
    node = FloorNode(floor, AdcBus(EmulatedBoard(None, Header(), bus)).volts)
    for scan in range(4):
        assert node.read(READ_INPUTS, 16, 2) == [0, 0]
        began = bus._now
        node.scan(scan / 10)
        assert bus._now - began < floored.timing.scan / 3
    *words, quality, sweeps = node.read(READ_INPUTS, 0, 18)
    lost = set(floor.chips[0x4A].values())
    assert [index for index in range(16) if not quality >> index & 1] == sorted(lost)
    assert {words[index] for index in lost} == {NO_READING}
    assert all(abs(from_word(words[index], 0.1) - 100 * index) < 0.3 for index in {*range(16)} - lost)
    assert sweeps == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda floor: floor["sensors"][1].update(channel=0), "both on A0 of the ADC at 0x48"),
        (lambda floor: floor["sensors"][1].update(adc=0x4C), "less than or equal to 75"),
        (lambda floor: floor.update(machines={"pump": [1, 1]}), "unknown signal 'pump'"),
        (lambda floor: floor.update(node="127.0.0.1:15021"), "two services share"),
    ],
)
def test_a_floor_that_cannot_be_wired_is_refused(floored, change, words):
    described = floored.model_dump(mode="json", exclude_none=True)
    change(described["floor"])
    with pytest.raises(ValidationError, match=words):
        Lab.model_validate(described)


def test_the_intruder_is_followed_to_the_valve_before_the_flow_stops(plan_of, workspace):
    run = shipped(plan_of, workspace, "intruder")
    verdict, alerts = judge(run), of_floor(run)
    walk, valve = verdict.faults
    assert (walk.detector, valve.detected, verdict.false_alarms) == ("intruder", True, 0)
    at_valve = next(alert for alert in alerts if "HV1" in alert.message)
    assert walk.start_s < alerts[0].time_s < at_valve.time_s < valve.start_s
    assert (at_valve.sources[0]["x"], at_valve.sources[0]["y"]) == pytest.approx((0.8, 1.7), abs=0.4)
    assert (alerts[-1].state, len(verdict.sources)) == ("cleared", len(alerts) - 1)
    assert len(alerts) < 8
    assert "data:image/png" in write_report(run, verdict).read_text(encoding="utf-8")


def test_only_the_floor_hears_the_hidden_pump(plan_of, workspace):
    run = shipped(plan_of, workspace, "hidden-pump")
    raised, cleared = alerts_of(run)
    assert (raised.detector, raised.involved, cleared.state) == ("machine", ["P", "F3"], "cleared")
    assert all(attack.delay_s < 6 for attack in judge(run).attacks)


def test_a_pump_that_obeys_is_no_alarm_and_one_held_still_is(run_of):
    orders = [{"at": at, "signal": "P_manual", "value": value} for at, value in ((20, 0), (40, 1), (50, 0), (53, -1))]
    run = run_of(100, {"kind": "force", "signal": "P", "value": 0, "start": 80}, floor=True, operator=orders)
    (alert,) = of_floor(run)
    assert 80 < alert.time_s < 88
    assert "commanded on" in alert.message


def test_blocks_change_nothing_and_the_picture_is_plain_data(run_of, floored, model):
    run = run_of(19, fault=[WALK])
    monitor = Monitor(floored, model)
    alerts = [alert for rows in np.array_split(table(run, "seen"), 60) for alert in monitor.process(rows)[0]]
    assert alerts == alerts_of(run) != []
    picture = json.loads(json.dumps(monitor.floor_picture(), allow_nan=False))
    assert [(each["name"], each["commanded"], each["running"]) for each in picture["machines"]] == [("P", True, True)]
    assert [(each["x"], each["y"]) for each in picture["sources"]] == [pytest.approx((2.5, 0.7), abs=0.3)]
    assert sum(each["reading"] is None for each in picture["sensors"]) == 1
    assert sum(not each["trusted"] for each in picture["sensors"]) == floored.floor.mock_faulty


def test_a_silent_floor_node_is_an_alarm(run_of, floored):
    seen = table(run_of(20, floor=True), "seen")
    seen[FLOOR_SEQUENCE] = seen[FLOOR_SEQUENCE].clip(max=25)
    (alert,) = FloorWatch(floored, floored.floor).process(seen)
    assert (alert.detector, alert.time_s) == ("floor-blind", pytest.approx(14, abs=1.1))


def test_sources_reach_an_mqtt_subscriber_over_modbus(plan_of):
    heard = []
    run_live(plan_of(14, fault=[WALK]), 50, Listeners(alert=heard.append))
    (source,) = next(alert for alert in heard if alert.group == "floor").sources
    assert (source["x"], source["y"]) == pytest.approx((2.5, 0.5), abs=0.5)
