"""The campaign file, and the drills that it stands for."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from ...attacker.drill import Drill, load_drill
from ...attacker.faults import FAULT_KINDS
from ...attacker.kinds import KINDS
from ...core.errors import LabError
from ...core.schema import Lowered, Table, errors_of, format_version, known_name
from ...monitor.catalogue import chosen
from ..workspace import Workspace

MOST_DRILLS = 100_000
_DEEPEST_KEY = 3  # as in attack.2.value
_EITHER_OR = {"end": "duration", "duration": "end"}
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Seed = Annotated[StrictInt, Field(ge=0, lt=2**63)]


def _count_or_list(value: object) -> object:
    if isinstance(value, int) and 1 <= value <= MOST_DRILLS:
        return value
    if isinstance(value, list | tuple) and value and all(type(each) is int and 0 <= each < 2**63 for each in value):
        return value
    raise ValueError(f"write how many, from 1 to {MOST_DRILLS:,}, or list whole numbers like [1, 2, 3]")


Seeds = Annotated[int | tuple[int, ...], BeforeValidator(_count_or_list)]


class Sweep(Table):
    drills: Annotated[tuple[str, ...], _OneOrMore, Field(min_length=1)]
    vary: dict[str, Any] = Field(default_factory=dict)


class CampaignFile(Table):
    format: Annotated[int, format_version(1)] = 1
    plant: Annotated[str, Lowered] | None = None
    drills: Annotated[tuple[str, ...], _OneOrMore] = ()
    sweep: Annotated[tuple[Sweep, ...], _OneOrMore] = ()
    detectors: Annotated[tuple[Annotated[str, Lowered], ...], _OneOrMore, Field(max_length=50)] = ()
    seeds: Seeds = 1
    rig_seeds: Annotated[tuple[_Seed, ...], Field(max_length=1000)] = ()
    data: Annotated[Literal["parquet", "csv", "ipal", "none"], Lowered] = "parquet"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.drills and not self.sweep:
            raise ValueError('there is nothing to run; add drills = ["overflow"], or a [[sweep]]')
        for key in ("seeds", "rig_seeds", "detectors"):
            values = getattr(self, key)
            for value, count in Counter(values if isinstance(values, tuple) else ()).items():
                if count > 1:
                    raise ValueError(f"{key}: {value} is listed twice; keep one")
        return self


class Case(NamedTuple):
    """A drill with its parameters set."""

    name: str
    parameters: str
    drill: Drill

    def __str__(self) -> str:
        return f"{self.name} {self.parameters}".strip()


class Trial(NamedTuple):
    case: Case
    rig_seed: int
    seed: int


@dataclass(frozen=True)
class Campaign:
    name: str
    workspace: Workspace
    trials: list[Trial]
    detectors: tuple[str, ...]  # each may be several, joined by commas, that watch together
    data: str | None = None  # the format of the labelled data set


def campaign_from(file: CampaignFile, path: Path, workspace: Workspace) -> Campaign:
    """Every drill is checked here, so that no mistake waits for an hour to show."""
    sweeps = [(f"{path}: drills", Sweep(drills=file.drills))] if file.drills else []
    sweeps += [(f"{path}: sweep {number}", sweep) for number, sweep in enumerate(file.sweep, 1)]
    workspace = workspace.for_plant(_drill(workspace, path.parent, sweeps[0][1].drills[0], sweeps[0][0])[1].plant)
    rigs = file.rig_seeds or (workspace.lab.mock.rig_seed,)
    axes = {}
    for place, sweep in sweeps:
        with errors_of(f"{place}: vary"):
            axes[place] = list(_axes(sweep.vary))
    count = sum(len(sweep.drills) * prod(len(values) for _, values in axes[place]) for place, sweep in sweeps)
    _check_size(count * len(rigs), file.seeds, path)

    cases: dict[str, Case] = {}
    for place, sweep in sweeps:
        for name in sweep.drills:
            for case in _cases(workspace, path.parent, name, axes[place], place):
                if cases.setdefault(str(case), case) is not case:
                    raise LabError(f"{place}: {case} is in the campaign twice; remove or rename one")
    detectors = file.detectors or (",".join(workspace.lab.monitor.detectors),)
    try:
        for each in detectors:
            chosen(each.split(","))
    except LabError as error:
        raise LabError(f"{path}: detectors: {error}") from error
    trials = trials_of(list(cases.values()), rigs, file.seeds, path)
    return Campaign(path.stem, workspace, trials, detectors, None if file.data == "none" else file.data)


def _check_size(drills: int, seeds: Seeds, source: object) -> None:
    if (count := drills * (seeds if isinstance(seeds, int) else len(seeds))) > MOST_DRILLS:
        raise LabError(f"{source}: this makes {count:,} drills, and the limit is {MOST_DRILLS:,}; split it up")


def trials_of(cases: Sequence[Case], rigs: Sequence[int], seeds: Seeds, source: object) -> list[Trial]:
    _check_size(len(cases) * len(rigs), seeds, source)
    return [Trial(case, rig, seed) for case in cases for rig in rigs for seed in _seeds(seeds, case, rig)]


def _seeds(seeds: Seeds, case: Case, rig: int) -> tuple[int, ...]:
    """A count gives each drill noise of its own. The seeds stay the same when more drills or seeds are added."""
    if not isinstance(seeds, int):
        return seeds
    return tuple(int.from_bytes(hashlib.sha256(f"{case} {rig} {n}".encode()).digest()[:5]) for n in range(seeds))


def _axes(vary: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each key, as its dotted parts, and the values that it takes."""
    for key, values in vary.items():
        parts = (*above, *key.lower().split("."))
        if len(parts) > _DEEPEST_KEY:
            raise ValueError(f"no drill has {'.'.join(parts)}; write it like attack.value or attack.2.value")
        if isinstance(values, dict):
            yield from _axes(values, parts)
        elif values == []:
            raise ValueError(f"{'.'.join(parts)} has no values; list some, or remove it")
        else:
            yield parts, values if isinstance(values, list) else [values]


