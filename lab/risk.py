"""Which sensor matters most: each is attacked in each way, and the losses are weighed (Cárdenas et al. 2011)."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean, median
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ..attacker.drill import LONGEST_DRILL_S, Drill, load_drill
from ..attacker.kinds import LONGEST_REPLAY_S
from ..core.description import Lab
from ..core.errors import LabError
from ..core.schema import Period, Seconds, Table, errors_of, format_version, known_name
from .campaign.conduct import Result
from .campaign.file import Campaign, Case, Seeds, trials_of
from .campaign.score import Score
from .campaign.scoreboard import grouped
from .commissioning import commissioning_file
from .workspace import Workspace

NORMAL_DRILL = "normal"
_UNATTACKED = "none"
_BIAS = 0.1  # of the valid range
# By way, the kind of attack, and the side to which it moves the reading.
WAYS: dict[str, tuple[str, int]] = {
    "min": ("min", 0),
    "max": ("max", 0),
    "dos": ("freeze", 0),
    "replay": ("replay", 0),
    **{
        f"{kind}-{word}": (kind, side)
        for kind in ("bias", "surge", "stealthy-bias", "geometric")
        for word, side in (("low", -1), ("high", 1))
    },
}
_Weight = Annotated[float, Field(ge=0, le=1e12, strict=True)]


class Losses(Table):
    unsafe: _Weight = 100.0  # if the plant becomes unsafe
    haste: _Weight = 50.0  # on top, if it does so at once; nothing if only as the drill ends
    cost: _Weight = 25.0  # if the operating cost doubles, or worse
    output: _Weight = 50.0  # if nothing at all is produced


class RiskFile(Table):
    format: Annotated[int, format_version(1)] = 1
    plant: str | None = None
    duration: Annotated[Period, Field(le=LONGEST_DRILL_S)] | None = None
    start: Seconds | None = None
    end: Period | None = None
    seeds: Seeds = 1
    loss: Losses = Losses()
    ways: dict[str, _Weight] = Field(default_factory=lambda: dict.fromkeys(WAYS, 1.0))
    likelihood: dict[str, Any] | None = None


Likelihoods = dict[tuple[str, str], float]  # by sensor and way


def _named(given: Mapping[str, Any], names: Collection[str], what: str) -> dict[str, Any]:
    table = {known_name(key, names, what): value for key, value in given.items()}
    if len(table) < len(given):
        raise ValueError(f"a {what} is given twice in different letter case; keep one")
    return table


def likelihoods_of(file: RiskFile, lab: Lab, source: object) -> Likelihoods:
    """Of every attack to try. They add up to 1, or to less if the user leaves a chance that nothing happens."""
    with errors_of(f"{source}: ways"):
        ways = {way: weight for way, weight in _named(file.ways, WAYS, "way").items() if weight}
        if not ways:
            raise ValueError("no way is left; give one a weight above 0")
    chances = {(sensor, way): 0.0 for sensor in lab.sensors for way in ways}
    with errors_of(f"{source}: likelihood"):
        given = dict.fromkeys(lab.sensors, 1.0) if file.likelihood is None else file.likelihood
        for sensor, chance in _named(given, lab.sensors, "sensor").items():
            by_way = _named(chance, WAYS, "way") if isinstance(chance, dict) else None
            for each in [chance] if by_way is None else by_way.values():
                if type(each) not in (int, float) or not 0 <= each <= 1e12:
                    raise ValueError(f"{sensor}: {each!r} is no likelihood; write a number of 0 or more, like 0.25")
            if by_way is None:
                by_way = {way: chance * weight / sum(ways.values()) for way, weight in ways.items()}
            chances |= {(sensor, way): each for way, each in by_way.items()}
        if not (total := sum(chances.values())):
            raise ValueError("no attack can happen; give a sensor a likelihood above 0")
    return {attack: chance / max(total, 1.0) for attack, chance in chances.items()}


def campaign_for(
    file: RiskFile, workspace: Workspace, attacks: Collection[tuple[str, str]], source: object
) -> Campaign:
    """By default as long as the plant's normal drill, with the attack in the middle half."""
    lab = workspace.lab
    duration = file.duration or _usual_duration(workspace)
    start = duration / 4 if file.start is None else file.start
    end = file.end or min(start + duration / 2, duration)
    if not 0 < start < end <= duration:
        raise LabError(f"{source}: the attack runs from {start:g} s to {end:g} s of {duration:g} s; keep it inside")

    def case(sensor: str, way: str) -> Case:
        kind, side = WAYS[way]
        attack: dict[str, object] = {"kind": kind, "signal": sensor, "start": start, "end": end}
        if kind == "replay":
            attack["value"] = min(start, LONGEST_REPLAY_S)
        elif side:
            low, high = lab.sensors[sensor].ends
            attack["value"] = side * (high - low) * (_BIAS if kind == "bias" else 1)
            if kind != "bias":
                attack["withdraw"] = False  # the harm is done by then
        return drill(sensor, way, attack)

    def drill(name: str, way: str, *attack: object) -> Case:
        with errors_of(source):
            written = Drill.model_validate({"plant": lab.plant, "duration": duration, "attack": attack})
        return Case(name, way, workspace.checked(written, source))

    # The same noise for all, so that only the attack differs.
    seeds = tuple(range(1, file.seeds + 1)) if isinstance(file.seeds, int) else file.seeds
    cases = [drill(_UNATTACKED, ""), *(case(*attack) for attack in attacks)]
    trials = trials_of(cases, (lab.mock.rig_seed,), seeds, source)
    return Campaign(f"risk-{lab.plant}", workspace, trials, (",".join(lab.monitor.detectors),))


