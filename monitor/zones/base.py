"""From the scores of the zones that show an anomaly to one suspect, which may be another zone."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from ..averaged import AveragedDetector, Samples
from ..detector import Channel
from ..evidence import Floats
from ..model import Parameters
from ..readings import Signals

_JUST_BELOW = 0.99
_CALM_SAMPLES = 60  # after which the suspect is chosen anew
_SHORT_SAMPLES = 200  # a recording this short doubles every limit

Zones = dict[int | None, list[int]]


class Verdict(NamedTuple):
    suspect: Channel
    words: str


def zones_of(signals: Signals) -> Zones:
    """The numbers of each zone's signals. Those of no zone make one together."""
    zones: Zones = {}
    for number, info in enumerate(signals.values()):
        zones.setdefault(info.zone, []).append(number)
    return zones


def place(zone: int | None) -> str:
    return "the plant" if zone is None else f"zone {zone}"


def widening(samples: int) -> float:
    return 1 + _SHORT_SAMPLES / samples


class ZoneDetector(AveragedDetector):
    """Only the suspect's channel reaches 1. It stays the suspect, as an attack's consequences soon upset every zone."""

    learns_from_manual = True

    def _load(self, signals: Signals, parameters: Parameters) -> None:
        self._names = self.averager.names
        self._signals = {name: signals[name] for name in self._names}
        self._infos, self._zones = list(self._signals.values()), zones_of(self._signals)
        self.channels = [Channel(None, zone) for zone in self._zones]
        self.channels += [Channel(name, info.zone) for name, info in self._signals.items()]
        # In standard deviations. A command is exact.
        self._rounding = np.array([0.0 if each.actuator else each.resolution or 0.0 for each in self._infos])
        self._rounding /= self.averager.scale

    def _restart(self) -> None:
        self._suspect: int | None = None
        self._loud = self._calm = 0

    @abstractmethod
    def _measure(self, samples: Samples) -> Floats:
        """By zone and sample, a statistic divided by its limit."""

    @abstractmethod
    def _decide(self, sample: int, loud: int) -> Verdict | None:
        """At one of the samples last measured, which is the `loud`th in a row over a limit. None waits for more."""

    def _shown_by(self, signal: int, words: str) -> Verdict:
        """Blames the place that shows the anomaly."""
        name, zone = self._names[signal], self._infos[signal].zone
        if len(self._zones) > 1 and zone is not None:
            return Verdict(Channel(None, zone), f"zone {zone} is suspect: {words}")
        return Verdict(Channel(name, zone), words)

    def _judge(self, samples: Samples) -> Floats:
        by_zone = self._measure(samples)
        scores = np.zeros((len(self.channels), by_zone.shape[1]))
        scores[: len(by_zone)] = np.minimum(by_zone, _JUST_BELOW)
        for sample, top in enumerate(by_zone.max(axis=0).tolist()):
            if top < 1:
                self._loud, self._calm = 0, self._calm + 1
                if self._calm >= _CALM_SAMPLES:
                    self._suspect = None
                continue
            self._loud, self._calm = self._loud + 1, 0
            if self._suspect is None and (verdict := self._decide(sample, self._loud)):
                self._suspect = self.channels.index(verdict.suspect)
                self._say(sample, verdict.words)
            if self._suspect is not None:
                scores[self._suspect, sample] = top
        return scores