def _drill(workspace: Workspace, folder: Path, name: str, place: str) -> tuple[Path, Drill]:
    try:
        is_file = Path(name).suffix or len(Path(name).parts) > 1
        path = folder / name if is_file else workspace.drill_file(name)
        return path, load_drill(path)
    except LabError as error:
        raise LabError(f"{place}: {error}") from error


def _cases(
    workspace: Workspace, folder: Path, name: str, axes: list[tuple[tuple[str, ...], list[Any]]], place: str
) -> Iterator[Case]:
    path, written = _drill(workspace, folder, name, place)
    if written.plant != workspace.lab.plant:
        cure = "give each plant a campaign of its own"
        raise LabError(
            f"{place}: {name} is for the {written.plant}, and this campaign for the {workspace.lab.plant}; {cure}"
        )
    for values in itertools.product(*(values for _, values in axes)):
        changes = dict(zip((parts for parts, _ in axes), values, strict=True))
        parameters = " ".join(f"{'.'.join(parts)}={_spelled(value)}" for parts, value in changes.items())
        source = f"{place}: {path.stem} {parameters}".strip()
        document = written.model_dump(mode="json", exclude_unset=True)
        with errors_of(source):
            # Kinds last, as they decide whether a value is kept.
            for parts in sorted(changes, key=lambda parts: parts[-1] == "kind"):
                _set(document, parts, changes[parts])
            drill = Drill.model_validate(document)
        yield Case(path.stem, parameters, workspace.checked(drill, source))


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _set(document: dict[str, Any], parts: tuple[str, ...], value: object) -> None:
    head, rest = known_name(parts[0], Drill.model_fields, "key"), parts[1:]
    if not rest:
        document[head] = value
        return
    tables = document.setdefault(head, [] if head in ("attack", "fault", "operator") else {})
    if isinstance(tables, list) and len(rest) == 2:
        if not (rest[0].isdecimal() and 1 <= int(rest[0]) <= len(tables)):
            raise ValueError(f"there is no {head} {rest[0]}; this drill has {len(tables)}, numbered from 1")
        tables, rest = [tables[int(rest[0]) - 1]], rest[1:]
    tables = tables if isinstance(tables, list) else [tables]
    if not tables or len(rest) > 1 or not isinstance(tables[0], dict):
        raise ValueError(f"this drill has no {'.'.join(parts)} to vary; choose another key or drill")
    for table in tables:
        table[rest[0]] = value
        table.pop(_EITHER_OR.get(rest[0]), None)
        kind = (KINDS if head == "attack" else FAULT_KINDS).get(str(value).lower()) if rest[0] == "kind" else None
        if kind and kind.value is None:
            table.pop("value", None)
