"""Attacks that know the monitor, and stay under it (Cárdenas et al. 2011).

They rebuild the PLC's view from the traffic, run a shadow of the monitor on it, and report what that expects,
shifted as far as it would let pass.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import ceil, inf, isfinite
from typing import Protocol

from ..core.description import Lab
from ..core.registers import READ_INPUTS, WRITE_COILS, RegisterMap
from ..core.signals import NO_READING, from_word, to_word
from .drill import Attack

_SHAPE_POINTS = 1000
_GEOMETRIC_START = 0.1  # of its last residual, unless the drill gives `alpha`
_LEAST_LISTENING_S = 20.0
_SETTLED = 2.0  # times a filter's memory, after which it no longer matters when it began
_NOISY_PACE = 0.25  # deviations, for residuals that have their own noise too
_LIE_SMOOTHING = 30  # samples
_LIE_DOUBT = 3.0  # deviations of the sensor's noise
_MOST_DEVIATION = 2.0  # times the noise: a filter that is unsure for a moment remembers what it was told meanwhile
_CLEAR_OF_BOUNDS = 0.1  # of the valid range
# Of an attack that ends before its drill: the share in which it takes shape, and the most that it keeps in hand.
_OUTWARD, _IN_HAND = 0.5, 0.15
_DRAINING = 10  # scans, for sums that stand at their limits to make room for honest noise


class Shadow(Protocol):
    """The monitor's view of one sensor. `values` are a row as the PLC has it, `steps` scans after the one before."""

    noise: float  # in the sensor's unit
    gain: float  # the share of a residual that the monitor's filter follows
    bounds: tuple[float, float]  # of a reading
    largest_lie: float  # that the sensors which this one drives would bear
    restless: bool  # a reading that stands still would be noticed
    pace: float  # in deviations, the residual that the tests would pass for ever
    uneasy: bool  # an honest sensor is close to an alarm

    def expect(self, values: Mapping[str, float], steps: int) -> tuple[float, float] | None:
        """The reading that the monitor will expect, and its deviation; None if it is about to start afresh."""

    def follow(self, values: Mapping[str, float], steps: int, lies: Mapping[str, float], scans_left: float) -> None:
        """Take in a row that has gone by. `lies` are by sensor, for all that are being spoofed."""

    def room(self, sign: int) -> float:
        """By how many deviations the next reading may lie on that side of what is expected."""

    def headroom(self, sign: int) -> float:
        """How much further the lie may grow on that side, before a conserved total gives it away."""

    def scans_home(self, lie: float) -> float:
        """How long it would take to bring this lie back to the truth unseen."""

    @property
    def largest_scale(self) -> Callable[[Sequence[float], float], float]:
        """Given a rising shape of residuals and the scans for each, the largest factor on it that stays silent."""


# Given an attack and one of its sensors. A ValueError refuses the attack.
Shadows = Callable[[Attack, str], Shadow]


