"""What the `tanklab exercise` commands do."""

import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..core.errors import LabError
from ..core.files import read_text
from ..lab import terminal
from .exercise import INSTRUCTIONS, REASONING, SUFFIXES, Course, Exercise, answered_by, named
from .mark import Mark

HINTS_FILE = "hints.md"
_WIDTH = 100


def _wrapped(text: str, first: str = "", rest: str | None = None) -> str:
    rest = " " * len(first) if rest is None else rest
    # A student's text may be in it, and must not steer the terminal of whoever marks it.
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _minutes(exercise: Exercise) -> str:
    return f"{exercise.settings.time / 60:.0f} min"


def list_exercises(course: Course, as_json: bool) -> None:
    if as_json:
        entries = [
            {"number": each.number, "name": name, "file": each.filename, "time_s": each.settings.time}
            | each.settings.model_dump(include={"title", "goal", "techniques"})
            for name, each in course.items()
        ]
        print(json.dumps(entries))
        return
    for each in course.values():
        print(f"{each.number:>2}  {each.name:<20}{_minutes(each):<9}{', '.join(each.settings.techniques)}".rstrip())
        print(_wrapped(each.settings.goal, "    "))
    print("\nBegin with: tanklab exercise start 1")


def start(exercise: Exercise, parent: Path) -> None:
    folder, settings = parent / exercise.name, exercise.settings
    techniques = f" ATT&CK for ICS: {', '.join(settings.techniques)}." if settings.techniques else ""
    instructions = (
        f"# {exercise.number}. {settings.title}\n\n**{settings.goal}**\n\nAbout {_minutes(exercise)}.{techniques}\n\n"
        f"{read_text(exercise.folder / INSTRUCTIONS).strip()}\n\n"
        f"Edit `{exercise.filename}`. In this folder, `tanklab exercise check` runs it, `tanklab exercise hint` gives\n"
        "the next hint, and `tanklab exercise solution` shows an answer with the reasoning.\n"
    )
    files = {folder / INSTRUCTIONS: instructions, folder / exercise.filename: read_text(exercise.start)}
    folder.mkdir(parents=True, exist_ok=True)
    print(instructions)
    for path, text in files.items():
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
            print(f"Wrote {path}.")
        except FileExistsError:
            print(f"Kept your {path}; for a fresh one, move it away first.")


def _started(exercise: Exercise) -> Path | None:
    """The student's file, in this folder or in the one that `start` made here."""
    places = (Path(exercise.filename), Path(exercise.name, exercise.filename))
    return next((path for path in places if path.is_file()), None)


def current(course: Course, name: str | None) -> Exercise:
    """The named exercise, or else the only one that has been started here."""
    if name:
        return named(course, name)
    here = [each for each in course.values() if Path(each.filename).is_file()]
    here = here or [each for each in course.values() if _started(each)]
    if not here:
        raise LabError("no exercise has been started in this folder; name one, or run tanklab exercise start 1")
    if len(here) > 1:
        raise LabError(f"several exercises have been started here; name one of {', '.join(e.name for e in here)}")
    return here[0]


def hint(exercise: Exercise, number: int | None) -> None:
    """Hints that have been shown are kept beside the student's file, which is how the next is known."""
    hints, file = exercise.settings.hints, _started(exercise)
    if number is not None and number > len(hints):
        raise LabError(f"{exercise.name} has {len(hints)} hints; ask for one of those")
    kept = file and file.with_name(HINTS_FILE)
    earlier = read_text(kept) if kept and kept.exists() else ""
    labels = [f"{exercise.name}, hint {n} of {len(hints)}: " for n in range(1, len(hints) + 1)]
    number = number or next((n for n, label in enumerate(labels, 1) if label not in earlier), len(hints))
    words = _wrapped(labels[number - 1] + hints[number - 1])
    print(words)
    if kept and labels[number - 1] not in earlier:
        with kept.open("a", encoding="utf-8") as journal:
            journal.write(f"{words}\n\n")
    following = f"hint {exercise.name} {number + 1}" if number < len(hints) else f"solution {exercise.name}"
    print(f"\nStill stuck? tanklab exercise {following}")


def solution(exercise: Exercise, file_only: bool) -> None:
    answer = read_text(exercise.solution)
    reasoning = read_text(exercise.folder / REASONING).strip()
    print(answer if file_only else f"{reasoning}\n\n{exercise.filename}:\n\n{textwrap.indent(answer, '    ')}", end="")


def answers(course: Course, words: Sequence[str], name: str | None) -> list[tuple[Exercise, Path]]:
    """Each word is a file, a folder that `start` made, or an exercise that has been started here."""
    found = []
    for word in words or [""]:
        path = Path(word)
        if path.is_file():
            found.append((named(course, name) if name else answered_by(course, path), path))
        elif word and (inside := [(e, path / e.filename) for e in course.values() if (path / e.filename).is_file()]):
            found += inside
        elif path.suffix in SUFFIXES.values() or len(path.parts) > 1:
            raise LabError(f"{path}: no such file, nor a folder with an exercise's file in it; check the name")
        elif file := _started(exercise := current(course, word or name)):
            found.append((exercise, file))
        else:
            raise LabError(f"{exercise.filename} is not here; name it, or run tanklab exercise start {exercise.name}")
    return found


def check(
    course: Course, handed_in: Sequence[tuple[Exercise, Path]], out: Path, draw: int, limit_s: float, as_json: bool
) -> bool:
    from .marking import Marker

    words = (
        "Teaching the monitor the course's rigs from simulated normal running; this takes a few seconds a rig, once."
    )
    marker = Marker(out, draw, limit_s, lambda: terminal.notice(words))
    marks = []
    for exercise, file in handed_in:
        marks.append(mark := marker.mark(exercise, file))
        if as_json or len(handed_in) > 1:
            (terminal.notice if as_json else print)(_summary(mark))
        else:
            _explain(mark, [each for each in course.values() if each.number == exercise.number + 1])
    passed = all(mark.passed for mark in marks)
    if as_json:
        print(json.dumps({"passed": passed, "draw": draw, "marks": [asdict(mark) for mark in marks]}))
    return passed


def _summary(mark: Mark) -> str:
    return f"{'Passed' if mark.passed else 'Not yet'}: {mark.file}, {mark.trials_passed} of {mark.trials} trials."


def _explain(mark: Mark, following: Sequence[Exercise]) -> None:
    for number, outcome in enumerate(mark.outcomes, 1):
        print(_wrapped(outcome.title, f"Trial {number} of {mark.trials}: "))
        if outcome is not mark.outcomes[-1] and len(outcome.findings) > 2:
            print(f"  ok     all {len(outcome.findings)} measures")
            continue
        for finding in outcome.findings:
            print(_wrapped(finding.text, "  ok     " if finding.passed else "  AMISS  "))
            if finding.advice:
                print(_wrapped(finding.advice, " " * 9))
        for words in outcome.happened if outcome is mark.outcomes[-1] else ():
            print(_wrapped(words, "  "))
        if outcome.report:
            print(f"  Report: {outcome.report}")
    if mark.error:
        print(_wrapped(mark.error, "  AMISS  "))
    print(f"\n{_summary(mark)}")
    if not mark.passed:
        print(f"For a hint: tanklab exercise hint {mark.exercise}")
        return
    print(f"Why it works: tanklab exercise solution {mark.exercise}")
    for exercise in following:
        print(f"Next: tanklab exercise start {exercise.name}")