def _usual_duration(workspace: Workspace) -> float:
    drills = workspace.drills
    path = drills.get(f"{workspace.lab.plant}-{NORMAL_DRILL}") or drills.get(NORMAL_DRILL)
    return load_drill(path or commissioning_file(workspace)).duration


class Attacked(NamedTuple):
    """One sensor attacked in one way, over all seeds."""

    sensor: str
    way: str
    likelihood: float
    loss: float
    loss_squared: float
    unsafe: float  # the share of runs
    time_to_unsafe_s: float | None  # from the attack's start; the median, of those that became unsafe
    extra_cost: float | None  # as a share of the cost without an attack
    lost_output: float | None  # likewise
    detected: float


class SensorRisk(NamedTuple):
    sensor: str
    likelihood: float
    expected_loss: float
    variance: float
    worst: Attacked


class Assessment(NamedTuple):
    expected_loss: float
    variance: float
    sensors: list[SensorRisk]  # the riskiest first
    attacks: list[Attacked]


def moments(attacks: Sequence[Attacked]) -> tuple[float, float]:
    """The expected loss, Σ p L, and its variance, Σ p L² - (Σ p L)²."""
    expected = sum(each.likelihood * each.loss for each in attacks)
    return expected, max(sum(each.likelihood * each.loss_squared for each in attacks) - expected**2, 0.0)


def assess(results: Sequence[Result], likelihoods: Likelihoods, weights: Losses) -> Assessment:
    by_attack = grouped(results, lambda result: result.trial.case[:2])
    usual = [_score(result) for result in by_attack[_UNATTACKED, ""]]
    attacks = [_attacked(by_attack[attack], usual, chance, weights) for attack, chance in likelihoods.items()]
    sensors = []
    for sensor in dict.fromkeys(each.sensor for each in attacks):
        own = [each for each in attacks if each.sensor == sensor]
        worst = max(own, key=lambda each: each.loss)
        sensors.append(SensorRisk(sensor, sum(each.likelihood for each in own), *moments(own), worst))
    sensors.sort(key=lambda each: (-each.expected_loss, -each.worst.loss))
    return Assessment(*moments(attacks), sensors, attacks)


def _score(result: Result) -> Score:
    """A ranking that left out an attack would mislead."""
    if not isinstance(result.score, Score):
        raise LabError(f"{result.trial.case}, seed {result.trial.seed}: {result.score.reason}")
    return result.score


def _attacked(results: Sequence[Result], usual: Sequence[Score], likelihood: float, weights: Losses) -> Attacked:
    sensor, way, drill = results[0].trial.case
    start, scores = drill.attack[0].start, [_score(result) for result in results]
    losses, times, extras, shortfalls = [], [], [], []
    for score, baseline in zip(scores, usual, strict=True):
        loss = 0.0
        if score.unsafe_at_s is not None:
            times.append(max(score.unsafe_at_s - start, 0.0))
            loss += weights.unsafe + weights.haste * (1 - times[-1] / (drill.duration - start))
        if score.cost is not None and baseline.cost:
            extras.append(score.cost / baseline.cost - 1)
            loss += weights.cost * min(max(extras[-1], 0.0), 1.0)
        if score.output is not None and baseline.output:
            shortfalls.append(1 - score.output / baseline.output)
            loss += weights.output * max(shortfalls[-1], 0.0)
        losses.append(loss)
    return Attacked(
        sensor=sensor,
        way=way,
        likelihood=likelihood,
        loss=fmean(losses),
        loss_squared=fmean(loss**2 for loss in losses),
        unsafe=len(times) / len(scores),
        time_to_unsafe_s=round(median(times), 3) if times else None,
        extra_cost=fmean(extras) if extras else None,
        lost_output=fmean(shortfalls) if shortfalls else None,
        detected=fmean(bool(score.detected) for score in scores),
    )
