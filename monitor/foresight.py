"""The monitor as someone who has its model can run it: one sensor, a sample at a time, and one sample ahead.

It reaches the stealthy attacks through `lab`, as their `Shadow`.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from math import inf, isfinite, sqrt
from operator import mul

import numpy as np

from ..core.description import Lab
from ..core.errors import suggest
from .catalogue import LAB_DETECTORS, STANDARD_NAME, chosen
from .checks import Range, Stuck
from .conservation import Conservation, Ledger
from .model import HISTORY, Model, Parameters, SensorModel
from .observer import PATIENCE, STRAY, Observer
from .samples import RESTART, longest_gap
from .sequential import ResidualTest, RunningSum
from .witness import HEARD_EVERY, Heading, Witness

Values = Mapping[str, float]

# An honest sensor is a worry once its sums, or its mean residual, use this share of what its tests allow.
_WORRYING = 0.45
_MOST_LEAN = 2.0  # deviations
_LEAN_SAMPLES = 15  # at the least
# Of the way from where a reading, or a valve, first stood. A spoofed reading turns round more slowly.
_NEAR_A_BOUND, _SPOOFED_NEAR_A_BOUND, _NEAR_A_STOP = 0.85, 0.6, 0.8
_LEAST_PACE = 0.1  # deviations
_HOMEWARD_PACE = 0.55  # of the fastest that the tests allow, as the plant may pull the other way


class _Stepper(Observer):
    """The monitor's filter, fed plain numbers. Arrays of one would take five times as long."""

    def __init__(self, lab: Lab, name: str, model: SensorModel) -> None:
        super().__init__(lab, name, model)
        self._terms = list(zip(self._sampler.commanded, model.coefficients, lab.sensors[name].terms, strict=True))
        self._newest_weight, *self._older_weights = self._weights.tolist()
        self._commands, self._changes = deque([0.0] * HISTORY, HISTORY), deque([0.0] * HISTORY, HISTORY)
        self._drive = self._older_unrest = 0.0
        self._synchronous = lab.timing.synchronous
        self._earlier_drives: list[float] = []

    @property
    def strays(self) -> int:
        return self._state[-1]

    def step(self, values: Values, reading: float, steps: int, keep: bool) -> tuple[float, float]:
        """The expected reading, and its deviation. Unless told to `keep` the sample, it forgets it."""
        model, lookup = self._model, self._model.lookup(values)
        drives = [0.0, 0.0]
        for commanded, coefficient, term in self._terms:
            drives[commanded] += coefficient * term.evaluate(lookup)
        measured, command = (self._earlier_drives or drives) if self._synchronous else drives
        change = (measured + command - self._drive) ** 2
        walk, noise = self._variances(steps, self._older_unrest + self._newest_weight * change)
        delayed = self._commands[model.delay - 1] if model.delay else command
        before = self._state
        (expected,), _, (variance,) = self._filter([(reading, steps, delayed, measured, walk, noise)])
        if keep:
            self._drive, self._earlier_drives = measured + command, drives
            self._commands.appendleft(command)
            self._changes.appendleft(change)
            self._older_unrest = sum(map(mul, self._changes, self._older_weights))
        else:
            self._state = before
        return expected, sqrt(variance)


