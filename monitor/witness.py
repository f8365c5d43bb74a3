"""How large a lie in one sensor can be, before another whose prediction rests on it objects."""

from collections.abc import Mapping
from math import copysign, inf, isfinite, sqrt

from ..core.description import Lab
from .model import Model

HEARD_EVERY = 10  # samples
# An honest sensor's noise uses most of what its tests allow for ever. A lie may use this share,
_SHARE = 0.3
_MOST_SHIFT = 0.5  # and never shift its residuals by more deviations than this.
_FADING = 1 - HEARD_EVERY / 3000  # of the worst moment so far, such as an open valve
_USABLE_REACH, _WANDER_STEP = 0.9, 0.02  # of the largest offset that a filter may follow
_USABLE_RANGE = 0.5  # of the way to a bound
_TREND_SAMPLES = 10


class Heading:
    """Where a signal is going, by its trend."""

    def __init__(self, bounds: tuple[float, float]) -> None:
        self._bounds = bounds
        self._first: float | None = None
        self._trailing = 0.0

    def nears_a_bound(self, value: float, share: float) -> bool:
        """Whether it will soon have gone that `share` of the way from its first value."""
        if self._first is None:
            self._first = self._trailing = value
        self._trailing += (value - self._trailing) / _TREND_SAMPLES
        gone = 2 * value - self._trailing - self._first
        return abs(gone) > share * abs(self._bounds[gone > 0] - self._first)


class Witness:
    """The sensor `name`, which `liar` drives. Its tests would pass residuals of `lasting` for ever."""

    def __init__(
        self, lab: Lab, model: Model, name: str, liar: str, lasting: float, bounds: tuple[float, float]
    ) -> None:
        self._name, self._liar, self._bounds = name, liar, bounds
        self._drivers = {liar, *lab.sensors[name].drivers}
        self._model = own = model.sensors[name]
        self._nudge = sqrt(model.sensors[liar].noise_variance)
        self._lasting, self._shift = lasting, min(_SHARE * lasting, _MOST_SHIFT)
        self._rate = min(HEARD_EVERY * own.gain, 1.0) if own.integrates else 1.0
        self._flows = {each: flow for each, flow in model.sensors.items() if not flow.integrates and each != liar}
        self._all_on = {each: actuator.full for each, actuator in lab.actuators.items() if actuator.kind == "switch"}
        self._least_sensitive = inf
        self._sensitivity = self._most_sensitive = self._wander = self._most_wander = self._error = 0.0

    def largest_lie(self, told: Mapping[str, float], lies: Mapping[str, float], scans_left: float) -> float:
        """`lies` are by sensor, for all that are being spoofed."""
        model, lie = self._model, lies.get(self._liar, 0.0)
        lie = lie if abs(lie) > self._nudge else self._nudge
        if not all(isfinite(told[name]) for name in (self._name, *self._drivers)):
            return abs(lie)  # it is not being watched just now, so the lie can stay as it is
        if not isfinite(self._least_sensitive):
            # A valve that has not opened yet may do so at any moment.
            flowing = {name: flow.steady({**told, **self._all_on}) for name, flow in self._flows.items()}
            self._least_sensitive = abs(self._slope({**told, **flowing}, lie))
        self._sensitivity += self._rate * (self._slope(told, lie) - self._sensitivity)
        self._most_sensitive = max(abs(self._sensitivity), _FADING * self._most_sensitive, self._least_sensitive)
        true = {**told, **{name: told[name] - each for name, each in lies.items()}}
        drive = model.steady(true)
        self._error += self._rate * (model.steady(told) - drive - self._error)
        # A steady error of drive leaves a balance's filter one deviation behind for each of these.
        followed = sqrt(model.walk_variance)

        if self._name in lies:
            if not model.integrates or not self._error:
                return inf
            # It is spoofed too, and so goes along with its prediction. That must not leave the range before the end.
            distance = abs(self._bounds[self._error > 0] - told[self._name])
            bearable = self._lasting * followed + _USABLE_RANGE * distance / max(scans_left, 1.0)
            return abs(lie * bearable / self._error)
        if reach := model.largest_offset:
            # Its filter takes up an error of drive, as far as its own wander leaves room. That is a running median.
            self._wander += copysign(_WANDER_STEP * reach, told[self._name] - drive - self._wander)
            self._most_wander = max(abs(self._wander), _FADING * self._most_wander)
            bearable = max(self._shift * reach, _USABLE_REACH * reach - self._most_wander)
        else:
            bearable = self._shift * followed
        liars = len(self._drivers & {self._liar, *lies})
        return bearable / liars / self._most_sensitive if self._most_sensitive else inf

    def _slope(self, told: Mapping[str, float], lie: float) -> float:
        return (self._model.steady(told) - self._model.steady({**told, self._liar: told[self._liar] - lie})) / lie
