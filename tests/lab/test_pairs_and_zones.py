"""Naming zones and pairs in a file, the plot of components, and `compare --representations`."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tanklab.lab import cli
from tanklab.lab.data import representations
from tanklab.monitor.operational.methods import Sos
from tanklab.monitor.recordings import Hints


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random, attacked = np.random.default_rng(0), np.arange(700) >= 600
    a, c = np.sin(np.arange(700) / 4), random.normal(size=700)
    columns = {"a": a, "b": 2 * a + 8 * attacked, "c": c, "d": -c}
    noisy = {name: values + random.normal(0, 0.05, 700) for name, values in columns.items()}
    pl.DataFrame(noisy | {"attack": attacked}).write_csv("plant.csv")

    def call(line, code=0):
        monkeypatch.setattr("sys.argv", ["tanklab", *line.split()])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        return err if code else out

    return call


def test_zones_named_by_the_user_are_blamed_and_plotted(call):
    call("fit plant.csv --detector zone-pca --zone c,D --zone a,b --out m.json")
    call("detect plant.csv --model m.json --out alarms.csv --components c.svg")
    assert pl.read_csv("alarms.csv")["signal"].to_list() == [None] * 602 + ["zone 2"] * 98
    assert all(words in Path("c.svg").read_text() for words in ("zone 1", "zone 2", "all zones", "PC 3"))


def test_the_study_scores_later_rows_with_and_without_the_representation(call, monkeypatch):
    pytest.importorskip("sklearn")
    monkeypatch.setattr(representations, "METHODS", (Sos,))
    found = json.loads(call("compare plant.csv --first 400 --representations --pair B,a --json"))
    assert found["pair"] == ["a", "b"]
    assert [each["window"] for each in found["results"] if each["method"] == "pair-sos"] == [20, 30, 50]
    # Of the 300 later rows, 49 fill the longest window.
    assert found["always_alarm"]["accuracy"] == pytest.approx(100 / 251)
    raw, polar = found["mean"].values()
    assert raw != polar
    assert min(raw["auc"], polar["auc"]) > 0.97
    assert found["gain"]["points"]["f1"] == pytest.approx(polar["f1"] - raw["f1"])
    assert Path(found["plot"]).read_bytes().startswith(b"\x89PNG")


def test_on_the_rig_the_lies_come_after_what_is_learned_and_are_labelled(workspace, monkeypatch):
    monkeypatch.setattr(representations, "_NORMAL_S", 60)
    monkeypatch.setattr(representations, "_LIES", (("bias", 5.0),))
    _, normal, ((later, labelled),) = representations.rig_split(workspace, Hints())
    assert normal.time[-1] < 60 <= later.time[0]
    for name, (start, _) in zip(("T1", "T2"), labelled.attacks, strict=True):
        assert np.diff(later.column(name)[[start - 5, start + 5]]) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit plant.csv --out x.json --zone a,e", "no signal 'e' for --zone"),
        ("fit plant.csv --out x.json --zone a,b --zone B", "twice"),
        ("fit plant.csv --out x.json --pair a", "name two signals"),
        ("detect plant.csv --model m.json --out x.csv --components x.png", "only zone-pca"),
        ("compare", "nothing to compare on"),
        ("compare plant.csv --first 400 --plot x.png", "only --representations"),
        ("compare plant.csv --first 690 --representations --plot plant.csv", "picture"),
    ],
)
def test_what_cannot_be_done_is_refused(call, line, words):
    call("fit plant.csv --detector pair-sos --out m.json")
    assert words in call(line, 2)
    assert not [*Path().glob("x.*")]