class Allowance:
    """What some residual tests still let through, of one sensor.

    Each residual is counted as `margin` deviations worse than it is, and that share of each threshold stays unused.
    """

    def __init__(self, tests: Iterable[tuple[type[ResidualTest], dict[str, float]]], margin: float) -> None:
        self._margin = margin
        # On either side of zero an increment is a straight line, so three residuals tell all about it.
        self._sums = [
            # An SPRT that restarts at another moment than ours is still never above this CUSUM.
            (RunningSum(max(test.floor, 0.0)), (1 - margin) * settings["threshold"], base, up - base, down - base)
            for test, settings in tests
            for base, up, down in (side.tolist() for side in test.increments(np.array([0.0, 1.0, -1.0]), settings))
        ]

    def add(self, residual: float) -> None:
        high, low = self._margin + residual, self._margin - residual
        for running, _, base, up, down in self._sums:
            running.totals((base + max(up * high, down * low),))

    def room(self, sign: int) -> float:
        """The largest next residual on that side."""
        most = inf
        for running, limit, base, up, down in self._sums:
            if (slope := up if sign > 0 else down) > 0:
                most = min(most, (limit - running.total - base) / slope)
        return max(most - self._margin, 0.0)

    @property
    def used(self) -> float:
        """The largest share of a limit that a sum has reached."""
        return max((running.total / limit for running, limit, *_ in self._sums), default=0.0)

    def lasting(self) -> float:
        """The largest residual that could go on for ever."""
        lines = [
            (limit if running.floor else 0.0, base, max(up, down)) for running, limit, base, up, down in self._sums
        ]
        return min(((limit - base) / slope for limit, base, slope in lines), default=inf)

    def largest_scale(self, shape: Sequence[float], scans_each: float) -> float:
        """The factor on a rising `shape` of residuals that takes the sums from zero to their limits at its end."""
        falling, most = np.array(shape[::-1]), inf
        for running, limit, base, up, down in self._sums:
            slope = max(up, down)
            base += slope * self._margin
            # A sum cannot go below zero, so small early residuals earn no credit: every last stretch must fit.
            counts = np.ones(1) if running.floor else np.arange(1, len(falling) + 1) * scans_each
            sizes = falling[:1] if running.floor else falling.cumsum() * scans_each
            most = min(most, float(((limit - base * counts) / (slope * sizes)).min()))
        return most


class _Leaning:
    """Follows an honest sensor's own tests."""

    def __init__(self, lab: Lab, model: Model, name: str, allowance: Allowance) -> None:
        self._name, self._allowance = name, allowance
        self._observer = _Stepper(lab, name, model.sensors[name])
        self._rate = min(model.sensors[name].gain, 1 / _LEAN_SAMPLES)
        self._lasting = min(allowance.lasting(), _MOST_LEAN)
        self._mean, self._begun, self._worried = 0.0, False, False

    def worries(self, values: Values, steps: int, wary: bool) -> bool:
        reading = values[self._name]
        expected, deviation = self._observer.step(values, reading, steps if self._begun else RESTART, keep=True)
        self._allowance.add(residual := (reading - expected) / deviation)
        self._mean += (residual - self._mean) * self._rate
        used = max(self._allowance.used, abs(self._mean) / self._lasting)
        self._worried = used > _WORRYING / (1 + self._worried + 2 * wary)
        self._begun = True
        return self._worried


def targeted(names: Iterable[str]) -> list[str]:
    """The detectors that these names stand for. Only the lab's own can be foreseen."""
    known = (STANDARD_NAME, *LAB_DETECTORS)
    for name in names:
        if name.strip().lower() not in known:
            raise ValueError(f"against: a stealthy attack cannot foresee {name!r}; {suggest(name, known)}")
    return [kind.name for kind in chosen(names)]


