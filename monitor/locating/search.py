"""One search of a snapshot: start sources at peaks, fit them, verify them, and look again at what is left."""

from dataclasses import dataclass

import numpy as np

from .graph import RIVALS, Field, Graph, Sources, soundness
from .layout import AROUND, Flags, Floats, Indices, Places, falloff

_LINKS = 32  # where the decay length is no more than the spacing
THRESHOLD_IN_NOISE = 10.0
# Logarithms of likelihood ratios: to be tried with the rest, to be reported, and to stand as a pair.
_EVIDENCE_TO_JOIN, _LEAST_EVIDENCE, _EVIDENCE_TO_SPLIT = 3.0, 12.0, 16.0
_ROUNDS, _LENIENT_ROUNDS, _LENIENCY = 6, 2, 0.4
_STARTS = 5
_TRIALS, _LEAST_TRIALS = 4, 24  # in a round: for each area that one source's links cover, and in all
_JOINT_STEPS, _SETTLING_STEPS = 6, 4
# A new source is far from fitting, so its noise starts at this share of its energy, and cools.
_COOLING = np.geomspace(0.2, 0.03, 6)
_NOISE_ON_JOINING = 0.04
# In decay lengths.
_TWINS_WITHIN, _HALVES_WITHIN, _COMPANIONS_WITHIN, _MOVED = 1.2, 3.5, 6.0, 0.2
# A search keeps the decay length within this factor of its first guess.
_MOST_STRETCH = 1.6
# With more sensors, those that read low are passed over, and most peaks get one start.
_FEW_SENSORS = 1000
# With fewer sensors, one source covers them all, and the noise is only a rough guess.
TINY, _TINY_THRESHOLD_IN_NOISE, _TINY_WIDEST = 16, 30.0, 2.5
_AGREEING_EACH, _AGREEING_SHARE = 4, 0.7


@dataclass(frozen=True)
class Settings:
    """In the units of the places and readings. What is left at None is estimated."""

    decay: float | None = None
    noise: float | None = None
    threshold: float | None = None
    spacing: float | None = None
    tolerance: float = 0.015
    zeroed: bool = False


def _lift(around: Floats) -> Floats:
    """A source lifts all the sensors around it, and a fault lifts one: so a low rank among them ignores faults."""
    ordered = np.sort(around, axis=1)
    return (ordered[:, 2] + ordered[:, 3]) / 2


