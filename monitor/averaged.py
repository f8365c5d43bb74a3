"""What the zone and pair detectors share: they judge standardised samples, of which there is at most one a second."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.errors import LabError
from .detector import Channel, DataDetector
from .evidence import Flags, Floats
from .learned.features import pieces
from .model import Parameters
from .readings import Readings, Signals

_SAMPLE_S = 1.0
_FEWEST_SAMPLES = 10  # that averaging may leave of a recording, per row that it averages
_FARTHEST = 1e6  # in standard deviations
_CONSTANT = 1e-3  # the share of its value that counts as a constant signal's standard deviation


@contextmanager
def ml_extra(what: str) -> Iterator[None]:
    """Goes round the imports of scikit-learn, PyOD and PyTorch."""
    try:
        yield
    except ImportError as error:
        raise LabError(f"{what} needs the ml extra; in tanklab's folder, run: pip install '.[ml]'") from error


@contextmanager
def seeded_torch() -> Iterator[None]:
    """The same weights every time, and the caller's random numbers left as they were."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # More only get in each other's way, on matrices this small.
    try:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            yield
    finally:
        torch.set_num_threads(threads)


def stored(value: Any, *shape: int) -> Floats:
    array: Floats = np.array(value, np.float64).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("not a number")
    return array


class Samples(NamedTuple):
    """By sample and signal."""

    values: Floats  # a missing one repeats the last, or is the mean
    missing: Flags

    @property
    def gapped(self) -> Floats:
        return np.where(self.missing, np.nan, self.values)

    def then(self, later: "Samples") -> "Samples":
        return Samples(np.vstack((self.values, later.values)), np.vstack((self.missing, later.missing)))

    def part(self, start: int, stop: int | None = None) -> "Samples":
        return Samples(self.values[start:stop], self.missing[start:stop])


