"""The registers through which the monitor responds to an alarm, and what their values mean."""

from enum import IntEnum
from typing import Annotated

from pydantic import Field, StrictBool

from .schema import Table

STATE = "response_state"  # the PLC's: a `Stage`, and above it one bit for each sensor that an estimate stands in for
REARM = "response_rearm"  # the operator's: 1 ends the safe state
REQUEST = "response_request"  # the monitor's: one bit a sensor, or HALT
BEAT = "response_beat"  # the monitor's: it changes with each write
FIRST_WORD = 200  # %MW200 holds REARM. STATE follows the set points, so that one request polls them all.
HALT = 0x8000
STAGE_BITS = 4


class Stage(IntEnum):
    READINGS = 0
    ESTIMATES = 1
    # The safe state, by its cause.
    TIME_UP = 2
    IN_DANGER = 3
    MONITOR_SILENT = 4
    ASKED = 5


class ResponseSettings(Table):
    enabled: StrictBool = False
    sensors: Annotated[tuple[str, ...], Field(min_length=1, max_length=16 - STAGE_BITS)]  # in the order of their bits


def estimate_of(sensor: str) -> str:
    return f"{sensor}_estimate"
