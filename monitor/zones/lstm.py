"""Zone LSTM: each zone's sensors are predicted from the PLC's commands, and scored over the last 50 samples."""

from typing import NamedTuple

import numpy as np

from ...core.errors import LabError
from ..averaged import Averager, Samples, check_enough, ml_extra, stored
from ..detector import Channel
from ..evidence import Floats
from ..model import Parameters
from ..readings import Readings, Signals
from ..wording import listed
from .base import Verdict, ZoneDetector, place, widening, zones_of
from .network import WINDOW, Lesson, Network, State, misfit

_WARM_UP = 5  # samples after a break that are not scored
_HISTORY = 2 * WINDOW
_BEYOND = 1.8  # times the highest misfit in normal running
_LEAST_LIMIT = 0.5  # in usual steps
_FEWEST_SEQUENCES = 20
_TURNS, _HELD_OUT_EVERY, _LONGEST_TURN = 4, 4, 400
_CALIBRATION_SAMPLES = 20_000
# Samples over the limit before a forced actuator may be named, and before the search for one is given up.
_GATHER, _PATIENCE = 4, 12
_EXPLAINED = 0.2  # the share of a zone's squared misfit that a supposed command may leave
_AS_GOOD = 0.1  # and the further share that another may leave, and still be a suspect


def _roles(signals: Signals) -> tuple[list[int], dict[int | None, list[int]]]:
    """The numbers of all commands, and of each zone's sensors."""
    commands = [number for number, info in enumerate(signals.values()) if info.actuator]
    sensors = {zone: [each for each in own if each not in commands] for zone, own in zones_of(signals).items()}
    return commands, {zone: own for zone, own in sensors.items() if own}


class _Watch:
    """One zone's network, and its errors so far."""

    def __init__(self, sensors: list[int], commands: list[int], parameters: Parameters) -> None:
        self.sensors, self._commands = sensors, commands
        self._network = Network(parameters["weights"], len(commands or sensors), len(sensors))
        self.steps, self.limits = (stored(parameters[key], len(sensors)) for key in ("steps", "limits"))
        if min(*self.steps, *self.limits) <= 0:
            raise ValueError("not above 0")
        self.restart()

    def restart(self) -> None:
        self._state: State | None = None
        self._errors = np.zeros((WINDOW - 1, len(self.sensors)))

    def scores(self, samples: Samples) -> Floats:
        """By sample and sensor. The first of `samples` is the last that was scored."""
        drive, levels, change, weight = Lesson.of(samples, self.sensors, self._commands)
        predicted, self._state = self._network.predict(drive, levels, self._state)
        errors = np.vstack((self._errors, (change / self.steps - predicted) * weight))
        self._errors = errors[1 - WINDOW :]
        return misfit(errors) / self.limits

    def left_by(self, samples: Samples, forced: list[tuple[int, float]]) -> Floats:
        """For each command and value, the share of the misfit that is left had it been forced, from the best moment.

        It is 1 for those that do no better than to suppose a jump in the readings, which no actuator can make.
        """
        drive, levels, change, weight = Lesson.of(samples, self.sensors, self._commands)
        onsets = np.arange(len(drive))[-WINDOW:-1]
        drives = np.tile(drive[:, None, None], (1, len(forced) + 1, len(onsets), 1))
        for number, (command, value) in enumerate(forced, 1):
            drives[:, number, :, self._commands.index(command)][np.arange(len(drive))[:, None] >= onsets] = value
        levels = np.broadcast_to(levels[:, None, None], (*drives.shape[:-1], len(self.sensors)))
        errors = (change / self.steps)[:, None, None] - self._network.predict(drives, levels)[0]
        errors = np.concatenate((np.zeros((WINDOW, *errors.shape[1:])), errors * weight[:, None, None]))
        # A jump may be spread over two samples.
        lag = np.arange(len(errors))[:, None] - (WINDOW + onsets)
        jumps = errors[:, :1] * ((lag < 0) | (lag > 1))[:, None, :, None]
        misfits = misfit(np.concatenate((errors, jumps), axis=1)[-WINDOW:])[0]
        whole, *left, jump = ((misfits / self.limits) ** 2).sum(axis=-1).min(axis=-1)
        return np.where(np.less(left, jump), np.divide(left, max(whole, 1e-12)), 1.0)


class _Suspect(NamedTuple):
    left: float
    command: int
    high: bool
    witness: int  # the sensor that it explains


