"""Diagnosis in the lab, by the shipped rules, on a rig and seeds that they were not learned on."""

import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tanklab.core.description import shipped_lab
from tanklab.core.errors import LabError
from tanklab.lab.cli import app
from tanklab.lab.drills import run_virtual
from tanklab.lab.report import write_report
from tanklab.lab.rules.causes import CAUSES, labelled_alarms
from tanklab.lab.summary import headline
from tanklab.lab.verdict import alerts_of, judge
from tanklab.monitor.alerts import DIAGNOSIS
from tanklab.monitor.diagnosis.knowledge import knowledge_for, learn
from tanklab.monitor.monitor import Monitor

BIAS = {"kind": "bias", "signal": "L1", "value": 17, "start": 20}


def with_rules(lab, path):
    return lab.model_copy(update={"monitor": lab.monitor.model_copy(update={"rules": path})})


def seen(run):
    return np.concatenate(list(run.blocks("seen")))


@pytest.mark.parametrize(
    ("key", "entry", "cause"),
    [
        ("attack", {"kind": "set", "signal": "T1", "value": 30}, "spoof"),
        ("attack", {"kind": "ramp", "signal": "T1", "value": -0.05}, "drift"),
        ("attack", {"kind": "ramp", "signal": "T2", "value": -0.05}, "drift or plant fault"),
        ("attack", {"kind": "ramp", "signal": "L2", "value": 0.6}, "drift"),
        ("fault", {"kind": "leak", "signal": "L1", "value": 0.35}, "drift or plant fault"),
        ("attack", {"kind": "freeze", "signal": "L1"}, "frozen"),
        ("attack", {"kind": "drop", "zone": 2, "value": 0.7}, "lost frames"),
        ("attack", {"kind": "replay", "zone": 1, "value": 18}, "replay or concealed override"),
        ("attack", {"kind": "setpoint", "signal": "L1_high", "value": 200}, "set-point change"),
        ("fault", {"kind": "absent-adc", "zone": 1}, "sensor fault"),
        ("fault", {"kind": "weak-pump", "signal": "P", "value": 0.6}, "plant fault"),
    ],
)
def test_each_cause_is_named_and_once_left_out_is_refused(lab, run_of, key, entry, cause):
    entry = {**entry, "start": 25}
    run = run_of(65, entry) if key == "attack" else run_of(65, fault=[entry])
    (alarm,) = judge(run).alarms
    assert alarm.diagnosis == cause
    assert alarm.diagnosed_s - alarm.raised_s < 30
    assert f", then {cause} (" in alarm.rules[0]
    assert ("does not rule out an attack" in alarm.rules[-1]) == ("plant fault" in cause)

    ((label, case),) = labelled_alarms(run)
    assert label == cause
    known = knowledge_for(lab)
    rest = {name: examples for name, examples in known.examples.items() if cause not in name and name not in cause}
    assert learn(lab, [], known.model_copy(update={"examples": rest})).diagnose(case.symptoms).label is None


@pytest.mark.parametrize(
    ("signal", "value", "diagnosis", "words"),
    [
        ("P", 0, "unknown", "then an open override"),
        ("V2", 0, "unknown", "then an open override"),
        ("H", 100, "drift or plant fault", "does not rule out an attack"),
    ],
)
def test_an_open_force_passes_for_no_other_attack_and_for_no_mere_fault(run_of, signal, value, diagnosis, words):
    (alarm,) = judge(run_of(70, {"kind": "force", "signal": signal, "value": value, "start": 22})).alarms
    assert alarm.diagnosis == diagnosis
    assert words in " ".join(alarm.rules)


def test_the_leap_that_ends_a_stealthy_attack_is_a_drift_but_a_spoof_that_comes_again_is_not(run_of):
    run = run_of(250, {"kind": "surge", "signal": "L1", "start": 40, "end": 220, "withdraw": False})
    assert [alarm.diagnosis for alarm in judge(run).alarms] == ["drift"]
    assert [label for label, _ in labelled_alarms(run)] == ["drift"]
    twice = run_of(260, {**BIAS, "value": 8, "end": 80}, {**BIAS, "value": 8, "start": 230})
    assert [alarm.diagnosis for alarm in judge(twice).alarms] == ["spoof", "spoof"]