class Spoofer:
    """One stealthy attack on one sensor."""

    def __init__(self, lab: Lab, attack: Attack, name: str, shadow: Shadow) -> None:
        self.name, self.zone = name, lab.sensors[name].zone
        self.running = self.homeward = False
        self.ends_at: float | None = None  # only if it is to withdraw by then
        self.elapsed = 0.0
        self.row: dict[str, float] | None = None  # the latest sample, until the rest of its row has gone by
        self._attack, self._shadow, self._sensor, self._scan_s = attack, shadow, lab.sensors[name], lab.timing.scan
        self._sign = 1 if attack.amount > 0 else -1
        self._needed = [name, *(driver for driver in self._sensor.drivers if driver in lab.sensors)]
        self.counter: int | None = None
        self._steps = self._to_listen = self._scans = 0
        self._repeated = self._chastened = False
        self._sent = self._lie = 0.0

    def begin(self, now: float, end: float, drill_end: float) -> None:
        self._scans = max(ceil((min(end, drill_end) - now) / self._scan_s - 1e-6), 1)
        self.ends_at = end if end < drill_end and self._attack.withdraw else None
        scans = self._scans if self.ends_at is None else ceil(_OUTWARD * self._scans)
        self._scans_after_shape = self._scans - scans
        self._alpha, self._last_residual = 1.0, inf
        if self._attack.kind == "geometric":
            self._alpha = self._attack.alpha or _GEOMETRIC_START ** (1 / scans)
        if self._attack.kind != "surge":
            points = min(scans, _SHAPE_POINTS)
            shape = [self._alpha ** (left * scans / points) for left in reversed(range(points))]
            self._last_residual = self._shadow.largest_scale(shape, scans / points)
        self.running = True

    @cached_property
    def _furthest(self) -> float:
        """A reading that is pressed against a bound cannot follow its prediction. It is set at the first lie."""
        low, high = self._shadow.bounds
        bound = high if self._sign > 0 else low
        clear = min(_CLEAR_OF_BOUNDS * (high - low), abs(bound - self._sent) / 2) if self._sensor.rate else 0.0
        return bound - self._sign * clear

    def forge(self, values: dict[str, float], counter: int, lies: dict[str, float]) -> float:
        """What to report in place of this sensor's entry in `values`."""
        true = values[self.name]
        if counter == self.counter:
            return self._sent if self.running else true
        if self.row:
            self._shadow.follow(self.row, self._steps, lies, self._scans_left)
            self.row = None
        if not all(isfinite(values[name]) for name in self._needed):
            return true + self._lie if self.running else true
        if self.counter is None:
            # The monitor cannot have had a longer start on us than the node has been counting.
            self._to_listen = ceil(min(_SETTLED / self._shadow.gain, max(counter, _LEAST_LISTENING_S / self._scan_s)))
        self._steps = 1 if self.counter is None else (counter - self.counter) & 0xFFFF
        self.counter = counter
        self._to_listen -= 1
        reading = true
        if self.running and self._to_listen < 0:
            outlook = self._shadow.expect(values, self._steps)
            reading = self._choose(true, *outlook) if outlook else true + self._lie
            reading = self._believable(reading, outlook[0] if outlook else reading)
            lies[self.name] = self._lie
        self._repeated, self._sent = reading == self._sent, reading
        return reading

    @property
    def _scans_left(self) -> float:
        return max(self._scans - 1 - self.elapsed / self._scan_s, 0.0)

    def _choose(self, true: float, expected: float, deviation: float) -> float:
        """Pushes are from what is expected, and count in the attack's direction."""
        shadow, sign = self._shadow, self._sign
        gap, doubt = expected - true, _LIE_DOUBT * shadow.noise
        shape_left = max(self._scans_left - self._scans_after_shape, 0.0)
        paced = self._last_residual * self._alpha**shape_left if self._last_residual < inf else inf
        room, wanted = shadow.room(sign), min(abs(self._attack.amount), shadow.largest_lie)
        if self.ends_at is not None and not self.homeward:
            # A reading that jumped back at the end would give the attack away.
            needed = shadow.scans_home(self._lie)
            in_hand = max(min(needed, 1 / shadow.gain, _IN_HAND * self._scans), min(_DRAINING, self._scans / 2))
            self.homeward = self._scans_left < needed + in_hand
        # Surges to and fro would kick the controller, and upset the honest sensors further.
        self._chastened |= shadow.uneasy
        paced = min(paced, shadow.pace) if self._chastened else paced
        if self.homeward or shadow.uneasy:
            self._track(gap, doubt)
            push = min(max(-sign * gap, -shadow.headroom(-sign)), shadow.headroom(sign))
            if abs(self._lie) > doubt or not self.homeward:
                push = min(max(push, -shadow.pace * deviation), shadow.pace * deviation)
        elif wanted < doubt:
            # So small a lie would be lost between the prediction and the truth. It rides on the truth, noise and all.
            short = (wanted - sign * self._lie) / (shadow.noise * shadow.gain)
            self._lie += sign * max(min(short, paced, _NOISY_PACE), -_NOISY_PACE) * shadow.noise * shadow.gain
            push = sign * (self._lie - gap)
        else:
            self._track(gap, doubt)
            push = min(
                min(paced, room) * min(deviation, _MOST_DEVIATION * shadow.noise),
                shadow.headroom(sign),
                wanted - sign * self._lie,
                sign * (self._furthest - expected),
            )
            # The truth may be moving away from the prediction, on the other side.
            push = max(push, -shadow.headroom(-sign), -shadow.largest_lie - sign * self._lie)
        return expected + sign * (
            min(push, deviation * room) if push >= 0 else max(push, -deviation * shadow.room(-sign))
        )

    def _track(self, gap: float, doubt: float) -> None:
        self._lie = min(max(self._lie + (gap - self._lie) / _LIE_SMOOTHING, gap - doubt), gap + doubt)

    def _believable(self, reading: float, expected: float) -> float:
        """In whole counts, rounded towards what is expected, within bounds, and never stuck."""
        scale, (low, high) = self._sensor.scale, self._shadow.bounds
        counts = round(reading / scale)
        inward = -1 if reading > expected else 1
        if inward * (reading - counts * scale) > 1e-6 * scale and abs(reading - expected) >= scale:
            counts += inward
        least, most = ceil(low / scale - 1e-6), int(high / scale + 1e-6)
        counts = min(max(counts, least), most)
        if counts * scale == self._sent and self._repeated and self._shadow.restless:
            counts += inward if least <= counts + inward <= most else -inward
        return counts * scale


