"""A drill on an attacker elsewhere: the secret, and losing either end."""

import json
import socket
from contextlib import ExitStack
from functools import partial

import pytest
from peers import ANY_PORT, wait_until

from tanklab.attacker.channel import SECRET_VARIABLE, Forged, Seal, greeting
from tanklab.attacker.drill import Drill
from tanklab.attacker.engine import Attacker
from tanklab.core.errors import LabError
from tanklab.core.network import ServerLoop
from tanklab.core.registers import RegisterMap
from tanklab.lab.director import Director
from tanklab.lab.remote import Orders, RemoteAttacker
from tanklab.plc.controller import Controller
from tanklab.plc.polling import RemoteIO

SECRET = "correct horse battery staple"
ATTACKS = [
    {"kind": "zero", "signal": "L1", "start": 1, "end": 5},
    {"kind": "setpoint", "signal": "L1_high", "value": 210, "start": 1, "end": 5},
]


class Hosts:
    def __init__(self, workspace, stack):
        # A lease that a busy test machine will not miss by accident.
        self.lab = lab = workspace.lab.model_copy(
            update={"monitor": workspace.lab.monitor.model_copy(update={"stale_after": 2.0})}
        )
        self.plc = Controller(workspace.program, RemoteIO(RegisterMap(lab).zones))
        self.attacker, self.labels, self.process = Attacker(lab, self.plc), [], stack.enter_context(ExitStack())
        self.address = Orders(lab, self.attacker, self.plc, print).serve(
            self.process.enter_context(ServerLoop()), ANY_PORT
        )

    def director(self, attacks=ATTACKS):
        drill = Drill(duration=10, attack=attacks).aimed(self.lab, "test")
        return Director(
            self.lab, drill, self.plc, partial(RemoteAttacker, self.lab, self.address, drill, 1), self.labels.append
        )

    def state(self):
        return self.attacker.tamper(1, 4, 0, [1500]) + self.plc.read(3, 1025, 1)

    def events(self):
        return [(label["event"], label["time_s"]) for label in self.labels]


CLEAN, ATTACKED = [1500, 1700], [0, 2100]


@pytest.fixture
def hosts(workspace, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, SECRET)
    with ExitStack() as stack:
        yield Hosts(workspace, stack)


def test_drills_play_on_the_labs_clock_one_after_another(hosts):
    for _ in range(2):
        hosts.labels.clear()
        step = hosts.director().task.step
        states = [(step(now), hosts.state())[1] for now in (0, 1, 4.9, 5)]
        assert states == [CLEAN, ATTACKED, ATTACKED, CLEAN]
        assert hosts.events() == [("start", 1), ("start", 1), ("end", 5), ("end", 5)]


def test_an_abort_is_obeyed_at_once_and_a_second_lab_is_turned_away(hosts):
    director = hosts.director()
    director.task.step(1)
    with pytest.raises(LabError, match="playing another drill"):
        hosts.director(ATTACKS[:1])
    assert hosts.state() == ATTACKED
    director.abort(2)
    assert hosts.state() == CLEAN


def test_an_attacker_that_loses_the_lab_ends_the_attack_by_itself(hosts):
    director = hosts.director()
    director.task.step(1)
    assert hosts.state() == ATTACKED
    wait_until(lambda: hosts.state() == CLEAN)
    director.task.step(2)
    assert hosts.events()[2:] == [("abort", 2), ("end", 2), ("end", 2)]


def test_a_lab_that_loses_the_attacker_restores_the_set_point_by_itself(hosts):
    director = hosts.director()
    director.task.step(1)
    hosts.process.close()
    hosts.plc.write(16, 1025, [2100])  # as a killed attacker would have left it
    director.task.step(2)
    assert hosts.state() == CLEAN
    assert hosts.labels[2]["reason"] == "the attacker was lost"


def test_the_largest_drill_gets_through(hosts):
    hosts.director(ATTACKS[:1] * 1000).abort(0)
    assert hosts.state() == CLEAN


@pytest.mark.parametrize(
    ("secret", "message"), [("another secret altogether", "with the same TANKLAB"), ("short", "needs a secret")]
)
def test_without_the_secret_there_is_no_drill(hosts, monkeypatch, secret, message):
    monkeypatch.setenv(SECRET_VARIABLE, secret)
    with pytest.raises(LabError, match=message):
        hosts.director()


def test_an_unsigned_order_is_hung_up_on(hosts):
    order = json.dumps({"drill": {"duration": 9, "attack": ATTACKS}, "seed": 1}).encode()
    with socket.create_connection(hosts.address, 30) as connection, connection.makefile("rb") as lines:
        lines.readline()
        connection.sendall(greeting() + b"00 " + order + b"\n")
        assert lines.read() == b""
    assert not hosts.attacker.unfinished


def test_a_message_is_good_once_and_in_one_conversation():
    greetings = greeting(), greeting()
    line = Seal(b"key", *greetings).close({"now": 1})
    reader = Seal(b"key", *greetings)
    assert reader.open(line) == {"now": 1}
    for seal in (reader, Seal(b"key", greeting(), greetings[1])):
        with pytest.raises(Forged):
            seal.open(line)


def test_a_stealthy_drill_takes_the_model_along_and_is_refused_without(hosts, model):
    drill = Drill(duration=60, attack=[{"kind": "surge", "signal": "L1"}]).aimed(hosts.lab, "test")
    with pytest.raises(LabError, match="needs the monitor's model"):
        RemoteAttacker(hosts.lab, hosts.address, drill, 1, print)
    remote = RemoteAttacker(hosts.lab, hosts.address, drill, 1, print, model)
    remote.tick(0)
    for counter in range(1, 400):
        hosts.attacker.tamper(2, 4, 0, [1500, 3500, 0, 1000, 15, counter])
        level, *rest = hosts.attacker.tamper(1, 4, 0, [1500, 3500, 0, 7, counter])
    remote.abort(1)
    assert rest == [3500, 0, 7, 399]
    assert 1475 < level < 1490, "20 s of listening, and then 0.005 mm a scan"