class Peaks:
    """The sensors near which a source could be, with their neighbours."""

    def __init__(self, field: Field, threshold: float) -> None:
        layout, readings = field.layout, field.readings
        self.few = len(readings) < _FEW_SENSORS
        quiet = -np.inf if self.few else np.sort(readings[layout.sample])[len(layout.sample) // 5]
        raised = np.flatnonzero(readings > quiet + 0.8 * threshold)
        around = layout.nearest(layout.places[raised], AROUND)
        lifted = _lift(readings[around]) > quiet + 0.3 * threshold
        self.sensors, self.around, self._count = raised[lifted], around[lifted], len(readings)

    def of(self, rows: Indices, left: Floats, thorough: bool) -> tuple[Indices, Floats]:
        """Given what is still unexplained at these `rows` of `around`, the sensors where it peaks, and the lift."""
        lift, everywhere = _lift(left), np.full(self._count, -np.inf)
        everywhere[self.sensors[rows]] = lift
        peak = lift >= everywhere[self.around[rows, : _STARTS if thorough else AROUND]].max(axis=1)
        if self.few:
            peak |= left[:, 0] >= left[:, :_STARTS].max(axis=1)
        return self.sensors[rows[peak]], lift[peak]


class Search:
    """`decay` and `noise` are first guesses, which it improves unless they are `given`."""

    def __init__(
        self,
        field: Field,
        peaks: Peaks,
        given: Settings,
        spacing: float,
        decay: float,
        noise: float,
        known: Places,
        likely: Places,
    ) -> None:
        self._field, self._peaks, self._given, self._spacing = field, peaks, given, spacing
        self.decay = self._first_decay = decay
        self.noise = noise
        self._link_count = int(_LINKS * min(max(decay / spacing, 1), 4) ** 2)
        self.confidence, self._merit = np.zeros(0), 0.0
        self._explained = np.zeros(len(field.readings), bool)
        self.sources = self._seeded(known, known=True) + self._seeded(likely, known=False)
        self._run()

    @property
    def threshold(self) -> float:
        return self._given.threshold or THRESHOLD_IN_NOISE * self.noise

    def score(self, span: float) -> float:
        """How likely the outcome makes all the readings, less what its sources cost. It compares searches."""
        places, readings = self._field.layout.places, self._field.readings
        signal = self.sources.arriving(places[:, None], self.decay)[:, 0]
        misfit = readings - signal
        if len(self.sources):
            misfit -= self.sources.background[self.sources.nearest(places, 1)[:, 0]]
        else:
            misfit -= np.quantile(readings, 0.3)
        odds = soundness(misfit, self.noise**2 + (self._field.tolerance * signal) ** 2, span)
        return float(np.log1p(odds).sum()) - _LEAST_EVIDENCE * len(self.sources)

    def _seeded(self, places: Places, known: bool) -> Sources:
        around = self._field.layout.nearest(places, AROUND)
        implied = self._field.readings[around] / falloff(self._at(around) - places[:, None], self.decay)
        return Sources.at(places, np.maximum(_lift(implied), self.noise), np.zeros(len(places)), known)

    def _run(self) -> None:
        lenient, best, best_merit = (
            False,
            (self.sources[self.sources.known], self.confidence, self.decay, self.noise),
            -np.inf,
        )
        few = self._peaks.few
        for number in range(_ROUNDS):
            thorough, before = number > 0 or few, self.sources
            self.sources = self._distinct(before + self._trials(thorough))
            # While sources are missing the noise seems high, and those that are there get the benefit of the doubt.
            early = number < (_LENIENT_ROUNDS if few else 1)
            if len(self.sources) > len(before) or not number or lenient:
                self._verify(_LENIENCY if early and few else 1.0, hasty=not thorough)
            lenient = early and len(self.sources) > 0
            # Trials on faults can drag down what had stood, so the best round is kept.
            if not lenient and self._merit > best_merit:
                best, best_merit = (self.sources, self.confidence, self.decay, self.noise), self._merit
            unchanged = len(before) == len(self.sources) and (
                not len(before)
                or abs(self.sources.place[self.sources.nearest(before.place, 1)[:, 0]] - before.place).max()
                < _MOVED * self.decay
            )
            if thorough and unchanged and not lenient:
                break
        self.sources, self.confidence, self.decay, self.noise = best

    def _trials(self, thorough: bool) -> Sources:
        """A source for each peak of what is unexplained, fitted on its own. The likeliest come first."""
        # A large field is not searched again where a source explains it.
        readings, rows = self._field.readings, np.flatnonzero(self._peaks.few | ~self._explained[self._peaks.sensors])
        around = self._peaks.around[rows]
        left = readings[around] - self.sources.arriving(self._at(around), self.decay)
        peaks, lift = self._peaks.of(rows, left, thorough)
        if len(self.sources) and not self._peaks.few:
            # Most are only ripples on a background that is known by now, and linking them would take longest of all.
            background = self.sources.background[self.sources.nearest(self._at(peaks), 1)[:, 0]]
            above = lift > background + 0.15 * self.threshold
            peaks, lift = peaks[above], lift[above]
        links = self._links(self._at(peaks))
        others = self.sources.arriving(self._at(links), self.decay)
        low = np.sort(readings[links] - others, axis=1)[:, links.shape[1] // 6] * (not self._field.zeroed)
        tiny = len(readings) < TINY and not self._given.noise
        if tiny:
            # A low rank among all the sensors says nothing of how high a peak is.
            lift = readings[peaks] - others[:, 0]
        clear = lift - low > self.threshold * (0.075 if self._peaks.few else 0.3)
        # Where signals carry far, a hill has many peaks. The clearest will do, as the next round looks again.
        clear[np.argsort(low - lift)[max(_TRIALS * len(readings) // self._link_count, _LEAST_TRIALS) :]] = False
        if not clear.any():
            return self.sources[np.zeros(0, np.intp)]
        links, others, lift, low = links[clear], others[clear], lift[clear], low[clear]

        at = self._at(links)
        ranks = (0 if tiny else AROUND * 2 // 3, -3)
        inner, outer = (falloff(at[:, rank] - at[:, 0], self.decay) for rank in ranks)
        energy = (lift - low) / np.maximum(inner - outer * (not self._field.zeroed), 0.05)
        graph, best, noise = self._best_of(
            at[:, : _STARTS if thorough or len(at) < _LEAST_TRIALS else 1], energy, low - energy * outer, links, others
        )
        evidence = graph.evidence(noise)[best]
        order = np.argsort(-evidence)
        found = graph.sources[best[order]]
        proof, faintest = (_EVIDENCE_TO_JOIN, 0.5) if self._peaks.few else (2 * _EVIDENCE_TO_JOIN, 1)
        return found[(evidence[order] > proof) & (found.energy > faintest * self.threshold)]

    def _best_of(
        self, starts: Places, energy: Floats, background: Floats, links: Indices, others: Floats
    ) -> tuple[Graph, Indices, Floats]:
        """Fits a source from each of `starts`. Gives the graph, the best of each row, and the noise cooled to."""
        rows = np.arange(len(starts)).repeat(starts.shape[1])
        sources = Sources.at(starts.ravel(), energy[rows], background[rows])
        graph = Graph(self._field, sources, links[rows], others[rows], self.decay)
        for share in _COOLING:
            graph.step(np.maximum(share * sources.energy, self._given.noise or 0)[:, None])
        noise = np.maximum(_COOLING[-1] * sources.energy, self.noise)[:, None]
        best = graph.likelihood(noise).reshape(starts.shape).argmax(axis=1) + starts.shape[1] * np.arange(len(starts))
        return graph, best, noise

    def _verify(self, strictness: float, hasty: bool) -> None:
        """Fit all sources together, drop those that the readings do not bear out, and refit until all stand.

        A `hasty` fit is made only once, as the next round will verify what it leaves.
        """
        self._explained[:] = False
        noise, settled = self.noise, False
        if len(self.sources):
            noise = max(noise, _NOISE_ON_JOINING * float(np.median(self.sources.energy)))
        while count := len(self.sources):
            rivals = self.sources.nearest(self.sources.place, RIVALS + 1)[:, 1:]
            steps = _SETTLING_STEPS if settled and not self._peaks.few else _JOINT_STEPS
            graph, noise = self._fit_together(rivals, noise, steps)
            sources, evidence = graph.sources, np.where(graph.sources.known, np.inf, graph.evidence(noise))
            outside = abs(graph.at - sources.place[:, None]).min(axis=1) > 2 * max(self._spacing, self.decay)
            faint = sources.energy < (self._given.threshold or THRESHOLD_IN_NOISE * noise) * strictness
            weak = (evidence < _LEAST_EVIDENCE * strictness) | faint | outside
            if graph.at.shape[1] < TINY and not self._given.noise:
                weak |= self._overfitted(graph, noise, strictness)
            weak &= ~sources.known
            # One bad source spoils the evidence of those beside it, so of such a group only the weakest goes.
            beside = abs(sources.place[rivals] - sources.place[:, None]) < _COMPANIONS_WITHIN * self.decay
            weak &= ~(beside & weak[rivals] & (evidence[rivals] < evidence[:, None])).any(axis=1)
            order = np.argsort(-evidence)
            self.sources = self._distinct(sources[order[~weak[order]]])
            if hasty and len(self.sources):
                self.noise = noise
                self._explained[graph.links[graph.agreeing(noise) & ~weak[:, None]]] = True
                return
            if settled and len(self.sources) == count:
                self.sources = self._merged(noise)
                if len(self.sources) == count:
                    agreeing = graph.agreeing(noise)
                    self._explained[graph.links[agreeing]] = True
                    self.noise, self.confidence = noise, agreeing.mean(axis=1)[order]
                    self._merit = float((evidence[~sources.known] - _EVIDENCE_TO_SPLIT / 2).sum())
                    return
            settled = True
        self.confidence, self._merit, self.decay = np.zeros(0), 0.0, self._first_decay

    def _overfitted(self, graph: Graph, noise: float, strictness: float) -> Flags:
        """In a tiny field, sources can fit a few readings exactly, and the noise then seems to be nothing."""
        needed = max(_AGREEING_EACH * (len(graph.sources) + 1), _AGREEING_SHARE * graph.at.shape[1])
        # A hill that is wider than the field is only a slope.
        too_wide = not self._given.decay and graph.decay > _TINY_WIDEST * self._spacing
        faint = graph.sources.energy < _TINY_THRESHOLD_IN_NOISE * noise * strictness
        unproven: Flags = graph.agreeing(noise).sum(axis=1) < needed * strictness
        return unproven | faint | too_wide

    def _fit_together(self, rivals: Indices, noise: float, steps: int) -> tuple[Graph, float]:
        links = self._links(self.sources.place)
        others = self.sources.arriving(self._at(links), self.decay, rivals)
        graph = Graph(self._field, self.sources, links, others, self.decay)
        graph.level()
        least = self._given.noise or 1e-3 * float(np.median(self.sources.energy))
        for step in range(steps):
            scatter = np.sort(graph.step(noise, with_decay=step > 0 and not self._given.decay))[len(links) // 2]
            graph.decay = min(max(graph.decay, self._first_decay / _MOST_STRETCH), self._first_decay * _MOST_STRETCH)
            graph.subtract(graph.sources.arriving(graph.at, graph.decay, rivals))
            # Until the last steps it is pressed down, as too wide a noise takes faults for sound, and stays wide.
            wanted = self._given.noise or float(scatter) * (0.85 if step < steps - 2 else 1)
            noise = max(wanted, least, noise / 2)
        self.decay = graph.decay
        return graph, noise

    def _merged(self, noise: float) -> Sources:
        """Faults can split a source in two. Where one does nearly as well as a pair, it takes their place."""
        sources = self.sources
        if len(sources) < 2:
            return sources
        partner = sources.nearest(sources.place, 2)[:, 1]
        close = abs(sources.place[partner] - sources.place) < _HALVES_WITHIN * self.decay
        lesser = np.flatnonzero(
            close & (sources.energy < sources.energy[partner]) & ~sources.known & ~sources.known[partner]
        )
        lesser = lesser[np.unique(partner[lesser], return_index=True)[1]]
        lesser = lesser[~np.isin(lesser, partner[lesser])]
        if not len(lesser):
            return sources
        pairs = np.stack((partner[lesser], lesser), axis=1)
        energy = sources.energy[pairs].sum(axis=1)
        centre = (sources.place[pairs] * sources.energy[pairs]).sum(axis=1) / energy
        links, greater = self._links(centre), sources[pairs[:, 0]]
        at, near = self._at(links), sources.nearest(centre, RIVALS + 2)
        rest = np.maximum(sources.arriving(at, self.decay, near) - sources.arriving(at, self.decay, pairs), 0)
        both = Graph(self._field, greater, links, rest + sources.arriving(at, self.decay, pairs[:, 1:]), self.decay)
        both.step(noise)
        starts = np.column_stack((centre, greater.place, at[:, :_STARTS]))
        trial, best, _ = self._best_of(starts, energy, greater.background, links, rest)
        one = Graph(self._field, trial.sources[best], links, rest, self.decay)
        for factor in (2, 1.5, 1):
            one.step(factor * noise)
        enough = one.likelihood(noise) > both.likelihood(noise) - _EVIDENCE_TO_SPLIT
        return sources[~np.isin(np.arange(len(sources)), pairs[enough])] + one.sources[enough]

    def _distinct(self, sources: Sources) -> Sources:
        """Of sources that all but coincide, the first."""
        near = sources.nearest(sources.place, AROUND)
        apart = _TWINS_WITHIN * self.decay * np.where(sources.known[near], 0.5, 1)
        twin: Flags = abs(sources.place[near] - sources.place[:, None]) < apart
        return sources[sources.known | ~(twin & (near < np.arange(len(sources))[:, None])).any(axis=1)]

    def _links(self, places: Places) -> Indices:
        return self._field.layout.nearest(places, self._link_count)

    def _at(self, sensors: Indices) -> Places:
        return self._field.layout.places[sensors]
