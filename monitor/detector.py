"""The one interface that every detector has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from ..core.description import Lab
from .evidence import Evidence, Floats
from .model import Parameters
from .readings import Readings, Signals

# Findings of one group join one alarm.
Group = Literal["process", "setpoint", "storage", "floor"]
# How a finding bears on blame: data has stopped, a signal is wrong in itself, or it is at odds with the lab's model.
Basis = Literal["link", "direct", "physics"]
# Per channel and row, a statistic divided by its threshold: 1 or more is a finding.
Scores = Sequence[Floats] | Floats

Where = TypeVar("Where")
Block = TypeVar("Block")


class Channel(NamedTuple):
    """One thing that a detector watches."""

    signal: str | None = None
    zone: int | None = None


class Detector(ABC, Generic[Where, Block]):
    """Scores blocks of rows. It is causal, and cutting the rows into other blocks changes nothing."""

    name: ClassVar[str]
    basis: ClassVar[Basis] = "direct"
    group: ClassVar[Group] = "process"
    channels: list[Channel]

    @classmethod
    def learn(cls, where: Where, normal: Block) -> Parameters:
        """Calibrate on normal running. The result is plain JSON data."""
        return {}

    @abstractmethod
    def __init__(self, where: Where, parameters: Parameters) -> None: ...

    @abstractmethod
    def score(self, block: Block) -> Scores: ...

    def explain(self, channel: Channel, block: Block, row: int) -> str:
        """A finding in the block last scored, in plain words."""
        place = channel.signal or ("the plant" if channel.zone is None else f"zone {channel.zone}")
        return f"{place} is not behaving as {self.name} expects"


class LabDetector(Detector[Lab, Evidence]):
    """Needs the lab file, and what only a lab's rows carry: counters, quality flags and the model's residuals."""


class DataDetector(Detector[Signals, Readings]):
    """Needs nothing but the signals' values, so it runs on any recording or device as well as in the lab."""

    # On the mock rig, its normal running also has the operator working each actuator by hand.
    learns_from_manual: ClassVar[bool] = False
