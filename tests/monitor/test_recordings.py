import gzip
import json
import os
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tanklab.core.errors import LabError
from tanklab.monitor.readings import Readings, SignalInfo
from tanklab.monitor.recordings import Hints, TableRecording, normal_readings
from tanklab.monitor.recordings.labels import read_intervals
from tanklab.monitor.recordings.rounding import with_rounding

NOON = datetime(2024, 5, 31, 12, tzinfo=UTC).timestamp()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="in.csv", **hints):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return TableRecording(tmp_path / name, Hints(**hints))

    return save


def times(recording):
    return (recording.whole()[0].time - NOON).tolist()


SPELLINGS = {
    "iso": ("2024-05-31T12:00:00", "2024-05-31T13:00:00"),
    "zones": ("2024-05-31T14:00:00+02:00", "2024-05-31 07:30:00.0-0530"),
    "batadal": ("31/05/24 12", "31/05/24 13"),
    "american": ("5/31/2024 12:00 PM", "5/31/2024 1:00:00 PM"),
    "dots": ("31.05.2024 12:00", "31.05.2024 13:00"),
    "month name": ("31-May-2024 12:00", '"May 31, 2024 13:00"'),
    "unix": (1717156800, 1717160400),
    "unix milliseconds": (1717156800000, 1717160400000),
    "spreadsheet days": (45443.5, 45443.541666667),
}


@pytest.mark.parametrize("stamps", SPELLINGS.values(), ids=SPELLINGS)
def test_times_read_the_same_however_they_are_spelled(saved, stamps):
    recording = saved("level,DateTime\n1.5,{}\n2.5,{}\n".format(*stamps))
    assert (times(recording), list(recording.signals)) == ([0, 3600], ["level"])


def test_the_date_and_the_time_of_day_may_stand_apart(saved):
    recording = saved("Row,Time,Date,level\n1,12:00:00,31/05/2024,4\n2,13:00:00,31/05/2024,3\n")
    assert (times(recording), list(recording.signals)) == ([0, 3600], ["level"])


def test_the_last_row_of_a_long_file_can_settle_the_order_of_day_and_month(saved, monkeypatch):
    monkeypatch.setattr("tanklab.core.tables.delimited.BLOCK_CHARACTERS", 30)
    text = "date,a\n" + "".join(f"06/{day:02}/24 12,1\n" for day in range(1, 14))
    assert times(saved(text)) == [86400 * day for day in range(1, 14)]


def test_rows_that_run_through_midnight_settle_it_too(saved):
    assert times(saved("date,a\n01/06/24 23,1\n02/06/24 00,1\n")) == [35 * 3600, 36 * 3600]


def test_an_ambiguous_date_is_named_until_the_user_settles_it(saved):
    text = "date,a\n01/06/24 12,1\n02/06/24 12,1\n"
    with pytest.raises(LabError, match=r"in.csv:2: column 'date' holds '01/06/24 12', an ambiguous date.*--dates"):
        saved(text)
    assert times(saved(text, dates="day-first")) == [86400, 2 * 86400]


