"""What a check found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    passed: bool
    text: str
    advice: str = ""  # only if it did not pass


@dataclass(frozen=True)
class Outcome:
    """What came of one trial."""

    title: str
    findings: list[Finding]
    happened: list[str] = field(default_factory=list)
    report: str | None = None

    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.findings)


@dataclass(frozen=True)
class Mark:
    exercise: str
    file: str
    passed: bool
    trials_passed: int
    trials: int
    error: str | None  # why the file could not be run to the end
    outcomes: list[Outcome]  # up to the first trial that failed
