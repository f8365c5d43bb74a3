"""`tanklab rules fit`, `apply` and `show`, on tables."""

import csv
import json

import pytest
from typer.testing import CliRunner

from tanklab.core.errors import LabError
from tanklab.lab.cli import app

PUMPS = [
    (f"P{n:03d}", noise, seal, "worn" if noise > 70 and seal == "none" else "=sound")
    for n, (noise, seal) in enumerate((noise, seal) for noise in range(50, 90, 2) for seal in ("none", "lip", "gland"))
]


def tanklab(*arguments):
    result = CliRunner().invoke(app, ["rules", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(path, header, rows, separator=","):
    path.write_text("\n".join(separator.join(map(str, row)) for row in (*header, *rows)), encoding="utf-8")
    return path


def classes_of(path, model):
    out = path.with_name("out.csv")
    tanklab("apply", path, "--model", model, "--out", out)
    return [row["class"] for row in csv.DictReader(out.read_text(encoding="utf-8").splitlines())]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    pumps = table(folder / "pumps.csv", [("Pumps, 2026",), ("tag", "noise", "seal", "State")], PUMPS, ";")
    report = json.loads(tanklab("fit", pumps, "--label", "state", "--out", folder / "rules.json", "--json"))
    return folder / "rules.json", report


def test_a_fit_gives_rules_in_words_a_curve_and_a_picture(fitted):
    model, report = fitted
    rule = "If seal is none and noise is above 71, then worn (9 of its 9 examples)."
    assert rule in report["rules"]
    assert rule in tanklab("show", model)
    assert [trial["features"] for trial in report["curve"]] == [1, 2]
    assert report["curve"][0]["right"] < 0.9 < report["curve"][1]["right"]
    assert model.with_name("rules.json.png").read_bytes().startswith(b"\x89PNG")


def test_apply_gives_a_row_for_each_row_and_refuses_what_it_cannot_tell(fitted, tmp_path):
    rows = [("NONE", 85), ("lip", "?"), ("none", ""), ("magnetic", 85), ("magnetic", 55)]
    asked = table(tmp_path / "asked.csv", [("Seal", "Noise")], rows)
    assert classes_of(asked, fitted[0]) == ["worn", "'=sound", "", "", "'=sound"]


def test_a_table_without_a_header_and_too_small_to_hold_rows_out(tmp_path):
    known = table(tmp_path / "known.csv", [], [(1, 1, 0, "+"), (1, 0, 1, "+"), (0, 0, 0, "-"), (0, 1, 1, "-")])
    words = tanklab("fit", known, "--label", 4, "--out", tmp_path / "m", "--features", 3, "--all-rules")
    assert "+: 3 rules" in words
    assert "too few to hold any out" in words
    assert classes_of(table(tmp_path / "asked.csv", [], [(1, 1, 1), (0, 0, 0)]), tmp_path / "m") == ["+", "-"]


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        ([(1, "a"), (2, "a")], (), "only one class"),
        ([(1, "a"), (1, "b")], (), "no feature varies"),
        ([(n, n) for n in range(200)], (), "200 classes are over the limit"),
        ([*((n, "ab"[n % 2]) for n in range(20)), ("2o", "a")], (), r"t.csv:22: column 'x' holds '2o'"),
        ([(1, "a"), (2, "b")], ("--normal", "aa"), "did you mean 'a'"),
        ([(1, "a"), (2, "b")], ("--ignore", "y"), "no column 'y'"),
    ],
)
def test_a_table_that_cannot_teach_is_refused(tmp_path, rows, options, complaint):
    with pytest.raises(LabError, match=complaint):
        tanklab("fit", table(tmp_path / "t.csv", [("x", "c")], rows), "--label", "c", "--out", tmp_path / "m", *options)
    assert not (tmp_path / "m").exists()


def rules_for(path, *options):
    return json.loads(tanklab("fit", path, "--out", path.with_name("m.json"), "--json", *options))


@pytest.mark.parametrize(
    ("first", "kept"), [("Id", "size"), ("sample_no", "size"), (None, "column2"), ("dose", "dose")]
)
def test_row_numbers_are_no_feature_of_a_sorted_table_but_a_swept_measurement_is(tmp_path, first, kept):
    rows = [(n + 1, (n * 7 % 30) / 10 + 2.8 * (n >= 30), "ab"[n >= 30]) for n in range(60)]
    known = table(tmp_path / "t.csv", [(first, "size", "c")] if first else [], rows)
    assert rules_for(known, "--label", "c" if first else 3)["features"] == [kept]


def test_one_number_can_tell_many_classes_apart_however_their_codes_are_written(tmp_path):
    rows = [(code * 10 + n / 4, float(code) if n % 3 else code) for code in range(30) for n in range(12)]
    assert len(rules_for(table(tmp_path / "t.csv", [("x", "c")], rows), "--label", "c")["classes"]) == 30
    asked = table(tmp_path / "asked.csv", [("x",)], [(code * 10 + 1,) for code in range(30)])
    assert list(map(float, classes_of(asked, tmp_path / "m.json"))) == list(range(30))


def test_no_input_is_overwritten_and_a_damaged_model_is_refused(fitted, tmp_path):
    asked = table(tmp_path / "asked.csv", [("seal", "noise")], [("lip", 60)])
    for out in (asked, fitted[0]):
        with pytest.raises(LabError, match="an input"):
            tanklab("apply", asked, "--model", fitted[0], "--out", out)
    damaged = json.loads(fitted[0].read_text(encoding="utf-8"))
    damaged["features"].pop()
    (tmp_path / "damaged.json").write_text(json.dumps(damaged), encoding="utf-8")
    with pytest.raises(LabError, match="fit the rules again"):
        classes_of(asked, tmp_path / "damaged.json")
