"""What the PLC's view around an alarm looks like, in numbers that have no unit and belong to no one rig."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import copysign, isfinite, nan, sqrt
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.description import Lab
from ...core.view import Rows
from ..alerts import Alert
from ..blame import driven_by
from ..evidence import Evidence, Flags, Floats, Sifter
from ..model import Model
from ..observer import Observer
from ..rules.grading import Codes, Feature

Symptoms = dict[str, float | str]

# Times are in scans from the alarm.
AFTER = 250
_BEFORE = 1200
LONGEST_ECHO = 36_500  # the attacker records an hour at most
_ONSET = 25  # a jump is found well within this
_SOON = 2 * _ONSET

_ECHO_RUN = 4  # changes of a reading in a row
_ECHO_SLACK = 4
_ECHOES_TRIED = 4  # of each run, the latest
_LEAST_RUNS = 20
_LEAST_TURNS = 0.4  # white noise turns at two changes in three
_LEAST_MOVE = 6.0  # deviations, which noise does not reach from one sample to the next
_PLAIN_JUMP = 30.0  # deviations, of which a good part at once is a jump, whatever follows
_LEAST_STRAY = 4.0  # deviations; a level's error wanders by about 3 in an hour
_MOSTLY = 0.6  # of a leap
_NEARLY_NONE = 0.1  # of an error
_LEAST_TELLING = 1.0  # deviations by which a lie must move the balances, for them to have a say

_SEEN = ("not seen", "seen")
_LEAP_BACK = "a leap back from a slow stray"
SETPOINT = Feature(name="an unannounced set-point change", categories=_SEEN)
LOST = Feature(name="the share of samples lost", cuts=(0.25,))
BAD = Feature(name="the share of levels or temperatures flagged bad", cuts=(0.1,))
ECHO = Feature(name="the share of readings that repeat an earlier stretch", cuts=(0.12,))
ROLE = Feature(name="the suspect", categories=("a level", "a heated temperature", "an unheated temperature", "a flow"))
BAD_FLOW = Feature(name="a bad flag on the flow", categories=_SEEN)
STILL = Feature(name="the share of time at a standstill", cuts=(0.25, 0.95))
NOISE = Feature(name="the noise, in deviations,", cuts=(1.4,))
START = Feature(name="the reading's move at the alarm", categories=("absent", "gradual", "a leap", _LEAP_BACK))
SIZE = Feature(name="the error, in deviations,", cuts=(1.5, 15.0))
SUDDEN = Feature(name="the sudden share of the error", cuts=(0.55,))
SIDE = Feature(name="the reading", categories=("too low", "too high"))
BELIED = Feature(name="the flow", categories=("borne out by the levels", "belied by the levels", "without a witness"))
FLIPPED = Feature(name="the flow's error", categories=("that of a flipped switch", "not that of a flipped switch"))
# Their cuts are control tolerances that hold on any rig, with room for a busy computer.
FEATURES = (SETPOINT, LOST, BAD, ECHO, ROLE, BAD_FLOW, STILL, NOISE, START, SIZE, SUDDEN, SIDE, BELIED, FLIPPED)
_Found = dict[Feature, float | str]


class _Trace(NamedTuple):
    """One sensor's samples."""

    at: Floats
    reading: Floats
    error: Floats  # the reading less a prediction that follows no drift
    noise: float

    def within(self, start: float, end: float) -> "_Trace":
        span = slice(*np.searchsorted(self.at, (start, end)))
        return _Trace(self.at[span], self.reading[span], self.error[span], self.noise)

    def level(self, start: float, end: float) -> float:
        """The usual error over a span, in deviations."""
        error = self.within(start, end).error
        return float(np.median(error)) / self.noise if len(error) else nan


def symptoms(lab: Lab, model: Model, rows: Rows, raised: Alert, latest: Alert, calm_since_s: float) -> Symptoms:
    """By the name of each feature. `rows` end at the moment of diagnosis, and `latest` is the alarm as it stands.

    The alarm before it cleared at `calm_since_s`.
    """
    found: _Found = {SETPOINT: _SEEN[raised.group == "setpoint"]}
    if raised.group != "setpoint":
        at = (rows["time_s"] - raised.time_s) / lab.timing.scan
        balances = {name: sensor.scale for name, sensor in lab.sensors.items() if sensor.rate}
        # Counted pulses take so few values that they repeat themselves anyway.
        found[ECHO] = max((_echo(at, rows[name] / scale) for name, scale in balances.items()), default=nan)
        recent, calm = at >= -_BEFORE, rows["time_s"] >= calm_since_s
        evidence = Sifter(lab).sift(rows[recent])
        found |= _link(lab, evidence, at[recent])
        suspect = _suspect(lab, latest)
        # With data missing, flagged or replayed, the residuals show only the consequences.
        if suspect and not any(_beyond(found, each) for each in (LOST, BAD, ECHO)):
            found |= _of_suspect(lab, model, suspect, evidence, at[recent])
            # A temperature strays with the room, so its past says nothing.
            may_undo = is_level(lab, suspect) and _small(found)
            if may_undo and _leaps_back(_trace(lab, model, suspect, Sifter(lab).sift(rows[calm]), at[calm])):
                found |= {START: _LEAP_BACK, SIZE: nan, SUDDEN: nan, SIDE: ""}
    return completed({feature.name: value for feature, value in found.items()})


