"""fit, detect, score and compare, as users run them."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tanklab.lab import cli
from tanklab.monitor.catalogue import DATA_DETECTORS
from tanklab.monitor.detector import Channel, DataDetector


class Ceiling(DataDetector):
    name = "ceiling"

    @classmethod
    def learn(cls, signals, normal):
        return {"most": np.nanmax(normal.matrix, axis=0)}

    def __init__(self, signals, parameters):
        self.channels = [Channel(name) for name in signals]
        self._most = np.array(parameters["most"]) + 1

    def score(self, readings):
        return (readings.matrix / self._most).T


def plant(rows, seed):
    """A pump's flow, and the pressure that follows it."""
    random = np.random.default_rng(seed)
    flow = 20 + 5 * np.sin(np.arange(rows) / 9) + random.normal(0, 1, rows)
    time = np.datetime64("2024-05-30", "ms") + np.arange(rows) * 60_000
    return pl.DataFrame({"when": time, "flow": flow, "=p": 3 * flow + random.normal(0, 0.01, rows), "door": 0})


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(DATA_DETECTORS, Ceiling.name, Ceiling)
    plant(1500, 1).write_csv("normal.csv")
    attacked = pl.int_range(400).is_between(200, 249)
    plant(400, 2).with_columns(pl.col("=p") + 40 * attacked, attack=attacked).write_csv("test.csv")

    def call(line, code=0):
        monkeypatch.setattr("sys.argv", ["tanklab", *line.split()])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        return err if code else json.loads(out) if "--json" in line else out

    return call


def test_detect_gives_a_row_for_each_row_and_blames_the_signal_as_text(call):
    call("fit normal.csv --out m.json")
    call("detect test.csv --model m.json --out alarms.csv")
    rows = pl.read_csv("alarms.csv")
    assert (rows.columns, rows.height) == (["time", "score", "alarm", "signal"], 400)
    assert (rows["time"][200], rows["signal"][200], rows["signal"][0]) == ("2024-05-30T03:20:00", "'=p", None)
    assert (rows["alarm"][:200].sum(), rows["alarm"][200:250].sum()) == (0, 50)


def test_the_alarms_depend_neither_on_the_blocks_nor_on_how_the_file_was_saved(call, monkeypatch):
    call("fit normal.csv --out m.json")
    call("detect test.csv --model m.json --out clean.csv")
    monkeypatch.setattr("tanklab.core.tables.delimited.BLOCK_CHARACTERS", 2000)
    other = pl.read_csv("test.csv", try_parse_dates=True).select("door", "=p", "when", FLOW="flow")
    text = other.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M", line_terminator="\r\n")
    Path("saved.csv").write_text(f"Pump house\n\n{text};;;\n", encoding="utf-8-sig")
    call("detect saved.csv --model m.json --out other.csv")
    assert Path("other.csv").read_text() == Path("clean.csv").read_text()


def test_columns_without_names_match_by_position_and_a_stray_one_is_refused(call):
    normal, test = (pl.read_csv(name).select("flow", "=p", "door") for name in ("normal.csv", "test.csv"))
    normal.write_csv("bare.dat", include_header=False, separator=" ")
    call("fit bare.dat --out m.json --detector ceiling --ignore 3")
    call("detect bare.dat --model m.json --out alarms.csv")
    test.drop("door").write_csv("named.csv")
    call("detect named.csv --model m.json --out alarms.csv")
    assert pl.read_csv("alarms.csv")["signal"].drop_nulls().unique().to_list() == ["column2"]
    test.select(pl.col("flow").alias("stray"), pl.all()).write_csv("wider.csv", include_header=False)
    assert "4 signals, where 2" in call("detect wider.csv --model m.json --out alarms.csv", code=2)


def test_coarser_rounding_gives_no_wall_of_alarms(call):
    call("fit normal.csv --out m.json")
    pl.read_csv("test.csv").with_columns(pl.col("flow", "=p").round(0)).write_csv("coarse.csv")
    result = call("score coarse.csv --model m.json --json")
    assert (result["found"], result["false_episodes"]) == (1, 0)


def test_one_value_off_the_grid_does_not_hide_the_rounding(call):
    call("fit normal.csv --out m.json")
    coarse = pl.read_csv("test.csv").with_columns(pl.col("flow", "=p").round(0))
    for spike in (3.14159265, 1e308):
        coarse.with_columns(coarse["flow"].clone().scatter(300, spike)).write_csv("coarse.csv")
        call("detect coarse.csv --model m.json --out alarms.csv")
        alarm = pl.read_csv("alarms.csv")["alarm"]
        assert (alarm[:200].sum(), alarm[300]) == (0, 1)


def test_a_row_that_is_logged_twice_is_one_sample(call, monkeypatch):
    call("fit normal.csv --out m.json")
    call("detect test.csv --model m.json --out once.csv")
    for name in ("normal", "test"):
        pl.read_csv(f"{name}.csv").select(pl.all().repeat_by(2).explode()).write_csv(f"{name}2.csv")
    assert "1,500 rows" in call("fit normal2.csv --out m.json")
    monkeypatch.setattr("tanklab.core.tables.delimited.BLOCK_CHARACTERS", 9000)
    call("detect test2.csv --model m.json --out twice.csv")
    once, twice = pl.read_csv("once.csv"), pl.read_csv("twice.csv")
    assert twice[::2].equals(once)
    assert twice[1::2].equals(once)
    monkeypatch.setattr("tanklab.lab.data.plots.plot_scores", lambda *_: None)
    assert call("score twice.csv --labels test2.csv --json")["attack_rows"] == 100


