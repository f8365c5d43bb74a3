"""Commissioning, on the emulated rig as it is on the day it is built."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from support import tanklab

from tanklab.attacker.drill import Drill
from tanklab.core.calibration import Calibration, Correction, load_calibration
from tanklab.core.errors import LabError
from tanklab.lab import rig as rig_module
from tanklab.lab.bench import Bench
from tanklab.lab.calibrating import Calibrator
from tanklab.lab.doctor import lab_checks
from tanklab.lab.drills import Listeners, Plan, run_unpublished
from tanklab.lab.manual import Hands, mean_uncorrected
from tanklab.lab.readiness import make_ready
from tanklab.lab.verdict import judge
from tanklab.lab.water import RehearsalSite
from tanklab.lab.wiring_check import check_responses
from tanklab.monitor.monitor import load_model
from tanklab.node.inspection import run_checks
from tanklab.plant.panel import Panel

NEVER = threading.Event()


def site_of(workspace, calibration=None, **conditions):
    return RehearsalSite(workspace, calibration or Calibration(), 5, Drill(duration=1, conditions=conditions))


def swapped(lab, first, second):
    def rewired(signal, other):
        if hasattr(signal, "pin"):
            return signal.model_copy(update={"pin": other.pin, "zone": other.zone})
        key = "pin" if signal.input.kind == "pulses" else "channel"
        source = signal.input.model_copy(update={key: getattr(other.input, key)})
        return signal.model_copy(update={"input": source, "zone": other.zone})

    table = "actuators" if first in lab.actuators else "sensors"
    signals = getattr(lab, table)
    changes = {first: rewired(signals[first], signals[second]), second: rewired(signals[second], signals[first])}
    return lab.model_copy(update={table: signals | changes})


@pytest.mark.parametrize(
    "pair",
    [("V1", "P"), ("V2", "H"), ("V2", "V1"), ("F1", "F3"), ("F2", "F1"), ("L1", "L2"), ("L1", "T1"), ("T1", "T2")],
)
def test_doctor_names_the_two_wires_that_are_swapped(workspace, lab, monkeypatch, pair):
    monkeypatch.setattr(rig_module, "Panel", lambda _, *rest: Panel(swapped(lab, *pair), *rest))
    with pytest.raises(LabError, match=f"{pair[0]} and {pair[1]} being swapped"):
        check_responses(lab, Hands(site_of(workspace), NEVER), print)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rig: setattr(rig.panel, "armed", False), "press RE-ARM"),
        (lambda rig: rig.set_faults({("open", "F1"): 0}), "^with V1 and P on, F1 did not flow; check"),
    ],
)
def test_doctor_tells_a_dropped_relay_and_a_dead_meter_from_a_swap(workspace, lab, spoil, message):
    site = site_of(workspace)
    spoil(site.rig)
    with pytest.raises(LabError, match=message):
        check_responses(lab, Hands(site, NEVER), print)


def test_doctor_finds_a_hung_node_a_trip_and_a_calibration_that_was_not_copied(workspace, capsys):
    site = site_of(workspace, water=50)
    site.wait(1, NEVER)
    site.rig.set_faults({("node-hang", 1): 0})
    assert run_checks(lab_checks(site, Calibration(sensors={"L2": Correction(offset=3)}), NEVER)) == [
        "node 1",
        "L2",
        "T2",
    ]
    printed = capsys.readouterr().out
    assert "copy calibration.json" in printed
    assert "it has cut H; bring it past 45" in printed


def test_nothing_is_driven_by_hand_while_a_plc_is_in_control(workspace):
    site = site_of(workspace)
    Bench(site, Drill(duration=1), 1)
    with pytest.raises(LabError, match="a PLC is driving the rig"):
        Hands(site, NEVER)


def test_driving_by_hand_stops_at_an_unsafe_mark(workspace):
    site = site_of(workspace, miscalibration=0)
    Hands(site, NEVER).hold(["V2"], 200)
    site.wait(3, NEVER)
    assert 15 < site.true_value("L1") < 25


def test_a_ruler_read_in_centimetres_stores_nothing(workspace, lab):
    class Careless:
        def read(self, name, question):
            return 15.0

    with pytest.raises(LabError, match="L1 and a ruler disagree, so nothing was stored"):
        Calibrator(lab, Hands(site_of(workspace), NEVER), Careless(), print).zero(Calibration())


def test_a_slip_that_is_plausible_by_itself_stores_nothing_either(workspace, lab):
    site = site_of(workspace)

    class Slipping:
        def read(self, name, question):
            return site.true_value(name) - 20 * (name == "L1" and site.true_value(name) > 180)

        def get_jug(self, name, words):
            site.hold_jug(name)

        def read_jug(self, question):
            return site.jug_ml

    with pytest.raises(LabError, match=r"nothing was stored: .*L1"):
        Calibrator(lab, Hands(site, NEVER), Slipping(), print).everything()


@pytest.mark.parametrize("correction", ['"T2": {"offset": -8.5}', '"L2": {"offset": 45}', '"L1": {"gain": 0.8}'])
def test_a_node_refuses_a_calibration_that_would_move_its_limits(lab, tmp_path, correction):
    (tmp_path / "calibration.json").write_text(f'{{"sensors": {{{correction}}}}}')
    with pytest.raises(LabError, match="no sound"):
        load_calibration(tmp_path / "calibration.json", lab)


def test_nothing_is_driven_blind(workspace):
    site = site_of(workspace)
    hands = Hands(site, NEVER)
    site.rig.set_faults({("open", "L1"): 0})
    with pytest.raises(LabError, match="L1 could no longer be read"):
        hands.hold(["V1", "P"], 30)
    site.wait(3, NEVER)
    assert site.true_value("L1") < 155


def test_ready_restores_the_set_points_and_says_how_long_is_left(workspace):
    site = site_of(workspace, water=32.5, miscalibration=0)
    Bench(site, Drill(duration=1), 1)
    site.plc_client().write(16, 1026, [2000])
    said = {}
    make_ready(site, workspace.program, NEVER, said.__setitem__)
    assert site.plc_client().read(3, 1024, 4) == [1300, 1700, 3500, 400]
    assert 34.4 < site.true_value("T2") < 35.5
    words = next(words for moment, words in said.items() if moment > max(said) - 60)
    assert words.startswith("T2 is at")
    assert float(words.split("about ")[1].removesuffix(" s left.")) == pytest.approx(60, rel=0.7)


def test_ready_asks_for_the_button_when_the_relay_is_out(workspace):
    site = site_of(workspace, water=35, miscalibration=0)
    Bench(site, Drill(duration=1), 1)
    site.rig.panel.armed = False
    make_ready(site, workspace.program, NEVER, lambda _, words: "RE-ARM" in words and site.rig.panel.rearm())
    assert site.rig.panel.armed


@pytest.fixture(scope="module")
def commissioned(tmp_path_factory):
    """A folder in which a newcomer has rehearsed the commissioning commands."""
    folder = tmp_path_factory.mktemp("rehearsal")
    for arguments, typed in (
        (["init"], ""),
        (["doctor", "--mock"], "y\n"),
        (["calibrate", "--mock"], "y\n" + "\n" * 10),
        (["record", "--mock"], ""),
    ):
        done = tanklab(*arguments, cwd=folder, typed=typed)
        assert done.returncode == 0, done.stderr
    return folder


def test_calibration_brings_every_sensor_to_the_truth(workspace, lab, commissioned):
    assert not (commissioned / "calibration.json").exists(), "a rehearsal must never reach a real node"
    calibration, site = load_calibration(commissioned / "calibration-mock.json", lab), site_of(workspace)
    hands = Hands(site, NEVER)
    surveys = hands.hold(["V1", "V2", "P"], 30)[-15:]
    errors = {
        name: calibration.of(name).apply(mean_uncorrected(surveys, name)) - site.true_value(name)
        for name in lab.sensors
    }
    allowed = {"L": 4.0, "T": 0.2, "F": 0.06}
    assert all(abs(error) < allowed[name[0]] for name, error in errors.items()), errors
    assert abs(mean_uncorrected(surveys, "L2") - site.true_value("L2")) > 8


def test_one_recorded_hour_still_serves_after_draining_refilling_and_re_zeroing(workspace, lab, commissioned, tmp_path):
    calibration = load_calibration(commissioned / "calibration-mock.json", lab)
    rezeroed = {
        name: calibration.of(name).model_copy(update={"offset": calibration.of(name).offset + mm})
        for name, mm in (("L1", 3), ("L2", -3))
    }
    site = site_of(workspace, Calibration(sensors=calibration.sensors | rezeroed), fill=0.9, water=30, room=25)
    drill = Drill(duration=700, attack=[{"kind": "bias", "signal": "L1", "value": 5, "start": 680}]).aimed(lab, "test")
    plan = Plan(workspace, "test", drill, load_model(commissioned / "model-mock.json", lab), 1, tmp_path)
    verdict = judge(run_unpublished(plan, Bench(site, drill, 1), "rehearsal", Listeners()))
    assert verdict.false_alarms == 0
    assert verdict.attacks[0].delay_s < 2


def test_a_drill_on_water_waits_until_ready_and_aborts_at_the_unsafe_mark(commissioned):
    done = tanklab("drill", "overflow", "--rig", "--mock", "--json", cwd=commissioned)
    verdict = json.loads(done.stdout)
    assert "min left" in done.stderr
    assert verdict["aborted"] == "L1 reached its unsafe mark"
    assert verdict["attacks"][0]["end_s"] == pytest.approx(verdict["unsafe_at_s"], abs=0.25)
    assert verdict["low"]["T2"] > 34
    assert np.load(commissioned / verdict["run"] / "truth.npy")["L1"][-1] < 180
    learned = tanklab("rules", "learn", verdict["run"], "--out", "rules.json", "--json", cwd=commissioned)
    assert json.loads(learned.stdout)["named"] == 1


def test_a_drill_on_water_aborts_when_it_can_no_longer_see_the_rig(workspace, plan_of):
    plan = plan_of(
        20, {"kind": "min", "signal": "L1", "start": 5}, fault=[{"kind": "open", "signal": "L1", "start": 10}]
    )
    site = RehearsalSite(workspace, Calibration(), 1, plan.drill)
    verdict = judge(run_unpublished(replace(plan, model=None), Bench(site, plan.drill, 1), "rehearsal", Listeners()))
    assert verdict.aborted == "L1 could no longer be read"
    assert verdict.attacks[0].end_s == pytest.approx(11.2, abs=0.3)