class ZoneLstm(ZoneDetector):
    name = "zone-lstm"

    @classmethod
    def learn(cls, signals: Signals, normal: Readings) -> Parameters:
        with ml_extra(f"fitting {cls.name}"):
            from .training import LENGTH, train

        commands, zones = _roles(signals)
        if not zones:
            raise LabError(f"{cls.name} has no sensor to predict; fit it on more than commands")
        scaling = Averager.learn(list(signals), normal)
        stretches = [each for each in Averager(scaling).stretches(normal) if len(each.values) > LENGTH]
        stretch = np.repeat(np.arange(len(stretches)), [len(each.values) - 1 for each in stretches])
        # Turns of the recording are held out, so that the limits also cover what the network has not seen.
        turn = max(min(len(stretch) // _TURNS, _LONGEST_TURN), 1)
        held_out = np.arange(len(stretch)) // turn % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
        joins = np.cumsum(held_out | (np.diff(stretch, prepend=0) > 0))
        starts = np.flatnonzero(joins[LENGTH:] == joins[:-LENGTH]) + 1
        check_enough(cls.name, len(starts), _FEWEST_SEQUENCES, f"runs of {LENGTH} samples without a gap")
        learned = []
        for sensors in zones.values():
            lessons = [Lesson.of(each, sensors, commands) for each in stretches]
            lesson = Lesson(*map(np.vstack, zip(*lessons, strict=True)))
            steps = np.sqrt(np.mean((lesson.change * lesson.weight) ** 2, axis=0))
            steps[steps < 1e-9] = 1.0
            weights = train(lesson._replace(change=lesson.change / steps), starts)
            own = {"weights": weights, "steps": steps.tolist(), "limits": [1.0] * len(sensors)}
            peaks = _peaks(_Watch(sensors, commands, own), stretches)
            learned.append(own | {"limits": (peaks * _BEYOND * widening(len(stretch))).clip(_LEAST_LIMIT).tolist()})
        values = np.vstack([each.values[:, commands] for each in stretches])
        return {"samples": scaling, "zones": learned, "ranges": [values.min(0).tolist(), values.max(0).tolist()]}

    def _load(self, signals: Signals, parameters: Parameters) -> None:
        super()._load(signals, parameters)
        self._commands, zones = _roles(self._signals)
        self._watches = {
            zone: _Watch(sensors, self._commands, own)
            for (zone, sensors), own in zip(zones.items(), parameters["zones"], strict=True)
        }
        for watch in self._watches.values():
            watch.limits += self._rounding[watch.sensors] / watch.steps
        ranges = stored(parameters["ranges"], 2, len(self._commands)).T.tolist()
        self._ranges = {each: ends for each, ends in zip(self._commands, ranges, strict=True) if ends[0] < ends[1]}

    def _restart(self) -> None:
        super()._restart()
        self._recent: Samples | None = None
        self._age = 0
        for watch in self._watches.values():
            watch.restart()

    def _measure(self, samples: Samples) -> Floats:
        samples = _warming(samples, self._age)
        self._age += len(samples.values)
        before = self._recent.part(-_HISTORY) if self._recent else samples.part(0, 1)
        self._recent, self._first = before.then(samples), len(before.values)
        self._scores = np.zeros(samples.values.shape)
        for watch in self._watches.values():
            self._scores[:, watch.sensors] = watch.scores(self._recent.part(self._first - 1))
        return np.array([self._scores[:, own].max(axis=1) for own in self._zones.values()])

    def _decide(self, sample: int, loud: int) -> Verdict | None:
        scores = self._scores[sample]
        if len(self._zones) > 1 and self._ranges:
            if loud < _GATHER:
                return None
            if suspects := self._suspects(sample):
                return self._forced(suspects)
            if loud < _PATIENCE:
                return None
        worst = int(scores.argmax())
        words = f"{self._names[worst]} has left its predicted course in the last {WINDOW} samples"
        if len(self._zones) > 1 and self._ranges:
            words += ", and no forced actuator in another zone would explain it"
        return self._shown_by(worst, words)

    def _suspects(self, sample: int) -> list[_Suspect]:
        """The forced commands that would explain what another zone shows, the best first."""
        assert self._recent
        stop, suspects = self._first + sample + 1, []
        recent = self._recent.part(max(stop - _HISTORY, 0), stop)
        for zone, watch in self._watches.items():
            witness = max(watch.sensors, key=self._scores[sample].__getitem__)
            movers = self._infos[witness].moved_by
            forced = [
                (command, value)
                for command, ends in self._ranges.items()
                if self._infos[command].zone != zone and (not movers or self._names[command] in movers)
                for value in ends
            ]
            if forced and self._scores[sample, witness] >= 1:
                suspects += [
                    _Suspect(left, command, value == self._ranges[command][1], witness)
                    for (command, value), left in zip(forced, watch.left_by(recent, forced).tolist(), strict=True)
                ]
        best = min(suspects, default=None)
        if best is None or best.left > _EXPLAINED:
            return []
        return sorted(each for each in suspects if each.witness == best.witness and each.left <= best.left + _AS_GOOD)

    def _forced(self, suspects: list[_Suspect]) -> Verdict:
        best = suspects[0]
        zone, witness = self._infos[best.command].zone, self._infos[best.witness]
        ways = [f"{self._names[each.command]} forced {'on' if each.high else 'off'}" for each in suspects]
        words = (
            f"{place(zone)} may be captured: {self._names[best.witness]} in {place(witness.zone)} "
            f"moves as it would with {' or with '.join(ways)}"
        )
        untried = [
            self._names[each]
            for each in self._commands
            if each not in self._ranges
            and self._infos[each].zone == zone
            and (not witness.moved_by or self._names[each] in witness.moved_by)
        ]
        if untried:
            words += f", and {listed(untried)} never moved in normal running, so cannot be ruled out"
        if untried or len({each.command for each in suspects}) > 1:
            return Verdict(Channel(None, zone), f"{words}. Which actuator is ambiguous")
        return Verdict(Channel(self._names[best.command], zone), words)


def _warming(samples: Samples, age: int) -> Samples:
    young = np.arange(age, age + len(samples.values)) < _WARM_UP
    return samples._replace(missing=samples.missing | young[:, None])


def _peaks(watch: _Watch, stretches: list[Samples]) -> Floats:
    """Each sensor's highest score. The network starts afresh every so often, as it must after a gap."""
    turns = [
        each.part(at, at + _LONGEST_TURN) for each in stretches for at in range(0, len(each.values), _LONGEST_TURN)
    ]
    peaks = np.zeros(len(watch.sensors))
    for turn in turns[:: 1 + len(turns) * _LONGEST_TURN // _CALIBRATION_SAMPLES]:
        watch.restart()
        turn = _warming(turn, 0)
        peaks = np.maximum(peaks, watch.scores(turn.part(0, 1).then(turn)).max(axis=0))
    return peaks