def test_rows_at_another_pace_are_gaps_or_refused(call):
    wave = plant(3000, 1).select(
        "when", level=np.sin(np.arange(3000) / 9) + np.random.default_rng(1).random(3000) / 1e3
    )
    wave.write_csv("quick.csv")
    wave[::5].write_csv("slow.csv")
    call("fit quick.csv --out quick.json")
    assert " 0 of 600 rows" in call("detect slow.csv --model quick.json --out alarms.csv")
    call("fit slow.csv --out slow.json")
    assert "every 60 s, and the model every 300 s" in call("detect quick.csv --model slow.json --out x.csv", code=2)


def test_labels_under_any_name_never_reach_a_detector(call):
    pl.read_csv("normal.csv").with_columns(y=0).write_csv("normal.csv")
    pl.read_csv("test.csv").with_columns(y=pl.int_range(400) < 50).write_csv("test.csv")
    (own,) = call("compare test.csv --normal normal.csv --label y --detector ceiling --json")["ranking"]
    assert own["recall"] == 0
    call("fit normal.csv --out m.json --detector ceiling")
    assert "takes the labels in 'y' for a signal" in call("score test.csv --model m.json --label y", code=2)


def test_a_score_is_the_same_whichever_way_the_labels_come(call):
    call("fit normal.csv --out m.json --detector ceiling")
    call("detect test.csv --model m.json --out alarms.csv")
    Path("times.csv").write_text("Start;End\n30/05/2024 03:20;30/05/2024 04:09\n")
    Path("ipal.json").write_text('[{"id": 1, "start": 1717039200, "end": 1717042140}]')
    own = call("score test.csv --model m.json --json")
    assert (own["attack_rows"], own["always_alarm"]["f1"]) == (50, pytest.approx(100 / 450))
    assert Path("score.png").read_bytes().startswith(b"\x89PNG")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tanklab.lab.data.plots.plot_scores", lambda *_: None)
        for labels in ("times.csv", "ipal.json", "test.csv"):
            assert call(f"score alarms.csv --labels {labels} --json") == own


def test_compare_ranks_by_f1(call):
    ranking = call("compare test.csv --normal normal.csv --detector ceiling,sparse --json")["ranking"]
    assert [each["detector"] for each in ranking] == ["sparse", "ceiling"]
    assert ranking[0]["f1"] > ranking[1]["f1"] > 0
    (own,) = call("compare test.csv test.csv --first 150 --detector ceiling --json")["ranking"]
    assert (own["rows"], own["attacks"], own["attack_rows"]) == (500, 2, 100)


REFUSED = {
    "detect test.csv --model m.json --out ./test.csv": "this is an input",
    "fit normal.csv --out normal.csv": "this is an input",
    "fit --out kept.csv normal.csv": "a model is JSON",
    "detect test.csv --model m.json --out x.parquet": "writes CSV",
    "fit normal.csv --out x.json --ignore dor": "did you mean 'door'",
    "fit normal.csv --out x.json --detector physics": "one run's folder",
    "fit normal.csv --out x.json --resolution 0": "is no step",
    "detect short.csv --model m.json --out kept.csv": "short.csv:1: no column '=p', 'door'",
    "detect test.csv --model damaged.json --out kept.csv": "damaged",
    "detect test.csv --model newer.json --out kept.csv": "reads format 1, not 2",
    "score normal.csv --model m.json": "no column of labels",
    "score unlabelled.csv --model m.json": "-999 in 350 rows, which means unlabelled",
    "score test.csv --model m.json --labels short.csv": "no column of labels",
    "score test.csv --model m.json --labels elsewhen.csv": "no attack falls in the time recorded",
}


def test_what_cannot_be_done_is_refused_and_loses_nothing(call):
    call("fit normal.csv --out m.json --detector ceiling")
    model = json.loads(Path("m.json").read_text())
    Path("damaged.json").write_text(json.dumps(model | {"parameters": {}}))
    Path("newer.json").write_text(json.dumps(model | {"format": 2}))
    Path("short.csv").write_text("flow\n1\n")
    Path("elsewhen.csv").write_text("start,end\n200,249\n")
    Path("unlabelled.csv").write_text(Path("test.csv").read_text().replace("false", "-999"))
    Path("kept.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line, message in REFUSED.items():
        assert message in call(line, code=2), line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_runs_serve_as_data_and_their_model_serves_a_drill(call, run_of, model):
    bias = {"kind": "bias", "signal": "L1", "start": 30, "end": 50, "value": 80}
    calm, attacked = run_of(120).folder, run_of(60, bias).folder
    call(f"fit {calm} --out m.json --detector ceiling")
    Path("physics.json").write_text(model.model_dump_json())
    for name in ("m.json", "physics.json"):
        call(f"detect {attacked} --model {name} --out alarms.csv")
        rows = pl.read_csv("alarms.csv")
        assert rows.height == len(np.load(attacked / "seen.npy"))
        assert rows.filter(pl.col("time").is_between(31, 40))["signal"].unique().to_list() == ["L1"]
    call(f"export {calm} --out calm.csv")
    call("fit calm.csv --out exported.json --detector ceiling --ignore V1_manual,V2_manual,P_manual,H_manual")
    call(f"detect {attacked} --model exported.json --out alarms.csv")
    assert pl.read_csv("alarms.csv").filter(pl.col("time") > 31)["signal"][0] == "L1"
    Path("drill.toml").write_text('duration = 40\n[[attack]]\nkind = "set"\nsignal = "L1"\nstart = 20\nvalue = 240\n')
    assert call("drill drill.toml --model m.json --json")["attacks"][0]["detector"] == "ceiling"
    call("fit normal.csv --out other.json --detector ceiling")
    assert "not of the lab's signals" in call("drill drill.toml --model other.json", code=2)
