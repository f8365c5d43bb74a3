import pytest

from tanklab.core.registers import RegisterMap, RequestFailed, reader
from tanklab.lab.workspace import Workspace
from tanklab.plc.controller import Controller
from tanklab.plc.polling import RemoteIO


@pytest.fixture
def plc(lab):
    return Controller(Workspace(lab).program, RemoteIO(RegisterMap(lab).zones))


@pytest.mark.parametrize(
    "address",
    [pytest.param(1100, id="memory words"), pytest.param(1023, id="two areas"), pytest.param(2048, id="a double word")],
)
def test_a_reader_joins_its_replies_and_sees_later_writes(plc, address):
    read = reader(plc, [(3, address, 2), (1, 8, 3)])
    for words, bits in (([5, 6], [1, 0, 1]), ([7, 8], [0, 1, 1])):
        plc.write(16, address, words)
        plc.write(15, 8, bits)
        assert read() == words + bits


def test_a_reader_fails_past_the_last_register(plc):
    with pytest.raises(RequestFailed):
        reader(plc, [(1, 0, 1), (4, 1023, 2)])()