def test_the_shipped_rules_know_every_cause_and_follow_from_their_examples(lab):
    known = knowledge_for(lab)
    assert set(known.examples) == set(CAUSES.values())
    assert learn(lab, [], known).model_dump() == known.model_dump()


@pytest.mark.parametrize("clear_after", [60.0, 5.0])
def test_any_blocks_give_the_same_diagnoses_and_the_other_alerts_are_untouched(lab, model, run_of, clear_after):
    lab = lab.model_copy(update={"monitor": lab.monitor.model_copy(update={"clear_after": clear_after})})
    rows = seen(run_of(48, {**BIAS, "end": 28}, {"kind": "setpoint", "signal": "demand", "value": 30, "start": 22}))

    def alerts(size, without=()):
        monitor = Monitor(lab, model, without=without)
        return [
            alert for start in range(0, len(rows), size) for alert in monitor.process(rows[start : start + size])[0]
        ]

    whole = alerts(len(rows))
    assert alerts(1) == alerts(37) == whole
    assert [alert.diagnosis for alert in whole if alert.is_diagnosis] == ["set-point change", "spoof"]
    assert [alert.time_s for alert in whole] == sorted(alert.time_s for alert in whole)
    assert all(alert.diagnosis for alert in whole if alert.state == "cleared")
    rest = [replace(alert, diagnosis=None, rules=[]) for alert in whole if not alert.is_diagnosis]
    assert rest == alerts(len(rows), without=[DIAGNOSIS])


def test_a_diagnosis_is_reported_but_catches_no_attack(run_of):
    # Too faint for any detector, and running just as the first attack's diagnosis arrives.
    run = run_of(60, BIAS, {"kind": "bias", "signal": "L1", "value": 0.01, "start": 40})
    verdict = judge(run)
    undiagnosed = judge(run, [alert for alert in alerts_of(run) if not alert.is_diagnosis])
    assert verdict.attacks == undiagnosed.attacks
    assert "Diagnosis: spoof." in headline(verdict)
    assert verdict.alarms[0].rules[0].replace("'", "&#39;") in write_report(run, verdict).read_text(encoding="utf-8")


def test_a_lab_that_no_rules_fit_says_nothing(lab, model, run_of):
    assert knowledge_for(shipped_lab("reactor")) is None
    assert knowledge_for(lab.model_copy(update={"timing": lab.timing.model_copy(update={"scan": 0.2})})) is None
    alerts, _ = Monitor(lab.with_detectors(["sprt"]), model).process(seen(run_of(50, BIAS)))
    assert alerts
    assert not any(alert.diagnosis for alert in alerts)


def test_a_labelled_run_adds_a_cause(lab, plan_of, tmp_path):
    def rules_learn(*arguments):
        result = CliRunner().invoke(app, ["rules", "learn", *map(str, arguments), "--json"], catch_exceptions=False)
        return json.loads(result.stdout)

    def both(seed):
        replay = {"kind": "replay", "signal": "L1", "value": 10, "start": 20}
        return plan_of(55, replay, seed=seed, fault=[{"kind": "open", "signal": "T1", "start": 20}])

    first, out = run_virtual(both(1)), tmp_path / "rules.json"
    assert judge(first).alarms[0].diagnosis == "unknown"
    with pytest.raises(LabError, match="name its cause with --as"):
        rules_learn(first.folder, "--out", out)
    report = rules_learn(first.folder, "--as", "cut and replayed", "--out", out)
    assert report["examples"] == {**knowledge_for(lab).rules.classes, "cut and replayed": 1}
    assert rules_learn(first.folder, "--as", "Cut and Replayed", "--out", out)["examples"]["cut and replayed"] == 2

    assert "then cut and replayed" in CliRunner().invoke(app, ["rules", "show", str(out)]).stdout

    plan = both(2)
    taught = replace(plan, workspace=replace(plan.workspace, lab=with_rules(lab, out)))
    assert judge(run_virtual(taught)).alarms[0].diagnosis == "cut and replayed"
    with pytest.raises(LabError, match="another plant"):
        knowledge_for(with_rules(shipped_lab("reactor"), out))
    with pytest.raises(LabError, match="an input"):
        rules_learn(first.folder, "--as", "x", "--out", first.folder / "model.json")
