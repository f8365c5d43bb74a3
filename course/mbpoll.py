"""Runs a student's mbpoll commands against a PLC of our own on loopback.

No shell sees the text. Each command is built anew from known options and numbers, with our host and port.
"""

import getopt
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from ..core.errors import LabError
from ..core.modbus import serve
from ..core.network import ServerLoop
from ..core.registers import Registers
from ..core.schema import Endpoint

MOST_COMMANDS = 20
_REPLY_S = 10
_NUMBER = r"\d{1,5}|0[xX][0-9a-fA-F]{1,4}"
_PASSED_ON = {"-a": r"\d{1,3}", "-r": _NUMBER, "-c": _NUMBER, "-t": r"[0134](:[a-z]+)?", "-0": "", "-B": ""}
# The others are accepted and left out: we set the mode, the port, the time-out, and that it polls once.
_OPTIONS = "a:r:c:t:0Bm:p:o:l:1qv"


class Command(NamedTuple):
    place: str
    options: list[str]
    values: list[str]


class Request(NamedTuple):
    function: int
    address: int
    length: int


class Exchange(NamedTuple):
    requests: list[Request]
    printed: list[int]  # the values that mbpoll showed


def installed() -> str:
    if not (path := shutil.which("mbpoll")):
        raise LabError(
            "this exercise needs mbpoll; install it with `sudo apt install mbpoll` on Debian, Ubuntu, "
            "Raspberry Pi OS or WSL, or build it from https://github.com/epsilonrt/mbpoll"
        )
    return path


def parse(text: str, source: object) -> list[Command]:
    commands = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if words := shlex.split(line.strip().removeprefix("$ "), comments=True):
                commands.append(_command(words, f"{source}:{number}"))
        except (ValueError, getopt.GetoptError) as error:
            cure = "write a command such as: mbpoll -1 -0 -t 4 -r 1026 -p 15020 127.0.0.1"
            raise LabError(f"{source}:{number}: {error}; {cure}") from error
    if not 0 < len(commands) <= MOST_COMMANDS:
        raise LabError(f"{source}: it holds {len(commands)} commands; write 1 to {MOST_COMMANDS}, one to a line")
    return commands


def _command(words: list[str], place: str) -> Command:
    if words[0] != "mbpoll":
        raise ValueError(f"only mbpoll is run, not {words[0]!r:.40}")
    given, operands = getopt.gnu_getopt(words[1:], _OPTIONS)
    options = []
    for option, value in given:
        if option in _PASSED_ON:
            if not re.fullmatch(_PASSED_ON[option], value, re.ASCII):
                raise ValueError(f"{option} cannot be {value!r:.40}")
            options += [option, value] if value else [option]
    if not operands or re.fullmatch(_NUMBER, operands[0]):
        raise ValueError("the host is missing, which comes before any values")
    for value in operands[1:]:
        if not re.fullmatch(f"-?(?:{_NUMBER})", value, re.ASCII):
            raise ValueError(f"a register holds a whole number, not {value!r:.40}")
    return Command(place, options, operands[1:])


class _Overheard:
    def __init__(self, plc: Registers) -> None:
        self._plc = plc
        self.requests: list[Request] = []

    def read(self, function: int, address: int, count: int) -> list[int]:
        self.requests.append(Request(function, address, count))
        return self._plc.read(function, address, count)

    def write(self, function: int, address: int, values: Sequence[int]) -> None:
        self.requests.append(Request(function, address, len(values)))
        self._plc.write(function, address, values)


def run(commands: Sequence[Command], plc: Registers) -> Exchange:
    overheard, printed = _Overheard(plc), []
    with ServerLoop() as loop:
        host, port = serve(loop, Endpoint("127.0.0.1", 0), overheard, "the PLC", unit=None)
        for place, options, values in commands:
            ours = ["-m", "tcp", "-1", "-o", str(_REPLY_S), "-p", str(port), host]
            done = subprocess.run(
                [installed(), *options, *ours, "--", *values],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode or "failed" in done.stderr:
                said = done.stderr.strip().partition("\n")[0] or f"exit code {done.returncode}"
                raise LabError(f"{place}: mbpoll says {said!r}; compare the command with `tanklab map` and `mbpoll -h`")
            shown = re.findall(r"^\[\d+\]:\s+(0x[0-9A-Fa-f]+|-?\d+)", done.stdout, re.MULTILINE)
            printed += [int(word, 0) for word in shown]
    return Exchange(overheard.requests, printed)
