import numpy as np
import pytest

from tanklab.attacker.drill import Drill
from tanklab.core.errors import LabError
from tanklab.lab.commissioning import record_seen
from tanklab.monitor.blame import Blame, Finding, blame
from tanklab.monitor.detector import Channel
from tanklab.monitor.monitor import Examiner, Monitor, fit_monitor, load_model


@pytest.fixture(scope="module")
def normal(workspace):
    return record_seen(workspace, Drill(duration=300), 4)


def test_it_learns_the_tanks_bores_from_the_recording(model):
    # 1 L/min moves a 100 mm tank by 0.212 mm a scan and a 120 mm one by 0.147, give or take the meters' 3%.
    assert model.sensors["L1"].coefficients == pytest.approx((0.212, -0.212), rel=0.04)
    assert model.sensors["L2"].coefficients == pytest.approx((-0.147, 0.147), rel=0.04)
    assert model.sensors["T2"].noise_variance == pytest.approx(0.05**2, rel=0.25)


def test_samples_repeat_and_go_missing_in_a_virtual_run(normal):
    steps = np.diff(normal["zone1_sequence"].astype(int))
    assert 0.01 < (steps == 0).mean() < 0.1
    assert 0.01 < (steps > 1).mean() < 0.1


def test_residuals_are_standard_and_come_once_per_new_sample(lab, model, normal):
    estimate = Examiner(lab, model.sensors).examine(normal).estimates["L2"]
    assert len(estimate.rows) == pytest.approx(len(np.unique(normal["zone2_sequence"])), abs=3)
    assert (estimate.residual.mean(), estimate.residual.std()) == pytest.approx((0, 1), abs=0.15)


@pytest.mark.parametrize(
    "mangle",
    [
        lambda rows: rows[np.random.default_rng(1).random(len(rows)) > 0.15],
        lambda rows: np.repeat(rows, 3),
        lambda rows: rows[1234:],
    ],
    ids=["more gaps", "more repeats", "joining late"],
)
def test_other_timing_raises_no_alarm(lab, model, normal, mangle):
    assert Monitor(lab, model).process(mangle(normal))[0] == []


def test_it_may_start_at_any_moment_of_a_valves_travel(lab, model, normal):
    switched = np.flatnonzero(np.diff(normal["V2"]) + np.diff(normal["V1"]))[1:5]
    for start in (moment + offset for moment in switched for offset in range(-2, 9, 2)):
        assert Monitor(lab, model).process(normal[start : start + 80])[0] == [], start


def test_a_dropped_relay_is_left_out_of_what_is_learned_or_else_refused(lab, workspace, model):
    rows = record_seen(workspace, Drill(duration=1000), 4)

    def dropped(seconds):
        spoilt = rows.copy()
        for flow in ("F1", "F2", "F3"):
            spoilt[flow][(rows["time_s"] > 400) & (rows["time_s"] < 400 + seconds)] = 0
        spoilt["zone2_quality"][(rows["time_s"] > 403) & (rows["time_s"] < 400 + seconds)] = 3
        return spoilt

    assert fit_monitor(lab, dropped(30)).sensors["F3"].largest_offset < 2 * model.sensors["F3"].largest_offset
    with pytest.raises(LabError, match="from 404 s on"):
        fit_monitor(lab, dropped(400))


def test_a_counter_may_wrap(lab, model, normal):
    rows = normal[10:].copy()
    rows["zone1_sequence"] += 64_000
    assert rows["zone1_sequence"].min() < 3
    assert Monitor(lab, model).process(rows)[0] == []


def test_a_plc_that_stops_answering_is_never_shown_as_calm(lab, model, normal):
    rows = normal.copy()
    rows[1000:] = rows[999]
    rows["time_s"], rows["plc_up"][1000:] = normal["time_s"], False
    alert, diagnosed = Monitor(lab, model).process(rows)[0]
    assert diagnosed.diagnosis == "lost frames"
    assert alert.message.startswith("The PLC does not answer")
    assert alert.time_s == pytest.approx(rows["time_s"][999] + 1, abs=0.25)


def test_a_full_disk_raises_an_alarm_of_its_own(lab, model, normal):
    monitor = Monitor(lab, model)
    monitor.report_storage("runs is incomplete: No space left on device")
    (alert,) = monitor.process(normal)[0]
    assert (alert.group, alert.state) == ("storage", "raised")


@pytest.mark.parametrize("idle", ["V1", "P", "H"])
def test_an_actuator_that_the_program_never_uses_is_no_obstacle(lab, workspace, tmp_path, idle):
    source = workspace.program_file.read_text().replace(
        "END_PROGRAM", f"{idle} := {0 if idle == 'H' else 'FALSE'};\nEND_PROGRAM"
    )
    (tmp_path / "idle.st").write_text(source)
    edited = type(workspace)(lab.model_copy(update={"program": tmp_path / "idle.st"}))
    model = fit_monitor(lab, record_seen(edited, Drill(duration=750), 4))
    assert model.sensors["T2" if idle == "H" else "F1"].coefficients[0] == 0


def test_too_short_a_recording_is_refused(lab, normal):
    with pytest.raises(LabError, match="record normal running for longer"):
        fit_monitor(lab, normal)


def test_a_longer_time_between_false_alarms_raises_the_thresholds(lab, workspace):
    rows = record_seen(workspace, Drill(duration=900), 4)
    rare = lab.model_copy(update={"monitor": lab.monitor.model_copy(update={"false_alarms_every": 1e9})})
    usual, strict = (fit_monitor(each, rows).detectors for each in (lab, rare))
    for test in ("cusum", "sprt", "np-cusum"):
        assert all(strict[test][name]["threshold"] > usual[test][name]["threshold"] for name in lab.sensors)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', "upgrade tanklab"),
        ('"V1 * P"', '"V1"', "fitted for other sensors"),
        ('"cusum"', '"other"', "fit it again"),
        ('"threshold"', '"other"', "fit it again"),
        ("{", "", "model.json: not valid JSON"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(lab, model, tmp_path, old, new, message):
    path = tmp_path / "model.json"
    path.write_text(model.model_dump_json())
    assert load_model(path, lab) == model
    path.write_text(model.model_dump_json().replace(old, new, 1))
    with pytest.raises(LabError, match=message):
        load_model(path, lab)


def test_odd_commands_are_the_consequence_of_a_lie_and_no_second_suspect(lab):
    findings = [Finding("sparse", "direct", Channel(name, 1), f"{name} is odd") for name in ("L1", "H", "V2")]
    assert blame(lab, findings) == Blame(Channel("L1", 1), "sparse", "L1 is odd")
