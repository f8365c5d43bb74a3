import csv
import json
from dataclasses import replace

import polars as pl
import pytest
from typer.testing import CliRunner

from tanklab.core.errors import LabError
from tanklab.core.schema import load_toml
from tanklab.lab.campaign import trials
from tanklab.lab.campaign.conduct import conduct, folder_for
from tanklab.lab.campaign.file import CampaignFile, campaign_from
from tanklab.lab.campaign.ledger import Ledger
from tanklab.lab.campaign.runner import Runner
from tanklab.lab.cli import app
from tanklab.lab.drills import Plan, run_virtual
from tanklab.lab.verdict import alerts_of, judge
from tanklab.lab.workspace import Workspace, copy_out

SWEEP = '[[sweep]]\ndrills = "level-bias"\n'


@pytest.fixture
def planned(workspace, tmp_path):
    def plan(text):
        (path := tmp_path / "campaign.toml").write_text(text)
        return campaign_from(load_toml(path, CampaignFile), path, workspace)

    return plan


def test_a_sweep_is_every_combination_with_noise_of_its_own(planned):
    vary = 'vary.attack.value = [1, -2]\nvary."Attack.1.duration" = "1min"\nvary.conditions.room = [15, 25]'
    campaign = planned(f"seeds = 2\nrig_seeds = [4, 5]\n{SWEEP}{vary}")
    drills = [trial.case.drill for trial in campaign.trials]
    settings = {(each.attack[0].value, each.attack[0].duration, each.conditions["room"]) for each in drills}
    assert settings == {(1, 60, 15), (1, 60, 25), (-2, 60, 15), (-2, 60, 25)}
    assert len({trial.seed for trial in campaign.trials}) == len(drills) == 16
    more = planned(f'drills = ["normal"]\nseeds = 3\nrig_seeds = [4, 5]\n{SWEEP}{vary}')
    assert all(trial in more.trials for trial in campaign.trials)


