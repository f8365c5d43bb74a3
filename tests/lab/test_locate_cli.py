"""`tanklab locate` and `tanklab floor`, as users run them."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from scenes import hits, scene

from tanklab.attacker.drill import Drill
from tanklab.core.calibration import Calibration
from tanklab.core.description import load_lab
from tanklab.core.floor import FLOOR
from tanklab.core.schedule import Lockstep
from tanklab.lab import cli
from tanklab.lab.rig import MockRig
from tanklab.lab.sockets import Sockets

SCENE = scene(503, 0.2)


def rows(given, prefix=""):
    return "".join(f"{prefix}{at.real},{at.imag},{value}\n" for at, value in zip(*given[:2], strict=True))


def places(text):
    return [complex(each["x"], each["y"]) for each in json.loads(text)]


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, table=None):
        Path("in.csv").write_text(table or "x,y,reading\n" + rows(SCENE))
        monkeypatch.setattr("sys.argv", ["tanklab", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_a_snapshot_gives_its_sources_and_a_map(call):
    code, out, _ = call("locate", "in.csv", "--json", "--map", "map.svg")
    assert (code, hits(places(out), SCENE.sources)) == (0, 2)
    assert [list(each) for each in json.loads(out)] == [["x", "y", "energy", "confidence"]] * 2
    assert "<svg" in Path("map.svg").read_text()


def test_a_series_is_told_apart_by_its_time_column(call):
    later = scene(504, 0.2, sources=1)
    table = "Time,X,Y,Reading\n" + rows(SCENE, "10:00,") + rows(scene(1, 0.2, 0), "10:01,") + rows(later, "10:02,")
    _, out, _ = call("locate", "in.csv", "--json", table=table + "10:02,20,20,\n")
    assert [each["time"] for each in json.loads(out)] == ["10:00", "10:00", "10:02"]
    assert hits(places(out)[2:], later.sources) == 1


@pytest.mark.parametrize("options", [["--method", "ml", "--count", "2"], ["--method", "trualarm", "--threshold", "20"]])
def test_the_baselines_find_clean_sources(call, options):
    clean = scene(503, 0)
    _, out, _ = call("locate", "in.csv", "--json", *options, table="x,y,reading\n" + rows(clean))
    assert hits(places(out), clean.sources) == len(places(out)) > 0


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ("x,y,level\n1,1,1\n", [], "no column 'reading'"),
        ("x,y,reading\n1,1,1\n2,1,1\n", [], "2 sensors have a reading"),
        ("x,y,reading\n" + rows(SCENE) * 2, [], "for a series, add a column `time`"),
        ("x,y,reading\n" + rows(SCENE) + ",3,5\n", [], "in.csv:102: a reading without a place"),
        (None, ["--decay", "0"], "--decay cannot be 0"),
        (None, ["--method", "ml"], "--count"),
        (None, ["--map", "in.csv"], "not the name of a picture"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused_with_its_cause(call, table, options, words):
    code, out, error = call("locate", "in.csv", *options, table=table)
    assert (code, out) == (2, "")
    assert words in error


def test_the_floor_is_added_read_over_modbus_and_shows_the_pump(call, workspace):
    assert [call(*words)[0] for words in (["init"], ["floor", "add"], ["floor", "add"])] == [0, 0, 2]
    lab = load_lab(Path("lab.toml")).on_free_ports()
    rig = MockRig(lab, workspace.plant, Drill(duration=1), np.random.default_rng(1), True, Calibration())
    rig.plant.truth = (1.0,) * len(rig.plant.SENSORS + rig.plant.ACTUATORS)
    Lockstep(rig.tasks[-2:]).run_until(5)
    with ExitStack() as stack:
        address = Sockets(lab, stack).serve_node(FLOOR, rig.floor_node)
        Path("lab.toml").write_text(Path("lab.toml").read_text().replace("127.0.0.1:15029", str(address)))
        _, table, _ = call("floor", "read", "--seconds", "1")
    _, out, _ = call("locate", "in.csv", "--json", table=table)
    assert places(out) == pytest.approx([complex(*lab.floor.machines["P"])], abs=0.2)