def known_of(symptoms: Symptoms) -> Symptoms:
    """Without the unknown ones, as JSON has no NaN."""
    return {name: value for name, value in symptoms.items() if (value if isinstance(value, str) else isfinite(value))}


def completed(known: Symptoms) -> Symptoms:
    """A value of the wrong type is unknown too."""
    blanks: Symptoms = {feature.name: "" if feature.categories else nan for feature in FEATURES}
    return {name: known[name] if isinstance(known.get(name), type(blank)) else blank for name, blank in blanks.items()}


def _beyond(found: _Found, feature: Feature) -> bool:
    return float(found[feature]) > feature.cuts[-1]


def _small(found: _Found) -> bool:
    """Whether a stray of this size could have gone unseen."""
    return float(found.get(SIZE, nan)) < _PLAIN_JUMP


def _suspect(lab: Lab, alert: Alert) -> str | None:
    """An actuator shows only in sensors, and best in one that others can bear out."""
    if alert.signal not in lab.actuators:
        return alert.signal if alert.signal in lab.sensors else None
    sensors = [name for name in alert.involved if name in lab.sensors]
    return max(sensors, key=lambda name: bool(driven_by(lab, [name])), default=None)


def _link(lab: Lab, evidence: Evidence, at: Floats) -> _Found:
    # Only the start counts, so that a short outage reads like a long one.
    around, before = (at >= -_ONSET) & (at <= _SOON), at < -2 * _SOON

    def arriving(zone: int, span: Flags) -> float:
        return np.count_nonzero(evidence.steps[zone][span]) / max(float(np.ptp(at[span])), 1.0)

    # A slow PLC misses samples at the best of times.
    usual = {zone: arriving(zone, before) if before.sum() > _SOON else 1.0 for zone in lab.zones}
    flagged = [
        ~evidence.good[name][around & (evidence.steps[sensor.zone] > 0)]
        for name, sensor in lab.sensors.items()
        if sensor.rate
    ]
    return {
        LOST: max(0.0, 1 - min(arriving(zone, around) / (usual[zone] or 1.0) for zone in lab.zones)),
        BAD: max((float(flags.mean()) for flags in flagged if len(flags)), default=0.0),
    }


def _echo(at: Floats, counts: Floats) -> float:
    """Noise does not repeat itself. This is the share of runs of readings that recur at the one likeliest lag."""
    changes = np.flatnonzero(np.diff(counts)) + 1
    rises = np.diff(counts[changes[at[changes] >= 0]]) > 0
    # A reading without noise seldom turns, and repeats itself with every cycle of the plant.
    if len(rises) < _LEAST_RUNS + _ECHO_RUN or np.diff(rises).mean() < _LEAST_TURNS:
        return 0.0
    words = counts[changes].round().astype(np.int16)
    runs = np.ascontiguousarray(sliding_window_view(words, _ECHO_RUN)).view(np.int64).ravel()
    order = np.argsort(runs, kind="stable")
    runs, times = runs[order], at[changes][order]
    late = np.flatnonzero(times >= 0)
    earlier = late - np.arange(1, _ECHOES_TRIED + 1)[:, None]
    same = (earlier >= 0) & (runs[earlier] == runs[late])
    lags = np.sort((times[late] - times[earlier])[same])
    crowd = np.searchsorted(lags, lags + _ECHO_SLACK) - np.arange(len(lags))
    return min(float(crowd.max(initial=0)) / len(late), 1.0)


def is_level(lab: Lab, name: str) -> bool:
    """Whether it is a balance that gains what another loses."""
    rate = lab.sensors[name].rate
    return bool(rate) and sum(sensor.rate == rate for sensor in lab.sensors.values()) > 1


def is_heated(lab: Lab, name: str) -> bool:
    """Whether it is a balance that an actuator feeds with no meter between them."""
    return bool(lab.sensors[name].rate) and any(each in lab.actuators for each in lab.sensors[name].drivers)


def _trace(lab: Lab, model: Model, name: str, evidence: Evidence, at: Floats) -> _Trace:
    estimate = Observer(lab, name, model.sensors[name]).update(evidence)
    reading = evidence.values[name][estimate.rows]
    error = reading - estimate.expected + estimate.offset
    return _Trace(at[estimate.rows], reading, error, sqrt(model.sensors[name].noise_variance))


def _leaps_back(trace: _Trace) -> bool:
    """Whether the leap undoes a stray that was too slow for any alarm, as at the end of a stealthy attack."""
    if not len(trace.at):
        return False
    before = trace.level(-_SOON, -_ONSET)
    leap = trace.level(0, _ONSET) - before
    if not abs(leap) > _LEAST_STRAY:
        return False
    earlier = (trace.level(start, start + AFTER) for start in range(int(trace.at[0]), -AFTER, AFTER))
    return any(copysign(1, leap) * (level - before) > max(_LEAST_STRAY, _MOSTLY * abs(leap)) for level in earlier)