def test_a_kind_without_a_value_loses_the_drills(planned):
    campaign = planned(f'{SWEEP}vary.attack.kind = ["min", "ramp"]\nvary.attack.value = 3')
    assert [trial.case.drill.attack[0].value for trial in campaign.trials] == [None, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "nothing to run"),
        ('drills = "overflow"\nseed = 3', "did you mean 'seeds'"),
        ('drills = "overflow"\nseeds = 0', "seeds: write how many"),
        ('drills = "overflow"\nseeds = [1, 1]', "1 is listed twice"),
        ('drills = "overflow"\nrig_seeds = 3', "square brackets"),
        ('drills = "overflow"\nformat = 2', "reads format 1"),
        ('drills = "overflow"\ndetectors = ["cusm"]', "did you mean 'cusum'"),
        ('drills = ["overflo"]', "did you mean 'overflow'"),
        ('drills = ["overflow", "Overflow"]', "twice"),
        ('drills = ["overflow", "reactor-y5-min"]', "a campaign of its own"),
        (f"{SWEEP}vary.attack.valu = [1]", "did you mean 'value'"),
        (f"{SWEEP}vary.attack.2.value = [1]", "there is no attack 2"),
        (f"{SWEEP}vary.fault.value = [1]", "no fault.value to vary"),
        (f"{SWEEP}vary.duration.x = [1]", "no duration.x to vary"),
        (f"{SWEEP}vary.attack.value = []", "has no values"),
        (f'{SWEEP}vary.attack.signal = ["L1", "L9"]', "level-bias attack.signal=L9: attack 1: unknown signal"),
        (f"seeds = 60000\n{SWEEP}vary.attack.value = [1, 2]", "120,000 drills"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(planned, text, cause):
    with pytest.raises(LabError, match=f"campaign.toml.*{cause}"):
        planned(text)


def test_only_a_change_that_bears_on_the_results_starts_a_new_folder(planned, tmp_path):
    (own := tmp_path / "own.toml").write_text("duration = 5")
    texts = ['drills = "own.toml"', '# The same.\nDrills = ["own.toml"]', 'drills = "own.toml"\nseeds = 2']
    first, same, other = (folder_for(planned(text), tmp_path) for text in texts)
    own.write_text("duration = 6")
    assert first == same
    assert len({first, other, folder_for(planned(texts[0]), tmp_path)}) == 3


@pytest.mark.parametrize("plant", ["tanks", "reactor"])
def test_init_copies_out_a_campaign_that_is_valid(tmp_path, plant):
    copy_out(tmp_path, plant)
    path = tmp_path / "campaign.toml"
    assert campaign_from(load_toml(path, CampaignFile), path, Workspace.find(tmp_path / "lab.toml")).trials


def test_a_replay_raises_the_alerts_of_the_drill_itself(plan_of):
    attacks = [{"kind": "bias", "signal": "L1", "value": 9, "start": 30, "end": 40}]
    attacks += [{"kind": "setpoint", "signal": "demand", "value": 10, "start": 50, "end": 55}]
    plan = plan_of(60, *attacks, operator=[{"at": 20, "signal": "L1_high", "value": 180}])
    alerts = trials.replay(run_virtual(replace(plan, model=None)), plan)
    assert alerts == alerts_of(run_virtual(plan))
    assert [alert.time_s for alert in alerts if alert.state == "raised"] == pytest.approx([30, 50], abs=2)


def test_the_command_scores_each_detector_on_one_simulation(tmp_path, monkeypatch, workspace, model):
    (tmp_path / "short.toml").write_text(
        'duration = 40\n[[attack]]\nkind = "bias"\nsignal = "L1"\nstart = 20\nvalue = 9'
    )
    (tmp_path / "two.toml").write_text('drills = "short.toml"\nseeds = [7, 8]\ndetectors = ["range", "standard"]')
    simulated = []
    monkeypatch.setattr(trials, "run_virtual", lambda plan: simulated.append(plan.seed) or run_virtual(plan))
    monkeypatch.chdir(tmp_path)
    board = json.loads(CliRunner().invoke(app, ["campaign", "two.toml", "--workers", "1", "--json"]).stdout)
    assert simulated == [7, 8]
    assert [(line["detector"], line["detection_rate"]) for line in board["detectors"]] == [
        ("standard", 1),
        ("range", 0),
    ]

    folder = tmp_path / board["folder"]
    *_, last = csv.DictReader((folder / "trials.csv").read_text().splitlines())
    alone = judge(run_virtual(Plan(workspace, "short", workspace.drill(tmp_path / "short.toml"), model, 8, tmp_path)))
    assert (float(last["delay_s"]), float(last["peak.L1"])) == (alone.attacks[0].delay_s, alone.peak["L1"])
    assert pl.read_parquet(folder / last["file"])["label"].mean() == pytest.approx(0.5, abs=0.01)
    assert (folder / "scoreboard.png").read_bytes().startswith(b"\x89PNG")


def test_only_what_failed_or_went_missing_is_run_again(planned, tmp_path, monkeypatch):
    campaign = planned(
        'seeds = [1, 2, 3]\ndata = "csv"\n[[sweep]]\ndrills = "overflow"\nvary.duration = 2\nvary.attack = [[]]'
    )
    simulated, failing = [], {2}

    def simulate(plan):
        simulated.append(plan.seed)
        return 1 / 0 if plan.seed in failing else run_virtual(plan)

    monkeypatch.setattr(trials, "run_virtual", simulate)
    first = conduct(campaign, tmp_path / "out", Runner(1))
    assert first[1].score.reason == "ZeroDivisionError: division by zero"
    failing.clear()
    (tmp_path / "out" / first[2].file).unlink()
    second = conduct(campaign, tmp_path / "out", Runner(1))
    assert simulated == [1, 2, 3, 2, 3]
    assert (second[0], second[1].score.quiet_s, second[2]) == (first[0], 2, first[2])


def test_two_campaigns_cannot_write_one_folder(tmp_path):
    with Ledger(tmp_path / "ledger.sqlite"), pytest.raises(LabError, match="in use by another"):
        Ledger(tmp_path / "ledger.sqlite")


def test_with_a_response_each_detector_has_a_plant_of_its_own(planned, tmp_path):
    text = 'detectors = ["standard", "stale"]\ndata = "none"\n[[sweep]]\ndrills = "reactor-y5-min"\n'
    results = conduct(planned(f"{text}vary.response = [false, true]"), tmp_path, Runner(1))
    assert [result.score.unsafe_at_s is None for result in results] == [False, False, True, False]