class Wiretap:
    """Keeps the PLC's view of every zone, and lets the spoofers rewrite it on its way."""

    def __init__(self, lab: Lab) -> None:
        self._zones = RegisterMap(lab).zones
        self._scales = {name: signal.scale for name, signal in lab.signals.items()}
        self._values = dict.fromkeys(lab.sensors, float("nan")) | dict.fromkeys(lab.actuators, 0.0)
        self.spoofers: list[Spoofer] = []
        self._lies: dict[str, float] = {}

    def employ(self, spoofers: list[Spoofer]) -> None:
        self._lies = {each.name: self._lies.get(each.name, 0.0) for each in spoofers if each.running}
        self.spoofers = spoofers

    def tamper(self, zone: int, function: int, address: int, commanded: Sequence[int], forged: list[int]) -> None:
        """Rewrites `forged`, which is what other attacks have left of a read or a write."""
        layout, scales, values, spoofers = self._zones[zone], self._scales, self._values, self.spoofers
        if function != READ_INPUTS:
            names = layout.coils if function == WRITE_COILS else layout.holding[:-1]
            heard = {name: from_word(word, scales[name]) for name, word in zip(names[address:], commanded)}  # noqa: B905
            self._hear(heard, spoofers)
            return
        if address or len(forged) < len(layout.inputs):
            return  # not the PLC's poll
        sensors = layout.sensors
        for name, word in zip(sensors, forged):  # noqa: B905 - the quality and the counter follow
            values[name] = float("nan") if word == NO_READING else from_word(word, scales[name])
        counter = forged[len(layout.inputs) - 1]
        fresh = []
        for spoofer in spoofers:
            if spoofer.zone == zone and isfinite(values[name := spoofer.name]):
                if spoofer.ends_at is not None and not spoofer.homeward:
                    # Lies that bear each other out must be taken back together.
                    spoofer.homeward = any(each.homeward and each.ends_at == spoofer.ends_at for each in spoofers)
                values[name] = spoofer.forge(values, counter, self._lies)
                forged[sensors.index(name)] = to_word(values[name], scales[name])
                if spoofer.row is None and spoofer.counter == counter:
                    fresh.append(spoofer)
        # The zones are polled in order, so an earlier zone's sample shares its row with these readings.
        self._hear({name: values[name] for name in sensors}, [each for each in spoofers if each.zone < zone])
        for spoofer in fresh:
            spoofer.row = dict(values)

    def _hear(self, heard: dict[str, float], spoofers: list[Spoofer]) -> None:
        self._values.update(heard)
        for spoofer in spoofers:
            if spoofer.row and all(map(isfinite, heard.values())):
                spoofer.row.update(heard)
