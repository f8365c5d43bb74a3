"""Marks a file: runs the exercise's trials on it, up to the first that fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from random import Random

from ..core.errors import LabError
from ..lab.commissioning import commissioned_model
from ..lab.drills import Plan
from ..lab.plugins import load_plugins
from ..monitor.model import Model
from . import entries, mbpoll
from .exercise import Exercise, Trial
from .isolation import apart
from .mark import Mark, Outcome
from .playing import judge_drill
from .reading import judge_decode, judge_read
from .run_lengths import judge_cusum, judge_sprt
from .staging import Stage, drill_of, workspace_on

TIME_LIMIT_S = 30.0
_ENTRIES = {
    "write": entries.as_writes,
    "attack": entries.as_attacks,
    "program": entries.as_program,
    "tuning": entries.as_tuning,
    "detector": entries.as_detector,
}
_IN_THE_LAB: dict[str, Callable[[Stage, Path], Outcome]] = {
    "read": judge_read,
    "decode": judge_decode,
    **{answer: partial(judge_drill, enter) for answer, enter in _ENTRIES.items()},
}
_ON_NOISE = {"cusum": judge_cusum, "sprt": judge_sprt}
_WITH_MBPOLL = ("read", "decode", "write")
Judge = Callable[[Path], Outcome]


@dataclass
class Marker:
    """The same `draw` gives the same seeds, and so the same mark for the same file."""

    out: Path
    draw: int = 1
    limit_s: float = TIME_LIMIT_S
    on_fit: Callable[[], None] = lambda: None
    _models: dict[int, Model] = field(default_factory=dict)
    _judges: dict[Path, list[Judge]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.on_fit = cache(self.on_fit)

    def mark(self, exercise: Exercise, file: Path) -> Mark:
        """A fault of the file fails it. A fault of the exercise or of this computer raises `LabError`."""
        outcomes = partial(_outcomes, self._prepared(exercise), _plugins(exercise), file)
        found: list[Outcome] = []
        error = None
        try:
            for outcome in apart(outcomes, file, self.limit_s) if exercise.suffix == ".py" else outcomes():
                found.append(outcome)
        except LabError as fault:
            error = str(fault)
        passed, trials = sum(outcome.passed for outcome in found), len(exercise.settings.trial)
        return Mark(exercise.name, str(file), passed == trials and not error, passed, trials, error, found)

    def _prepared(self, exercise: Exercise) -> list[Judge]:
        if exercise.folder not in self._judges:
            if exercise.settings.answer in _WITH_MBPOLL:
                mbpoll.installed()
            self.out.mkdir(parents=True, exist_ok=True)
            load_plugins(_plugins(exercise))
            seeds = Random(f"{exercise.name} {self.draw}")
            self._judges[exercise.folder] = [
                self._judge(exercise, trial, seeds.getrandbits(31)) for trial in exercise.settings.trial
            ]
        return self._judges[exercise.folder]

    def _judge(self, exercise: Exercise, trial: Trial, seed: int) -> Judge:
        answer = exercise.settings.answer
        if answer in _ON_NOISE:
            return partial(_ON_NOISE[answer], trial, seed)
        workspace = workspace_on(trial.rig)
        plan = Plan(workspace, exercise.name, drill_of(exercise, trial, workspace), None, seed, self.out)
        if answer in _ENTRIES:
            if trial.rig not in self._models:
                self._models[trial.rig] = commissioned_model(workspace_on(trial.rig), self.on_fit)
            plan = entries.watched_by(replace(plan, model=self._models[trial.rig]), exercise.settings.detectors)
        return partial(_IN_THE_LAB[answer], Stage(exercise, trial, plan, self.limit_s))


def _plugins(exercise: Exercise) -> list[Path]:
    return [exercise.folder / path for path in exercise.settings.plugins]


def _outcomes(judges: list[Judge], plugins: list[Path], file: Path) -> Iterator[Outcome]:
    load_plugins(plugins)
    for judge in judges:
        yield (outcome := judge(file))
        if not outcome.passed:
            return