class Foresight:
    """How far one sensor can be spoofed unseen by the detectors named in `against`."""

    def __init__(self, lab: Lab, model: Model, name: str, against: Iterable[str], margin: float) -> None:
        learned: dict[str, Parameters] = {each: model.detectors[each] for each in targeted(against)}
        tests = [kind for kind in chosen(learned) if issubclass(kind, ResidualTest)]

        def allowance(of: str, margin: float = margin) -> Allowance:
            return Allowance([(test, learned[test.name][of]) for test in tests], margin)

        def bounds(of: str) -> tuple[float, float]:
            sensor = lab.sensors[of]
            low, high = sensor.safe if Range.name in learned else (-inf, inf)
            return max(sensor.ends[0], low + sensor.scale), min(sensor.ends[1], high - sensor.scale)

        own = model.sensors[name]
        self._name, self._margin = name, margin
        self._observer, self._allowance = _Stepper(lab, name, own), allowance(name)
        self._longest_gap = longest_gap(lab)
        self.largest_scale = self._allowance.largest_scale
        self.noise = sqrt(own.noise_variance)
        self.gain = own.gain
        self.bounds = bounds(name)
        self.restless = name in learned.get(Stuck.name, {})
        self._totals = [
            (Ledger(lab, each), each["weights"], (1 - margin) * each["threshold"])
            for each in learned.get(Conservation.name, {}).values()
            if name in each["weights"]
        ]
        self._guarded = bool(tests or self._totals)
        self._departures = [0.0] * len(self._totals)
        self._witnesses = [
            Witness(lab, model, other, name, allowance(other).lasting(), bounds(other))
            for other, described in lab.sensors.items()
            if tests and other != name and name in described.drivers
        ]
        # The controller's answer to a lie can take the plant to a bound, or to where the model no longer holds.
        # A switch has only the two states that the model was fitted on, but any other actuator can be wound far off.
        wound = {each: actuator for each, actuator in lab.actuators.items() if actuator.kind != "switch"}
        others = {each: sensor for each, sensor in lab.sensors.items() if each != name and margin}
        tested = [each for each, sensor in others.items() if tests and wound.keys() & set(sensor.drivers)]
        self._leanings = {each: _Leaning(lab, model, each, allowance(each, 0.0)) for each in tested}
        self._driven = {name, *(each for each in others if name in others[each].drivers)} if tests else set()
        self._headings = {
            each: Heading(bounds(each))
            for each, sensor in lab.sensors.items()
            if margin and sensor.rate and (each in self._driven or Range.name in learned)
        }
        self._valves = {each: Heading((0.0, wound[each].full)) for each in wound if wound[each].kind == "analogue"}
        self.pace = max(self._allowance.lasting() - margin, _LEAST_PACE)
        self._homeward_pace = _HOMEWARD_PACE * self.pace * sqrt(own.walk_variance)
        self._lies: Values = {}
        self._samples = 0
        self.largest_lie = inf
        self.uneasy = False

    def expect(self, values: Values, steps: int) -> tuple[float, float] | None:
        if not self._samples or steps > self._longest_gap:
            return None
        return self._observer.step(values, values[self._name], steps, keep=False)

    def follow(self, values: Values, steps: int, lies: Values, scans_left: float) -> None:
        reading = values[self._name]
        restart = not self._samples or steps > self._longest_gap
        expected, deviation = self._observer.step(values, reading, RESTART if restart else steps, keep=True)
        self._allowance.add((reading - expected) / deviation)
        self._departures = [
            ledger.add((sum(weight * values[name] for name, weight in weights.items()),), (steps,))[0]
            for ledger, weights, _ in self._totals
        ]
        if not self._samples % HEARD_EVERY:
            self.largest_lie = min(
                (each.largest_lie(values, lies, scans_left) for each in self._witnesses), default=inf
            )
        self._samples += 1
        self._lies = lies
        self.uneasy = isfinite(sum(values.values())) and self._worried(values, RESTART if restart else steps)

    def _worried(self, values: Values, steps: int) -> bool:
        lies = self._lies
        # Every heading and leaning must see every sample, so these are lists.
        stops = [each.nears_a_bound(values[name], _NEAR_A_STOP) for name, each in self._valves.items()]
        worries = [each.worries(values, steps, any(stops)) for name, each in self._leanings.items() if name not in lies]
        for name, heading in self._headings.items():
            near = heading.nears_a_bound(values[name], _SPOOFED_NEAR_A_BOUND if name in lies else _NEAR_A_BOUND)
            worries.append(near and (name not in lies or name in self._driven))
        return any(worries)

    def scans_home(self, lie: float) -> float:
        scans = abs(lie) / self._homeward_pace
        for (ledger, weights, limit), departure in zip(self._totals, self._departures, strict=True):
            # The total's mark has crept after the lies, and has to creep back.
            crept = sum(weight * self._lies.get(name, 0.0) for name, weight in weights.items()) - departure
            scans = max(scans, (abs(crept) - limit / 2) / ledger.creep)
        return scans

    def room(self, sign: int) -> float:
        room = self._allowance.room(sign)
        # A filter that loses patience jumps to the reading, and the monitor's might do so a sample after ours.
        if self._guarded and self._observer.strays > PATIENCE / 4:
            return min(room, STRAY * (1 - self._margin) - self._margin)
        return room

    def headroom(self, sign: int) -> float:
        most = inf
        for (_, weights, limit), departure in zip(self._totals, self._departures, strict=True):
            weight = sign * weights[self._name]
            most = min(most, limit / abs(weight) - departure / weight)
        return most
