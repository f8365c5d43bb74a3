"""Windows of two signals as complex numbers, and what turns any outlier score on them into a detector."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.errors import LabError
from ..averaged import AveragedDetector, Averager, Samples, check_enough, stored
from ..detector import Channel
from ..evidence import Flags, Floats
from ..model import Parameters
from ..readings import Readings, Signals

SEED = 0
_TRAINING_SHARE = 0.75  # the rest, which is later, is held out
_MOST_TRAINING, _MOST_CALIBRATION, _FEWEST_WINDOWS = 300, 1500, 12
_MOST_SURVEYED = 5000  # rows, to choose a pair by
_FEW_VALUES = 10  # a signal with no more is a switch or a setting
_MOST_MISSING = 0.2  # of a window
_LOWEST_RATIO = -30.0

Scorer = Callable[[Floats], Floats]  # by window and feature; higher is stranger


def features(windows: Floats, polar: bool) -> Floats:
    """`windows` are by window, signal and sample. The angle of x + iy jumps at ±π, so its cosine and sine stand in."""
    x, y = windows[:, 0], windows[:, 1]
    if not polar:
        return np.hstack((x, y))
    angle = np.arctan2(y, x)
    return np.hstack((np.hypot(x, y), np.cos(angle), np.sin(angle)))


def pair_of(signals: Signals, normal: Readings) -> list[str]:
    """The two that are marked, or else the two sensors that go together most closely."""
    if len(marked := [name for name, info in signals.items() if info.paired]) == 2:
        return marked
    if len(signals) < 2:
        raise LabError("the pair detectors need two signals; fit on a recording with more")
    names = list(signals)
    some = np.column_stack([normal.column(name)[:: 1 + len(normal.time) // _MOST_SURVEYED] for name in names])
    varied = [len(np.unique(each[np.isfinite(each)])) > _FEW_VALUES for each in some.T]
    able = [number for number, name in enumerate(names) if varied[number] and not signals[name].actuator]
    if len(able) < 2:
        return sorted(names, key=lambda name: not varied[names.index(name)])[:2]
    some = some[:, able].clip(-1e100, 1e100)
    likeness = np.abs(np.corrcoef(np.nan_to_num(some - np.nanmean(some, axis=0)).T))
    one, other = np.unravel_index(np.triu(likeness + 1, 1).argmax(), likeness.shape)
    return [names[able[one]], names[able[other]]]


def _windows(values: Floats, window: int) -> Floats:
    return sliding_window_view(values, window, axis=0) if len(values) >= window else np.empty((0, 2, window))


def _mended(windows: Floats) -> tuple[Floats, Flags]:
    """Those with few values missing, and none at an end, with lines drawn across the holes; and which those are."""
    missing = np.isnan(windows)
    usable = ~missing[:, :, [0, -1]].any(axis=(1, 2)) & (missing.mean(axis=2).max(axis=1) <= _MOST_MISSING)
    windows, missing = windows[usable], missing[usable]
    for window, signal in np.argwhere(missing.any(axis=2)):
        values, gone = windows[window, signal], missing[window, signal]
        values[gone] = np.interp(np.flatnonzero(gone), np.flatnonzero(~gone), values[~gone])
    return windows, usable


def _spread(parts: list[Floats], most: int) -> Floats:
    """No more than so many usable windows, evenly over time."""
    step = max(-(-sum(map(len, parts)) // most), 1)
    before = np.cumsum([0, *map(len, parts)])
    some = [part[-count % step :: step] for part, count in zip(parts, before, strict=False)]
    return _mended(np.concatenate(some))[0]


class PairDetector(AveragedDetector):
    """Its model holds the windows that it learned from, from which the same scorer is built again."""

    window: ClassVar[int] = 30
    polar: ClassVar[bool] = True
    # The limit lies `beyond` times as far from the median of the held-out scores as their `quantile` does.
    quantile: ClassVar[float] = 1.0
    beyond: ClassVar[float] = 1.2

    @classmethod
    def train(cls, training: Floats) -> Parameters:
        """Whatever `scorer` needs beside the features of the training windows."""
        return {}

    @classmethod
    @abstractmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer: ...

    @classmethod
    def learn(cls, signals: Signals, normal: Readings) -> Parameters:
        scaling = Averager.learn(pair_of(signals, normal), normal)
        stretches = [each.gapped for each in Averager(scaling).stretches(normal)]
        starts = np.cumsum([0, *map(len, stretches)])
        # The split comes first, so that no window holds samples of both parts.
        cuts = (int(starts[-1] * _TRAINING_SHARE) - starts).clip(0)
        early, late = (
            [np.empty((0, 2, cls.window))]
            + [_windows(np.split(each, [cut])[part], cls.window) for each, cut in zip(stretches, cuts, strict=False)]
            for part in (0, 1)
        )
        windows, held_out = _spread(early, _MOST_TRAINING).round(6), _spread(late, _MOST_CALIBRATION)
        for part, found in (("first three quarters", windows), ("last quarter", held_out)):
            check_enough(cls.name, len(found), _FEWEST_WINDOWS, f"windows of {cls.window} samples in the {part}")
        trained = cls.train(training := features(windows, cls.polar))
        # A long recording has more kinds of window than are trained on, and those are normal too.
        if sum(map(len, early)) > _MOST_TRAINING:
            held_out = _spread([each[1:] for each in early] + late, _MOST_CALIBRATION)
        scores = cls.scorer(training, trained)(features(held_out, cls.polar))
        usual = float(np.median(scores))
        reach = max(cls.beyond * (float(np.quantile(scores, cls.quantile)) - usual), 1e-6)
        return {"samples": scaling, "windows": windows.tolist(), "trained": trained, "usual": usual, "reach": reach}

    def _load(self, signals: Signals, parameters: Parameters) -> None:
        one, other = self.averager.names
        self.channels = [Channel(None, signals[one].zone if signals[one].zone == signals[other].zone else None)]
        self._words = f"{one} and {other} together are unlike any normal {self.window} samples"
        training = features(stored(parameters["windows"], -1, 2, self.window), self.polar)
        self._usual, self._reach = stored([parameters["usual"], parameters["reach"]], 2)
        if self._reach <= 0:
            raise ValueError("not above 0")
        self._scorer = self.scorer(training, parameters["trained"])

    def _restart(self) -> None:
        self._before = np.empty((0, 2))

    def _judge(self, samples: Samples) -> Floats:
        recent = np.vstack((self._before, samples.gapped))
        self._before = recent[1 - self.window :]
        scores = np.zeros((1, len(samples.values)))
        windows, usable = _mended(_windows(recent, self.window))
        if len(windows):
            ratio = (self._scorer(features(windows, self.polar)) - self._usual) / self._reach
            # The limit becomes 1. Lower scores stay above 0, which is for no usable window.
            scores[0, -len(usable) :][usable] = np.where(ratio < 1, np.exp(ratio.clip(_LOWEST_RATIO, 1) - 1), ratio)
        return scores

    def explain(self, channel: Channel, readings: Readings, row: int) -> str:
        return self._words
