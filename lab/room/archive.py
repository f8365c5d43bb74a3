"""Past runs, for the instructor."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.errors import LabError
from ...core.runs import SETTINGS, Run
from ..report import write_report
from ..summary import headline
from ..verdict import Verdict, judge, settings_of
from .blind import Mark, marks

MOST_LISTED = 100


@lru_cache(2 * MOST_LISTED)
def _verdict(folder: Path, _changed: tuple[float, ...]) -> Verdict:
    return judge(Run(folder))


class Archive:
    def __init__(self, out: Path) -> None:
        self._out = out

    def listing(self, but: Path | None) -> list[dict[str, Any]]:
        """The newest first."""
        begun = {name: (folder / SETTINGS).stat().st_mtime for name, folder in self._folders().items() if folder != but}
        return [{"name": name, "begun": begun[name], **self._summary(name)} for name in _newest(begun)]

    def report(self, name: str) -> str:
        return write_report(*self._judged(name)).read_text(encoding="utf-8")

    def marks(self, name: str) -> list[Mark]:
        run, verdict = self._judged(name)
        if not run.settings.get("blind"):
            raise LabError(f"{name} was no blind drill, so it has no debrief")
        return marks(run, verdict)

    def debrief(self, name: str) -> dict[str, Any]:
        verdict = self._judged(name)[1]
        events = [asdict(each) for each in verdict.attacks + verdict.faults if each.start_s is not None]
        return {**self._summary(name), "events": events, "marks": [asdict(mark) for mark in self.marks(name)]}

    def _folders(self) -> dict[str, Path]:
        return {path.parent.name: path.parent for path in self._out.glob(f"*/{SETTINGS}")}

    def _judged(self, name: str) -> tuple[Run, Verdict]:
        # Looked up and never joined, so that no name leads out of the folder.
        if (folder := self._folders().get(name)) is None:
            raise LabError(f"there is no run of that name in {self._out}")
        return Run(folder), _verdict(folder, tuple(path.stat().st_mtime for path in sorted(folder.glob("*.npy"))))

    def _summary(self, name: str) -> dict[str, Any]:
        try:
            run, verdict = self._judged(name)
            story = settings_of(run)[1].story
        except LabError as error:
            return {"headline": str(error), "broken": True}
        facts = {key: run.settings.get(key) for key in ("mode", "blind")}
        return {**facts, "story": story, "headline": headline(verdict), "duration_s": verdict.simulated_s}


def _newest(begun: dict[str, float]) -> list[str]:
    return sorted(begun, key=begun.__getitem__, reverse=True)[:MOST_LISTED]
