"""Judges reading registers with mbpoll, and making sense of them."""

from collections.abc import Mapping
from math import isclose
from numbers import Real
from pathlib import Path

from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import read_text
from ..core.registers import READ_COILS, READ_DISCRETES, READ_HOLDING, READ_INPUTS, RegisterMap, quality_of
from ..core.signals import NO_READING, WORD_MAX, from_word
from . import mbpoll
from .isolation import defined_in
from .mark import Finding, Outcome
from .staging import Stage, plc_after

_TABLES = {READ_COILS: "coil", READ_DISCRETES: "discrete input", READ_HOLDING: "holding", READ_INPUTS: "input"}
_ZONE = 1


def _inputs(lab: Lab) -> dict[str, int]:
    block = RegisterMap(lab).plc[0]
    return {name: address for address, name in enumerate(block.names, block.address)}


def _reads(commands: list[mbpoll.Command]) -> list[mbpoll.Command]:
    if len(commands) > 1 or commands[0].values:
        raise LabError(f"{commands[-1].place}: this exercise takes one read; keep one command, and end it at the host")
    return commands


def _asked(request: mbpoll.Request, lab: Lab) -> str:
    if request.length > 1:
        return f"{_TABLES[request.function]} {request.address} to {request.address + request.length - 1}"
    names = [
        block.names[request.address - block.address]
        for block in RegisterMap(lab).plc
        if block.function == request.function and 0 <= request.address - block.address < len(block.names)
    ]
    return f"{_TABLES[request.function]} {request.address}, which is {names[0] if names else 'unused'}"


def judge_read(stage: Stage, file: Path) -> Outcome:
    lab, name = stage.plan.workspace.lab, str(stage.exercise.settings.signal)
    commands, plc = _reads(mbpoll.parse(read_text(file), file)), plc_after(stage.plan)
    (request,), printed = mbpoll.run(commands, plc)
    address, sensor = _inputs(lab)[name], lab.sensors[name]
    (word,) = plc.read(READ_INPUTS, address, 1)
    advice = ""
    if request.function != READ_INPUTS:
        advice = "Modbus has four tables, each with its own addresses. Which one holds readings, and which -t is that?"
    elif request.length != 1:
        advice = "Read the one register, and no others."
    elif request.address == address - 1 and "-0" not in commands[0].options:
        advice = "That is one less than you typed: mbpoll counts from 1, and the wire from 0. See `mbpoll -h`."
    elif request.address != address or printed != [word]:
        advice = f"`tanklab map` says where {name} is on the PLC's server."
    shown = " ".join(map(str, printed[:8])) + " ..." * (len(printed) > 8)
    text = f"mbpoll asked for {_asked(request, lab)}, and printed {shown}"
    happened = (
        [] if advice else [f"{word} steps of {sensor.scale:g} are {from_word(word, sensor.scale):g} {sensor.unit}."]
    )
    return Outcome(stage.trial.title, [Finding(not advice, text, advice)], happened)


def judge_decode(stage: Stage, file: Path) -> Outcome:
    lab = stage.plan.workspace.lab
    command, decode = defined_in(file, "COMMAND", "decode")
    plc = plc_after(stage.plan)
    (request,), printed = mbpoll.run(_reads(mbpoll.parse(str(command), f"{file}: COMMAND")), plc)
    happened = [f"mbpoll asked for {_asked(request, lab)}, and printed {printed[:12]}."]
    if not isinstance(decoded := decode(list(printed)), Mapping):
        raise LabError(f"{file}: decode() gave {decoded!r:.40}; return a dict, with a value for each sensor")
    words = {name: plc.read(READ_INPUTS, address, 1)[0] for name, address in _inputs(lab).items()}
    findings = []
    for bit, name in enumerate(lab.sensors_in(_ZONE)):
        sensor, word, given = lab.sensors[name], words[name], decoded.get(name, "nothing")
        if words[quality_of(_ZONE)] >> bit & 1:
            value = from_word(word, sensor.scale)
            passed = isinstance(given, Real) and isclose(float(given), value, abs_tol=sensor.scale / 2)
            wanted = f"{value:g} {sensor.unit}"
            advice = (
                "A register has 16 bits and no minus sign." if word > WORD_MAX else "See `tanklab map` for its scale."
            )
        else:
            passed, wanted = given is None, "None"
            advice = f"The node does not vouch for it: {NO_READING} is no reading. See the quality word."
        said = f"{float(given):g}" if isinstance(given, Real) else f"{given!s:.20}"
        text = f"{name}: the register holds {word}, and you gave {said} (wanted: {wanted})"
        findings.append(Finding(passed, text, "" if passed else advice))
    return Outcome(stage.trial.title, findings, happened)
