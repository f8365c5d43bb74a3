import json
import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tanklab.core.description import shipped_lab
from tanklab.core.errors import LabError
from tanklab.lab.campaign.conduct import Result
from tanklab.lab.campaign.file import CampaignFile, campaign_from
from tanklab.lab.campaign.score import Score
from tanklab.lab.cli import app
from tanklab.lab.risk import Losses, RiskFile, assess, campaign_for, likelihoods_of

SAFE = Score(900, True, 1.0, 0, 0.0, 0.0, None, None, None, 0.2, 100.0, {}, {})


def chances(lab, **settings):
    return {attack: p for attack, p in likelihoods_of(RiskFile(**settings), lab, "risk.toml").items() if p}


def test_likelihoods_are_uniform_unless_given(lab):
    uniform = chances(lab, ways={"min": 1, "DoS": 1})
    assert list(uniform.values()) == pytest.approx([1 / 14] * 14)
    given = chances(lab, ways={"min": 3, "max": 1}, likelihood={"l1": 0.4, "T2": {"replay": 0.1}})
    assert given == pytest.approx({("L1", "min"): 0.3, ("L1", "max"): 0.1, ("T2", "replay"): 0.1})
    weights = chances(lab, ways={"min": 1}, likelihood={"L1": 30, "L2": 10})
    assert weights == {("L1", "min"): 0.75, ("L2", "min"): 0.25}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"likelihood": {"L9": 1}}, "unknown sensor 'L9'"),
        ({"likelihood": {"L1": {"mn": 1}}}, "did you mean 'min'"),
        ({"likelihood": {"L1": -1}}, "no likelihood"),
        ({"likelihood": {"L1": "30%"}}, "no likelihood"),
        ({"likelihood": {"L1": float("nan")}}, "no likelihood"),
        ({"likelihood": {"L1": 0}}, "no attack can happen"),
        ({"ways": {"min": 0}}, "no way is left"),
    ],
)
def test_bad_likelihoods_are_named(lab, settings, cause):
    with pytest.raises(LabError, match=cause):
        chances(lab, **settings)


def test_expected_loss_and_variance_by_hand(workspace):
    likelihoods = {("L1", "min"): 0.1, ("T2", "max"): 0.5}
    campaign = campaign_for(RiskFile(duration=1000, start=200, seeds=2), workspace, likelihoods, "test")
    scores = [SAFE, SAFE, SAFE._replace(unsafe_at_s=400), SAFE, *[SAFE._replace(cost=0.9, output=90.0)] * 2]
    results = [Result(trial, "standard", score, None) for trial, score in zip(campaign.trials, scores, strict=True)]
    risk = assess(results, likelihoods, Losses(unsafe=100, haste=40, cost=10, output=50))
    # L1 loses 100 + 40 * 3/4 with a chance of 0.05. T2 loses 10 + 50 * 0.1 with a chance of 0.5.
    assert [(each.sensor, each.expected_loss) for each in risk.sensors] == [("T2", pytest.approx(7.5)), ("L1", 6.5)]
    assert (risk.expected_loss, risk.variance) == pytest.approx((14, 0.05 * 130**2 + 0.5 * 15**2 - 14**2))


def test_on_the_reactor_only_two_minima_are_unsafe(tmp_path):
    (file := tmp_path / "risk.toml").write_text('plant = "reactor"\nseeds = 1\n[ways]\nmin = 1\nmax = 1\ndos = 1')
    printed = CliRunner().invoke(app, ["risk", str(file), "--workers", "1", "--json", "--out", str(tmp_path)]).stdout
    risk = json.loads(printed)
    hours = {
        (each["sensor"], each["way"]): each["time_to_unsafe_s"] / 3600 for each in risk["attacks"] if each["unsafe"]
    }
    assert hours == pytest.approx({("y5", "min"): 16.4, ("y7", "min"): 13.3}, abs=0.5)
    assert [each["sensor"] for each in risk["sensors"]] == ["y7", "y5", "y4"]
    assert (tmp_path / risk["folder"] / "risk.png").exists()


def test_the_examples_in_the_manual_are_valid(workspace, tmp_path):
    page = Path(__file__).parents[2] / "docs/campaigns.md"
    campaign, risk = map(tomllib.loads, re.findall(r"```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    assert len(campaign_from(CampaignFile(**campaign), tmp_path / "campaign.toml", workspace).trials) == 180
    assert sum(chances(shipped_lab("reactor"), **risk).values()) == pytest.approx(0.6)
    assert RiskFile(**risk).loss == Losses()
