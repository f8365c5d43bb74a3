"""The sparse detector's findings in plain words."""

from math import isnan

from ..evidence import Floats
from ..wording import listed
from .model import ONE, SparseModel, kind_and_signal
from .statistics import CREEP, JOINT, LEVEL, NOISE, SHIFT, SPIKE, STUCK

_MOST_NAMED = 4


def _going_by(model: SparseModel, signal: int) -> str:
    """The inputs, in the order in which they were chosen."""
    names, predictor = list(model.profiles), model.relations.predictors.get(signal)
    factors = [index for term in (predictor.terms if predictor else ()) for index in term[:2] if index != ONE]
    sources = dict.fromkeys(kind_and_signal(index, len(names))[1] for index in factors)
    words = ["its past" if source == signal else names[source] for source in sources]
    if len(words) > _MOST_NAMED:
        words[_MOST_NAMED - 1 :] = [f"{len(words) - _MOST_NAMED + 1} more"]
    return f"going by {listed(words or ['normal running'])}"


def out_of_bounds(model: SparseModel, signal: int, values: Floats) -> str:
    """`values` are the row's readings."""
    names, profiles = list(model.profiles), list(model.profiles.values())
    name, profile = names[signal], profiles[signal]
    reads = f"{name} reads {values[signal]:zg}"
    if profile.values == 1:
        return f"{reads}, but in normal running it was always {profile.mean:zg}"
    standard = [(value - each.mean) / each.scale for value, each in zip(values.tolist(), profiles, strict=True)]
    for bound in sorted(model.bounds, key=lambda bound: bound.switch is not None):
        limit = bound.offset + (0 if bound.switch is None else bound.slope * standard[bound.switch])
        if bound.signal == signal and bound.side * standard[signal] >= limit and bound.switch is not None:
            state = f"{names[bound.switch]} was {values[bound.switch]:zg}"
            return f"{reads}, which is {'higher' if bound.side > 0 else 'lower'} than it ever was while {state}"
        if bound.signal == signal and bound.side * standard[signal] >= limit:
            break
    low, high = (round(profile.mean / profile.scale + end, 9) * profile.scale for end in (profile.low, profile.high))
    return f"{reads}, outside its normal range of {_short(low, profile.scale)} to {_short(high, profile.scale)}"


def _short(value: float, scale: float) -> str:
    return f"{0.0 if abs(value) < 1e-6 * scale else value:.5g}"


def failed_test(model: SparseModel, signal: int, test: int, reading: float, residual: float) -> str:
    """`residual` is the row's, in units of the predictor's error."""
    name, profile = list(model.profiles.items())[signal]
    going_by = _going_by(model, signal)
    if test == SPIKE:
        if abs(residual) < (model.limits["spike"][signal] or 0) or not residual or isnan(reading):
            return f"{name} was far out of line a moment ago"
        expected = reading - residual * model.relations.predictors[signal].error * profile.scale
        return f"{name} reads {reading:zg}, but {going_by} it should read about {_short(expected, profile.scale)}"
    return {
        SHIFT: f"{name} keeps to one side of what it should read, {going_by}",
        CREEP: f"{name} has long been a little to one side of what it should read, {going_by}",
        NOISE: f"{name} strays further than usual from what it should read, {going_by}",
        LEVEL: f"{name} stays unusually far from its normal level of {_short(profile.mean, profile.scale)}",
        STUCK: f"{name} has kept one value for longer than it ever did in normal running",
        JOINT: f"the signals do not go together as they normally do, and {name} is among the furthest out",
    }[test]
