"""An exercise is a folder: `exercise.toml`, the instructions, a starting point, a solution and its reasoning."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import LabError, suggest
from ..core.schema import Period, Table, format_version, load_toml
from .expectations import Expectation
from .rules import Rules

SHIPPED_EXERCISES = Path(__file__).parent / "exercises"
SETTINGS, INSTRUCTIONS, REASONING = "exercise.toml", "README.md", "solution.md"

Answer = Literal["read", "decode", "write", "attack", "program", "tuning", "detector", "cusum", "sprt"]
SUFFIXES: dict[Answer, str] = {
    "read": ".txt",
    "decode": ".py",
    "write": ".txt",
    "attack": ".toml",
    "program": ".st",
    "tuning": ".toml",
    "detector": ".py",
    "cusum": ".py",
    "sprt": ".py",
}


class Trial(Table):
    """One run of the student's file. Its `drill` and `expect` add to those of the exercise."""

    title: str
    rig: Annotated[int, Field(ge=0)] = 1
    drill: dict[str, Any] = Field(default_factory=dict)
    expect: tuple[Expectation, ...] = ()
    case: dict[str, float] = Field(default_factory=dict)  # for a test on Gaussian noise, which needs no drill


class Settings(Table):
    format: Annotated[int, format_version(1)] = 1
    title: str
    goal: str
    time: Period
    techniques: tuple[str, ...] = ()  # ATT&CK for ICS
    hints: Annotated[tuple[str, ...], Field(min_length=1)]
    answer: Answer
    start: Path | None = None  # if it is not the folder's own
    signal: str | None = None  # the sensor to read, or to tune a test for
    detectors: tuple[str, ...] = ()
    plugins: tuple[Path, ...] = ()
    rules: Rules = Rules()
    drill: dict[str, Any] = Field(default_factory=dict)
    expect: tuple[Expectation, ...] = ()
    trial: Annotated[tuple[Trial, ...], Field(min_length=1, max_length=100)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.answer in ("read", "tuning") and self.signal is None:
            raise ValueError("signal: missing; name a sensor")
        if self.answer == "tuning" and self.detectors not in (("cusum",), ("sprt",)):
            raise ValueError('detectors: name the test to tune, as ["cusum"] or ["sprt"]')
        if self.answer not in ("read", "decode", "cusum", "sprt"):
            for number, trial in enumerate(self.trial, 1):
                if not (self.expect or trial.expect):
                    raise ValueError(f"trial {number}: anything would pass it; add an [[expect]]")
        return self


@dataclass(frozen=True)
class Exercise:
    number: int
    name: str
    folder: Path
    settings: Settings

    @property
    def suffix(self) -> str:
        return SUFFIXES[self.settings.answer]

    @property
    def filename(self) -> str:
        """What the student's file is called."""
        return self.name + self.suffix

    @property
    def start(self) -> Path:
        return self.folder / (self.settings.start or f"start{self.suffix}")

    @property
    def solution(self) -> Path:
        return self.folder / f"solution{self.suffix}"


Course = Mapping[str, Exercise]


def load_course(own_folder: Path | None = None) -> Course:
    """The shipped exercises, then an instructor's own. One of the same name takes a shipped one's place."""
    files = sorted(SHIPPED_EXERCISES.glob(f"*/{SETTINGS}"))
    if own_folder is not None:
        if not (own := sorted(own_folder.glob(f"*/{SETTINGS}"))):
            raise LabError(f"{own_folder}: no folder in it has an {SETTINGS}; name the folder above your exercises")
        files += own
    by_name = {re.sub(r"^\d+-", "", file.parent.name).lower(): file for file in files}
    return {
        name: Exercise(number, name, file.parent, load_toml(file, Settings))
        for number, (name, file) in enumerate(by_name.items(), 1)
    }


def named(course: Course, word: str) -> Exercise:
    """By its name or its number."""
    word = word.strip().rstrip("/\\").lower()
    for exercise in course.values():
        if word.lstrip("0") == str(exercise.number) or word == exercise.name:
            return exercise
    raise LabError(f"no exercise is named {word!r}; {suggest(word, course)}")


def answered_by(course: Course, file: Path) -> Exercise:
    """The exercise whose name the file or its folder bears. Upload forms add the student's name, and change hyphens."""
    for place in (file.stem, file.resolve().parent.name):
        words = f"-{re.sub(r'[^a-z0-9]+', '-', place.lower())}-"
        if found := [each for each in course.values() if f"-{each.name}-" in words]:
            return max(found, key=lambda each: len(each.name))
    raise LabError(f"{file}: its name does not say which exercise it answers; add --exercise NAME")
