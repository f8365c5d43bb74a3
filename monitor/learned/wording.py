"""The sparse detector's findings in plain words."""

from math import isnan

from ..evidence import Floats
from ..wording import listed
from .model import ONE, Profile, SparseModel, kind_and_signal
from .statistics import CREEP, JOINT, LEVEL, NOISE, SHIFT, SPIKE, STUCK

_MOST_NAMED = 4


def _going_by(model: SparseModel, signal: int) -> str:
    """The inputs, in the order in which they were picked."""
    names, predictor = list(model.profiles), model.relations.predictors.get(signal)
    factors = [index for term in (predictor.terms if predictor else ()) for index in term[:2] if index != ONE]
    sources = dict.fromkeys(kind_and_signal(index, len(names))[1] for index in factors)
    words = ["its past" if source == signal else names[source] for source in sources]
    if len(words) > _MOST_NAMED:
        words[_MOST_NAMED - 1 :] = [f"{len(words) - _MOST_NAMED + 1} more"]
    return f"going by {listed(words or ['normal running'])}"


def out_of_bounds(model: SparseModel, signal: int, values: Floats) -> str | None:
    """If it is its value that is, and not its pace. `values` are the row's readings."""
    names, profiles = list(model.profiles), list(model.profiles.values())
    name, profile = names[signal], profiles[signal]
    reads = f"{name} reads {values[signal]:zg}"
    if profile.values == 1:
        return f"{reads}, but in normal running it was always {profile.mean:zg}"
    standard = [(value - each.mean) / each.scale for value, each in zip(values.tolist(), profiles, strict=True)]
    own = (bound for bound in model.bounds if bound.signal == signal and not bound.change)
    for bound in sorted(own, key=lambda bound: bound.switch is not None):
        if bound.switch is None and bound.side * standard[signal] >= bound.offset:
            low, high = (_short(profile.mean + end * profile.scale, profile) for end in (profile.low, profile.high))
            return f"{reads}, outside its normal range of {low} to {high}"
        if (
            bound.switch is not None
            and bound.side * standard[signal] >= bound.offset + bound.slope * standard[bound.switch]
        ):
            state = f"{names[bound.switch]} was {values[bound.switch]:zg}"
            return f"{reads}, which is {'higher' if bound.side > 0 else 'lower'} than it ever was while {state}"
    return None


def _short(value: float, profile: Profile) -> str:
    return f"{0.0 if abs(value) < 1e-6 * profile.scale else value:.5g}"


def failed_test(model: SparseModel, signal: int, test: int, reading: float, residual: float, jumped: bool) -> str:
    """`residual` is the row's, in units of the predictor's error."""
    name, profile = list(model.profiles.items())[signal]
    going_by = _going_by(model, signal)
    if test == SPIKE:
        if abs(residual) < (model.limits["spike"][signal] or 0) or not residual or isnan(reading):
            if jumped:
                return f"{name} has jumped to {reading:zg}, further in one step than it ever did in normal running"
            return f"{name} was far out of line a moment ago"
        expected = reading - residual * model.relations.predictors[signal].error * profile.scale
        return f"{name} reads {reading:zg}, but {going_by} it should read about {_short(expected, profile)}"
    return {
        SHIFT: f"{name} keeps to one side of what it should read, {going_by}",
        CREEP: f"{name} has long been a little to one side of what it should read, {going_by}",
        NOISE: f"{name} strays further than usual from what it should read, {going_by}",
        LEVEL: f"{name} stays unusually far from its normal level of {_short(profile.mean, profile)}",
        STUCK: f"{name} has kept one value for longer than it ever did in normal running",
        JOINT: f"the signals do not go together as they normally do, and {name} is among the furthest out",
    }[test]
