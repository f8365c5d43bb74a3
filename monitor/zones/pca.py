"""Zone PCA: Hotelling's T² and the squared residual Q, for each zone and for all together."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..averaged import Averager, Samples, check_enough, stored
from ..detector import Channel
from ..evidence import Floats
from ..model import Parameters
from ..readings import Readings, Signals
from ..wording import listed
from .base import Verdict, ZoneDetector, place, widening, zones_of

SPAN = 10  # samples over which a balance's change is set beside the means of its flows
KEPT_VARIANCE = 0.999  # Q is then left with the relations that hold tightly, such as the balances
_BEYOND = 1.3  # times the highest value in normal running
_FOLDS = 4
_FEWEST_SAMPLES = 50
_LEAST_LIMIT = 1e-4
_GATHER = 3  # samples of evidence on which of several zones to blame


class _Features:
    """Each signal's mean over the span, then each balance's change. Without balances, the span is one sample."""

    def __init__(self, signals: Signals) -> None:
        self._balances = [number for number, info in enumerate(signals.values()) if info.integrates]
        self.signal = np.array([*range(len(signals)), *self._balances])  # of each feature
        self.span = SPAN if self._balances else 0
        zones = zones_of(signals)
        self.views = {place(zone): np.flatnonzero(np.isin(self.signal, own)) for zone, own in zones.items()}
        if len(zones) > 1:
            self.views["all zones"] = np.arange(len(self.signal))

    def of(self, samples: Samples) -> Floats:
        """By sample and feature, for all but the first `span` samples. NaN is missing."""
        values = samples.gapped
        if not self.span:
            return values
        if len(values) <= self.span:
            return np.empty((0, len(self.signal)))
        windows = sliding_window_view(values, self.span + 1, axis=0)
        change = (windows[:, :, -1] - windows[:, :, 0])[:, self._balances]
        return np.hstack((windows.mean(axis=2), change))


def _fastest(samples: Samples) -> Floats:
    """Each signal's largest change from one sample to the next."""
    return np.asarray(np.nan_to_num(np.abs(np.diff(samples.gapped, axis=0))).max(axis=0, initial=0.0))


class Components(NamedTuple):
    """Of one zone, or of all."""

    axes: Floats  # by feature and component, the strongest first
    variances: Floats
    kept: int

    @classmethod
    def of(cls, features: Floats) -> "Components":
        variances, axes = np.linalg.eigh(features.T @ features / len(features))
        variances, axes = variances[::-1].clip(_LEAST_LIMIT), axes[:, ::-1]
        kept = int(np.searchsorted(variances.cumsum() / variances.sum(), KEPT_VARIANCE)) + 1
        return cls(axes, variances, kept)

    def completed(self, features: Floats) -> Floats:
        """What is missing gets its likeliest value, given the rest."""
        if not (missing := np.isnan(features)).any():
            return features
        features, covariance = np.where(missing, 0.0, features), self.axes * self.variances @ self.axes.T
        patterns, which = np.unique(missing, axis=0, return_inverse=True)
        for number, gone in enumerate(patterns):
            rows, known = which.ravel() == number, ~gone
            weights = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, gone)])
            features[np.ix_(rows, gone)] = features[np.ix_(rows, known)] @ weights
        return features

    def statistics(self, features: Floats) -> Floats:
        """T² and Q, by sample."""
        squares, kept = (self.completed(features) @ self.axes) ** 2, self.kept
        return np.array([squares[:, :kept] @ (1 / self.variances[:kept]), squares[:, kept:].sum(axis=1)])


class View(NamedTuple):
    columns: NDArray[np.intp]  # its features
    components: Components
    limits: Floats  # of T² and Q

    def scores(self, features: Floats) -> Floats:
        return self.components.statistics(features[:, self.columns]) / self.limits[:, None]


