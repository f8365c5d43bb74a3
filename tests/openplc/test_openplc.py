"""The lab on a real OpenPLC v3 on this computer, in real time. They share the one PLC, so they stay in one file."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from subprocess import check_output

import pytest
from peers import is_listening, wait_until
from support import TANKLAB, started, tanklab, with_free_ports

from tanklab.attacker.drill import load_drill, named_drills
from tanklab.core.description import find_lab
from tanklab.core.errors import LabError
from tanklab.core.modbus import ModbusClient
from tanklab.core.registers import READ_HOLDING, READ_INPUTS, WRITE_REGISTERS, RegisterMap
from tanklab.lab.drills import Listeners, Plan, run_virtual
from tanklab.lab.live import run_live
from tanklab.lab.verdict import judge
from tanklab.lab.workspace import Workspace, copy_out
from tanklab.plc.deploy import deploy
from tanklab.plc.web_ui import logged_in

URL = os.environ.get("TANKLAB_OPENPLC_URL")
pytestmark = [
    pytest.mark.openplc,
    pytest.mark.skipif(not URL, reason="set TANKLAB_OPENPLC_URL to an OpenPLC v3 that may be reprogrammed"),
]

ATTACKS = [
    name
    for name, path in named_drills().items()
    if (drill := load_drill(path)).attack and not drill.stealthy and drill.response != "naive"
]
HEARTBEAT = 101  # counts scans from the PLC's start
DEMAND_CYCLE = 600  # scans
NORMAL = """
duration = "30min"
conditions = { water = 21 }
operator = [{ at = "15min", signal = "L1_high", value = 190 }, { at = "15min", signal = "L1_low", value = 150 }]
"""


def web():
    """A login of its own each time, as OpenPLC ends one after five idle minutes."""
    return logged_in(URL, os.environ["TANKLAB_OPENPLC_USER"], os.environ["TANKLAB_OPENPLC_PASSWORD"])


def client(address):
    return closing(ModbusClient(address, 5.0))


@pytest.fixture
def bench(tmp_path):
    """A copy of the shipped lab that uses OpenPLC, which is left stopped."""
    with web() as ui:
        port = ui.settings()["modbus_server_port"]
    lab_file = copy_out(tmp_path)[0]
    text = lab_file.read_text(encoding="utf-8").replace(":15020", f":{port}").replace("# external =", "external =")
    lab_file.write_text(text, encoding="utf-8")
    yield Workspace(*find_lab(with_free_ports(lab_file)))
    with web() as ui:
        ui.stop()


def deployed(bench, *options):
    ended = tanklab("plc", "deploy", *options, cwd=bench.lab_file.parent)
    assert ended.returncode == 0, ended.stderr


def test_deploying_twice_changes_only_what_is_the_labs(bench):
    with web() as ui:
        before = ui.settings()
        deployed(bench)
        devices = ui.devices()
        bench.program_file.write_text(bench.program_file.read_text().replace(":= 1300", ":= 1234"))
        deployed(bench)
        assert ui.devices() == devices
        assert list(devices)[:2] == ["tanklab zone 1", "tanklab zone 2"]
        timing = {"slave_polling_period": bench.lab.timing.poll, "slave_timeout": bench.lab.timing.modbus_timeout}
        assert ui.settings() == before | {field: f"{seconds * 1000:g}" for field, seconds in timing.items()}
    with client(bench.lab.plc.address) as plc:
        assert plc.read(READ_HOLDING, RegisterMap(bench.lab).setpoint_register("L1_low"), 1) == [1234]


def test_a_failed_compile_does_not_start_the_previous_program(bench, tmp_path):
    deployed(bench)
    # Our own check would refuse this first, so go past it.
    source = bench.program_file.read_text().replace("P := running", "P := runing")
    line = source[: source.index("runing")].count("\n") + 1
    (broken := tmp_path / "broken.st").write_text(source)
    with web() as ui, pytest.raises(LabError, match=rf"(?s)cannot compile.*\.st:{line}-.*error"):
        deploy(ui, bench.lab, bench.program, broken, direct=False)
    assert not is_listening(bench.lab.plc.address)
    deployed(bench)


def test_stopping_the_plc_turns_every_output_off_within_a_second(bench, record_property):
    lab, registers = bench.lab, RegisterMap(bench.lab)

    def applied():
        values = []
        for node, zone in zip((first, second), registers.zones.values(), strict=True):
            at = len(zone.inputs) + zone.diagnostics.index(f"{zone.outputs[0]} applied")
            values += node.read(READ_INPUTS, at, len(zone.outputs))
        return values

    with (
        started("node", "--mock", cwd=bench.lab_file.parent),
        client(lab.zones[1].node) as first,
        client(lab.zones[2].node) as second,
        client(lab.plc.address) as plc,
        web() as ui,
        ThreadPoolExecutor() as pool,
    ):
        wait_until(lambda: all(is_listening(zone.node) for zone in lab.zones.values()))
        deployed(bench, "--direct")
        plc.write(WRITE_REGISTERS, registers.setpoints.address, [2100, 2200, 4000, DEMAND_CYCLE])
        wait_until(lambda: all(applied()))
        asked = time.monotonic()
        stopping = pool.submit(ui.stop)
        wait_until(lambda: not any(applied()))
        took = time.monotonic() - asked
        stopping.result()
    record_property("off_after_s", round(took, 2))
    assert took <= 1.0


@pytest.mark.parametrize("name", ATTACKS)
def test_a_drill_ends_as_on_the_mock(name, bench, model, tmp_path, record_property):
    def await_demand_cycle(notice):
        """The mock PLC starts with the drill. Until the nodes scan, only the demand cycle moves in this one."""
        if notice.startswith("Listening"):
            with client(bench.lab.plc.address) as plc:
                while plc.read(READ_HOLDING, HEARTBEAT, 1)[0] % DEMAND_CYCLE:
                    time.sleep(0.02)

    if bench.drill(bench.drill_file(name)).needs_floor:
        assert tanklab("floor", "add", cwd=bench.lab_file.parent).returncode == 0
        bench = Workspace(*find_lab(bench.lab_file))
    plan = Plan(bench, name, bench.drill(bench.drill_file(name)), model, 1, tmp_path / "runs")
    mock = judge(run_virtual(plan))
    deployed(bench)
    real = judge(run_live(plan, 1.0, Listeners(notice=await_demand_cycle)))

    for side, verdict in (("mock", mock), ("openplc", real)):
        record_property(side, [each.delay_s for each in verdict.attacks])
    assert real.complete
    assert [each.detected for each in real.attacks] == [each.detected for each in mock.attacks]
    assert real.unsafe_signal == mock.unsafe_signal
    assert [step.stage for step in real.response] == [step.stage for step in mock.response]
    assert real.false_alarms == mock.false_alarms == 0
    delays = [each.delay_s for each in mock.attacks]
    assert [each.delay_s for each in real.attacks] == pytest.approx(delays, abs=1.0, rel=0.2)


def test_half_an_hour_of_normal_running_raises_no_alarm(bench, tmp_path):
    (tmp_path / "quiet.toml").write_text(NORMAL)
    deployed(bench)
    verdict = json.loads(check_output([*TANKLAB, "drill", "quiet.toml", "--live", "--json"], cwd=tmp_path))
    assert verdict["simulated_s"] == pytest.approx(1800, abs=0.1)
    assert verdict["alarms"] == []
    assert verdict["peak"]["L1"] > 185, "the PLC followed the operator"