class Averager:
    """Turns rows into samples."""

    @staticmethod
    def learn(names: Sequence[str], normal: Readings) -> Parameters:
        steps = np.diff(normal.time)[~normal.breaks[1:]]
        period = float(np.median(steps)) if len(steps) else 0.0
        stride = min(round(_SAMPLE_S / period), len(steps) // _FEWEST_SAMPLES) if period > 0 else 1
        columns = [each[np.isfinite(each)].clip(-1e100, 1e100) for each in map(normal.column, names)]
        centre = np.array([each.mean() if len(each) else 0.0 for each in columns])
        scale = np.array([each.std() if len(each) and np.ptp(each) else 0.0 for each in columns])
        scale = np.where(scale > 0, scale, _CONSTANT * np.where(centre, np.abs(centre), 1.0))
        return {"names": list(names), "stride": max(stride, 1), "centre": centre.tolist(), "scale": scale.tolist()}

    def __init__(self, parameters: Parameters) -> None:
        self.names, self._stride = tuple(parameters["names"]), int(parameters["stride"])
        self._centre, self.scale = (stored(parameters[key], len(self.names)) for key in ("centre", "scale"))
        if self._stride < 1 or self.scale.min() <= 0:
            raise ValueError("not above 0")
        self._last_time = np.inf
        self._restart()

    def bridged(self, readings: Readings) -> Readings:
        """Without the breaks that a lost row or two make in fast data, or no window would ever fill."""
        before, self._last_time = self._last_time, readings.time[-1] if len(readings.time) else self._last_time
        if self._stride == 1 or not readings.breaks.any():
            return readings
        steps = np.diff(readings.time, prepend=before)
        return readings._replace(breaks=readings.breaks & ~((steps > 0) & (steps <= _SAMPLE_S / 2)))

    def _restart(self) -> None:
        self._waiting, self._last = np.empty((0, len(self.names))), np.zeros((1, len(self.names)))

    def pieces(self, readings: Readings) -> Iterator[tuple[slice, NDArray[np.intp], Samples | None]]:
        """Runs of rows with no break after their first, the rows at which samples end, and those samples."""
        matrix = readings.matrix
        if readings.names != self.names:
            matrix = np.column_stack([readings.column(name) for name in self.names])
        for piece in pieces(readings.breaks):
            if readings.breaks[piece.start]:
                self._restart()
            first = piece.start + self._stride - len(self._waiting) - 1
            rows = np.concatenate((self._waiting, matrix[piece]))
            used = len(rows) - len(rows) % self._stride
            self._waiting = rows[used:]
            yield piece, np.arange(first, first + used, self._stride), self._average(rows[:used]) if used else None

    def _average(self, rows: Floats) -> Samples:
        reach = _FARTHEST * self.scale
        groups = ((rows - self._centre).clip(-reach, reach) / self.scale).reshape(-1, self._stride, len(self.names))
        counts = (known := ~np.isnan(groups)).sum(axis=1)
        values = np.where(known, groups, 0.0).sum(axis=1) / np.maximum(counts, 1)
        if (missing := counts == 0).any():
            latest = np.maximum.accumulate(np.arange(1, len(values) + 1)[:, None] * ~missing)
            values = np.take_along_axis(np.vstack((self._last, values)), latest, axis=0)
        self._last = values[-1:]
        return Samples(values, missing)

    def stretches(self, readings: Readings) -> list[Samples]:
        """A whole recording's samples, cut at its breaks."""
        found: list[list[Samples]] = [[]]
        readings = self.bridged(readings)
        for piece, _, samples in self.pieces(readings):
            found += [[]] if readings.breaks[piece.start] else []
            found[-1] += [samples] if samples else []
        return [Samples(*map(np.vstack, zip(*parts, strict=True))) for parts in found if parts]


def check_enough(detector: str, found: int, needed: int, what: str = "samples") -> None:
    if found < needed:
        raise LabError(
            f"{detector} needs {needed} {what} of normal running, at most one a second, and has {found}; record more"
        )


class AveragedDetector(DataDetector):
    """Each row has the scores of the last sample that it or an earlier row completed."""

    def __init__(self, signals: Signals, parameters: Parameters) -> None:
        try:
            self.averager = Averager(parameters["samples"])
            self._load(signals, parameters)
        except (LookupError, TypeError, ValueError) as error:
            raise LabError(f"{self.name}: its model is damaged, or is of other signals; fit it again") from error
        self._latest = np.zeros((len(self.channels), 1))
        self._said = [(-1, "")]  # from which row of the block on
        self._restart()

    @abstractmethod
    def _load(self, signals: Signals, parameters: Parameters) -> None: ...

    @abstractmethod
    def _restart(self) -> None:
        """What comes next does not follow what came before."""

    @abstractmethod
    def _judge(self, samples: Samples) -> Floats:
        """By channel and sample."""

    def _say(self, sample: int, words: str) -> None:
        """Explains the findings from this one on, of the samples being judged."""
        self._said.append((int(self._ends[sample]), words))

    def score(self, readings: Readings) -> Floats:
        scores = np.empty((len(self.channels), len(readings.time)))
        self._said = [(-1, self._said[-1][1])]
        readings = self.averager.bridged(readings)
        for piece, ends, samples in self.averager.pieces(readings):
            self._ends = ends
            if readings.breaks[piece.start]:
                self._latest = np.zeros_like(self._latest)
                self._restart()
            if samples is None:
                scores[:, piece] = self._latest
                continue
            judged = np.hstack((self._latest, self._judge(samples)))
            self._latest = judged[:, -1:]
            scores[:, piece] = judged[:, np.searchsorted(self._ends, np.arange(len(readings.time))[piece], "right")]
        return scores

    def explain(self, channel: Channel, readings: Readings, row: int) -> str:
        words = self._said[bisect_right(self._said, row, key=lambda each: each[0]) - 1][1]
        return words or super().explain(channel, readings, row)