def _of_suspect(lab: Lab, model: Model, suspect: str, evidence: Evidence, at: Floats) -> _Found:
    flows = [name for name, sensor in lab.sensors.items() if not sensor.rate]
    # A forged reading outside the valid range has a shape too, and a meter is flagged for not turning.
    believed = replace(
        evidence,
        valid={**evidence.good, **{name: evidence.scans[lab.sensors[name].zone] > 0 for name in flows}},
        values={**evidence.values, **{name: evidence.values[name] * evidence.good[name] for name in flows}},
    )
    own = _trace(lab, model, suspect, believed, at)
    if suspect not in flows:
        role = 0 if is_level(lab, suspect) else 1 if is_heated(lab, suspect) else 2
        return {ROLE: ROLE.categories[role], **_shape(own)}

    gains = {
        name: learned.coefficients[learned.terms.index(suspect)]
        for name, learned in model.sensors.items()
        if learned.integrates and suspect in learned.terms
    }
    return {
        ROLE: "a flow",
        **_shape(own),
        BAD_FLOW: _SEEN[not evidence.good[suspect][at >= 0].all()],
        BELIED: _belied(own, [(gain, _trace(lab, model, name, believed, at)) for name, gain in gains.items()]),
        FLIPPED: _flipped(lab, model, suspect, believed.values, np.flatnonzero(at >= 0)),
    }


def _flipped(lab: Lab, model: Model, flow: str, values: Mapping[str, Floats], rows: Codes) -> str:
    """Whether, whenever the flow is far out, it reads just as it would with one switch the other way."""
    learned = model.sensors[flow]
    switches = [name for name in lab.sensors[flow].drivers if name in lab.actuators]
    shares = []
    for row in rows[:: _ONSET // 5] if switches else ():
        now = {name: float(column[row]) for name, column in values.items()}
        if (error := abs(now[flow] - learned.steady(now))) > SIZE.cuts[-1] * sqrt(learned.noise_variance):
            supposed = (now | {name: lab.actuators[name].full - now[name]} for name in switches)
            shares.append(min(abs(now[flow] - learned.steady(each)) for each in supposed) / error)
    return FLIPPED.categories[not shares or median(shares) > _NEARLY_NONE]


def _shape(trace: _Trace) -> _Found:
    onset, soon = trace.within(-_ONSET, _ONSET / 2), trace.within(0, _SOON)
    if len(onset.at) < _ONSET / 2 or len(soon.at) < _ONSET or trace.at[0] > -_SOON:
        return {}
    after = trace.within(0, AFTER)
    changes = after.at[np.flatnonzero(np.diff(after.reading))]
    # Without the largest fifth, which a switching valve makes.
    steps = np.sort(np.abs(np.diff(soon.error)))
    found: _Found = {NOISE: float(steps[: len(steps) * 4 // 5].mean()) / trace.noise}
    if _beyond(found, NOISE):
        return found
    # A commanded move shows only in the reading, and one that fails to come only in the error.
    both = np.array([onset.reading, onset.error])
    leap, move = float(np.abs(np.diff(both)).min(axis=0).max()), float(np.ptp(both, axis=1).min())
    leaps = leap > _LEAST_MOVE * trace.noise and leap > move / 2
    found[START] = "a leap" if leaps else "gradual" if move > 2 * _LEAST_MOVE * trace.noise else "absent"
    found[STILL] = float(changes[0] / after.at[-1]) if len(changes) else 1.0
    if _beyond(found, STILL):
        return found
    long_before = trace.level(trace.at[0], trace.at[0] + _SOON)
    errors = np.nan_to_num([trace.level(start, start + _ONSET) - long_before for start in range(0, AFTER, _ONSET)])
    size, jump = float(np.abs(errors).max()), abs(trace.level(0, _ONSET) - trace.level(-_SOON, -_ONSET))
    found[SIZE] = size
    if size > SIZE.cuts[0]:
        found[SUDDEN] = jump / min(size, _PLAIN_JUMP)
        found[SIDE] = SIDE.categories[trace.level(0, _SOON) > long_before]
    return found


def _belied(flow: _Trace, balances: Sequence[tuple[float, _Trace]]) -> str:
    """If a flow lies, the balances that it feeds stray by all that its error adds up to."""
    flow = flow.within(-_ONSET, AFTER)
    added_up = np.cumsum(flow.error * np.diff(flow.at, prepend=flow.at[:1]))
    agreement = size = samples = 0.0
    for gain, balance in balances:
        if len(flow.at) and len((balance := balance.within(-_ONSET, AFTER)).at):
            lie = -gain * np.interp(balance.at, flow.at, added_up) / balance.noise
            lie -= lie.mean()
            agreement += float(lie @ balance.error) / balance.noise
            size += float(lie @ lie)
            samples += len(lie)
    return BELIED.categories[agreement > size / 2 if size > _LEAST_TELLING**2 * samples else -1]
