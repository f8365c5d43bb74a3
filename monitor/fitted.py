"""A detector fitted to recordings: one file of plain JSON, so loading it runs no code."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt

from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import MEGABYTE, read_text
from ..core.schema import Table, errors_of, format_version
from ..core.tables.base import listed
from .catalogue import data_detector
from .detector import DataDetector
from .model import Parameters
from .monitor import LARGEST_MODEL, as_stored
from .readings import Readings, SignalInfo, Signals
from .recordings.rounding import with_rounding
from .sampled import signals_of

_SAME_PERIOD = 1.4  # as a ratio


def same_period(one: float | None, other: float | None) -> bool:
    """As far as is known."""
    return not (one and other) or 1 / _SAME_PERIOD < one / other < _SAME_PERIOD


class LearnedSignal(Table):
    zone: int | None = None
    resolution: PositiveFloat | None = None
    actuator: bool = False
    integrates: bool = False
    moved_by: tuple[str, ...] = ()
    paired: bool = False
    whole: bool = False  # it held only whole numbers


class DataModel(Table):
    format: Annotated[int, format_version(1)] = 1
    detector: str
    rows: PositiveInt
    period_s: PositiveFloat | None = None
    signals: Annotated[dict[str, LearnedSignal], Field(min_length=1)]
    unused: tuple[str, ...] = ()  # the other columns
    parameters: Parameters

    @classmethod
    def fit(cls, kind: type[DataDetector], signals: Signals, normal: Readings, period_s: float | None) -> Self:
        whole = [not (column % 1 > 0).any() for column in normal.matrix.T]
        return cls(
            detector=kind.name,
            rows=len(normal.time),
            period_s=period_s,
            signals={
                name: LearnedSignal(**info._asdict(), whole=flag)
                for (name, info), flag in zip(signals.items(), whole, strict=True)
            },
            parameters=as_stored(kind.name, kind.learn(signals, normal)),
        )

    def text(self) -> str:
        text = self.model_dump_json()
        if len(text.encode()) > LARGEST_MODEL:
            raise LabError(f"{self.detector}: its model is over {LARGEST_MODEL // MEGABYTE} MB; fit it on fewer rows")
        return text

    def start(self, first: Readings | None = None) -> DataDetector:
        """A new detector, which allows for the rounding of the `first` rows that it is to score."""
        signals: Signals = {
            name: SignalInfo(**each.model_dump(exclude={"whole"})) for name, each in self.signals.items()
        }
        if first is not None:
            signals = with_rounding(signals, first, {name for name, each in self.signals.items() if each.whole})
        return data_detector(self.detector)(signals, self.parameters)

    def check_suits(self, lab: Lab, path: Path) -> None:
        if [*self.signals] != (wanted := [*signals_of(lab)]):
            raise LabError(
                f"{path}: this model is not of the lab's signals, {listed(wanted)}; fit it on the lab's runs"
            )
        if not same_period(self.period_s, lab.timing.scan):
            raise LabError(f"{path}: this model was fitted for another scan period; fit it on the lab's runs")
        if self.detector not in lab.monitor.detectors:
            raise LabError(f"{path}: this model is of {self.detector}, which is not chosen; leave out --detector")


def data_model(path: Path) -> DataModel | None:
    """None if the file is something else, such as a lab's model."""
    try:
        document = json.loads(read_text(path, LARGEST_MODEL))
    except (ValueError, RecursionError) as error:
        raise LabError(f"{path}: not valid JSON; name a file that tanklab wrote") from error
    if not isinstance(document, dict) or "detector" not in document:
        return None
    with errors_of(path):
        model = DataModel.model_validate(document)
    try:
        model.start()
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise LabError(f"{path}: {model.detector} cannot use this model, as it is damaged; fit it again") from error
    return model
