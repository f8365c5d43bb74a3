"""tanklab from Python: run a drill, get its data, and plug in your own parts. See docs/python.md."""

from ..attacker.kinds import Forgery
from ..core.errors import LabError
from ..core.schema import Table
from ..monitor.detector import Channel
from ..monitor.detector import DataDetector as Detector
from ..monitor.readings import Readings
from ..monitor.sequential import RunningSum
from .extending import attack, detector, load, plant
from .plants import Plant
from .running import Result, Setup, open_run, run

__all__ = [
    "Channel",
    "Detector",
    "Forgery",
    "LabError",
    "Plant",
    "Readings",
    "Result",
    "RunningSum",
    "Setup",
    "Table",
    "attack",
    "detector",
    "load",
    "open_run",
    "plant",
    "run",
]
