"""The monitoring graph: each source, the sensors linked to it, and how well it explains them.

A reading is either sound, and then the sum of what arrives plus noise, or faulty, and then anything at all.
Each source has a background of its own. That stands for all that is too far away to be worth adding up,
and so keeps the work in proportion to the number of sources.
"""

from dataclasses import dataclass, replace
from math import pi, sqrt
from typing import NamedTuple, Self

import numpy as np

from .layout import Flags, Floats, Indices, Layout, Places, falloff, squared

RIVALS = 6  # how many other sources are taken off a reading one by one
_ODDS_OF_SOUND = 2.0
_LONGEST_STEP = 0.5  # in decay lengths
_LONGEST_STRETCH = 0.25
_DAMPING = 1 + 1e-3 * np.eye(4)
_RIDGE = 1e-9 * np.eye(4)

Noise = Floats | float  # one for all, or a column with one for each source


@dataclass(frozen=True)
class Sources:
    place: Places
    energy: Floats
    background: Floats
    known: Flags  # it stays where it is, and needs no proof

    @classmethod
    def at(cls, place: Places, energy: Floats, background: Floats, known: bool = False) -> Self:
        return cls(place, energy, background, np.full(len(place), known))

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, which: Indices | Flags) -> Self:
        return type(self)(*(values[which] for values in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def nearest(self, places: Places, count: int = RIVALS) -> Indices:
        return Layout(self.place).nearest(places, count)

    def arriving(self, at: Places, decay: float, which: Indices | None = None) -> Floats:
        """At each row of places, the sum from that row of `which`, or else from the sources nearest its first."""
        which = self.nearest(at[:, 0]) if which is None else which
        shares = falloff(at[:, None, :] - self.place[which][:, :, None], decay)
        return (self.energy[which][:, None, :] @ shares)[:, 0]


class Field(NamedTuple):
    """One snapshot. `tolerance` is the share of a signal by which a sound sensor may be out."""

    layout: Layout
    readings: Floats
    tolerance: float
    zeroed: bool  # a quiet sensor is known to read zero, so no background is fitted


def soundness(misfit: Floats, variance: Noise, span: Noise) -> Floats:
    """The odds that a reading is sound, against its being faulty and anywhere within `span`."""
    # Exponentials that underflow are many times slower.
    bell: Floats = np.exp(np.maximum(misfit**2 * (-0.5 / variance), -30))
    return bell * (span * (_ODDS_OF_SOUND / sqrt(2 * pi)) / np.sqrt(variance))


class Graph:
    """Arrays have a row for each source, and a column for each of its links. `others` is what its rivals explain."""

    def __init__(self, field: Field, sources: Sources, links: Indices, others: Floats, decay: float) -> None:
        self._field, self.links, self.others, self.decay = field, links, others, decay
        self.at, self._readings = field.layout.places[links], field.readings[links]
        ordered = np.sort(self._readings, axis=1)
        # Without the highest few, so that one wild reading does not make every fit look like a miracle.
        self._span = (ordered[:, -1 - links.shape[1] // 12] - ordered[:, 0])[:, None]
        self.sources = sources
        if field.zeroed:
            self.sources = replace(sources, background=np.zeros(len(sources)))

    def level(self) -> None:
        """Move each background to where most of the misfit lies. Faults read high more often than low."""
        self._lift(np.sort(self._misfit(self._own()), axis=1)[:, self.at.shape[1] * 2 // 5])

    def subtract(self, others: Floats) -> None:
        """Take what the rivals now explain off the readings, and so off the backgrounds that stood for it."""
        self._lift(np.sort(self.others - others, axis=1)[:, others.shape[1] // 2])
        self.others = others

    def step(self, noise: Noise, with_decay: bool = False) -> Floats:
        """One Gauss-Newton step for every source, with each reading weighted by the chance that it is sound.

        Returns for each source a better guess at the noise: what the step leaves on the sensors that seem sound.
        """
        sources = self.sources
        offset = (self.at - sources.place[:, None]) * (1 / self.decay)
        share = 1 / (1 + squared(offset))
        own = sources.energy[:, None] * share
        misfit, variance = self._misfit(own), self._variance(noise, own + self.others)
        odds = soundness(misfit, variance, self._span)
        sound = odds / (1 + odds)
        precision = sound / variance
        # A sensor that hears mostly rivals is left mostly to them, or neighbours would chase each other's errors.
        weight = precision * own / (own + self.others)

        pull = 2 * own * share * ~sources.known[:, None]
        slopes = np.empty((len(sources), 5 + with_decay, own.shape[1]))
        slopes[:, 0], slopes[:, 1], slopes[:, 2] = pull * offset.real, pull * offset.imag, share
        slopes[:, 3], slopes[:, 4] = not self._field.zeroed, misfit
        if with_decay:
            slopes[:, 5] = 2 * own * (1 - share)
        products = (slopes * weight[:, None]) @ slopes.transpose(0, 2, 1)
        solved = np.linalg.solve(products[:, :4, :4] * _DAMPING + _RIDGE, products[:, :4, 4:])
        change, stretch = solved[:, :, 0], 0.0
        if with_decay:
            # The one unknown that all share: its equation, once each source's own four are eliminated.
            slope, curvature = (products[:, 5, 4:] - (products[:, 5:, :4] @ solved)[:, 0]).sum(axis=0).tolist()
            stretch = min(max(slope / (curvature + 1e-9), -_LONGEST_STRETCH), _LONGEST_STRETCH)
            change = change - stretch * solved[:, :, 1]
        change = change * (_LONGEST_STEP / np.maximum(np.hypot(change[:, 0], change[:, 1]), _LONGEST_STEP))[:, None]
        self.sources = Sources(
            sources.place + self.decay * (change[:, 0] + 1j * change[:, 1]),
            np.maximum(sources.energy + change[:, 2], 0.3 * sources.energy + 1e-9),
            sources.background + change[:, 3],
            sources.known,
        )
        self.decay *= 1 + stretch
        left = (precision * noise**2 * misfit**2).sum(axis=1)
        return np.sqrt(left / np.maximum(sound.sum(axis=1) - 4, 0.5))  # type: ignore[no-any-return]

    def likelihood(self, noise: Noise) -> Floats:
        """Its logarithm, over that of every linked sensor being faulty."""
        own = self._own()
        odds = soundness(self._misfit(own), self._variance(noise, own + self.others), self._span)
        return np.log(1 + odds).sum(axis=1)  # type: ignore[no-any-return]

    def evidence(self, noise: Noise) -> Floats:
        """The logarithm of how much likelier the readings are with each source than with a background alone."""
        left, links = self._readings - self.others, self.at.shape[1]
        levels = np.sort(left, axis=1)[:, 1 : links * 2 // 3 : max(links // 10, 1)].T[:, :, None]
        without = left[None] if self._field.zeroed else left - levels
        odds = soundness(without, self._variance(noise, self.others), self._span)
        return self.likelihood(noise) - np.log(1 + odds).sum(axis=2).max(axis=0)  # type: ignore[no-any-return]

    def agreeing(self, noise: Noise) -> Flags:
        """The links whose readings are within three deviations of what is expected."""
        own = self._own()
        return self._misfit(own) ** 2 <= 9 * self._variance(noise, own + self.others)

    def _lift(self, change: Floats) -> None:
        if not self._field.zeroed:
            self.sources = replace(self.sources, background=self.sources.background + change)

    def _own(self) -> Floats:
        return self.sources.energy[:, None] * falloff(self.at - self.sources.place[:, None], self.decay)

    def _misfit(self, own: Floats) -> Floats:
        return self._readings - self.others - own - self.sources.background[:, None]

    def _variance(self, noise: Noise, signal: Floats) -> Floats:
        return noise**2 + (self._field.tolerance * signal) ** 2
