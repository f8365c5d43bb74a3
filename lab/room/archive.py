"""Past runs, for the instructor."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.errors import LabError
from ...core.runs import SETTINGS, Run
from ..report import report_page
from ..summary import headline
from ..verdict import Verdict, judge, settings_of
from .blind import Mark, marks
from .board import plain

MOST_LISTED = 100


@lru_cache(2 * MOST_LISTED)
def _verdict(folder: Path, _changed: tuple[float, ...]) -> Verdict:
    return judge(Run(folder))


@contextmanager
def _judged(folder: Path) -> Iterator[tuple[Run, Verdict]]:
    """Whatever is wrong with a folder spoils only that run."""
    try:
        yield Run(folder), _verdict(folder, tuple(path.stat().st_mtime for path in sorted(folder.glob("*.npy"))))
    except (OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise LabError(f"{folder}: this run is damaged, or cannot be read; restore it from a copy") from error


def _summary(folder: Path) -> dict[str, Any]:
    try:
        with _judged(folder) as (run, verdict):
            facts = {"mode": str(run.settings.get("mode")), "blind": bool(run.settings.get("blind"))}
            story = settings_of(run)[1].story
            return {**facts, "story": story, "headline": headline(verdict), "duration_s": plain(verdict.simulated_s)}
    except LabError as error:
        return {"headline": str(error), "broken": True}


class Archive:
    def __init__(self, out: Path) -> None:
        self._out = out

    def listing(self, but: Path | None) -> list[dict[str, Any]]:
        """The newest first."""
        begun = self._begun()
        newest = sorted(begun.keys() - {but}, key=begun.__getitem__, reverse=True)[:MOST_LISTED]
        return [{"name": folder.name, "begun": begun[folder], **_summary(folder)} for folder in newest]

    def report(self, name: str) -> str:
        with _judged(self._folder(name)) as (run, verdict):
            return report_page(run, verdict)

    def marks(self, name: str) -> list[Mark]:
        with _judged(self._folder(name)) as (run, verdict):
            if not run.settings.get("blind"):
                raise LabError(f"{name} was no blind drill, so it has no debrief")
            return marks(run, verdict)

    def debrief(self, name: str) -> dict[str, Any]:
        with _judged(folder := self._folder(name)) as (_, verdict):
            events = [asdict(each) for each in verdict.attacks + verdict.faults if each.start_s is not None]
        return {**_summary(folder), "events": events, "marks": [asdict(mark) for mark in self.marks(name)]}

    def _begun(self) -> dict[Path, float]:
        found = {}
        for folder in self._out.glob("*/"):
            with suppress(OSError):
                found[folder] = (folder / SETTINGS).stat().st_mtime
        return found

    def _folder(self, name: str) -> Path:
        # Looked up and never joined, so that no name leads out of the folder.
        for folder in self._begun():
            if folder.name == name:
                return folder
        raise LabError(f"there is no run of that name in {self._out}")
