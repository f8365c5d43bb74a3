import re
import threading
import tomllib
from contextlib import ExitStack
from random import Random

import numpy as np
import pytest
from peers import wait_until
from support import between, started, table, tanklab, with_free_ports

from tanklab.attacker.drill import Drill
from tanklab.core.description import load_lab
from tanklab.core.errors import LabError
from tanklab.core.modbus import ModbusClient
from tanklab.core.registers import READ_HOLDING, WRITE_REGISTERS, RegisterMap, RequestFailed
from tanklab.core.response import Stage
from tanklab.core.schedule import Task
from tanklab.lab.bench import Bench
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.drills import Listeners, Plan, Recorder, run_virtual
from tanklab.lab.media import Calls
from tanklab.lab.report import write_report
from tanklab.lab.site import MockSite
from tanklab.lab.summary import headline
from tanklab.lab.verdict import alerts_of, judge
from tanklab.lab.workspace import SHIPPED_PROGRAMS, Workspace, copy_out
from tanklab.monitor.response import Responder

HOUR = 3600


@pytest.fixture(scope="module")
def labs(workspace, model):
    reactor = Workspace.find(plant="reactor")
    return {"tanks": (workspace, model), "reactor": (reactor, commissioned_model(reactor))}


@pytest.fixture
def plan(labs, workspace, tmp_path):
    def planned(name=None, seed=7, **keys):
        shipped = tomllib.loads(workspace.drill_file(name).read_text(encoding="utf-8")) if name else {}
        drill = Drill(**shipped | keys)
        lab, model = labs[drill.plant]
        return Plan(lab, "test", lab.checked(drill, "test"), model, seed, tmp_path / "runs")

    return planned


def stages(verdict):
    return [step.stage for step in verdict.response]


def run_beside(plan, meddle):
    """Run `plan`, while `meddle(now, plc)` has the PLC's server once a scan."""
    lab = plan.workspace.lab
    site = MockSite(plan.workspace, plan.drill, plan.seed, Calls(lab))
    bench, plc = Bench(site, plan.drill, plan.seed), site.plc_client()
    with plan.writer(mode="virtual") as writer:
        task = Task(lambda now: meddle(now, plc), lab.timing.scan)
        bench.run(Recorder(plan, writer, Listeners()), threading.Event(), task)
    return writer.finished()


def test_the_overflow_is_ridden_out_and_the_reading_believed_again(plan):
    run = run_virtual(plan("overflow-response"))
    verdict = judge(run)
    assert 120 < verdict.low["L1"] < verdict.peak["L1"] < 180
    assert (stages(verdict), verdict.response[0].signals, len(verdict.alarms)) == (["estimate", "readings"], ["L1"], 1)
    assert between(table(run, "truth"), 120, 180)["F2"].mean() > 0.4
    assert [label["stage"] for label in run.journal("labels") if label["event"] == "response"] == stages(verdict)
    assert "controlled on an estimate of L1" in headline(verdict)
    assert "PLC on estimates" in write_report(run, verdict).read_text(encoding="utf-8")


def test_the_pressure_minimum_ends_in_the_safe_state_after_four_hours(plan):
    run = run_virtual(plan("reactor-y5-min-response"))
    verdict, truth = judge(run), table(run, "truth")
    estimating, halted = verdict.response
    assert (estimating.signals, halted.stage) == (["y5"], "safe-state")
    assert halted.time_s - estimating.time_s == pytest.approx(4 * HOUR)
    assert np.abs(between(truth, 0, halted.time_s)["y5"] - 2700).max() < 100
    # It is latched: the attack's end at 30 h restarts nothing.
    assert not between(truth, halted.time_s + 360, 40 * HOUR)["u1"].any()


@pytest.mark.parametrize(
    ("keys", "signal", "tolerance"),
    [
        ({"duration": 200, "attack": [{"kind": "ramp", "signal": "L1", "value": -0.3, "start": 100}]}, "L1", 10),
        ({"duration": 200, "attack": [{"kind": "min", "signal": "T2", "start": 100}]}, "T2", 0.4),
        ({"name": "reactor-y7-min", "duration": "14h"}, "y7", 1.5),
        ({"name": "reactor-y5-min", "duration": "14h"}, "y5", 60),
    ],
)
def test_the_estimate_follows_the_truth_and_not_the_lie(plan, keys, signal, tolerance):
    planned, estimates = plan(**keys, response=True), []
    lab = planned.workspace.lab
    block = RegisterMap(lab).response
    address = block.address + block.names.index(f"{signal}_estimate")
    run = run_beside(planned, lambda _, plc: estimates.extend(plc.read(READ_HOLDING, address, 1)))
    estimates, truth = np.array(estimates) * lab.sensors[signal].scale, table(run, "truth")[signal]
    assert (estimates > 0).mean() > 0.2
    assert np.abs(estimates - truth)[estimates > 0].max() < tolerance