class ZonePca(ZoneDetector):
    name = "zone-pca"

    @classmethod
    def learn(cls, signals: Signals, normal: Readings) -> Parameters:
        scaling, maker = Averager.learn(list(signals), normal), _Features(signals)
        stretches = Averager(scaling).stretches(normal)
        features = np.vstack([np.empty((0, len(maker.signal))), *map(maker.of, stretches)])
        whole = features[~np.isnan(features).any(axis=1)]
        check_enough(cls.name, len(whole), _FEWEST_SAMPLES, "samples with no value missing")
        centre, scale = whole.mean(axis=0), np.where(np.ptp(whole, axis=0) > 1e-9, whole.std(axis=0), 1.0)
        whole, views = (whole - centre) / scale, {}
        for title, columns in maker.views.items():
            own = whole[:, columns]
            components = Components.of(own)
            # The limits come from rows that the components have not seen, in turns that each span the recording.
            fold = np.arange(len(own)) * _FOLDS**2 // len(own) % _FOLDS
            peaks = [
                Components.of(own[fold != n])._replace(kept=components.kept).statistics(own[fold == n]).max(axis=1)
                for n in range(_FOLDS)
            ]
            limits = (np.max(peaks, axis=0) * _BEYOND * widening(len(own))).clip(_LEAST_LIMIT)
            axes, variances, kept = components
            views[title] = {
                "axes": axes.tolist(),
                "variances": variances.tolist(),
                "kept": kept,
                "limits": limits.tolist(),
            }
        return {
            "samples": scaling,
            "centre": centre.tolist(),
            "scale": scale.tolist(),
            "views": views,
            "fastest": np.max([_fastest(each) for each in stretches], axis=0).tolist(),
        }

    def _load(self, signals: Signals, parameters: Parameters) -> None:
        super()._load(signals, parameters)
        self._maker = maker = _Features(self._signals)
        self._centre, self._scale = (stored(parameters[key], len(maker.signal)) for key in ("centre", "scale"))
        rounding = self._rounding[maker.signal] / self._scale / 2
        self._jumps = (_BEYOND * stored(parameters["fastest"], len(self._names)) + self._rounding).clip(_LEAST_LIMIT)
        self.views: dict[str, View] = {}
        for title, columns in maker.views.items():
            own, size = parameters["views"][title], len(columns)
            components = Components(stored(own["axes"], size, size), stored(own["variances"], size), int(own["kept"]))
            if min(components.variances.min(), *own["limits"]) <= 0:
                raise ValueError("not above 0")
            slack = components.statistics(np.diag(rounding[columns])).sum(axis=1)
            self.views[title] = View(columns, components, (stored(own["limits"], 2) ** 0.5 + slack**0.5) ** 2)
        self.joint = [*self.views.values()][-1]

    def _restart(self) -> None:
        super()._restart()
        shape = (self._maker.span, len(self._names))
        self._before = Samples(np.zeros(shape), np.ones(shape, bool))

    def features(self, readings: Readings) -> tuple[Floats, Floats]:
        """For a plot: the times of the samples in these rows, and what the `views` score."""
        times, features = [np.empty(0)], [np.empty((0, len(self._centre)))]
        readings = self.averager.bridged(readings)
        for piece, ends, samples in self.averager.pieces(readings):
            if readings.breaks[piece.start]:
                self._restart()
            if samples:
                times.append(readings.time[ends])
                features.append(self._standardised(samples))
        return np.concatenate(times), np.vstack(features)

    def _standardised(self, samples: Samples) -> Floats:
        recent = self._recent = self._before.then(samples)
        self._before = recent.part(len(samples.values))
        return (self._maker.of(recent) - self._centre) / self._scale

    def _measure(self, samples: Samples) -> Floats:
        self._features = self._standardised(samples)
        self._scores = np.array([view.scores(self._features) for view in self.views.values()])
        by_view = self._scores.max(axis=1)
        return np.asarray(np.maximum(by_view[: len(self._zones)], by_view[-1]))

    def _decide(self, sample: int, loud: int) -> Verdict | None:
        if len(self._zones) > 1 and loud < _GATHER:
            return None
        # No actuator can make a balance jump, as a false reading does, or the start of a replay.
        jumps = _fastest(self._recent.part(sample, sample + self._maker.span + 1)) / self._jumps
        jumps *= [each.integrates for each in self._infos]
        if jumps.max() >= 1:
            return self._shown_by(jumper := int(jumps.argmax()), f"{self._names[jumper]} has jumped")
        witness = self._witness(self._features[sample])
        name, info = self._names[witness], self._infos[witness]
        over = [
            f"{statistic} of {title}"
            for title, scores in zip(self.views, self._scores[:, :, sample], strict=True)
            for statistic, score in zip(("T²", "Q"), scores, strict=True)
            if score >= 1
        ]
        words = f"{name} fits the other signals least ({listed(over)} over the limit)"
        movers = [each for each in info.moved_by if each in self._signals and self._signals[each].zone != info.zone]
        if len(zones := {self._signals[each].zone for each in movers}) != 1:
            return self._shown_by(witness, words)
        # Replayed readings look normal, so a capture shows in the balances that the zone's actuators move elsewhere.
        zone = zones.pop()
        return Verdict(
            Channel(None, zone),
            f"{place(zone)} may be captured: {words}, and is moved by its {listed(movers)}. Or else {name} is false",
        )

    def _witness(self, features: Floats) -> int:
        """The signal that, set free, brings the sample nearest to normal: its reconstruction-based contribution."""
        axes, variances, _ = self.joint.components
        precision = axes / variances @ axes.T
        pull = precision @ self.joint.components.completed(features[None])[0]
        gains = []
        for signal in range(len(self._names)):
            own = np.flatnonzero(self._maker.signal == signal)
            gains.append(pull[own] @ np.linalg.solve(precision[np.ix_(own, own)], pull[own]))
        return int(np.argmax(gains))
