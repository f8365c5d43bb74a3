"""What must hold in a trial's run, such as: the highest true L1 is at least 245."""

import re
from collections.abc import Callable
from math import inf
from typing import Self

import numpy as np
from pydantic import model_validator

from ..api import Result
from ..core.description import Lab
from ..core.schema import Seconds, Table, known_name, spoken_duration
from ..monitor.evidence import Floats
from .mark import Finding

_STATISTICS: dict[str, Callable[[Floats], np.float64]] = {
    "highest": np.max,
    "lowest": np.min,
    "mean": np.mean,
    "spread of": np.ptp,
}
_OF_A_SIGNAL = re.compile(rf"({'|'.join(_STATISTICS)}) (true|seen) (\w+)")


class Expectation(Table):
    measure: str
    after: Seconds = 0.0
    before: Seconds | None = None
    at_least: float | None = None
    at_most: float | None = None
    advice: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.measure not in ("alarms", "delay") and not _OF_A_SIGNAL.fullmatch(self.measure):
            raise ValueError(f'cannot measure {self.measure!r}; write "alarms", "delay" or the like of "mean true L1"')
        if self.at_least is None and self.at_most is None:
            raise ValueError("it has no bound; add at_least or at_most")
        if self.before is not None and self.before <= self.after:
            raise ValueError("it covers no time; put `before` later than `after`")
        return self

    def check_fits(self, lab: Lab, duration: float) -> None:
        if match := _OF_A_SIGNAL.fullmatch(self.measure):
            known_name(match[3], [*lab.sensors, *lab.actuators], "signal")
        if self.after >= duration:
            raise ValueError(f"{self.measure}: the drill is over before {spoken_duration(self.after)}; lower `after`")

    def judge(self, run: Result, lab: Lab) -> Finding:
        what, value, unit = self._measured(run, lab)
        low, high = -inf if self.at_least is None else self.at_least, inf if self.at_most is None else self.at_most
        wanted = f"{low:g} to {high:g}"
        if low == -inf or high == inf:
            wanted = f"at most {high:g}" if low == -inf else f"at least {low:g}"
        when = f" after {spoken_duration(self.after)}" if self.after else ""
        if self.before is not None:
            when += f"{' and' if when else ''} before {spoken_duration(self.before)}"
        found = "no alarm came" if value == inf else f"{value:.4g} {unit}".strip()
        passed = low <= value <= high
        text = f"{what}{when}: {found} (wanted: {f'{wanted} {unit}'.strip()})"
        return Finding(passed, text, "" if passed else self.advice)

    def _measured(self, run: Result, lab: Lab) -> tuple[str, float, str]:
        end = inf if self.before is None else self.before
        if match := _OF_A_SIGNAL.fullmatch(self.measure):
            statistic, view, name = match[1], match[2], known_name(match[3], lab.signals, "signal")
            rows = run.truth if view == "true" else run.seen
            # The PLC's registers hold zeros until it has polled the nodes.
            within = (rows["time_s"] >= max(self.after, lab.monitor.stale_after)) & (rows["time_s"] < end)
            value = round(float(_STATISTICS[statistic](rows[name][within].astype(np.float64))), 2) + 0.0
            what = f"true {name}" if view == "true" else f"{name} that the PLC saw"
            return f"{statistic} {what}", value, lab.signals[name].unit
        raised = [alarm.raised_s for alarm in run.verdict.alarms if self.after <= alarm.raised_s < end]
        if self.measure == "alarms":
            return "alarms raised", len(raised), ""
        began = min((attack.start_s for attack in run.verdict.attacks if attack.start_s is not None), default=inf)
        delay = min((moment - began for moment in raised if moment >= began), default=inf)
        return "time from the attack to the alarm", round(delay, 1), "s"
