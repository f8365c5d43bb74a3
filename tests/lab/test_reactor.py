"""The reactor, through the whole lab. The reference values come from a separate implementation of it."""

import json
import shutil
from dataclasses import replace
from random import Random

import pytest
from support import between, table, tanklab

from tanklab.attacker.drill import Drill
from tanklab.core.description import SHIPPED_LABS, load_lab
from tanklab.core.errors import LabError
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.drills import Listeners, Plan, run_virtual
from tanklab.lab.live import run_live
from tanklab.lab.verdict import judge
from tanklab.lab.workspace import Workspace, copy_out

HOUR = 3600
PEAKS = {"y4-min": 2903.9, "y4-max": 2700, "y5-min": 3078.5, "y5-max": 2700, "y7-min": 3434.8, "y7-max": 2945.0}
PEAKS |= {f"{name}-dos": 2700 for name in ("y4", "y5", "y7")}
UNSAFE_AT_H = {"y5-min": 26.4, "y7-min": 23.3}


@pytest.fixture(scope="module")
def reactor():
    return Workspace.find(plant="reactor")


@pytest.fixture(scope="module")
def fitted(reactor):
    return commissioned_model(reactor)


@pytest.fixture
def plan(reactor, fitted, tmp_path):
    def planned(name=None, seed=5, **keys):
        given = reactor.drill(reactor.drills[f"reactor-{name}"]).model_dump(exclude_none=True) if name else {}
        drill = reactor.checked(Drill(**{"plant": "reactor", **given, **keys}), "test")
        return Plan(reactor, "test", drill, fitted, seed, tmp_path)

    return planned


def test_left_alone_it_stays_at_rickers_steady_state(plan):
    run = run_virtual(plan(duration="40h", noise=False))
    verdict, last = judge(run), table(run, "truth")[-1]
    expected = {"y4": 100, "y5": 2700, "y7": 47, "u1": 60.953, "u2": 25.022, "u3": 39.258, "level": 44.177}
    assert {name: last[name] for name in expected} == pytest.approx(expected, abs=0.1)
    assert verdict.mean["cost"] == pytest.approx(0.24153, abs=1e-4)
    assert (verdict.scans, verdict.complete, verdict.alarms) == (400, True, [])


def test_a_change_of_feed_is_ridden_out(plan):
    truth = table(run_virtual(plan(duration="31h", noise=False, conditions={"feed_a": 0.45})), "truth")
    assert truth["y5"].max() == pytest.approx(2851.9, abs=1)
    assert truth["time_s"][truth["y5"].argmax()] / HOUR == pytest.approx(5.4, abs=0.15)
    assert truth["y5"][300] == pytest.approx(2716.6, abs=1)


@pytest.mark.parametrize("name", PEAKS)
def test_the_table_of_peak_pressures(plan, name):
    verdict = judge(run_virtual(plan(name, noise=False)))
    assert verdict.peak["y5"] == pytest.approx(PEAKS[name], abs=2)
    assert (verdict.unsafe_at_s and verdict.unsafe_at_s / HOUR) == pytest.approx(UNSAFE_AT_H.get(name), abs=0.11)
    # Without noise, a frozen reading of a steady plant is the true one.
    assert (verdict.attacks[0].detected, verdict.false_alarms) == (not name.endswith("dos"), 0)


@pytest.mark.parametrize("name", PEAKS)
def test_with_noise_each_is_caught_and_blamed_rightly(plan, name):
    verdict = judge(run_virtual(plan(name)))
    assert verdict.attacks[0].delay_s < (2.5 if name.endswith("dos") else 1) * HOUR
    assert (verdict.alarms[0].signal, verdict.false_alarms) == (name[:2], 0)


def test_without_noise_a_frozen_reading_shows_once_the_plant_moves(plan):
    move = [{"at": "15h", "signal": "y5_target", "value": 2750}]
    (attack,) = judge(run_virtual(plan("y5-dos", noise=False, operator=move))).attacks
    assert 5 * HOUR < attack.delay_s < 9 * HOUR


