import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import table
from typer.testing import CliRunner

from tanklab.core import runs
from tanklab.core.errors import LabError
from tanklab.lab.cli import app
from tanklab.lab.export import form_of, frames
from tanklab.monitor.recordings import TableRecording

BIAS = {"kind": "bias", "signal": "L1", "value": -40, "start": 5, "end": 10}
REPLAY = {"kind": "replay", "zone": 2, "start": 8, "end": 12}


def export(*arguments):
    result = CliRunner().invoke(app, ["export", *map(str, arguments), "--json"])
    return result.exception or [path for each in json.loads(result.stdout) for path in each["files"]]


def lines_of(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


@pytest.fixture
def run(run_of):
    return run_of(20, BIAS, REPLAY, {"kind": "max", "signal": "T1", "start": 15})


def test_labels_and_truth_line_up_with_what_the_plc_saw(run, monkeypatch):
    frame = pl.concat(frames(run, labels=True))
    assert frame["L1"].to_numpy()[5:] == pytest.approx(table(run, "seen")["L1"][5:], abs=1e-4)
    spoofed = frame.filter((pl.col("true.L1") - pl.col("L1")).is_between(35, 45))["time_s"]
    assert (spoofed.min(), spoofed.max()) == pytest.approx((5, 10), abs=0.4)
    stretches = frame.group_by("label", "label.kind", "label.target").agg(pl.col("time_s").min().round()).sort("time_s")
    assert stretches.rows() == [
        (0, None, None, 0),
        (1, "bias", "L1", 5),
        (1, "bias+replay", "L1+zone2", 8),
        (1, "replay", "zone2", 10),
        (1, "max", "T1", 15),
    ]
    monkeypatch.setattr(runs, "_BLOCK_ROWS", 17)
    assert pl.concat(frames(run, labels=True)).equals(frame)


@pytest.mark.parametrize("name", ["run.csv", "run.parquet", "run.state.gz"])
def test_our_own_readers_get_the_signals_and_the_labels_back(run, lab, tmp_path, monkeypatch, name):
    monkeypatch.setattr(runs, "_BLOCK_ROWS", 50)
    export(run.folder, "--out", tmp_path / name)
    readings, labels = TableRecording(tmp_path / name).whole()
    seen = table(run, "seen")[-150:]
    assert readings.names == tuple(lab.signals)
    assert readings.matrix[-150:] == pytest.approx(np.column_stack([seen[each] for each in lab.signals]), abs=1e-4)
    time = seen["time_s"].round(3)
    assert np.array_equal(labels[-150:] > 0, (time >= 5) & (time < 12) | (time >= 15))


def test_ipal_gets_attacks_that_lie_apart_and_never_a_null(run, run_of, tmp_path):
    states, attacks = export(run.folder, "--format", "ipal", "--out", tmp_path / "out")
    with Path(attacks).open() as file:
        assert [(each["id"], each["start"], round(each["end"])) for each in json.load(file)] == [
            (1, 5, 12),
            (2, 15, 20),
        ]
    assert {json.dumps(line["malicious"]) for line in lines_of(states)} == {"false", "1", "2"}

    faults = [{"kind": "open", "signal": "L1"}, {"kind": "open", "signal": "T1", "start": 3}]
    broken = run_of(5, fault=faults)
    last = lines_of(export(broken.folder, "--format", "ipal", "--out", tmp_path / "out")[0])[-1]["state"]
    assert "L1" not in last
    assert last["T1"] == pytest.approx(35, abs=1)
    assert pl.concat(frames(broken, labels=True)).select("T1", "label", "label.fault").row(-1) == (None, 0, 1)


@pytest.mark.parametrize("form", ["csv", "parquet", "ipal"])
def test_without_labels_a_file_depends_on_nothing_but_what_the_plc_saw(run, tmp_path, form):
    stripped = shutil.copytree(run.folder, tmp_path / "other", ignore=shutil.ignore_patterns("truth.*", "*.jsonl"))
    for folder, out in ((run.folder, "a"), (stripped, "b")):
        export(folder, "--no-labels", "--format", form, "--out", tmp_path / out)
    (one,), (other,) = ((tmp_path / out).iterdir() for out in "ab")
    assert (one.name, one.read_bytes()) == (other.name, other.read_bytes())
    assert form != "ipal" or {line["malicious"] for line in lines_of(one)} == {None}


def test_nothing_is_overwritten(run, tmp_path):
    namesake = shutil.copytree(run.folder, tmp_path / "elsewhere" / run.folder.name)
    assert len(set(export(run.folder, namesake, "--out", tmp_path / "out"))) == 2
    assert "exists, so nothing was written" in str(export(run.folder, "--out", tmp_path / "out"))
    assert "name a folder" in str(export(run.folder, namesake, "--out", tmp_path / "one.csv"))


@pytest.mark.parametrize("name", ["run.csv.gz", "run.xlsx", "run.json"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(LabError, match="not a format to export to"):
        form_of(tmp_path / name)
