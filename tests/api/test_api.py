import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from support import tanklab

from tanklab import api
from tanklab.attacker.kinds import KINDS
from tanklab.core.description import SHIPPED_LABS
from tanklab.lab import plugins
from tanklab.monitor.catalogue import DATA_DETECTORS
from tanklab.plant import PLANTS

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = DOCS / "examples"
OVEN = EXAMPLES / "oven"
HEAD = "from tanklab import api\n"


@pytest.fixture(autouse=True)
def unplug(tmp_path, monkeypatch):
    """Forgets the plug-ins: when called, and after each test."""
    monkeypatch.chdir(tmp_path)
    before = [(registry, dict(registry)) for registry in (KINDS, DATA_DETECTORS, PLANTS)]

    def forget():
        plugins.LOADED.clear()
        for registry, entries in before:
            registry.clear()
            registry.update(entries)

    yield forget
    forget()


def drill_by_command(tmp_path, *arguments):
    done = tanklab("drill", *arguments, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def reported_again(run):
    again = api.open_run(run.folder)
    assert again.verdict == run.verdict
    assert again.frame()["label"].sum() > 0
    return again.report().read_text(encoding="utf-8")


def test_running_a_drill(capsys):
    names = runpy.run_path(str(EXAMPLES / "run_a_drill.py"))
    attacked = names["frame"].filter(label=1).tail(100)
    assert set(attacked["L1"]) == {-10.0}
    assert attacked["true.L1"].min() > 245
    assert all(0 < delay < 2 for delay in names["delays"])
    assert "Highest true level: 250.0 mm" in capsys.readouterr().out
    assert names["run"].frame("monitor").height == len(names["run"].seen)


def test_an_own_detector(tmp_path):
    shipped = (SHIPPED_LABS / "tanks.toml").read_text(encoding="utf-8")
    Path("lab.toml").write_text(shipped.replace("[mock]", "[mock]\ncommissioning_rounds = 1"), encoding="utf-8")
    api.load(EXAMPLES / "own_detector.py")
    run = api.run("level-bias", detectors="jump")
    assert (run.verdict.attacks[0].detector, run.verdict.false_alarms) == ("jump", 0)
    assert run.verdict.attacks[0].delay_s < 0.5
    assert run.monitor["jump"].max() > 1
    verdict = drill_by_command(tmp_path, "level-bias", "--plugin", EXAMPLES / "own_detector.py", "--detector", "jump")
    assert verdict["attacks"][0]["delay_s"] == run.verdict.attacks[0].delay_s


def test_an_own_attack(tmp_path, unplug):
    api.load(EXAMPLES / "own_attack.py")
    run = api.run(EXAMPLES / "own_attack.toml")
    forged = run.seen[run.seen["time_s"] > 61]
    assert (forged["L1"][100:] - forged["L1"][:-100]).max() < 0.1 * 10 + 0.2
    assert run.verdict.unsafe_signal == "L1"
    # The second run starts with an empty memory.
    assert api.run(EXAMPLES / "own_attack.toml").seen.tobytes() == run.seen.tobytes()
    verdict = drill_by_command(tmp_path, EXAMPLES / "own_attack.toml", "--plugin", EXAMPLES / "own_attack.py")
    assert verdict["unsafe_at_s"] == run.verdict.unsafe_at_s
    unplug()
    assert "ratchet" in reported_again(run)


def test_an_own_plant(tmp_path, unplug):
    api.load(OVEN / "oven.py")
    setup = api.Setup(lab=OVEN / "lab.toml")
    run = setup.run("cold-reading")
    assert (run.verdict.attacks[0].detected, run.verdict.false_alarms) == (True, 0)
    assert run.truth["T"][-1] == pytest.approx(150 + 80, abs=2)
    # At rest the heater makes up the loss of 6 W/K.
    steady = setup.run({"duration": "30min", "conditions": {"room": 30}})
    assert steady.truth["W"][-300:].mean() == pytest.approx(6 * (150 - 30), rel=0.03)
    assert steady.truth["H"][-300:].mean() == pytest.approx(100 * 720 / 2000, rel=0.12)
    verdict = drill_by_command(tmp_path, "cold-reading", "--lab", OVEN / "lab.toml", "--plugin", OVEN / "oven.py")
    assert verdict["unsafe_at_s"] == run.verdict.unsafe_at_s
    unplug()
    assert "temperature of the oven" in reported_again(run)
    with pytest.raises(api.LabError, match="--plugin"):
        api.run("cold-reading", lab=OVEN / "lab.toml")


def test_a_plant_that_changes_in_a_notebook_is_learned_again():
    cell = (OVEN / "oven.py").read_text(encoding="utf-8")
    for watts in ("2000.0", "1200.0"):
        exec(cell.replace("2000.0", watts), {"__name__": "__main__"})
        assert not api.run({"duration": "5min"}, lab=OVEN / "lab.toml").alerts


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def broken(:", r"mine.py:2: .*correct the Python"),
        ("import no_such_library", r"mine.py:2: ModuleNotFoundError"),
        ("raise SystemExit", r"mine.py:2: it exits here"),
        ("@api.detector\nclass A: name = 'a'", r"mine.py:2: A is no api.Detector"),
        ("@api.detector\nclass A(api.Detector): name = 'a'", r"A lacks __init__, score"),
        ("@api.detector\ndef a(readings): ...", r"takes a class"),
        ("@api.attack\ndef a(forgery, reading): ...", r"needs a name; give it to the decorator"),
        ("@api.attack('bias')\ndef a(forgery, reading): ...", r"cannot be named 'bias'"),
        ("@api.attack('a')\ndef a(reading): ...", r"write def forge\(forgery, reading\)"),
        ("@api.attack('a', target='sensors')\ndef a(forgery, reading): ...", r"did you mean 'sensor'"),
        ("@api.plant('a')\nclass A(api.Plant): ...", r"A lacks advance, start"),
    ],
)
def test_a_broken_plugin_says_where_and_why(source, said):
    Path("mine.py").write_text(HEAD + source, encoding="utf-8")
    with pytest.raises(api.LabError, match=said):
        api.load("mine.py")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("self.T, self.W = 150.0, 0.0", "self.T = 150.0", "no value for the lab file's W"),
        ("/ 4000.0", "/ 0.4", "take smaller steps"),
        ('"W": 5.0', '"w": 5.0', "did you mean 'W'"),
    ],
)
def test_a_broken_plant_says_why(old, new, said):
    Path("mine.py").write_text((OVEN / "oven.py").read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    api.load("mine.py")
    with pytest.raises(api.LabError, match=said):
        api.run("cold-reading", lab=OVEN / "lab.toml")


@pytest.mark.parametrize("forged", [None, np.nan, "low"])
def test_an_attack_must_give_a_number(forged):
    api.attack("mine")(lambda forgery, reading: forged)
    with pytest.raises(api.LabError, match="return a number"):
        api.run({"duration": 5, "attack": [{"kind": "mine", "signal": "L1"}]})


def test_a_crash_in_a_run_is_one_line_from_the_command_and_itself_in_python(tmp_path):
    Path("mine.py").write_text(HEAD + "@api.attack('ratchet', 'x')\ndef a(_, reading):\n  return reading / 0", "utf-8")
    done = tanklab("drill", EXAMPLES / "own_attack.toml", "--plugin", "mine.py", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1] == "tanklab: mine.py:4: ZeroDivisionError: float division by zero"
    api.load("mine.py")
    with pytest.raises(ZeroDivisionError):
        api.run(EXAMPLES / "own_attack.toml")


@pytest.mark.parametrize("wrong", [{"seed": 1.5}, {"seed": -1}, {"rig": "2"}, {"detectors": "cusun"}])
def test_bad_arguments_are_refused(wrong):
    with pytest.raises(api.LabError):
        api.run("overflow", **wrong)


def test_the_manual_quotes_the_examples_as_they_are():
    sources = [path.read_text(encoding="utf-8") for path in EXAMPLES.rglob("*.py")]
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        assert any(block in source for source in sources), block