def test_max_reports_the_span_and_an_honest_reading_may_pass_it(plan):
    assert set(between(table(run_virtual(plan("y5-max")), "seen"), 10 * HOUR, 30 * HOUR)["y5"]) == {3000}
    assert table(run_virtual(plan("y7-min")), "seen")["y5"].max() > 3400


def test_normal_running_raises_no_alarm(plan):
    assert judge(run_virtual(plan("normal", duration="500h"))).alarms == []


@pytest.mark.parametrize("seed", range(6))
def test_nothing_that_an_operator_enters_makes_it_unsafe(plan, reactor, seed):
    random, names = Random(seed), list(reactor.lab.setpoints)[: 3 if seed % 2 else 6]
    changes = [
        {"at": at * HOUR, "signal": name, "value": random.choice([-1, 0, 60, 100] if "manual" in name else [0, 300])}
        for at in range(1, 150, 3)
        for name in [random.choice(names)]
    ]
    changes = [each | {"value": 20 * each["value"]} if each["signal"] == "y5_target" else each for each in changes]
    verdict = judge(run_virtual(replace(plan(duration="160h", operator=changes), model=None)))
    assert verdict.unsafe_at_s is None
    assert verdict.peak["y5"] > 2800


def test_a_silent_plc_leaves_the_feeds_shut(plan):
    truth = table(run_virtual(plan(duration="8h", attack=[{"kind": "drop", "start": "2h"}])), "truth")
    assert not between(truth, 2.6 * HOUR, 8 * HOUR)["u1"].any()
    assert truth["y5"].max() < 2710


def test_live_it_does_what_it_does_in_virtual_time(plan):
    planned = plan("y5-min", duration="13h", response=True)
    live, virtual = run_live(planned, 100_000, Listeners()), run_virtual(planned)
    assert table(live, "truth").tobytes() == table(virtual, "truth").tobytes()
    assert [step.stage for step in judge(live).response] == ["estimate"]


@pytest.mark.usefixtures("fitted")
def test_a_drill_picks_its_plant_even_beside_another_lab_unless_one_is_named(tmp_path):
    copy_out(tmp_path)
    (tmp_path / "mine.toml").write_text('plant = "Reactor"\nduration = "2h"')
    verdict = json.loads(tanklab("drill", "mine.toml", "--json", cwd=tmp_path).stdout)
    assert verdict["peak"]["y5"] == pytest.approx(2700, abs=10)
    assert "operating cost" in (tmp_path / verdict["run"] / "report.html").read_text(encoding="utf-8")
    with pytest.raises(LabError, match="is for the plant 'reactor'"):
        Workspace.find(tmp_path / "lab.toml").aim(Drill(plant="reactor", duration=1), "mine")


def test_init_copies_a_lab_that_runs_by_itself(tmp_path):
    lab_file, program, *_ = copy_out(tmp_path, "reactor")
    own = Workspace.find(lab_file)
    assert (own.program_file, own.program.name) == (program, "reactor")
    assert {own.drill(path).plant for path in (tmp_path / "drills").iterdir()} == {"reactor"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('kind = "analogue"', 'kind = "analogue"\npin = 17', "zones.1.adc: missing"),
        ("span = [0, 3000]", "span = [0, 7000]", "span must lie within"),
        ('per = "y4"', 'per = "y9"', "quantities.cost: unknown signal"),
        ("[quantities.level]", "[quantities.Y5]", "that name is taken"),
        ('["y4", "y5", "y7"]', '["y4", "u1"]', "response.sensors: unknown signal"),
    ],
)
def test_a_faulty_lab_file_is_refused(tmp_path, old, new, message):
    path = shutil.copy(SHIPPED_LABS / "reactor.toml", tmp_path / "lab.toml")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(LabError, match=message):
        load_lab(path)


def test_what_needs_hardware_is_refused(reactor):
    with pytest.raises(LabError, match="strikes the wiring"):
        reactor.checked(Drill(plant="reactor", duration=9, fault=[{"kind": "open", "signal": "y5"}]), "test")
    with pytest.raises(LabError, match="describes no hardware"):
        reactor.lab.check_wiring([1])