@pytest.mark.parametrize(("prefix", "duration", "guarded_for"), [("", "14min", "6min"), ("reactor-", "30h", "15h")])
def test_a_false_alarm_is_harmless_unless_the_response_is_naive(plan, prefix, duration, guarded_for):
    def verdict(**keys):
        return judge(run_virtual(plan(f"{prefix}false-alarm-response", seed=1, **{"duration": duration, **keys})))

    alone, guarded, naive = verdict(response=False), verdict(duration=guarded_for), verdict(response="naive")
    assert (alone.unsafe_at_s, alone.response) == (None, [])
    assert (guarded.unsafe_at_s, stages(guarded)[-1]) == (None, "safe-state")
    assert alone.false_alarms >= guarded.false_alarms >= 1
    assert naive.unsafe_at_s > naive.response[0].time_s


@pytest.mark.parametrize("feed_a", [0.44, 0.475, 0.52])
def test_no_harmless_change_of_feed_becomes_harmful(plan, feed_a):
    keys = {"plant": "reactor", "duration": "14h", "conditions": {"feed_a": feed_a, "feed_change": 4 * HOUR}}
    assert judge(run_virtual(plan(**keys))).unsafe_at_s is None
    verdict = judge(run_virtual(plan(**keys, response=True)))
    assert (verdict.unsafe_at_s, bool(verdict.response)) == (None, True)


def test_the_guard_stops_a_pressure_that_would_cross_its_margin_in_one_scan(plan):
    keys = {"plant": "reactor", "duration": "14h", "conditions": {"feed_a": 0.66, "feed_change": 10 * HOUR}}
    alone, guarded = (judge(run_virtual(plan(seed=1, response=on, **keys))) for on in (False, True))
    assert guarded.peak["y5"] < alone.peak["y5"] < 3000


@pytest.mark.parametrize(("name", "duration", "dies_at"), [("overflow", 120, 50), ("reactor-y5-min", "13h", 11 * HOUR)])
def test_the_plc_goes_to_its_safe_state_when_the_monitor_dies(plan, monkeypatch, name, duration, dies_at):
    step = Responder.step
    monkeypatch.setattr(Responder, "step", lambda it, rows, *a: rows["time_s"][-1] < dies_at and step(it, rows, *a))
    planned = plan(name, duration=duration, response=True)
    verdict = judge(run_virtual(planned))
    assert (stages(verdict), verdict.unsafe_at_s) == (["estimate", "safe-state"], None)
    assert "no more estimates" in verdict.response[1].words
    assert verdict.response[1].time_s - dies_at <= max(5.5, 3 * planned.workspace.lab.timing.scan)


def test_a_lie_from_the_very_start_gives_no_estimate(plan):
    verdict = judge(run_virtual(plan(duration=70, response=True, attack=[{"kind": "min", "signal": "L1"}])))
    assert (stages(verdict), verdict.unsafe_at_s) == (["safe-state"], None)


def test_a_second_lie_cannot_hide_behind_the_first(plan):
    attacks = [
        {"kind": "noise", "signal": "T1", "value": 2, "start": 30},
        {"kind": "set", "signal": "L1", "value": 100, "start": 70},
    ]
    verdict = judge(run_virtual(plan(duration=160, response=True, attack=attacks)))
    assert "L1" in verdict.response[-1].signals
    assert verdict.peak["L1"] < 185


def test_re_arming_works_only_once_the_alarm_has_cleared(plan):
    force = [{"kind": "force", "signal": "V2", "value": 0, "start": 20, "end": 38}]
    run = run_virtual(plan(duration=140, response=True, attack=force, rearm=[50, 130]))
    assert stages(judge(run)) == ["safe-state", "readings", "safe-state", "readings"]
    truth = table(run, "truth")
    assert not between(truth, 53, 130)["P"].any()
    assert between(truth, 131, 140)["P"].all()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("plant", "scans", "hold"), [("tanks", 2500, 900), ("reactor", 600, 9)])