REFUSED = {
    "no such day": ("date,a\n2024-02-28,1\n2024-02-30,1\n", ":3: column 'date' holds '2024-02-30', which is no time"),
    "no time": ("time,a\n1,1\n2,1\n,1\n", ":4: column 'time' is empty"),
    "newest first": ("time,a\n3,1\n2,1\n1,1\n", ": the newest row comes first"),
    "text": ("a,b\n1,2\n\n1,3\n1,Bad\n1,4\n", ":5: column 'b' holds 'Bad', which is no number"),
    "only a header": ("a,b\n", ": no rows"),
    "one column of decimal commas": ("level\n1,5\n2,5\n3,5\n", ":1: one name stands above two values"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_recording_gets_its_place_and_cause(saved, content, message):
    with pytest.raises(LabError, match=rf"in\.csv{message}"):
        saved(content).whole()


SAME_VALUES = {
    "no header": "1234.5,2\n,3\n-0.25,4.5\n",
    "padded": "  1.2345e+03   2.0\n  NaN   3.0\n -2.5e-01   4.5\n",
    "title and units": "Plant 7;\nExported;2024\n\na;b\nmm;kg\n1.234,5;2\nn/a;3\n-0,25;4,5\n",
    "index and labels": ",a,b,anomaly,label.kind,true.a\n0,1234.5,2,0,,1\n1,inf,3,0,,1\n2,-0.25,4.5,0,,1\n",
    "thousands": 'a,b,\n"1,234.5",2,\n?,3,\n-0.25,4.5,\n',
}


@pytest.mark.parametrize("content", SAME_VALUES.values(), ids=SAME_VALUES)
def test_values_read_the_same_however_they_are_saved(saved, content):
    readings, _ = saved(content).whole()
    np.testing.assert_array_equal(readings.matrix, [[1234.5, 2], [np.nan, 3], [-0.25, 4.5]])
    assert readings.time.tolist() == [0, 1, 2]


def test_parquet_and_ipal_give_what_csv_does(saved, tmp_path):
    clean, labels = saved("time,a,on,label\n1717156800,1.5,1,0\n1717156801,,0,3\n").whole()
    moments = [datetime.fromtimestamp(each, UTC) for each in clean.time]
    pl.DataFrame({"when": moments, "a": [1.5, None], "on": [True, False], "label": [0, 3]}).write_parquet(
        tmp_path / "in[1].parquet"
    )
    states = [
        {"timestamp": 1717156800, "state": {"a": 1.5, "on": True}, "malicious": False},
        {"timestamp": 1717156801, "state": {"on": False}, "malicious": 3},
    ]
    ipal = saved(gzip.compress("\n".join(map(json.dumps, states)).encode()), "in.state.gz")
    for recording in (ipal, TableRecording(tmp_path / "in[1].parquet")):
        np.testing.assert_equal(recording.whole(), (clean, labels))


def test_columns_match_by_name_in_any_order_and_case(saved):
    recording = saved("flow rate,note,LEVEL\n1,fine,2\n")
    assert recording.whole(["Level", "Flow_Rate"])[0].matrix.tolist() == [[2, 1]]
    with pytest.raises(LabError, match="no column 'heat'"):
        recording.whole(["Level", "heat"])


def test_a_temperature_called_t_is_no_time(saved):
    assert list(saved("t,a\n20,1\n21,1\n20,1\n22,1\n").signals) == ["t", "a"]


def test_time_may_be_in_hours_and_no_kind_of_label_is_a_signal(saved):
    recording = saved("Time (hours),a,attack,attack_P1,Attack type\n1,5,0,0,\n2,6,1,1,dos\n")
    assert (list(recording.signals), recording.period) == (["a"], 3600)


def test_shuffled_rows_are_refused(saved):
    with pytest.raises(LabError, match="not in order of time"):
        saved("time,a\n" + "".join(f"10:{each:02d},1\n" for each in np.random.default_rng(1).permutation(60)))


def test_rows_that_come_faster_than_the_clock_ticks_are_all_samples(saved):
    readings, _ = saved("time,a\n" + "".join(f"{n // 4},{n // 2}\n" for n in range(40))).whole()
    assert len(readings.time) == 40


def test_gaps_are_breaks_wherever_the_blocks_end(saved, monkeypatch):
    monkeypatch.setattr("tanklab.core.tables.delimited.BLOCK_CHARACTERS", 25)
    moments = [*range(0, 600, 60), *range(660, 1200, 60), 0]
    readings, _ = saved("time,a\n" + "".join(f"{each},1\n" for each in moments)).whole()
    assert readings.time[readings.breaks].tolist() == [0, 660, 0]


def test_a_table_on_its_side_is_turned_but_a_short_one_is_not(saved):
    values = np.random.default_rng(1).normal([1, 500, 30, 7000] * 3, 0.1, (20, 12)).round(2)
    for stored, expected in ((values.T, values), (values[:5], values[:5])):
        readings, _ = saved("\n".join(" ".join(map(str, line)) for line in stored)).whole()
        np.testing.assert_array_equal(readings.matrix, expected)


def test_attack_rows_are_never_learned_from(saved):
    recording = saved("a,empty,Normal/Attack\n1,,Normal\n2,,A ttack\n3,,Normal\n4,,Normal\n")
    said = []
    signals, normal = normal_readings([recording, recording], Hints(), said.append)
    assert (list(signals), normal.matrix.ravel().tolist()) == (["a"], [1, 3, 4, 1, 3, 4])
    assert normal.breaks.tolist() == [True, True, False] * 2
    assert "left out" in said[0]


def test_unlabelled_rows_are_normal_only_if_the_user_says_so(saved):
    recording = saved("a,ATT_FLAG\n1,-999\n2,1\n")
    with pytest.raises(LabError, match="-999 in 1 rows, which means unlabelled"):
        normal_readings([recording], Hints(), print)
    assert normal_readings([recording], Hints(ignore=["att_flag"]), print)[1].matrix.tolist() == [[1]]


def test_rounding_is_noticed_even_in_a_signal_that_is_at_rest():
    moving = np.random.default_rng(1).normal(50, 9, 300)
    columns = {"cents": moving.round(2), "single": (moving * 2).round().astype("f4") / 2, "exact": moving}
    columns |= {"resting": np.zeros(300), "switch": moving > 50}

    def steps(*names):
        start = Readings(names, moving, np.column_stack([columns[name] for name in names]), moving > 0)
        return [
            each.resolution for each in with_rounding(dict.fromkeys(names, SignalInfo()), start, ["switch"]).values()
        ]

    assert steps("cents", "single", "resting", "switch") == [0.01, 0.5, 0.01, None]
    assert steps("exact", "resting") == [None, None]
    columns["forged"] = np.concatenate((moving[:280].round(2), np.arange(100, 300, 10)))
    assert steps("forged") == [0.1]


@pytest.mark.skipif("TANKLAB_DATA" not in os.environ, reason="needs the public data in TANKLAB_DATA")
def test_the_public_files_are_read_as_they_are():
    data = Path(os.environ["TANKLAB_DATA"])
    files = ("batadal/BATADAL_dataset04.csv", "skab/valve1/0.csv", "tep/d00.dat")
    batadal, *others = (TableRecording(data / name).whole()[0] for name in files)
    assert [each.matrix.shape for each in (batadal, *others)] == [(4177, 43), (1147, 8), (500, 52)]
    attacks = read_intervals(data / "batadal/attack_intervals.csv")
    hours = [((batadal.time >= start) & (batadal.time <= end)).sum() for start, end, _ in attacks]
    assert hours == [50, 24, 60, 94, 60, 94, 110]
