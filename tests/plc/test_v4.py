"""The project for OpenPLC v4's editor."""

import json
import re
from pathlib import Path

import pytest

from tanklab.core.errors import LabError
from tanklab.core.schema import Endpoint
from tanklab.plc.image import ProcessImage
from tanklab.plc.st import compile_program, load_program
from tanklab.plc.v4 import write_project

TANKS = Path(__file__).parents[2] / "plc_programs" / "tanks.st"
# What a student might add: valid for v3, and laid out in ways that the editor cannot read.
EXTRA = """\
(* Füllstand *) (* no VAR here *)
function Scaled : int (* on the heading *) var_input a, (* both
  in mm *) b : int := INT#-2; end_var var
    (* weights *)
    gains : array [1 .. 0_3] of int := [1,
       2(2)];  (* END_VAR *)
    (* left over *)
  end_var
  (* before end_function, after END_VAR *)
  Scaled := a * gains[2] + b;
end_function
"""


@pytest.fixture
def export(lab, tmp_path):
    def run(text=None, lab=lab, direct=False):
        source, folder = tmp_path / "mine.st", tmp_path / "project"
        source.write_bytes((text or edited()).encode())
        paths = write_project(lab, load_program(source), source, folder, direct)
        assert sorted(paths) == sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}
        return {name: json.loads(text) if name.endswith(".json") else text for name, text in files.items()}

    return run


def edited(old="", new="", units=""):
    text = TANKS.read_text(encoding="utf-8")
    assert old in text
    return units + text.replace(old, new, 1)


def outputs(text):
    image = ProcessImage()
    scan = compile_program(text, "joined.st").start(image)
    for count in range(700):
        image.iw[100:111] = [1000 + 2 * count, 0, 0, 7, count, 1500, 3000 + count, 0, 0, 15, min(count, 650)]
        scan()
        yield image.qx[800:803], image.qw[100:103]


@pytest.mark.parametrize(("direct", "ports"), [(False, (15031, 15032)), (True, (15021, 15022))])
def test_each_zone_is_polled_into_v3s_addresses(export, direct, ports):
    files = export(direct=direct)
    devices = [files[f"devices/remote/zone{zone}.json"]["modbusTcpConfig"] for zone in (1, 2)]
    assert [(each["host"], each["port"], each["slaveId"], each["timeout"]) for each in devices] == [
        ("127.0.0.1", port, 1, 200) for port in ports
    ]
    groups = [group for each in devices for group in each["ioGroups"]]
    assert [(each["functionCode"], each["ioPoints"][0]["iecLocation"], each["length"]) for each in groups] == [
        ("4", "%IW100", 5),
        ("15", "%QX100.0", 1),
        ("16", "%QW100", 2),
        ("4", "%IW105", 6),
        ("15", "%QX100.1", 2),
        ("16", "%QW102", 1),
    ]
    assert {(each["offset"], each["cycleTime"], each["errorHandling"]) for each in groups} == {
        ("0", 100, "keep-last-value")
    }


def test_a_zone_without_switches_gets_no_coil_request(export, lab):
    actuators = {name: each.model_copy(update={"zone": 2}) for name, each in lab.actuators.items()}
    actuators = {"V2": actuators["V2"], **actuators, "H": lab.actuators["H"]}
    device = export(lab=lab.model_copy(update={"actuators": actuators}))["devices/remote/zone1.json"]
    assert [group["functionCode"] for group in device["modbusTcpConfig"]["ioGroups"]] == ["4", "16"]