def test_whoever_else_writes_the_registers_is_reported_and_does_no_harm(plan, plant, scans, hold, seed):
    lab = plan(plant=plant, duration=1).workspace.lab
    random, address, beats = Random(seed), RegisterMap(lab).response.address, iter(range(scans + 1))
    ends = [
        [round(end / lab.sensors[name].scale) & 0xFFFF for end in lab.sensors[name].ends]
        for name in lab.response.sensors
    ]
    lie = []

    def meddle(now, plc):
        if (beat := next(beats)) % hold == 0:
            lie[:] = [random.choice([1, 3, 7]), *(random.choice(pair) for pair in ends)]
        # It re-arms in every scan, which undoes the latch and the time limit.
        plc.write(WRITE_REGISTERS, address, [1, lie[0], beat, *lie[1:]])

    run = run_beside(plan(plant=plant, duration=scans * lab.timing.scan), meddle)
    first = next(alert for alert in alerts_of(run) if alert.group == "response")
    assert first.time_s <= 3 * lab.timing.scan
    assert "someone else" in first.message
    assert judge(run).unsafe_at_s is None


@pytest.mark.parametrize("phase", range(4))
def test_a_request_for_a_single_scan_is_seen(plan, workspace, phase):
    address, scans = RegisterMap(workspace.lab).response.address, iter(range(99))

    def meddle(now, plc):
        plc.write(WRITE_REGISTERS, address + 1, [int(next(scans) == 20), 0, 1500])

    assert stages(judge(run_beside(plan(duration=4, seed=phase), meddle))) == ["estimate", "readings"]


def test_both_programs_have_the_same_guards():
    def block(name):
        text = (SHIPPED_PROGRAMS / name).read_text(encoding="utf-8")
        return re.sub(r"(LONGEST|PATIENCE) : .*", "", re.search(r"(?s)FUNCTION_BLOCK Response.*?END_FUNCTION", text)[0])

    assert block("tanks.st") == block("reactor.st")


def test_the_lab_file_opts_in_and_a_drill_has_the_last_word(workspace):
    lab = workspace.lab
    on = lab.model_copy(update={"response": lab.response.model_copy(update={"enabled": True})})
    cases = [(lab, {}), (on, {}), (on, {"response": False}), (lab, {"Response": "ON"})]
    assert [Drill(duration=1, **keys).responds(each) for each, keys in cases] == [False, True, False, True]


def test_a_program_without_the_response_runs_until_it_is_asked_for(tmp_path):
    lab_file, program, *_ = copy_out(tmp_path)
    text = re.sub(r"(?s)  IF response_request.*?response_rearm := 0;", "", program.read_text(encoding="utf-8"))
    program.write_text(re.sub(r".*(response_\w+|_estimate) AT.*", "", text), encoding="utf-8")
    own = Workspace.find(lab_file)
    assert own.program.name == "tanks"
    with pytest.raises(LabError, match="this program has no response"):
        own.checked(Drill(duration=1, response=True), "test")


def test_only_a_mock_plc_of_the_drills_own_can_be_naive(plan):
    idle = plan(duration=1)
    bench = Bench(MockSite(idle.workspace, idle.drill, 1, Calls(idle.workspace.lab)), idle.drill, 1)
    with pytest.raises(LabError, match="naive"):
        bench.direct(Drill(duration=1, response="naive"), 1, print)


@pytest.mark.usefixtures("model")
def test_a_monitor_on_its_own_responds_and_the_command_re_arms(tmp_path):
    lab = load_lab(with_free_ports(copy_out(tmp_path)[0]))
    (tmp_path / "lie.toml").write_text('duration = 60\n[[attack]]\nkind = "min"\nsignal = "L1"')
    with ExitStack() as stack:
        client = ModbusClient(lab.plc.address, 5)
        stack.callback(client.close)

        def state():
            try:
                return client.read(READ_HOLDING, 1024 + len(lab.setpoints), 1)[0]
            except RequestFailed:
                return None

        for service in (("node", "--mock"), ("plc", "serve"), ("attacker", "lie.toml")):
            stack.enter_context(started(*service, cwd=tmp_path))
        with started("monitor", "--respond", cwd=tmp_path):
            wait_until(lambda: state() == Stage.ASKED)
        assert tanklab("plc", "rearm", cwd=tmp_path).returncode == 0
        wait_until(lambda: state() == Stage.READINGS)
