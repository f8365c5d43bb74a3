"""The command, as users run it."""

import json
import shutil
import socket
from pathlib import Path

import pytest
from support import tanklab

from tanklab.lab import cli

ST_DATA = next(Path(__file__).parents[1].rglob("pi.st")).parent
DRILL = 'duration = "3min"\n[[attack]]\nkind = "bias"\nsignal = "L1"\nstart = "1min"\nend = "2min"\nvalue = -40\n'


@pytest.fixture
def call(tmp_path, monkeypatch, capsys, model):
    """In this process, which is quicker: the exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["tanklab", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_drill_json_prints_one_value_with_the_documented_keys(tmp_path, model):
    (tmp_path / "my drill.toml").write_text(DRILL)
    done = tanklab("drill", "my drill.toml", "--seed", 7, "--json", "--out", "here", cwd=tmp_path)
    verdict = json.loads(done.stdout)
    (attack,) = verdict["attacks"]
    assert done.returncode == 0
    assert [verdict[key] for key in ("seed", "simulated_s", "scans", "false_alarms", "unsafe_at_s")] == [
        7,
        180,
        1800,
        0,
        None,
    ]
    assert [attack[key] for key in ("kind", "signal", "start_s", "end_s", "detected")] == ["bias", "L1", 60, 120, True]
    assert verdict["low"]["L1"] < 135 < 185 < verdict["peak"]["L1"]
    assert (tmp_path / verdict["run"] / "report.html").exists()
    assert "ALARM" in done.stderr


def test_drill_without_a_name_lists_stories_and_techniques(call):
    code, out, _ = call("drill")
    assert code == 0
    assert "zone-capture" in out
    assert "T1692.002, T1692.001" in out
    assert len(json.loads(call("drill", "--json")[1])) >= 12


def test_init_copies_files_that_commands_then_use_and_never_overwrites(call, tmp_path):
    assert call("init")[0] == 0
    (tmp_path / "drills/overflow.toml").write_text('duration = "2s"')
    assert json.loads(call("drill", "overflow", "--json")[1])["scans"] == 20
    assert call("plc", "check", "tanks.st", "--lab", "lab.toml")[0] == 0
    code, _, err = call("init")
    assert (code, (tmp_path / "drills/overflow.toml").read_text()) == (2, 'duration = "2s"')
    assert "nothing was copied" in err


def test_an_edited_program_that_divides_by_zero_stops_the_plc_with_its_line(call, tmp_path):
    call("init")
    program = tmp_path / "tanks.st"
    program.write_text(program.read_text().replace("cycle_scan + 1", "cycle_scan + 1 + 0 / (50 - cycle_scan)"))
    code, _, err = call("drill", "overflow")
    assert code == 2
    assert "tanks.st:" in err.splitlines()[-1]
    assert "zero" in err.splitlines()[-1]


def test_plc_run_reproduces_the_trace_from_openplc(call):
    code, out, _ = call("plc", "run", ST_DATA / "pi.st", "--inputs", ST_DATA / "pi.csv")
    assert code == 0
    assert out.split() == [line.rpartition(",")[2] for line in (ST_DATA / "pi.csv").read_text().split()]


def test_a_model_fitted_to_a_run_can_be_used_but_not_one_from_an_attacked_run(call, tmp_path):
    (tmp_path / "calm.toml").write_text('duration = "15min"')
    (tmp_path / "bias.toml").write_text(DRILL)
    call("drill", "calm.toml")
    assert call("fit", "runs/calm-001", "--detector", "physics", "--out", "mine.json")[0] == 0
    assert "was caught" in call("drill", "bias.toml", "--model", "mine.json")[1]
    assert (tmp_path / "runs/bias-001/model.json").read_text() == (tmp_path / "mine.json").read_text()
    assert "had attacks" in call("fit", "runs/bias-001", "--detector", "physics", "--out", "other.json")[2]


def test_a_run_can_be_moved_and_reported_again(call, tmp_path):
    _, before, _ = call("drill", "lost-frames")
    shutil.move(tmp_path / "runs/lost-frames-001", tmp_path / "kept")
    assert call("report", "kept")[1].splitlines()[0] == before.splitlines()[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drill", "overflw"], "did you mean 'overflow'?"),
        (["drill", "absent.toml"], "absent.toml: No such file"),
        (["drill", "overflow", "--lab", "absent.toml"], "absent.toml: No such file"),
        (["drill", "overflow", "--rig"], "run tanklab record first"),
        (["drill", "overflow", "--out", __file__], "choose another --out"),
        (["report", "."], "not a run"),
        (["plc", "check", __file__], "test_cli.py:1:"),
        (["node"], "give either --zone N"),
        (["node", "--zone", 3], "there is no zone 3"),
        (["node", "--zone", 1], "not a Raspberry Pi"),
    ],
)
def test_bad_input_exits_2_with_one_line(call, arguments, message):
    if "Pi" in message and Path("/proc/device-tree/model").exists():
        pytest.skip("this may be a Pi, whose pins a test must leave alone")
    code, out, err = call(*arguments)
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert err.splitlines()[-1].startswith("tanklab: ")


def test_a_busy_port_is_named(call):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        code, _, err = call("node", "--mock", "--port", port)
    assert code == 2
    assert f"cannot listen on 127.0.0.1:{port}" in err


def test_the_manual_shows_the_register_map_as_the_command_prints_it(call):
    assert call("map")[1] in (Path(__file__).parents[2] / "docs/registers.md").read_text(encoding="utf-8")