def test_the_server_is_at_the_labs_address_with_v3s_map(export, lab):
    plc = lab.plc.model_copy(update={"address": Endpoint("192.0.2.7", 502)})
    files = export(lab=lab.model_copy(update={"plc": plc}))
    server = files["devices/servers/modbus.json"]["modbusSlaveConfig"]
    assert (server["enabled"], server["networkInterface"], server["port"]) == (True, "192.0.2.7", 502)
    assert files["devices/configuration.json"]["runtimeIpAddress"] == "192.0.2.7"
    assert server["bufferMapping"]["holdingRegisters"] == dict.fromkeys(
        ("qwCount", "mwCount", "mdCount", "mlCount"), 1024
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_files_join_into_a_program_that_does_the_same(export, newline):
    text = edited("H := 1000;", "H := Scaled(a := 400);", EXTRA)
    files = export(text.replace("\n", newline))
    resource = files["project.json"]["data"]["configuration"]["resource"]
    (task,), (instance,) = resource["tasks"], resource["instances"]
    units = {name: unit for name, unit in files.items() if name.startswith("pous/")}
    assert list(units) == [
        "pous/functions/Scaled.st",
        "pous/function-blocks/Validated.st",
        "pous/function-blocks/Freshness.st",
        "pous/function-blocks/Response.st",
        "pous/programs/main.st",
    ]
    joined = "".join(units.values()) + (
        f"CONFIGURATION Config0 RESOURCE Res0 ON PLC "
        f"TASK {task['name']}(INTERVAL := {task['interval']}, PRIORITY := 0);"
        f"PROGRAM {instance['name']} WITH {instance['task']} : {instance['program']}; END_RESOURCE END_CONFIGURATION"
    )
    assert list(outputs(joined)) == list(outputs(text))


def test_declarations_take_one_line_each_and_comments_cannot_end_a_unit(export):
    assert export(edited(units=EXTRA))["pous/functions/Scaled.st"].splitlines() == [
        "(* Füllstand",
        "no VAR here *)",
        "",
        "FUNCTION Scaled : INT",
        "  VAR_INPUT",
        "    a : int := -2; (* on the heading both in mm *)",
        "    b : int := -2; (* on the heading both in mm *)",
        "  END_VAR",
        "  VAR",
        "    gains : ARRAY[1..3] OF int := [1, 2, 2]; (* weights END VAR left over *)",
        "  END_VAR",
        "",
        "(* before end function, after END VAR *)",
        "Scaled := a * gains[2] + b;",
        "END_FUNCTION",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("duty : REAL;", "duty, Main : REAL;", r"mine\.st:\d+: 'Main' .*choose another name"),
        ("duty : REAL;", "duty : REAL; a : ARRAY[1..2, 1..2] OF INT;", "bounds of 'a'; give the array one range"),
        ("duty : REAL;", "duty : REAL; a : ARRAY[-1..2] OF INT;", "bounds of 'a'; give the array one range"),
        ("fresh : BOOL;", "fresh : BOOL; END_VAR VAR_INPUT a : INT;", "put all its VAR_INPUT variables in one block"),
        ("duty : REAL;", "duty : REAL; a : ARRAY[1..2] OF INT := [0, 1];", "drop the initial values of 'a'"),
        ("L1 AT %IW100", "L1 AT %IW0", "the lab puts L1 at %IW100"),
    ],
)
def test_a_program_that_would_not_work_is_refused_before_anything_is_written(export, tmp_path, old, new, message):
    with pytest.raises(LabError, match=message):
        export(edited(old, new))
    assert not (tmp_path / "project").exists()


@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ("T#2s", "T#2_000ms", "PT := T#2000ms)"),
        ("T#2s", "T#3s + T#-1s", "PT := T#3s + (-T#1s))"),
        ("H := 1000;", "H := 1_000 - INT#-5;", "H := 1000 - (-5);"),
        ("duty + 0.5", "duty - REAL#-0.5", "duty - (-REAL#0.5)"),
        ("VAR\n    believable", "VAR NON_RETAIN\n    believable", "  VAR\n    believable"),
    ],
)
def test_what_v4s_compiler_misreads_is_spelt_another_way(export, old, new, written):
    assert written in "".join(text for name, text in export(edited(old, new)).items() if name.startswith("pous/"))


def test_a_port_that_is_not_fixed_is_refused(export, lab):
    with pytest.raises(LabError, match=re.escape("plc.address: OpenPLC cannot use port 0")):
        export(lab=lab.on_free_ports())


@pytest.mark.parametrize("name", ["project", "project/project.json", "project/pous/programs/old.st"])
def test_nothing_is_overwritten_or_joined(export, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(LabError, match="name a new or empty folder"):
        export()
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file() and path.name != "mine.st"] == ["mine"]


def test_an_empty_folder_is_used(export, tmp_path):
    (tmp_path / "project").mkdir()
    assert export()["project.json"]["meta"]["name"] == "tanks"


def test_a_folder_that_cannot_be_made_gets_one_line(lab):
    with pytest.raises(LabError, match="name a new folder that you can write to"):
        write_project(lab, load_program(TANKS), TANKS, TANKS / "project", direct=False)
