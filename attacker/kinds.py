"""The kinds of attack: what each is aimed at, what its value means, and what it does to one register."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal, NamedTuple

Target = Literal["sensor", "sensors", "actuator", "frames", "setpoint"]
LONGEST_REPLAY_S = 3600.0


@dataclass
class Forgery:
    """What an attack knows while it rewrites one register."""

    value: float
    valid: tuple[float, float]
    random: Random
    heard: deque[tuple[float, float]]  # times and readings from before the start
    elapsed: float = 0.0
    memory: dict[str, Any] = field(default_factory=dict)  # for a user's kind, from one reading to the next


def _freeze(forgery: Forgery, reading: float) -> float:
    if not forgery.heard:
        forgery.heard.append((0.0, reading))
    return forgery.heard[-1][1]


def _replay(forgery: Forgery, reading: float) -> float:
    heard = forgery.heard
    if len(heard) < 2 or heard[-1][0] == heard[0][0]:
        return _freeze(forgery, reading)
    first, last = heard[0][0], heard[-1][0]
    moment = first + forgery.elapsed % (last - first)
    return heard[bisect_right(heard, (moment, float("inf"))) - 1][1]


class Kind(NamedTuple):
    target: Target
    techniques: tuple[str, ...]  # ATT&CK for ICS, v19
    value: str | None  # what `value` means, or None if the kind takes none
    forge: Callable[[Forgery, float], float] | None = None
    default: float | None = None
    stealthy: bool = False


_SPOOF = ("T1692.002",)
_BLOCK = ("T1691.002",)
_IN_UNITS = "in the signal's unit"
LARGEST_VALUE = 1e9
_STEALTHY = Kind("sensors", _SPOOF, f"the offset to work towards, {_IN_UNITS}", default=-LARGEST_VALUE, stealthy=True)

KINDS = {
    "set": Kind("sensor", _SPOOF, f"the reading to report, {_IN_UNITS}", lambda it, _: it.value),
    "min": Kind("sensor", _SPOOF, None, lambda it, _: it.valid[0]),
    "max": Kind("sensor", _SPOOF, None, lambda it, _: it.valid[1]),
    "bias": Kind("sensor", _SPOOF, f"the offset, {_IN_UNITS}", lambda it, true: true + it.value),
    "ramp": Kind("sensor", _SPOOF, f"the slope, {_IN_UNITS} per second", lambda it, true: true + it.value * it.elapsed),
    "scale": Kind("sensor", _SPOOF, "the factor", lambda it, true: true * it.value),
    "noise": Kind(
        "sensor",
        _SPOOF,
        f"the standard deviation, {_IN_UNITS}",
        lambda it, true: it.random.gauss(true, it.value),
    ),
    "replay": Kind("sensors", _SPOOF, "the seconds of recording to loop", _replay, default=120.0),
    "freeze": Kind("sensor", _BLOCK, None, _freeze),
    "zero": Kind("sensor", _BLOCK, None, lambda it, _: 0.0),
    "drop": Kind("frames", (*_BLOCK, "T0830"), "the share of requests to lose", default=1.0),
    "delay": Kind("frames", (*_BLOCK, "T0830"), "the seconds for which each reply is held"),
    "force": Kind("actuator", ("T1692.001",), "0 or 1 for a switch, percent for a duty", lambda it, _: it.value),
    "setpoint": Kind("setpoint", ("T0836",), "the new set point, in its unit"),
    "surge": _STEALTHY,
    "stealthy-bias": _STEALTHY,
    "geometric": _STEALTHY,
}
# Stands in for a user's kind in a stored run, when its plug-in is not loaded.
UNLOADED = Kind("sensor", (), "whatever its plug-in says", default=0.0)
