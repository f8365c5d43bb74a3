"""Any Modbus device: here pymodbus's own server, with none of the product's."""

import re
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from peers import Mosquitto, Watcher, free_address, needs, wait_until
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice
from support import started

from tanklab.core.device import Device, DeviceReader, find_device
from tanklab.core.errors import LabError
from tanklab.core.modbus import ModbusClient
from tanklab.core.network import ServerLoop
from tanklab.lab import devices
from tanklab.lab.data.fitting import fit_data
from tanklab.monitor.recordings import Hints

UNIT = 7
LAB = """
[device]
address = "{address}"
unit = 7
poll = "50ms"

[registers]
level = {{table = "holding", address = 10, type = "int16", scale = 0.1, offset = 1}}
flow = {{table = "holding", address = 11, type = "float32"}}
total = {{table = "holding", address = 13, type = "uint32"}}
swapped = {{table = "input", address = 0, type = "int32", word_order = "low-first"}}
ready = {{table = "input", address = 2, bit = 2}}
pump = {{table = "coil", address = 1}}
door = {{table = "discrete", address = 0}}
"""
VALUES = {"level": -11.3, "flow": 2.5, "total": 3_000_000_000, "swapped": -2, "ready": 1, "pump": 1, "door": 0}


class Meter:
    def __init__(self, stack):
        self.address, self.functions = free_address(), set()
        self._loop = stack.enter_context(ServerLoop())
        self.start()
        stack.callback(self.stop)

    def _trace(self, sending, packet):
        self.functions |= set() if sending else {packet[7]}
        return packet

    def start(self):
        async def serve():
            bits = [[SimData(0, values=[False, True] * 8, datatype=DataType.BITS)] for _ in range(2)]
            holding = [
                SimData(10, values=-123, datatype=DataType.INT16),
                SimData(11, values=2.5, datatype=DataType.FLOAT32),
                SimData(13, values=3_000_000_000, datatype=DataType.UINT32),
            ]
            inputs = [SimData(0, values=[0xFFFE, 0xFFFF, 0b100], datatype=DataType.REGISTERS)]
            device = SimDevice(UNIT, (*bits, holding, inputs))
            self._server = ModbusTcpServer(device, address=self.address, trace_packet=self._trace)
            await self._server.serve_forever(background=True)

        self._loop.run(serve())

    def stop(self):
        self._loop.run(self._server.shutdown())

    def set_level(self, word):
        self._loop.run(self._server.async_setValues(UNIT, 16, 10, [word]))


@pytest.fixture
def meter():
    with ExitStack() as stack:
        yield Meter(stack)


@pytest.fixture
def described(tmp_path, meter):
    def describe(old="", new="", more=""):
        (tmp_path / "lab.toml").write_text(LAB.format(address=meter.address).replace(old, new) + more)
        return find_device(tmp_path / "lab.toml")

    return describe


def test_every_type_is_read_as_the_device_means_it(meter, described):
    with closing(ModbusClient(meter.address, 5, unit=UNIT)) as client:
        assert DeviceReader(described(), client.read).poll() == VALUES


def test_neighbours_share_a_request_of_at_most_125_words_and_gaps_are_not_read():
    places = [*range(0, 130, 2), 200]
    registers = {f"r{at}": {"table": "input", "address": at, "type": "float32"} for at in places}
    asked = []
    device = Device(device={"address": "127.0.0.1:1"}, registers=registers)
    DeviceReader(device, lambda *request: asked.append(request) or [0] * request[2]).poll()
    assert asked == [(4, 0, 124), (4, 124, 6), (4, 200, 2)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (', type = "uint32"', "", "registers.total: give either a `type`"),
        ("address = 13", "address = 65535", "runs past the last register"),
        ("address = 13", "address = 900", r"exception 2 when asked for total \(holding 900\)"),
        ("door", "fault", "registers.fault: .* rename it"),
    ],
)
def test_a_wrong_description_is_named_before_anything_is_recorded(described, tmp_path, old, new, message):
    with pytest.raises(LabError, match=message):
        devices.record(described(old, new), tmp_path / "out.csv", "1s")
    assert not (tmp_path / "out.csv").exists()


def test_the_example_in_the_manual_is_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/devices.md").read_text(encoding="utf-8")
    (tmp_path / "lab.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    assert find_device(tmp_path / "lab.toml").registers


@needs("mosquitto")
def test_a_device_is_recorded_learned_and_watched_without_a_single_write(meter, described, tmp_path):
    with Mosquitto(tmp_path) as broker, Watcher(broker.address) as watcher:
        device = described(more=f'[mqtt]\nbroker = "{broker.address}"\n')
        devices.record(device, normal := tmp_path / "normal.csv", "0.3s")
        with pytest.raises(LabError, match="exists"):
            devices.record(device, normal, "1s")
        recorded = pl.read_csv(normal)
        assert recorded.drop("time").unique().to_dicts() == [VALUES]
        # Ten seconds of the same, without the wait.
        recorded[[0] * 200].with_columns(time=np.arange(200) * 0.05).write_csv(normal)
        fit_data([normal], tmp_path / "model.json", "sparse", Hints(), None, {})

        def heard(state, times):
            wait_until(lambda: watcher.values("alerts", "state").count(state) == times)

        with started("monitor", "--model", "model.json", cwd=tmp_path) as monitor:
            assert "read-only" in monitor.stderr.readline()
            meter.set_level(500)
            heard("raised", 1)
            meter.set_level(-123 & 0xFFFF)
            heard("cleared", 1)
            meter.stop()
            heard("raised", 2)
            meter.start()
            heard("cleared", 2)
            monitor.send_signal(signal.SIGINT)
            assert monitor.wait(10) == 0
        said = zip(*(watcher.values("alerts", key) for key in ("state", "signal", "detector")), strict=True)
        assert [each[1:] for each in said if each[0] == "raised"] == [("level", "sparse"), (None, "stale")]
    assert meter.functions == {1, 2, 3, 4}
